import type { Gateway } from "../support/gateway.ts";
import { DATABASES, expect, expectOneLineError, test as base } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

/** `headway tasks`, told of the database as someone would whose gateway may be stopped. */
function tasksCommand(gateway: Gateway, databaseUrl?: string) {
  const start = (...args: string[]) => gateway.cli(["tasks", ...args], { env: { HEADWAY_DATABASE_URL: databaseUrl } });
  return {
    outcome: (...args: string[]) => start(...args).exited,
    text: (...args: string[]) => start(...args).succeeded(),
    json: async (...args: string[]): Promise<unknown> => JSON.parse(await start(...args, "--json").succeeded()),
  };
}

const test = base.extend<{ tasks: ReturnType<typeof tasksCommand> }>({
  tasks: ({ gateway, databaseUrl }, use) => use(tasksCommand(gateway, databaseUrl)),
});

const cells = (table: string) =>
  table
    .trimEnd()
    .split("\n")
    .map((line) => line.split(/ {2,}/));

for (const database of DATABASES) {
  for (const isRunning of [true, false]) {
    test.describe(`${database}, with the gateway ${isRunning ? "running" : "stopped"}`, () => {
      test.use({ database });
      const stopIfDue = (gateway: Gateway) => (isRunning ? undefined : gateway.stop());

      test("tasks are listed, filtered, found and set to notify", async ({ flows, gateway, tasks }) => {
        const flow = await flows.create("Release");
        const build = await flows.runTask(flow, "Build", { runId: "run-1" });
        await flows.report(build, { status: "succeeded", terminalOutcome: "blocked", terminalSummary: "No output" });
        const sign = await flows.runTask(flow, "Sign", { runtime: "acp" });
        await stopIfDue(gateway);

        expect(cells(await tasks.text())).toEqual([
          ["Task", "Kind", "Status", "Delivery", "Run", "Child Session", "Summary"],
          [sign.taskId, "acp", "running", "pending", "-", "-", "Sign"],
          [build.taskId, "cli", "blocked", "not_applicable", "run-1", "-", "Build: No output"],
        ]);
        expect(await tasks.json("list", "--runtime", "acp")).toEqual({
          count: 1,
          runtime: "acp",
          status: null,
          tasks: [sign],
        });
        for (const status of ["succeeded", "blocked"]) {
          expect(await tasks.json("--status", status)).toMatchObject({ status, tasks: [{ task: "Build" }] });
        }
        expect(await tasks.json("show", sign.taskId)).toEqual(sign);
        expect(await tasks.json("show", "run-1")).toMatchObject({ task: "Build" });

        await tasks.text("notify", keyOf("jobs"), "silent");
        expect(await tasks.json("show", sign.taskId)).toMatchObject({ notifyPolicy: "silent" });
      });

      test("flows are listed, and an owner's key finds its open one", async ({ flows, gateway, tasks }) => {
        const open = await flows.create("Release", { status: "running" });
        await flows.report(await flows.runTask(open, "Build"), { status: "failed" });
        await flows.runTask(open, "Build again");
        const ended = await flows.move(await flows.create("Tidy"), "finish");
        await stopIfDue(gateway);

        expect(cells(await tasks.text("flow", "list"))).toEqual([
          ["TaskFlow", "Mode", "Status", "Rev", "Controller", "Tasks", "Goal"],
          [ended.flowId, "managed", "succeeded", "1", "tests/controller", "0 active/0 total", "Tidy"],
          [open.flowId, "managed", "running", "0", "tests/controller", "1 active/2 total", "Release"],
        ]);
        expect(await tasks.json("flow", "list", "--status", "succeeded")).toMatchObject({ count: 1, flows: [ended] });
        expect(await tasks.json("flow", "show", keyOf("jobs"))).toMatchObject({
          ...open,
          tasks: [{ task: "Build again" }, { task: "Build" }],
          taskSummary: { total: 2, active: 1, failures: 1 },
        });
      });

      test("a cancel succeeds only if it ends the flow, and is kept if not", async ({ flows, gateway, tasks }) => {
        const [idle, busy] = [await flows.create("Idle"), await flows.create("Busy")];
        const task = await flows.runTask(busy, "Outside work");
        await stopIfDue(gateway);

        expect(await tasks.text("flow", "cancel", idle.flowId)).toBe(`Cancelled flow ${idle.flowId}.\n`);
        expectOneLineError(await tasks.outcome("flow", "cancel", idle.flowId), "already ended");
        expectOneLineError(await tasks.outcome("flow", "cancel", busy.flowId), "still active");

        if (!isRunning) await gateway.start();
        expect(await flows.report(task, { status: "cancelled" })).toMatchObject({ cancelRequested: true });
        expect(await flows.list()).toMatchObject([{ status: "cancelled" }, { status: "cancelled" }]);
      });

      test("an audit with findings succeeds, and its filters leave the totals alone", async ({
        flows,
        gateway,
        tasks,
      }) => {
        const flow = await flows.move(await flows.create("Stuck"), "setWaiting", { blockedTaskId: "gone" });
        await stopIfDue(gateway);

        expect(await tasks.text("audit")).toMatch(new RegExp(`warn +blocked_task_missing +task_flow +${flow.flowId}`));
        expect(await tasks.json("audit", "--severity", "error")).toMatchObject({
          count: 1,
          filteredCount: 0,
          summary: { combined: { warnings: 1 } },
          findings: [],
        });
      });
    });
  }
}

