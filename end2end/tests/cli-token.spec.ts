import { expect, expectOneLineError, test } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

test("a token writes only to its sessions, until it is revoked", async ({ gateway }) => {
  const token = await gateway.headway("token", "create", "builder", "--scope", "write", "--session", keyOf("ci-*"));
  const write = (session: string) =>
    gateway.cli(["card", "set", "--session", session, "--markdown", "Note"], { env: { HEADWAY_TOKEN: token } }).exited;

  expect(await write("ci-linux")).toMatchObject({ code: 0 });
  expectOneLineError(await write("deploy"), "session");
  expect(await gateway.session("deploy")).toBeUndefined();

  await gateway.headway("token", "update", "builder", "--session", keyOf("deploy"));
  expect(await write("deploy")).toMatchObject({ code: 0 });
  expectOneLineError(await write("ci-linux"), "session");

  await gateway.headway("token", "revoke", "builder");
  expectOneLineError(await write("deploy"), "token");
});

test("the list names a token and never shows it", async ({ gateway }) => {
  const token = await gateway.headway("token", "create", "wallboard", "--scope", "view");

  for (const format of [[], ["--json"]]) {
    const list = await gateway.headway("token", "list", ...format);
    expect(list).toContain("wallboard");
    expect(list).toContain("view");
    expect(list).not.toContain(token);
  }
});

test("a name in use, or an admin limited to some sessions, is refused", async ({ gateway }) => {
  const create = (...args: string[]) => gateway.cli(["token", "create", ...args]).exited;
  await create("wallboard", "--scope", "read");

  expectOneLineError(await create("wallboard", "--scope", "read"), "wallboard");
  expectOneLineError(await create("deputy", "--scope", "admin", "--session", keyOf("build")), "admin");
});
