// Flows in each kind of wait, and tasks in each state.

import { expectChat } from "../../end2end/support/channels/chats.ts";
import { Flows, type Task } from "../../end2end/support/flows.ts";
import { CHATS, WAIT_MS, type Setup, type StoreContext } from "../../end2end/support/releases/store.ts";
import { keyOf } from "../../end2end/support/wire.ts";
import { until } from "./until.ts";

export async function writeFlows({ gateway, telegram }: Setup): Promise<Pick<StoreContext, "flows" | "tasks">> {
  const flows = new Flows(gateway);
  const due = (await gateway.rpc<{ ts: number }>("health")).ts + WAIT_MS;
  const wait = async (goal: string, waitJson: object) =>
    flows.move(await flows.create(goal, { stateJson: { goal, counts: [1, 2.5, null] } }), "setWaiting", {
      currentStep: "wait",
      waitJson,
    });
  await gateway.createSession("jobs", "Jobs");

  const timer = await wait("Wait for a time", { kind: "timer", at: due });
  const event = await wait("Wait for a signal", { kind: "event", name: "approved" });
  const timeout = await wait("Wait in vain", { kind: "event", name: "never", timeoutAt: due });
  await wait("Wait for what only the controller knows", { kind: "reply", thread: 7 });
  await flows.signal(await wait("Woken already", { kind: "event", name: "go" }), "go", { payload: { by: "Ada" } });

  const requesterOrigin = { channel: "telegram", to: CHATS.notices };
  const parent = await flows.create("Wait for tasks", { requesterOrigin });
  const [first, awaited] = [await flows.runTask(parent, "Gather"), await flows.runTask(parent, "Summarise")];
  await flows.report(first, { status: "succeeded", terminalSummary: "Gathered 12 rows" });
  await flows.report(awaited, { progressSummary: "Half done" });
  await expectChat(telegram, CHATS.notices, /Gather/);
  await until(() => flows.get(parent)).not.toMatchObject({
    tasks: [{ deliveryStatus: "pending" }, { deliveryStatus: "pending" }],
  });
  const tasks = await flows.move(parent, "setWaiting", {
    waitJson: { kind: "tasks", taskIds: [first.taskId, awaited.taskId] },
  });

  const signalled = await flows.create("Signalled early", { status: "running", idempotencyKey: "first-flow" });
  await flows.signal(signalled, "ready", { payload: { rows: 12 }, idempotencyKey: "first-signal" });

  const cancelling = await flows.create("Being cancelled");
  const unstopped = await flows.runTask(cancelling, "Ignore the cancel");
  await flows.cancel(cancelling);

  const blocked = await flows.create("Blocked");
  const blocker = await flows.runTask(blocked, "Fetch", { label: "Fetcher", runId: "fetch-1" });
  await flows.report(blocker, { status: "failed", error: "No route" });
  await flows.move(blocked, "setWaiting", { blockedTaskId: blocker.taskId, blockedSummary: "The fetch failed" });

  const finished = await flows.move(await flows.create("Finished"), "finish", { stateJson: { sent: true } });
  await flows.move(await flows.create("Failed"), "fail", { blockedSummary: "Nothing to report" });
  await flows.cancel(await flows.create("Cancelled"));

  const create = async (task: string, params: object) => {
    const all = { sessionKey: keyOf("jobs"), runtime: "cli", task, ...params };
    return (await gateway.rpc<{ task: Task }>("tasks.create", all)).task;
  };
  const outside = await create("Work elsewhere", { runtime: "acp", status: "running", idempotencyKey: "first-task" });
  await create("Not started", { notifyPolicy: "state_changes" });
  await create("Cut off by the stop", { command: ["sleep", "600"] });
  for (const [task, params, status] of [
    ["Print", { command: ["echo", "printed"] }, "completed"],
    ["Take too long", { command: ["sleep", "600"], timeoutMs: 1 }, "timed_out"],
  ] as const) {
    const { taskId } = await create(task, params);
    await until(() => gateway.rpc("tasks.get", { taskId })).toMatchObject({ task: { status } });
  }

  return {
    flows: { timer, event, timeout, tasks, signalled, cancelling, finished },
    tasks: { awaited, cancelling: unstopped, outside },
  };
}
