import { readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, expectOneLineError, test } from "../support/test.ts";

test("a first start is ready, and keeps its owner token private and for good", async ({ gateway }) => {
  const { token } = gateway;
  const tokenFile = join(gateway.stateDir, "owner.token");

  expect((await fetch(`${gateway.url}/readyz`)).status).toBe(200);
  expect((await readFile(tokenFile, "utf8")).trim()).toBe(token);
  expect((await stat(tokenFile)).mode & 0o777).toBe(0o600);

  expect(await gateway.stop()).toMatchObject({ code: 0 });
  await gateway.start();
  expect(gateway.token).toBe(token);
});

test.describe("one clear line for", () => {
  test("a port in use", async ({ gateway }) => {
    const second = gateway.cli(["serve", "--port", gateway.port, "--state-dir", "other-state"]);

    expectOneLineError(await second.exited, gateway.port);
  });

  test("a state directory that cannot be written", async ({ gateway }) => {
    // Root may write anywhere, but not even root can make a directory inside a file.
    await writeFile(join(gateway.folder, "file"), "");
    const stateDir = join(gateway.folder, "file", "state");

    expectOneLineError(await gateway.cli(["serve", "--port", "0", "--state-dir", stateDir]).exited, stateDir);
  });

  test("a second gateway on the same state, which leaves the first in reach", async ({ gateway }) => {
    const second = gateway.cli(["serve", "--port", "0", "--state-dir", gateway.stateDir]);

    expectOneLineError(await second.exited, gateway.stateDir);
    expect(JSON.parse(await gateway.headway("call", "health"))).toMatchObject({ ok: true });
  });

  test("an unknown key in the configuration", async ({ gateway }) => {
    await writeFile(join(gateway.folder, "typo.toml"), "[tools]\nupdatePlans = false\n");
    const second = gateway.cli(["serve", "--port", "0", "--state-dir", "other-state", "--config", "typo.toml"]);

    expectOneLineError(await second.exited, "updatePlans");
  });

  test("a gateway that cannot be reached", async ({ gateway }) => {
    await gateway.stop("SIGKILL");

    expectOneLineError(await gateway.cli(["status"]).exited, `127.0.0.1:${gateway.port}`);
  });
});