test("maintenance changes nothing until it is applied", async ({ flows, gateway, tasks }) => {
  const { flowId, ownerKey } = await flows.create("Half cancelled");
  await gateway.rpc("flows.requestCancel", { sessionKey: ownerKey, flowId, expectedRevision: 0 });
  await gateway.stop();
  const maintenance = { taskFlows: { reconciled: 1 } };

  expect(await tasks.json("maintenance")).toMatchObject({ mode: "preview", maintenance });
  expect(await tasks.json("flow", "show", flowId)).toMatchObject({ status: "queued" });
  expect(await tasks.json("maintenance", "--apply")).toMatchObject({ mode: "apply", maintenance });
  expect(await tasks.json("flow", "show", flowId)).toMatchObject({ status: "cancelled" });
});

test("cancelling a command's task stops the command", async ({ flows, tasks }) => {
  const { taskId } = await flows.runTask(await flows.create("Nap"), "Sleep", { command: ["sleep", "600"] });

  expect(await tasks.text("cancel", taskId)).toBe(`Cancelled task ${taskId}.\n`);
  expectOneLineError(await tasks.outcome("cancel", taskId), "already ended");
});

test("a bad filter lists the good ones, and a failed lookup is JSON on request", async ({ tasks }) => {
  expectOneLineError(await tasks.outcome("--status", "done"), "timed_out");
  expectOneLineError(await tasks.outcome("flow", "list", "--status", "done"), "waiting");
  expectOneLineError(await tasks.outcome("audit", "--code", "odd"), "cancel_stuck");
  expectOneLineError(await tasks.outcome("show", "nothing"), "nothing");

  const { code, stdout } = await tasks.outcome("flow", "show", "nothing", "--json");
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ ok: false, error: { type: "cli_error" } });
});

test("stored text cannot steer the terminal", async ({ flows, tasks }) => {
  const hostile = "\x1b[2J\x1b]0;title\x07Plain\r\x9b31m";
  const flow = await flows.create(hostile, { currentStep: hostile, stateJson: { hostile } });
  const task = await flows.runTask(flow, hostile);

  for (const args of [[], ["show", task.taskId], ["flow", "list"], ["flow", "show", flow.flowId]]) {
    const text = await tasks.text(...args);
    expect(text).toContain("Plain");
    expect(text.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  }
});

test("a token that the gateway refuses does not fall back on the database", async ({ flows, gateway }) => {
  await flows.create("Private");

  expectOneLineError(await gateway.cli(["tasks", "flow", "list"], { env: { HEADWAY_TOKEN: "wrong" } }).exited, "token");
});
