import { copyFile, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { startAt } from "../support/fake-clock.ts";
import { Flows } from "../support/flows.ts";
import type { Gateway } from "../support/gateway.ts";
import { test } from "../support/operating.ts";
import { Peer } from "../support/peer.ts";
import { readJson, Release } from "../support/releases/release.ts";
import { withSetup, type Answer, type StoreContext } from "../support/releases/store.ts";
import { expect, expectOneLineError } from "../support/test.ts";
import { doing, keyOf } from "../support/wire.ts";

test.use({ database: "PostgreSQL" });

const withSqlite = test.extend<{ source: Gateway }>({
  source: async ({ startGateway }, use) => use(await startGateway({ databaseUrl: undefined })),
});

withSqlite(
  "all of a store is there on PostgreSQL, and its file is unchanged",
  async ({ databaseUrl, source, startGateway }) => {
    const token = await source.createToken("read");
    await source.createSession("tides", "Marées 🌊", { plan: [doing("Read $1")] });
    // More than go in one statement.
    for (let count = 0; count < 600; count += 1)
      await source.createSession(`other-${count}`, "Other", { markdown: "Note" });
    const flows = new Flows(source, keyOf("tides"));
    await flows.runTask(await flows.create("Release"), "Build");
    const contents = async (gateway: Gateway) => [
      await gateway.card("tides"),
      await gateway.session("other-599"),
      await new Flows(gateway).list(),
      (await gateway.rpc<{ totalCount: number }>("sessions.list")).totalCount,
    ];
    const before = await contents(source);
    const migrate = () => source.cli(["migrate", "--to", databaseUrl!]);

    expectOneLineError(await migrate().exited, "another gateway is already using");
    await source.stop();
    const file = await readFile(join(source.stateDir, "headway.db"));
    expect(await migrate().succeeded()).toMatch(/^Copied and checked \d{4} rows/);
    expectOneLineError(await migrate().exited, "it is not empty");

    expect(file.equals(await readFile(join(source.stateDir, "headway.db")))).toBe(true);
    expect((await readdir(source.stateDir)).join()).not.toContain("partial");
    const moved = await startGateway();
    expect(await contents(moved)).toEqual(before);
    expect(before.at(-1)).toBe(601);
    await Peer.connect(moved, token);
  },
);

withSqlite("an address that is not PostgreSQL's is refused by name", async ({ source }) => {
  expectOneLineError(await source.cli(["migrate", "--to", "mysql://127.0.0.1/headway"]).exited, "--to takes");
});

for (const release of Release.all()) {
  test(`the store of release ${release.version} moves whole, and keeps its format`, async ({ databaseUrl }) => {
    await withSetup(databaseUrl, async ({ gateway }) => {
      const [original, file] = [release.storeFile("SQLite"), join(gateway.stateDir, "headway.db")];
      await copyFile(original, file);

      await gateway.headway("migrate", "--to", databaseUrl!);

      expect((await readFile(file)).equals(await readFile(original))).toBe(true);
      await startAt(gateway, (await readJson<StoreContext>(release.contextFile("SQLite"))).stoppedAt);
      const answers = await readJson<Answer[]>(release.answersFile("SQLite"));
      const isRecord = ({ method }: Answer) => /^(progressCard|chat|flows|tasks|pipelines)\./.test(method);
      for (const { method, params, payload } of answers.filter(isRecord)) {
        expect(await gateway.rpc(method, params), method).toMatchObject(payload);
      }
    });
  });
}
