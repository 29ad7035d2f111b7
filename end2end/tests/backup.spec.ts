import { readdirSync } from "node:fs";
import { copyFile, mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { test } from "../support/operating.ts";
import { Peer } from "../support/peer.ts";
import { expect, expectOneLineError } from "../support/test.ts";

test("a backup under load restores every write that was acknowledged before it", async ({ gateway, startLoad }) => {
  const token = await gateway.createToken("read");
  const load = await startLoad(gateway);
  const expectEarlierWrites = load.checkpoint();
  const file = join(gateway.folder, "backup.db");

  await gateway.headway("backup", file);

  await gateway.createSession("later", "Later");
  await load.advances();
  await load.expectNothingLost();
  expect(load.failures).toBe(0);
  expect((await stat(file)).mode & 0o777).toBe(0o600);

  await gateway.stop("SIGKILL");
  const database = join(gateway.stateDir, "headway.db");
  for (const suffix of ["-wal", "-shm"]) await rm(database + suffix);
  await copyFile(file, database);
  await gateway.start();

  await expectEarlierWrites(gateway);
  expect(await gateway.session("later")).toBeUndefined();
  await Peer.connect(gateway, token);
  await startLoad(gateway);
});

test("a backup that cannot be made says why, and leaves no file", async ({ gateway }) => {
  await writeFile(join(gateway.folder, "taken.db"), "Precious");
  const before = await readdir(gateway.folder);

  for (const [args, subject] of [
    [["taken.db"], "exists already"],
    [["missing/new.db"], "missing/new.db"],
    [["new.db", "--state-dir", "empty"], "no database"],
    [["new.db", "--database-url", "postgres://127.0.0.1/headway"], "pg_dump"],
  ] as const) {
    expectOneLineError(await gateway.cli(["backup", ...args]).exited, subject);
  }

  expect(await readdir(gateway.folder)).toEqual(before);
  expect(await readFile(join(gateway.folder, "taken.db"), "utf8")).toBe("Precious");
});

for (const signal of ["SIGINT", "SIGKILL"] as const) {
  test(`a backup that ${signal} interrupts leaves nothing`, async ({ flows, gateway }) => {
    for (let count = 0; count < 16; count += 1) await flows.create("Large", { stateJson: "x".repeat(1_000_000) });
    let folder = "";
    let tries = 0;

    // On a busy machine the copy can be whole before the signal comes.
    await expect(async () => {
      folder = join(gateway.folder, `backups-${(tries += 1)}`);
      await mkdir(folder);
      const backup = gateway.cli(["backup", join(folder, "backup.db")]);
      const isCopying = () => readdirSync(folder, { recursive: true, withFileTypes: true }).some((it) => it.isFile());
      while (!backup.stderr && !isCopying()) await setImmediate();
      expect(await backup.stop(signal)).toMatchObject({ stderr: "" });
      expect(await readdir(folder)).not.toContain("backup.db");
    }).toPass({ timeout: 20_000 });

    await expect.poll(() => readdir(folder)).toEqual([]);
  });
}
