import { randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Scripts } from "../support/scripts.ts";
import { expect, test } from "../support/test.ts";

test("any bytes pass unchanged, on both streams", async ({ gateway }) => {
  await writeFile(join(gateway.folder, "data"), randomBytes(4 << 20));

  await new Scripts(gateway)
    .shell("headway run -- sh -c 'cat; cat data >&2' <data 2>errors | cmp - data && cmp errors data")
    .succeeded();
  expect(await gateway.state("job")).toBe("done");
});

test("two streams that go to one place keep their order", async ({ gateway }) => {
  const both = "sh -c 'for n in $(seq 200); do echo out $n; echo err $n >&2; done'";

  await new Scripts(gateway).shell(`headway run -- ${both} >file 2>&1; ${both} 2>&1 | cmp - file`).succeeded();
});

test("a line without an end is passed on at once", async ({ gateway }) => {
  await new Scripts(gateway).start("printf 'Go on? '; exec sleep 60").printed(/Go on\? $/);
});

test("a reader that leaves ends the command as it would have", async ({ gateway }) => {
  const line = 'headway run -- yes | head -n 1; echo "${PIPESTATUS[0]}"';

  expect(await new Scripts(gateway).shell(line).exited).toEqual({ code: 0, stdout: "y\n141\n", stderr: "" });
  expect(await gateway.state("job")).toBe("stopped");
});

test("a reader that takes its time gets everything, and the end is reported meanwhile", async ({ gateway }) => {
  const scripts = new Scripts(gateway);
  // More than a pipe holds on Linux, so some is still on its way when the command ends.
  const run = scripts.shell("headway run -- seq 20000 | (until [[ -e go ]]; do sleep 0.05; done; wc -l)");
  if (process.platform === "linux") await expect.poll(() => gateway.state("job")).toBe("done");

  await scripts.release("go");
  expect(Number(await run.succeeded())).toBe(20_000);
});

test("output that cannot be written is a failure", async ({ gateway }) => {
  test.skip(process.platform !== "linux", "only Linux has /dev/full");
  const { code, stderr } = await new Scripts(gateway).shell("headway run -- echo result >/dev/full").exited;

  expect(code).not.toBe(0);
  expect(stderr).toContain("No space left");
  expect(await gateway.state("job")).toBe("failed");
});

test("a process that the command leaves behind holds nothing up, and its output arrives", async ({ gateway }) => {
  const scripts = new Scripts(gateway);
  const run = scripts.shell(
    "headway run -- sh -c '(until [ -e go ]; do sleep 0.05; done; echo late) & echo early'; echo returned",
  );
  await run.printed(/returned/);
  expect(await gateway.state("job")).toBe("done");

  await scripts.release("go");
  expect(await run.succeeded()).toBe("early\nreturned\nlate\n");
});

test("other open files reach the command", async ({ gateway }) => {
  expect(await new Scripts(gateway).shell("headway run -- sh -c 'cat <&3' 3<<<three").succeeded()).toBe("three\n");
});

test("a signal that the caller ignores stays ignored", async ({ gateway }) => {
  const line = `trap '' INT; headway run -- sh -c 'kill -INT $$; echo survived'`;

  expect(await new Scripts(gateway).shell(line).exited).toMatchObject({ code: 0, stdout: "survived\n" });
});
