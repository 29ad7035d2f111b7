// Whether an input costs more than its size: each case runs at a usual size, and at ten times that.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Flows, type Task } from "../../end2end/support/flows.ts";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { Peer } from "../../end2end/support/peer.ts";
import { sessionPath } from "../../end2end/support/ui.ts";
import { keyOf } from "../../end2end/support/wire.ts";
import { whileStopped, withGateway } from "./gateways.ts";
import { format, type Measurement } from "./report.ts";
import { PHASE_MS, scaled } from "./size.ts";
import { medianMs } from "./timing.ts";
import { cpuMsOf, peakMib } from "./usage.ts";

/** The most that a figure may grow for ten times the size, with room for noise. */
const LINEAR = 15;
const BOUNDED = 2;

const LARGE_STATE = "x".repeat(1_000_000);
const LARGE_MESSAGE_BYTES = 250_000;
const LARGE_RESULT_BYTES = 500_000;
const CALLS_IN_FLIGHT = scaled(64);
const HOUR_MS = 3_600_000;

interface Case {
  /** `#` stands for the two sizes. */
  name: string;
  usual: number;
  /** Gets a new gateway for each size. */
  measure: (gateway: Gateway, size: number) => Promise<Measurement[]>;
}

// Where growth should be bounded, the usual size already fills the page or the backlog.
const CASES: Case[] = [
  { name: "a stalled subscriber, # changes of a 1 MB flow", usual: 60, measure: stalledSubscriber },
  { name: "a note's table, # columns over as many short rows", usual: 130, measure: wideTable },
  { name: "a reply of # `<script>` tags", usual: 3000, measure: repeatedScript },
  { name: "64 calls of `chat.history`, # messages of 250 KB", usual: 20, measure: largeHistory },
  { name: "# flows of 1 MB", usual: 20, measure: largeFlows },
  { name: "a pipeline of # steps", usual: 50, measure: longPipeline },
  { name: "a loop over # items that a command gives", usual: 1000, measure: loopOverOutput },
  { name: "a loop over # items that its file lists", usual: 1000, measure: loopOverList },
  { name: "# skipped steps whose conditions read 500 KB", usual: 45, measure: skippedSteps },
  { name: "ending # awaited tasks of one flow", usual: 100, measure: awaitedTasks },
];

export async function measureCosts() {
  const measurements: Measurement[] = [];
  for (const { name, usual, measure } of CASES) {
    const at = (size: number) =>
      withGateway(undefined, (gateway) => gateway.start().then(() => measure(gateway, size)));
    const [before, after] = [await at(scaled(usual)), await at(10 * scaled(usual))];
    const subject = name.replace("#", `${format(10 * usual)} against ${format(usual)}`);
    measurements.push(
      ...after.map(({ name, unit, atMost, value }, index) => ({
        name: `${subject}: ${name}`,
        unit: "×",
        atMost,
        value: value / before[index]!.value,
        detail: `${format(before[index]!.value)} to ${format(value)}${unit}`,
      })),
    );
  }
  return measurements;
}

async function stalledSubscriber(gateway: Gateway, changes: number) {
  const subscriber = await Peer.subscribe(gateway);
  subscriber.socket.pause();
  const flows = new Flows(gateway);
  let flow = await flows.create("Large", { stateJson: LARGE_STATE });
  for (let change = 0; change < changes; change += 1) {
    flow = await flows.move(flow, "resume", { currentStep: `step-${change}` });
  }
  const figures = [await memory(gateway)];
  subscriber.close();
  return figures;
}

/** 1,300 columns are nearly all that a note has room for. */
async function wideTable(gateway: Gateway, columns: number) {
  const markdown = ["|a".repeat(columns), "|-".repeat(columns), "x\n".repeat(columns)].join("\n");
  await gateway.createSession("wide", "Wide", { markdown });
  return page(gateway, "/embed/wide?view=card");
}

async function repeatedScript(gateway: Gateway, tags: number) {
  await storeReplies(gateway, "scripts", 1, `Look: ${"<script>".repeat(tags)}`);
  return page(gateway, sessionPath("scripts"));
}

async function largeHistory(gateway: Gateway, messages: number) {
  await storeReplies(gateway, "large", messages, "x".repeat(LARGE_MESSAGE_BYTES));
  return read(gateway, "chat.history", { sessionKey: keyOf("large") }, CALLS_IN_FLIGHT);
}

/** Each has been running for an hour, which the audit reports. */
async function largeFlows(gateway: Gateway, count: number) {
  const { flowId } = await new Flows(gateway).create("Large", { status: "running", stateJson: LARGE_STATE });
  await whileStopped(gateway, (store) =>
    store.copyRow("flow_runs", `flow_id = '${flowId}'`, 1, count, {
      flow_id: "'flow-' || n",
      created_at: `created_at - ${HOUR_MS} - n`,
      updated_at: `updated_at - ${HOUR_MS} - n`,
    }),
  );
  const figures: Measurement[] = [];
  for (const method of ["flows.list", "flows.query", "tasks.audit"]) {
    // A new process, since the peak never falls.
    await gateway.stop();
    await gateway.start();
    const own = await read(gateway, method, { limit: 500 });
    figures.push(...own.map((figure) => ({ ...figure, name: `\`${method}\`, ${figure.name}` })));
  }
  return figures;
}

