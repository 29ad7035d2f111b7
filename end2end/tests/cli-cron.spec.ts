import { test } from "../support/automation.ts";
import { Jobs, RARELY, toSlack, type Job } from "../support/jobs.ts";
import { HOLD } from "../support/pipelines.ts";
import { test as withoutModel, expect, expectOneLineError } from "../support/test.ts";

test("a morning brief goes from the model to Slack, and remembers across a restart", async ({
  gateway,
  jobs,
  model,
  slack,
}) => {
  const inNewYork = new Intl.DateTimeFormat("en", {
    timeZone: "America/New_York",
    weekday: "short",
    hour: "numeric",
    minute: "numeric",
  });
  // The slot must not come while the test runs.
  const hour = inNewYork.format().includes(" 6:") ? 8 : 7;
  const expr = `0 ${hour} * * 1-5`;
  const job = await jobs.add(
    "Morning brief",
    ...["--cron", expr, "--tz", "America/New_York", "--session", "session:brief", "--message", "What is new?"],
    ...["--announce", "--channel", "slack", "--to", "channel:C042"],
  );
  expect(job).toMatchObject({
    enabled: true,
    schedule: { kind: "cron", expr, tz: "America/New_York" },
    sessionTarget: "session:brief",
    payload: { kind: "agentTurn", message: "What is new?" },
    delivery: { mode: "announce", channel: "slack", to: "channel:C042" },
  });
  expect(inNewYork.format(job.state.nextRunAtMs)).toMatch(new RegExp(`^(Mon|Tue|Wed|Thu|Fri),? ${hour}:00\\sAM$`));

  const [first] = await Promise.all([jobs.run(job), model.says("Tides are high.")]);
  expect(first).toMatchObject({
    code: 0,
    status: "ok",
    completionStatus: "succeeded",
    deliveryStatus: "delivered",
    summary: "Tides are high.",
  });
  expect((await jobs.get(job)).state.nextRunAtMs).toBe(job.state.nextRunAtMs);

  await gateway.stop();
  await gateway.start("0");
  await jobs.cron("edit", job.id, "--at", "1s");
  const second = await model.next();
  expect(second.context).toContain("Tides are high.");
  second.says("Tides are low.");

  await expect.poll(() => slack.texts("C042")).toEqual(["Tides are high.", "Tides are low."]);
});

test("an isolated job starts afresh each time, and main sees the main session", async ({ gateway, jobs, model }) => {
  await model.fillTranscript(gateway, "main", 2, () => "Said in main");
  const job = await jobs.add("Ask", ...RARELY, "--message", "Anything?");
  const contextOfRun = async () => {
    const [run, request] = [jobs.run(job), await model.next()];
    request.says("Said in a run");
    await run;
    return request.context;
  };

  await contextOfRun();
  expect(await contextOfRun()).not.toContain("Said in");

  await jobs.cron("edit", job.id, "--session", "main");
  expect(await contextOfRun()).toContain("Said in main");
});

withoutModel("with no model, a message fails and says why", async ({ gateway }) => {
  const jobs = new Jobs(gateway);

  const run = await jobs.run(await jobs.add("Ask", ...RARELY, "--message", "Anything?"));

  expect(run).toMatchObject({ code: 1, status: "error" });
  expect(run.error).toContain("has no model");
});

test("a bad job exits 1 and is not stored", async ({ gateway, jobs, pipelines, webhook }) => {
  const command = ["--command", "true"];
  for (const [flags, subject] of [
    [["--cron", "61 * * * *", ...command], "61"],
    [["--cron", "0 7 * * *", "--tz", "Mars/Olympus", ...command], "Mars/Olympus"],
    [["--cron", "0 7 * * *", ...RARELY, ...command], "exactly one"],
    [[...RARELY, "--tz", "UTC", ...command], "--tz"],
    [["--every", "1.5h", ...command], "1.5h"],
    [[...RARELY], "--message"],
    [[...RARELY, ...command, "--announce"], "channel"],
    [[...RARELY, ...command, "--session", "brief"], "session:NAME"],
    [[...RARELY, ...command, "--webhook", webhook.url, ...toSlack("C1")], "--webhook"],
    [[...RARELY, ...command, "--webhook", webhook.url], "cron.webhookAllowHosts"],
    [[...RARELY, "--pipeline", await pipelines.write([{ id: "empty" }])], "step empty"],
  ] as const) {
    expectOneLineError(await gateway.cli(["cron", "add", "--name", "Bad", ...flags]).exited, subject);
  }
  expect(await jobs.names()).toEqual([]);
});

