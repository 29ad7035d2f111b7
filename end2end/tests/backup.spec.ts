import { copyFile, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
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
