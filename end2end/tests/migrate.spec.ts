import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { Flows } from "../support/flows.ts";
import type { Gateway } from "../support/gateway.ts";
import { test } from "../support/operating.ts";
import { Peer } from "../support/peer.ts";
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
