import type { Flow, Flows } from "../support/flows.ts";
import type { Gateway } from "../support/gateway.ts";
import { DATABASES, expect, test } from "../support/test.ts";

const FLOWS = 12;
const CALLERS = 3;
/** How many calls are acknowledged before each kill. Others are in flight then, at whatever stage. */
const KILL_POINTS = [1, 2, 4, 7, 10, FLOWS];

const several = <T>(make: () => Promise<T>) => Promise.all(Array.from({ length: FLOWS }, make));

/** Calls `act` on the flows until the kill, starts the gateway again, and returns the acknowledged flows. */
async function killDuring(gateway: Gateway, point: number, all: Flow[], act: (flow: Flow) => Promise<unknown>) {
  const [waiting, acknowledged] = [[...all], [] as Flow[]];
  const keepCalling = async () => {
    for (let flow; (flow = waiting.shift());) {
      try {
        await act(flow);
      } catch (error) {
        if (acknowledged.length < point) throw error;
        return;
      }
      if (acknowledged.push(flow) === point) await gateway.stop("SIGKILL");
    }
  };
  await Promise.all(Array.from({ length: CALLERS }, keepCalling));
  await gateway.start("0");
  return acknowledged;
}

const waitForGo = (flows: Flows, flow: Flow) =>
  flows.move(flow, "setWaiting", { waitJson: { kind: "event", name: "go" } });

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });
    test.slow();

    test("a cancel reaches the worker and ends the flow, wherever the kill falls", async ({ flows, gateway }) => {
      for (const point of KILL_POINTS) {
        const all = await several(() => flows.create("Cancel me"));
        for (const flow of all) await flows.runTask(flow, "Outside work");

        const acknowledged = await killDuring(gateway, point, all, (flow) => flows.cancel(flow));

        for (const flow of all) {
          const {
            cancelRequestedAt,
            tasks: [task],
          } = await flows.get(flow);
          const { cancelRequested } = await flows.report(task!, { status: "cancelled" });
          if (acknowledged.includes(flow)) expect(cancelRequestedAt).toBeDefined();
          // An unanswered cancel took hold on both the flow and its task, or on neither.
          expect(cancelRequested).toBe(cancelRequestedAt !== undefined);
          expect((await flows.get(flow)).status).toBe(cancelRequested ? "cancelled" : "queued");
        }
      }
    });

    test("a kill in the middle of stopping a command still cancels its flow", async ({ flows, gateway }) => {
      const flow = await flows.create("Stubborn");
      const command = ["sh", "-c", "trap '' TERM; echo $$ > pid; exec sleep 600"];
      await flows.runTask(flow, "Ignore SIGTERM", { command });
      const isAlive = async () => {
        const { stdout } = await gateway.spawn("sh", ["-c", 'ps -o stat= -p "$(cat pid)"']).exited;
        return /^\s*[^Z\s]/.test(stdout);
      };
      await expect.poll(isAlive).toBe(true);

      const cancel = flows.cancel(flow).catch(() => undefined);
      await expect.poll(async () => (await flows.get(flow)).cancelRequestedAt).toBeDefined();
      await gateway.stop("SIGKILL");
      await cancel;
      await gateway.start("0");

      expect(await flows.get(flow)).toMatchObject({ status: "cancelled", tasks: [{ status: "cancelled" }] });
      await expect.poll(isAlive).toBe(false);
    });

    test("a timer wakes its flow once and never early, wherever the kill falls", async ({ flows, gateway }) => {
      for (const point of KILL_POINTS) {
        const all = await several(() => flows.create("Wake me"));
        // Spread out, so that timers fall due before the kill, while the gateway is down, and after its start.
        const times = new Map<Flow, number>();
        const acknowledged = await killDuring(gateway, point, all, (flow) => {
          times.set(flow, Date.now() + 5 * (times.size % 7) ** 3);
          return flows.move(flow, "setWaiting", { waitJson: { kind: "timer", at: times.get(flow) } });
        });

        await expect.poll(async () => (await flows.list()).filter(({ status }) => status === "waiting")).toEqual([]);
        for (const flow of all) {
          const { revision, wake } = await flows.get(flow);
          if (revision === 0 && !acknowledged.includes(flow)) continue;
          expect({ revision, wake }).toMatchObject({ revision: 2, wake: { reason: "timer" } });
          expect(wake?.at).toBeGreaterThanOrEqual(times.get(flow)!);
        }
      }
    });

    for (const isEarly of [false, true]) {
      const when = isEarly ? "before its wait" : "to a waiting flow";
      test(`a signal ${when} is delivered once, wherever the kill falls`, async ({ flows, gateway }) => {
        const signal = (flow: Flow) => flows.signal(flow, "go", { payload: flow.flowId, idempotencyKey: flow.flowId });

        for (const point of KILL_POINTS) {
          const all = await several(() => flows.create("Signal me"));
          if (!isEarly) for (const flow of all) await waitForGo(flows, flow);

          const acknowledged = await killDuring(gateway, point, all, signal);

          for (const flow of all) {
            // The sender cannot know whether an unanswered signal was stored, so it sends that again.
            if (!acknowledged.includes(flow)) await signal(flow);
            if (isEarly) await waitForGo(flows, flow);
            const woken = await flows.get(flow);
            expect(woken).toMatchObject({ status: "queued", revision: 2, wake: { payload: flow.flowId } });

            await waitForGo(flows, woken);
            await signal(flow);
            expect((await flows.get(flow)).status, "a repeat is no second signal").toBe("waiting");
          }
        }
      });
    }
  });
}