test("--at is UTC unless it has an offset or a zone", async ({ jobs }) => {
  const nextRun = async (...flags: string[]) =>
    new Date((await jobs.add("Once", "--command", "true", "--exact", "--at", ...flags)).state.nextRunAtMs!);

  expect(await nextRun("2099-01-05T07:00")).toEqual(new Date("2099-01-05T07:00Z"));
  expect(await nextRun("2099-01-05T07:00:00+08:00")).toEqual(new Date("2099-01-04T23:00Z"));
  expect(await nextRun("2099-01-05 07:00", "--tz", "America/New_York")).toEqual(new Date("2099-01-05T12:00Z"));
});

test("jobs are listed, switched off and on, and removed", async ({ gateway, jobs }) => {
  const job = await jobs.add("Backup", ...RARELY, "--command", "true");
  await jobs.add("Parked", ...RARELY, "--command", "true", "--disabled");
  const statuses = async (...flags: string[]) =>
    (await jobs.cron<{ jobs: Job[] }>("list", "--json", ...flags)).jobs.map(({ name, status }) => `${name} ${status}`);

  expect(await statuses()).toEqual(["Backup idle"]);
  await jobs.run(job);
  expect(await statuses("--all")).toEqual(["Backup ok", "Parked disabled"]);
  expect(await gateway.headway("cron", "list")).toMatch(/Backup +every 300 d .* ok/);
  expect(await jobs.cron("status")).toMatchObject({ jobs: 2, nextWakeAtMs: job.state.nextRunAtMs });

  expect((await jobs.cron("disable", job.id)).state.nextRunAtMs).toBeUndefined();
  expect((await jobs.cron("enable", job.id)).state.nextRunAtMs).toBe(job.state.nextRunAtMs);
  expect(await jobs.cron("delete", job.id)).toMatchObject({ removed: true });
  for (const command of ["rm", "enable", "run"])
    expectOneLineError(await gateway.cli(["cron", command, job.id]).exited, job.id);
});

test("a run by hand is a silent task, never overlaps, and is logged newest first", async ({
  gateway,
  jobs,
  pipelines,
}) => {
  const job = await jobs.add("Held", ...RARELY, "--command", HOLD);
  expect(await jobs.cron("run", job.id, "--due")).toMatchObject({ reason: "not-due" });

  const first = await jobs.cron<{ runId: string }>("run", job.id);
  expect(first).toEqual({ ok: true, enqueued: true, runId: expect.any(String) as unknown });
  expect(await jobs.cron("run", job.id)).toMatchObject({ reason: "already-running" });
  expect(JSON.parse(await gateway.headway("tasks", "list", "--json"))).toMatchObject({
    tasks: [{ runtime: "cron", notifyPolicy: "silent", status: "running" }],
  });

  await pipelines.release();
  await expect.poll(() => jobs.runs(job)).toMatchObject([{ runId: first.runId }]);
  const { runId } = await jobs.run(job);
  expect(await jobs.cron("runs", job.id, "--limit", "1")).toMatchObject({ entries: [{ jobId: job.id, runId }] });
});

test("--timeout-seconds stops a run", async ({ jobs }) => {
  const { code, error } = await jobs.run(
    await jobs.add("Held", ...RARELY, "--command", `echo cause >&2; ${HOLD}`, "--timeout-seconds", "1"),
  );

  expect(error).toContain("time limit: cause");
  expect(code).toBe(1);
});

test("an edit changes only what it names, and an interval is listed exactly", async ({ gateway, jobs, pipelines }) => {
  const [first, second] = [
    await pipelines.write([{ id: "a", run: "true" }]),
    await pipelines.write([{ id: "b", run: "pwd; echo ${n}" }], "b.lobster"),
  ];
  const job = await jobs.add("Quotes", "--every", "90s", "--disabled", "--pipeline", first, "--args-json", '{"n": 7}');

  await gateway.cli(["cron", "edit", job.id, "--pipeline", pipelines.path(second)], { cwd: "/" }).succeeded();

  expect((await jobs.run(job)).summary).toBe(`${gateway.folder}\n7`);
  expect(await gateway.headway("cron", "list", "--all")).toContain("every 90 s");
});