function longPipeline(gateway: Gateway, steps: number) {
  return pipeline(gateway, numbered(steps, { run: "printf '%10000s' output" }));
}

function loopOverOutput(gateway: Gateway, items: number) {
  return loop(gateway, { run: `echo "[$(seq -s, -f '{"id":%.0f}' ${items})]"` });
}

function loopOverList(gateway: Gateway, items: number) {
  return loop(gateway, { pipeline: "json", stdin: Array.from({ length: items }, (_, id) => ({ id })) });
}

function loop(gateway: Gateway, list: object) {
  return pipeline(gateway, [
    { id: "list", ...list },
    {
      id: "each",
      for_each: "$list.json",
      steps: [{ id: "name", pipeline: "template 'Row {{id}}'", stdin: "$item.json" }],
    },
  ]);
}

async function skippedSteps(gateway: Gateway, steps: number) {
  const row = { name: "A row", count: 1 };
  const rows = Array<object>(Math.floor(LARGE_RESULT_BYTES / (JSON.stringify(row).length + 1))).fill(row);
  await writeFile(join(gateway.folder, "result.json"), JSON.stringify({ rows }));
  return pipeline(gateway, [
    { id: "large", run: "cat result.json" },
    ...numbered(steps, { run: "false", when: "$large.json.rows.0.count > 1 || $large.json.rows.1.count > 1" }),
  ]);
}

async function awaitedTasks(gateway: Gateway, count: number) {
  const peer = await Peer.connect(gateway);
  const flows = new Flows(peer);
  const flow = await flows.create("Awaits its tasks");
  const tasks: Task[] = await Promise.all(Array.from({ length: count }, () => flows.runTask(flow, "Awaited")));
  await flows.move(flow, "setWaiting", { waitJson: { kind: "tasks", taskIds: tasks.map(({ taskId }) => taskId) } });

  const figure = await cpu(gateway, async () => {
    for (const task of tasks) await flows.report(task, { status: "succeeded" });
  });
  if ((await flows.get(flow)).wake?.reason !== "tasks") throw new Error("the flow did not wake");
  peer.close();
  return [figure];
}

const numbered = (count: number, step: object) =>
  Array.from({ length: count }, (_, index) => ({ id: `step-${index}`, ...step }));

async function pipeline(gateway: Gateway, steps: object[]) {
  const file = join(gateway.folder, "pipeline.json");
  await writeFile(file, JSON.stringify({ steps }));
  const figure = await cpu(gateway, async () => {
    const envelope = await gateway.rpc<{ status?: string }>("pipelines.run", { file });
    if (envelope.status !== "ok") throw new Error(`the pipeline answered ${JSON.stringify(envelope)}`);
  });
  return [figure];
}

async function storeReplies(gateway: Gateway, session: string, count: number, text: string) {
  await gateway.createSession(session, session);
  await whileStopped(gateway, (store) =>
    store.run(`
      UPDATE sessions SET record = json_set(record, '$.conversation.length', ${count}) WHERE session_key = '${keyOf(session)}';
      WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count})
      INSERT INTO messages (session_id, seq, record)
      SELECT json_extract(record, '$.sessionId'), n, json_object('seq', n, 'timestamp', updated_at,
        'role', 'assistant', 'stopReason', 'stop', 'content', json_array(json_object('type', 'text', 'text', '${text}')))
      FROM numbers, sessions WHERE session_key = '${keyOf(session)}';
    `),
  );
}

async function page(gateway: Gateway, path: string): Promise<Measurement[]> {
  const headers = { authorization: `Bearer ${gateway.token}`, "accept-encoding": "identity" };
  const load = async () => {
    const response = await fetch(gateway.url + path, { headers });
    if (!response.ok) throw new Error(`${path} answered ${response.status}`);
    return (await response.arrayBuffer()).byteLength;
  };
  return [
    { name: "page size", unit: " KB", atMost: LINEAR, value: (await load()) / 1e3 },
    { name: "page time", unit: " ms", atMost: LINEAR, value: await medianMs(load, 21, PHASE_MS / 3) },
  ];
}

async function read(gateway: Gateway, method: string, params: object, calls = 1): Promise<Measurement[]> {
  const peer = await Peer.connect(gateway);
  const call = async () => JSON.stringify(await peer.rpc(method, params)).length;
  const bytes = await Promise.all(Array.from({ length: calls }, call));
  peer.close();
  return [await memory(gateway), { name: "answer", unit: " MB", atMost: BOUNDED, value: Math.max(...bytes) / 1e6 }];
}

async function memory({ server }: Gateway): Promise<Measurement> {
  return { name: "peak memory", unit: " MiB", atMost: BOUNDED, value: await peakMib(server.pid) };
}

async function cpu({ server }: Gateway, work: () => Promise<void>): Promise<Measurement> {
  return { name: "gateway CPU", unit: " ms", atMost: LINEAR, value: await cpuMsOf(server.pid, work) };
}
