import { test as base } from "../support/automation.ts";
import { startInAnHour, startWithSettableClock } from "../support/fake-clock.ts";
import type { Job, Jobs } from "../support/jobs.ts";
import { traced, type Pipelines } from "../support/pipelines.ts";
import { DATABASES, expect } from "../support/test.ts";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

const test = base.extend<{ setAhead: (milliseconds: number) => Promise<void> }>({
  setAhead: async ({ gateway }, use) => {
    await gateway.stop();
    await use(await startWithSettableClock(gateway));
  },
});

/** Starts a job and a failing step that each come again every second. Returns a check that both still do. */
async function startRepeating(jobs: Jobs, pipelines: Pipelines) {
  await jobs.add("Often", "--every", "1s", "--command", `echo ran >> ${pipelines.path("ticks")}`);
  await pipelines.start([traced("flaky", { retry: { max: 100, delay_ms: 1000, max_delay_ms: 1000 } }, "false")]);
  return async () => {
    const goesOn = async (file: string) => {
      // One may have been under way.
      const count = (await pipelines.trail(file)).length + 1;
      await expect.poll(async () => (await pipelines.trail(file)).length, file).toBeGreaterThan(count);
    };
    await Promise.all([goesOn("ticks"), goesOn("trail")]);
  };
}

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test("interval jobs and retries go on after a jump ahead, its correction and a step back", async ({
      jobs,
      pipelines,
      setAhead,
    }) => {
      const expectToGoOn = await startRepeating(jobs, pipelines);

      for (const ahead of [DAY, 0, -HOUR]) {
        await setAhead(ahead);
        await test.step(`${ahead / HOUR} hours ahead`, expectToGoOn);
      }
    });

    test("they go on if the clock went back while no gateway ran", async ({ gateway, jobs, pipelines }) => {
      await gateway.stop();
      await startInAnHour(gateway);
      await jobs.add("Often", "--every", "1s", "--command", `echo ran >> ${pipelines.path("ticks")}`);
      const retry = { max: 2, delay_ms: 4000 };
      const run = await pipelines.start([traced("flaky", { retry }, "[ -e released ]")]);
      await expect.poll(async () => (await pipelines.flow(run)).status).toBe("waiting");
      await gateway.stop();
      await pipelines.release();
      const ticks = (await pipelines.trail("ticks")).length;

      await gateway.start("0");

      await expect.poll(() => pipelines.get(run)).toMatchObject({ status: "ok" });
      await expect.poll(async () => (await pipelines.trail("ticks")).length).toBeGreaterThan(ticks + 1);
    });

    test("a job that is made during a brief jump ahead gets its slot back", async ({ gateway, setAhead }) => {
      const fields = { name: "Hourly", schedule: { kind: "every", everyMs: HOUR } };
      await setAhead(DAY);
      const { id } = await gateway.rpc<Job>("cron.add", { ...fields, payload: { kind: "command", command: "true" } });
      await setAhead(0);

      const wait = async () => (await gateway.rpc<Job>("cron.get", { id })).state.nextRunAtMs! - Date.now();
      await expect.poll(wait).toBeLessThanOrEqual(HOUR);
    });

    test("a jump ahead makes one catch-up run, and its correction brings the next slot back", async ({
      jobs,
      setAhead,
    }) => {
      const job = await jobs.add("Hourly", "--every", "1h", "--command", "true");
      const nextSlot = async (job: Job) => (await jobs.get(job)).state.nextRunAtMs;

      await setAhead(DAY);
      await expect.poll(() => jobs.runs(job)).toMatchObject([{ status: "ok" }]);
      expect(await nextSlot(job)).toBe(job.state.nextRunAtMs! + DAY);

      await setAhead(0);
      await expect.poll(() => nextSlot(job)).toBe(job.state.nextRunAtMs);
      expect(await jobs.runs(job)).toHaveLength(1);
    });
  });
}
