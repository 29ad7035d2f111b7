import { headwayBinary } from "../support/paths.ts";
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
