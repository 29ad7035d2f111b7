import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { headwayBinary } from "../support/paths.ts";
import { Scripts, type ScriptRow } from "../support/scripts.ts";
import { expect, test } from "../support/test.ts";

const runShell = (script: string) => ["run", "--session", "job", "--label", "Nightly job", "--", "sh", "-c", script];

test("the command writes to the run's session, and exit 0 is done", async ({ gateway }) => {
  await gateway
    .cli(runShell('"$HEADWAY" card set --markdown Finished'), { env: { HEADWAY: headwayBinary } })
    .succeeded();

  expect(await gateway.card("job")).toMatchObject({ markdown: "Finished" });
  expect(await gateway.session("job")).toMatchObject({ label: "Nightly job", progressState: "done" });
});

test("streams and the exit code pass through, and a failure is reported", async ({ gateway }) => {
  const run = gateway.cli(runShell("cat; echo warning >&2; exit 7"), { input: "from stdin\n" });

  expect(await run.exited).toEqual({ code: 7, stdout: "from stdin\n", stderr: "warning\n" });
  expect(await gateway.state("job")).toBe("failed");
});

test("the session is working while the command lives, and a signal stops both", async ({ gateway }) => {
  const run = gateway.cli(runShell("echo started; exec sleep 600"));
  await run.printed(/started/);
  await expect.poll(() => gateway.state("job")).toBe("working");

  expect(await run.stop("SIGTERM")).toMatchObject({ code: 143 });
  expect(await gateway.state("job")).toBe("stopped");
});

test("the command runs even if the gateway is down", async ({ gateway }) => {
  await gateway.stop();

  expect(await gateway.cli(runShell("echo ran; exit 3")).exited).toMatchObject({ code: 3, stdout: "ran\n" });
});

test("a command that does not exist is named, and leaves no run behind", async ({ gateway }) => {
  const { code, stderr } = await gateway.cli(["run", "--session", "job", "--", "./no-such-program"]).exited;

  expect(code).not.toBe(0);
  expect(stderr).toMatch(/^headway: .*no-such-program.*\n$/);
  expect(await gateway.state("job")).not.toBe("working");
});

test("with no session name, each command in each folder has one session, named by the command", async ({ gateway }) => {
  const rows = async () => (await gateway.sessions()) as ScriptRow[];
  await gateway.headway("run", "--", "echo", "hunter2", "two words");
  await gateway.headway("run", "--", "echo", "hunter2", "two words");

  const title = "echo hunter2 'two words'";
  expect(await rows()).toMatchObject([{ title, displayName: title, progressState: "done" }]);
  expect((await rows())[0]?.key).not.toMatch(/hunter2|words/);

  const cwd = join(gateway.folder, "elsewhere");
  await mkdir(cwd);
  await gateway.cli(["run", "--", "echo", "hunter2", "two words"], { cwd }).succeeded();
  await gateway.headway("run", "--", "echo", "other");
  expect(await rows()).toHaveLength(3);
});

test("with no session name, the command's card goes to the session that was made for it", async ({ gateway }) => {
  await gateway.headway("run", "--", headwayBinary, "card", "set", "--markdown", "Finished");

  expect(await gateway.sessions()).toMatchObject([{ card: { revision: 1 } }]);
});

test("exit 0 with no card is done", async ({ gateway }) => {
  await new Scripts(gateway).start("true").succeeded();

  expect(await gateway.card("job")).toBeNull();
  expect(await gateway.state("job")).toBe("done");
});

for (const card of ["--done Build --doing Upload", "--bar Files=7/20"]) {
  test(`the command's unfinished card pauses its own run, and not the next: ${card}`, async ({ gateway }) => {
    const scripts = new Scripts(gateway);
    await scripts.start(`headway card set ${card}`).succeeded();
    expect(await gateway.state("job")).toBe("paused");

    await scripts.start("true").succeeded();
    expect(await gateway.state("job")).toBe("done");
  });
}

test("of two runs at once, the one that goes on keeps the session working and says how it ends", async ({
  gateway,
}) => {
  const scripts = new Scripts(gateway);
  const long = scripts.start("echo started; wait_for end; exit 1");
  await long.printed(/started/);

  await scripts.start("true").succeeded();
  await expect.poll(() => gateway.state("job")).toBe("working");
  await scripts.release("end");
  await long.exited;
  expect(await gateway.state("job")).toBe("failed");
});
