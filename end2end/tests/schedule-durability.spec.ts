import { test } from "../support/automation.ts";
import { startAt, startInAnHour } from "../support/fake-clock.ts";
import { RARELY, toSlack, type Job } from "../support/jobs.ts";
import { HOLD, traced } from "../support/pipelines.ts";
import { DATABASES, expect } from "../support/test.ts";

/** Two slots in a row, an hour from now and then not for a year. */
function twoSlots() {
  const first = new Date(Math.ceil(Date.now() / 1000) * 1000 + 3_600_000);
  if (first.getUTCSeconds() === 59) first.setUTCSeconds(60);
  const fields = [first.getUTCMinutes(), first.getUTCHours(), first.getUTCDate(), first.getUTCMonth() + 1, "*"];
  const expr = `${first.getUTCSeconds()},${first.getUTCSeconds() + 1} ${fields.join(" ")}`;
  return {
    schedule: { kind: "cron", expr, tz: "UTC" },
    at: first.toISOString(),
    after: first.getTime() + 1100,
  };
}

const payload = { kind: "command", command: "true" };

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test("a one-shot job is deleted after success, unless it is to be kept", async ({ gateway, jobs }) => {
      const all = [
        await jobs.add("Gone", "--at", "1h", "--command", "true"),
        await jobs.add("Kept", "--at", "1h", "--command", "true", "--keep-after-run"),
        await jobs.add("Failed", "--at", "1h", "--command", "false"),
      ];
      await gateway.stop();
      await startInAnHour(gateway);

      for (const job of all) await expect.poll(() => jobs.runs(job)).toHaveLength(1);
      expect(await jobs.names()).toEqual(["Kept", "Failed"]);
      expect(await jobs.cron("status")).toMatchObject({ nextWakeAtMs: null });
    });

    test("a run that a kill cuts off is logged as an error, and its slot does not start again", async ({
      gateway,
      jobs,
      pipelines,
    }) => {
      const job = await jobs.add("Cut", "--at", "1h", "--command", `echo started >> trail; ${HOLD}`);
      await gateway.stop();
      await startInAnHour(gateway);
      await expect.poll(() => pipelines.trail()).toEqual(["started"]);
      await gateway.stop("SIGKILL");
      await startInAnHour(gateway);

      await expect.poll(() => jobs.runs(job)).toMatchObject([{ status: "error", completionStatus: "failed" }]);
      expect(await jobs.get(job)).toMatchObject({ status: "disabled" });
      expect(await pipelines.trail()).toEqual(["started"]);
    });

    test("a scheduled pipeline that a kill cuts off goes on, and its result is announced", async ({
      gateway,
      jobs,
      pipelines,
      slack,
    }) => {
      const file = await pipelines.write([traced("cut", { idempotent: true }, `${HOLD}; echo Finished`)]);
      await jobs.cron("run", (await jobs.add("Cut", ...RARELY, "--pipeline", file, ...toSlack("C1"))).id);
      await expect.poll(() => pipelines.trail()).toEqual(["cut"]);
      await gateway.stop("SIGKILL");
      await gateway.start("0");
      await pipelines.release();

      await expect.poll(() => slack.texts("C1")).toEqual(["Finished"]);
    });

    for (const skips of [false, true]) {
      test.describe(() => {
        test.use({ moreConfig: `cron.skipMissedJobs = ${skips}` });

        test(`missed slots make one ${skips ? "skipped" : "catch-up"} run, and a one-shot job catches up`, async ({
          gateway,
          jobs,
        }) => {
          const { schedule, at, after } = twoSlots();
          const [recurring, once] = await Promise.all(
            [schedule, { kind: "at", at }].map((schedule) =>
              gateway.rpc<Job>("cron.add", { name: "Missed", schedule, payload }),
            ),
          );
          await gateway.stop("SIGKILL");
          await startAt(gateway, after);

          await expect.poll(() => jobs.runs(once!)).toMatchObject([{ status: "ok" }]);
          await expect.poll(() => jobs.runs(recurring!)).toMatchObject([{ status: skips ? "skipped" : "ok" }]);
          expect((await jobs.get(recurring!)).state.nextRunAtMs).toBeGreaterThan(after);
        });
      });
    }
  });
}
