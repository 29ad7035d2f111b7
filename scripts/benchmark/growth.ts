// Whether operations get slower, or the gateway bigger, as the store fills.
import { randomInt } from "node:crypto";
import { Flows, type Task } from "../../end2end/support/flows.ts";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { Peer } from "../../end2end/support/peer.ts";
import { keyOf } from "../../end2end/support/wire.ts";
import { typicalCard, untilIndexed, whileStopped } from "./gateways.ts";
import { format, type Measurement } from "./report.ts";
import { PHASE_MS, scaled } from "./size.ts";
import { medianMs } from "./timing.ts";
import { residentMib } from "./usage.ts";

/** Beyond the session cache and a list's page, so that both sizes do the same work. */
const FEW = scaled(10_000);
const TASKS_OF_AN_OWNER = 100;
/** Leaves room for noise; work that grows with the store shows as ten times or more. */
const MOST_GROWTH = 2;

/** `any` is the number of a random stored copy. */
type Operations = Record<string, (peer: Peer, any: number) => Promise<unknown>>;

export async function measureManySessions(gateway: Gateway) {
  await gateway.start();
  await gateway.createSession("original", "Original", typicalCard(0));
  const flows = new Flows(gateway, keyOf("original"));
  const { flowId } = await flows.move(await flows.create("Ended"), "finish");
  const copyFlow = { flow_id: "'flow-' || n", created_at: "created_at - n" };
  const fill = async (first: number, last: number) => {
    await whileStopped(gateway, async (store) => {
      await store.copySession(first, last);
      await store.copyRow("flow_runs", `flow_id = '${flowId}'`, first, last, copyFlow);
    });
    await untilIndexed(gateway);
  };

  return compare(gateway, "100,000 sessions against 10,000", scaled(100_000), fill, {
    // These come before the writes, which leave sessions to be indexed again.
    "`sessions.list` with a word that one session has": (peer) => peer.rpc("sessions.list", { search: "original" }),
    "`sessions.list` with a word that all have": (peer) => peer.rpc("sessions.list", { search: "blocker" }),
    "`tasks.audit`, with as many ended flows": (peer) => peer.rpc("tasks.audit"),
    "`progressCard.get`": async (peer, any) => {
      const { card } = await peer.rpc<{ card: unknown }>("progressCard.get", { sessionKey: `copy-${any}` });
      if (!card) throw new Error("a copied session has no card");
    },
    "`progressCard.put`": (peer, any) =>
      peer.rpc("progressCard.put", { sessionKey: `copy-${any}`, ...typicalCard(any) }),
    "`sessions.list`": (peer) => peer.rpc("sessions.list"),
    "`health`": (peer) => peer.rpc("health"),
  });
}

export async function measureManyTasks(gateway: Gateway) {
  await gateway.start();
  const runTask = async (client: Pick<Peer, "rpc">) => {
    const { task } = await client.rpc<{ task: Task }>("tasks.create", {
      sessionKey: "jobs",
      runtime: "cli",
      task: "Check the build",
    });
    await client.rpc("tasks.report", { taskId: task.taskId, status: "succeeded", terminalSummary: "No fault found." });
    return task.taskId;
  };
  const original = await runTask(gateway);
  const owner = `'${keyOf("owner-")}' || (n / ${TASKS_OF_AN_OWNER})`;
  const times = ["created_at", "started_at", "last_event_at", "ended_at"].map(
    (column) => [column, `${column} - n`] as const,
  );
  const changes = {
    task_id: "'task-' || n",
    owner_key: owner,
    requester_session_key: owner,
    ...Object.fromEntries(times),
  };
  const fill = (first: number, last: number) =>
    whileStopped(gateway, (store) => store.copyRow("task_runs", `task_id = '${original}'`, first, last, changes));

  return compare(gateway, "a million tasks against 10,000", scaled(1_000_000), fill, {
    "`tasks.get`": (peer, any) => peer.rpc("tasks.get", { taskId: `task-${any}` }),
    "`tasks.list`": (peer) => peer.rpc("tasks.list"),
    "`tasks.list` of a session": (peer, any) =>
      peer.rpc("tasks.list", { sessionKey: `owner-${Math.floor(any / TASKS_OF_AN_OWNER)}` }),
    "`tasks.query` for a rare status": (peer) => peer.rpc("tasks.query", { status: "failed" }),
    "`tasks.create` and `tasks.report`": runTask,
    "`tasks.audit`": (peer) => peer.rpc("tasks.audit"),
  });
}

async function compare(
  gateway: Gateway,
  subject: string,
  many: number,
  fill: (first: number, last: number) => Promise<void>,
  operations: Operations,
): Promise<Measurement[]> {
  await fill(1, FEW);
  await measure(gateway, FEW, operations); // Warms up the driver, which would otherwise flatter the second figures.
  const before = await measure(gateway, FEW, operations);
  await fill(FEW + 1, many);
  const after = await measure(gateway, many, operations);

  return after.map(({ name, unit, value }, index) => ({
    name: `${subject}: ${name}`,
    unit: "×",
    atMost: MOST_GROWTH,
    value: value / before[index]!.value,
    detail: `${format(before[index]!.value)} to ${format(value)}${unit}`,
  }));
}

async function measure(gateway: Gateway, stored: number, operations: Operations) {
  const restart = () => gateway.stop().then(() => gateway.start());
  const figures: Measurement[] = [{ name: "stop and start", unit: " ms", value: await medianMs(restart, 3) }];
  const peer = await Peer.connect(gateway);
  peer.onEvent = () => {};
  for (const [name, operation] of Object.entries(operations)) {
    const value = await medianMs(() => operation(peer, randomInt(1, stored + 1)), 501, PHASE_MS / 3).catch(
      (error: unknown) => {
        console.error(`${name} failed with ${stored} stored: ${String(error)}`);
        return NaN;
      },
    );
    figures.push({ name, unit: " ms", value });
  }
  peer.close();
  return [...figures, { name: "memory after these", unit: " MiB", value: await residentMib(gateway.server.pid) }];
}
