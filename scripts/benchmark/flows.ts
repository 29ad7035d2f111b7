// How fast flows move, and what a great many waiting ones cost.
import { Flows, type Flow } from "../../end2end/support/flows.ts";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { keyOf } from "../../end2end/support/wire.ts";
import { GatewayClient } from "../../tools/gateway-client.mjs";
import { PHASE_MS, scaled } from "./size.ts";
import { medianMs, perSecond } from "./timing.ts";
import { cpuPercent } from "./usage.ts";

const CONTROLLERS = 32;
const STEPS = ["gather", "generate", "deliver"];
/** The flow, and for each step a task, its worker's report and a transition. */
export const WRITES_IN_A_FLOW = 1 + 3 * STEPS.length;
const LISTED_FLOWS = 100;
const DAY_MS = 86_400_000;
// The idle time spans one of the gateway's sweeps.
const FULL_SIZE = { phaseMs: PHASE_MS, waitingFlows: scaled(100_000), idleMs: scaled(60_000) };

export async function measureFlows(gateway: Gateway, { phaseMs, waitingFlows, idleMs } = FULL_SIZE) {
  const clients: GatewayClient[] = [];
  try {
    while (clients.length < CONTROLLERS) {
      clients.push(await GatewayClient.connect(gateway.url.replace("http", "ws"), gateway.token));
    }
    const controllers = clients.map(
      (client, index) => new Flows({ rpc: client.call.bind(client) }, keyOf(`flows-${index}`)),
    );
    const reader = controllers[0]!;

    const flowWrites32 = await perSecond(await Promise.all(controllers.map(reviser)), phaseMs);
    const threeStepFlows = await perSecond(
      controllers.map((flows) => () => runThreeSteps(flows)),
      phaseMs,
    );

    await share(controllers, LISTED_FLOWS, runThreeSteps);
    const list = () => gateway.headway("tasks", "flow", "list", "--limit", String(LISTED_FLOWS));
    const flowListMs = await medianMs(list, 11);

    const wanted = await reader.create("Looked up");
    const lookUp = () => medianMs(() => reader.get(wanted), 1001);
    await lookUp(); // Warms up the driver, which would otherwise flatter the second figure.
    const lookupBefore = await lookUp();
    await share(controllers, waitingFlows, park);
    const waitingLookupMs = await lookUp();

    return {
      flowWrites32,
      threeStepFlows,
      flowListMs,
      waitingLookupMs,
      waitingLookupRatio: waitingLookupMs / lookupBefore,
      waitingCpuPercent: await cpuPercent(gateway.server.pid, idleMs),
    };
  } finally {
    for (const client of clients) client.close();
  }
}

/** Returns an operation that writes the next revision of one flow. */
async function reviser(flows: Flows) {
  let flow = await flows.create("Revised");
  return async () => {
    flow = await flows.move(flow, "resume", { status: "running", stateJson: { page: flow.revision } });
  };
}

async function runThreeSteps(flows: Flows) {
  let flow: Flow = await flows.create("Three steps", { status: "running", currentStep: STEPS[0] });
  for (const [index, step] of STEPS.entries()) {
    const { applied } = await flows.report(await flows.runTask(flow, step), { status: "succeeded" });
    if (!applied) throw new Error("a worker's report was refused");
    const [currentStep, stateJson] = [STEPS[index + 1], { done: step }];
    flow = currentStep
      ? await flows.move(flow, "resume", { status: "running", currentStep, stateJson })
      : await flows.move(flow, "finish", { stateJson });
  }
}

async function park(flows: Flows) {
  const waitJson = { kind: "event", name: "reply", timeoutAt: Date.now() + DAY_MS };
  await flows.move(await flows.create("Waiting"), "setWaiting", { waitJson });
}

/** Has the controllers do `work` `count` times between them. */
async function share(controllers: Flows[], count: number, work: (flows: Flows) => Promise<void>) {
  await Promise.all(
    controllers.map(async (flows) => {
      while (count-- > 0) await work(flows);
    }),
  );
}
