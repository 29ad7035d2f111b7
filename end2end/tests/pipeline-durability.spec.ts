import { test } from "../support/automation.ts";
import type { Gateway } from "../support/gateway.ts";
import { startInAnHour } from "../support/fake-clock.ts";
import { HOLD, traced, type Envelope } from "../support/pipelines.ts";
import { DATABASES, expect } from "../support/test.ts";

const KEYED_HOLD = `echo "$HEADWAY_STEP_KEY" >> keys; ${HOLD}`;

async function crash(gateway: Gateway) {
  await gateway.stop("SIGKILL");
  await gateway.start("0");
}

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test("a gate survives a kill and a change of the file, and of concurrent resumes one runs the rest", async ({
      gateway,
      pipelines,
    }) => {
      const gate = await pipelines.run([traced("draft", { approval: true }), traced("post")]);
      await pipelines.write([traced("draft", { approval: true }), traced("changed")]);
      await crash(gateway);

      const resume = () =>
        gateway.rpc<Envelope>("pipelines.resume", { token: gate.requiresApproval!.resumeToken, approve: true });
      const answers = await Promise.all([resume(), resume(), resume(), resume()]);

      expect(answers.map(({ status, error }) => status ?? error?.type).sort()).toEqual([
        "ok",
        "runtime_error",
        "runtime_error",
        "runtime_error",
      ]);
      expect(await pipelines.trail()).toEqual(["draft", "post"]);
    });

    for (const keys of [{ idempotent: true }, { retry: { max: 2 } }]) {
      test(`a kill repeats only the interrupted step, given ${Object.keys(keys)[0]}`, async ({
        gateway,
        pipelines,
      }) => {
        const run = await pipelines.start([traced("before"), traced("cut", keys, KEYED_HOLD), traced("after")]);
        await expect.poll(() => pipelines.trail("keys")).toHaveLength(1);
        await crash(gateway);
        await pipelines.release();

        await expect.poll(() => pipelines.get(run)).toMatchObject({ status: "ok" });
        expect(await pipelines.trail()).toEqual(["before", "cut", "cut", "after"]);
        expect(new Set(await pipelines.trail("keys")).size).toBe(1);
      });
    }

    test("any other interrupted step blocks the flow until it is retried", async ({ gateway, pipelines }) => {
      const run = await pipelines.start([traced("cut", {}, HOLD), traced("after")]);
      await expect.poll(() => pipelines.trail()).toEqual(["cut"]);
      expect((await pipelines.retry(run)).error?.message).toContain("only a blocked one");
      await crash(gateway);
      await pipelines.release();

      await expect.poll(async () => (await pipelines.flow(run)).status).toBe("blocked");
      const flow = await pipelines.flow(run);
      expect(flow).toMatchObject({ blockedTaskId: flow.tasks[0]!.taskId });
      expect(await gateway.state("pipeline:demo")).toBe("needs_you");

      expect(await pipelines.retry(run)).toMatchObject({ code: 0, status: "ok" });
      expect(await pipelines.trail()).toEqual(["cut", "cut", "after"]);
    });

    test("the delay before a retry survives a kill", async ({ gateway, pipelines }) => {
      const run = await pipelines.start([
        traced("flaky", { retry: { max: 2, delay_ms: 3_600_000, max_delay_ms: 3_600_000 } }, "[ -e released ]"),
      ]);
      await expect.poll(async () => (await pipelines.flow(run)).status).toBe("waiting");
      await gateway.stop("SIGKILL");
      await pipelines.release();
      await startInAnHour(gateway);

      await expect.poll(() => pipelines.get(run)).toMatchObject({ status: "ok" });
      expect(await pipelines.trail()).toEqual(["flaky", "flaky"]);
    });

    test("what one run sets, a later run gets after a kill", async ({ gateway, pipelines }) => {
      const recall = () => pipelines.run([{ id: "recall", pipeline: "state.get cursor" }]);
      const cursor = { page: 7, seen: ["Tides", "基隆"] };
      expect(await recall()).toMatchObject({ status: "ok", output: [null] });

      const keep = { id: "keep", pipeline: "state.set cursor", stdin: cursor };
      expect(await pipelines.run([keep])).toMatchObject({ status: "ok" });
      await crash(gateway);

      expect((await recall()).output).toEqual([cursor]);
    });

    test("a cancel stops the running step, whatever it says about errors", async ({ flows, pipelines }) => {
      const run = pipelines.run([traced("held", { retry: { max: 3 }, on_error: "continue" }, HOLD), traced("never")]);
      await expect.poll(() => pipelines.trail()).toEqual(["held"]);
      await flows.cancel((await flows.list())[0]!);

      expect(await run).toMatchObject({ code: 0, status: "cancelled" });
      expect(await flows.list()).toMatchObject([{ status: "cancelled", tasks: [{ status: "cancelled" }] }]);
      expect(await pipelines.trail()).toEqual(["held"]);
    });
  });
}
