import { test } from "../support/automation.ts";
import { RARELY, toSlack } from "../support/jobs.ts";
import { traced } from "../support/pipelines.ts";
import { DATABASES, expect } from "../support/test.ts";

const FAILS_UNTIL_RELEASED = ["--command", "[ -e released ] || { echo no quota >&2; exit 1; }"];
const alertsTo = (url: string) => ["--failure-alert-mode", "webhook", "--failure-alert-to", url];
const matching = (...patterns: RegExp[]) => patterns.map((pattern): unknown => expect.stringMatching(pattern));

test.use({ moreConfig: 'cron.webhookAllowHosts = ["127.0.0.1"]' });

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test("one cause makes one alert, across a restart too, and the next success one notice", async ({
      gateway,
      jobs,
      pipelines,
      webhook,
    }) => {
      const job = await jobs.add(
        "Quotes",
        ...RARELY,
        ...FAILS_UNTIL_RELEASED,
        ...alertsTo(webhook.url),
        "--failure-alert-cooldown",
        "1s",
      );
      await jobs.run(job);
      await jobs.run(job);
      await expect.poll(() => webhook.texts).toHaveLength(1);
      await jobs.run(job);
      await gateway.stop();
      await gateway.start("0");
      await jobs.run(job);
      await pipelines.release();
      await jobs.run(job);
      await jobs.run(job);

      await expect.poll(() => webhook.texts).toEqual(matching(/Quotes.*no quota/, /Quotes.*recovered/));
      expect((await jobs.get(job)).state.consecutiveErrors).toBe(0);
    });
  });
}

test("the first error makes no alert, and a new cause waits for the cooldown", async ({ jobs, webhook }) => {
  const job = await jobs.add("Quotes", ...RARELY, "--command", "true", ...alertsTo(webhook.url));
  const failWith = async (code: number, ...flags: string[]) =>
    jobs.run(await jobs.cron("edit", job.id, "--command", `exit ${code}`, ...flags));

  await failWith(11);
  await failWith(12);
  await failWith(13);
  await failWith(14, "--failure-alert-cooldown", "1ms");

  await expect.poll(() => webhook.texts).toEqual(matching(/code 12/, /code 14/));
});

test("a result goes to its webhook, and blank text to no chat", async ({ jobs, slack, webhook }) => {
  const job = await jobs.add("Hook", ...RARELY, "--command", "echo All well", "--webhook", webhook.url);
  const { runId } = await jobs.run(job);
  expect(webhook.bodies).toMatchObject([{ jobId: job.id, runId, status: "ok", text: "All well" }]);

  expect(await jobs.run(await jobs.add("Blank", ...RARELY, "--command", "echo", ...toSlack("C1")))).toMatchObject({
    code: 0,
  });
  expect(slack.calls("C1")).toEqual([]);
});

test("a failed delivery alerts at once over another route, and is no error of the job", async ({
  jobs,
  pipelines,
  slack,
  telegram,
}) => {
  slack.unknownChats.add("C1");
  const route = ["--failure-alert-channel", "telegram", "--failure-alert-to", "7"];
  const job = await jobs.add("Brief", ...RARELY, "--command", "echo ran | tee -a trail", ...toSlack("C1"), ...route);

  expect(await jobs.run(job)).toMatchObject({
    code: 1,
    status: "ok",
    completionStatus: "failed",
    deliveryStatus: "not-delivered",
  });

  await expect.poll(() => telegram.texts("7")).toEqual(matching(/Brief.*channel_not_found/));
  expect(slack.calls("C1")).toHaveLength(1);
  expect((await jobs.get(job)).state.consecutiveErrors).toBe(0);
  expect(await pipelines.trail()).toEqual(["ran"]);
});

test("a pipeline that keeps failing after its gate makes an alert", async ({ jobs, pipelines, webhook }) => {
  const file = await pipelines.write([{ id: "ask", approval: true }, traced("post", {}, "exit 1")]);
  const job = await jobs.add("Post", ...RARELY, "--pipeline", file, ...alertsTo(webhook.url));

  for (let round = 0; round < 2; round += 1) {
    await pipelines.answer(await pipelines.get(await jobs.run(job)), "yes");
    await expect.poll(async () => (await jobs.runs(job))[0]?.status).toBe("error");
  }

  await expect.poll(() => webhook.texts).toEqual(matching(/Step post failed/));
});

test("the tenth error disables a job and tells its owner, until it is enabled", async ({ gateway, jobs }) => {
  const job = await jobs.add("Hopeless", ...RARELY, "--command", "false");
  for (let error = 1; error < 10; error += 1) await jobs.run(job);
  expect((await jobs.get(job)).enabled).toBe(true);

  await jobs.run(job);
  expect(await jobs.get(job)).toMatchObject({
    enabled: false,
    state: { autoDisabled: { reason: "consecutive-failures" } },
  });
  expect(JSON.stringify(await gateway.rpc("chat.history", { sessionKey: "agent:main:main" }))).toContain(
    `cron enable ${job.id}`,
  );

  const { state } = await jobs.cron("enable", job.id);
  expect(state.consecutiveErrors).toBe(0);
  expect(state).not.toHaveProperty("autoDisabled");
});

test("add warns if alerts have no route", async ({ gateway }) => {
  const warnings = async (...flags: string[]) =>
    (await gateway.cli(["cron", "add", "--name", "Job", ...RARELY, "--command", "true", ...flags]).exited).stderr;

  expect(await warnings()).toContain("no route");
  expect(await warnings(...toSlack("C1"))).toBe("");
  expect(await warnings("--no-failure-alert")).toBe("");
});

test.describe(() => {
  test.use({ moreConfig: 'cron.failureAlert = { channel = "slack", to = "C9", after = 1 }' });

  test("the configured route comes before the announce target, unless alerts are off", async ({ jobs, slack }) => {
    await jobs.run(await jobs.add("Muted", ...RARELY, "--command", "false", "--no-failure-alert"));
    await jobs.run(await jobs.add("Loud", ...RARELY, "--command", "false", ...toSlack("C1")));

    await expect.poll(() => slack.texts("C9")).toEqual(matching(/Loud/));
    expect(slack.calls("C1")).toEqual([]);
  });
});

test("a job whose topic is gone reads as an error, alerts in the chat once, and recovers only by delivering", async ({
  jobs,
  telegram,
}) => {
  const to = ["--announce", "--channel", "telegram", "--to", "7:topic:9"];
  const job = await jobs.add("Quotes", ...RARELY, "--command", "echo Up", ...to, "--failure-alert-to", "7");
  const runWith = async (command: string) => jobs.run(await jobs.cron("edit", job.id, "--command", command));
  telegram.deletedTopics.add("9");

  await jobs.run(job);
  await jobs.run(job);
  await runWith("echo NO_REPLY");
  expect((await jobs.get(job)).status).toBe("error");
  telegram.deletedTopics.clear();
  await runWith("echo Up; echo NO_REPLY");

  await expect.poll(() => telegram.texts("7")).toEqual(matching(/delivery.*thread not found/, /^Up$/, /recovered/));
  expect((await jobs.get(job)).status).toBe("ok");
});
