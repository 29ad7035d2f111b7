import { test } from "../support/automation.ts";
import { RARELY } from "../support/jobs.ts";
import { expect } from "../support/test.ts";

test("a job is made, run, paused, edited and deleted", async ({ jobs, page, ui }) => {
  await ui.signIn("/schedules");
  const field = (name: string) => page.getByRole("textbox", { name, exact: true });
  await ui.button("New job").click();
  await field("Name").fill("Sums");
  await field("Command").fill("echo Total $((6 * 7))");
  await field("Every").fill("often");
  await ui.button("Add job").click();
  await expect(page.getByRole("alert")).toContainText("Write the interval like");
  await field("Every").fill("300d");
  await page.reload();
  await ui.button("New job").click();
  await expect(field("Name")).toHaveValue("Sums");
  await ui.button("Add job").click();

  await ui.button("Run now: Sums").dblclick();
  await expect(page.getByRole("main").getByRole("listitem")).toHaveText([/Done.*Total 42/s]);
  await ui.button("Pause: Sums").click();
  await expect(ui.fact("Next run")).toHaveText("Not scheduled");

  await ui.button("Edit").click();
  await field("Name").fill("Totals");
  await ui.button("Save").click();
  await expect(ui.button("Resume: Totals")).toBeVisible();
  await expect(ui.fact("Schedule")).toContainText("Every 300 days");

  await ui.button("Delete").click();
  expect(await jobs.names()).toEqual(["Totals"]);
  await ui.button("Delete", page.getByRole("dialog")).click();
  await expect(page.getByText("No jobs yet")).toBeVisible();
  expect(await jobs.names()).toEqual([]);
});

test("a pipeline's job takes arguments, and its form keeps its choices through a reload", async ({
  page,
  pipelines,
  ui,
}) => {
  const file = await pipelines.write({
    args: { days: {} },
    steps: [{ id: "say", run: "echo Last $LOBSTER_ARG_DAYS days" }],
  });
  const field = (name: string) => page.getByLabel(name, { exact: true });
  await ui.signIn("/schedules");
  await ui.button("New job").click();
  await field("Name").fill("Digest");
  await field("Every").fill("300d");
  await field("What it does").selectOption("pipeline");
  await field("Pipeline file").fill(pipelines.path(file));
  await field("Arguments").fill("days=7");
  await ui.visit("/schedules");
  await ui.button("New job").click();
  await expect(field("What it does")).toHaveValue("pipeline");

  await ui.button("Add job").click();
  await expect(page.getByRole("alert")).toContainText("Write the arguments as a JSON object");
  await field("Arguments").fill('{"days": 7}');
  await ui.button("Add job").click();
  await ui.button("Run now: Digest").click();

  await expect(page.getByRole("main").getByRole("listitem")).toHaveText([/Done.*Last 7 days/s]);
});

test.describe("with a webhook on this machine allowed", () => {
  test.use({ moreConfig: 'cron.webhookAllowHosts = ["127.0.0.1"]' });

  test("a job's page says where its failures are told, and its form changes that", async ({
    jobs,
    page,
    ui,
    webhook,
  }) => {
    const job = await jobs.add("Backup", ...RARELY, "--command", "echo The disk is full >&2; exit 3");
    const field = (name: string) => page.getByLabel(name, { exact: true });
    await ui.signIn(`/schedules/${job.id}`);
    await expect(ui.fact("Failure alerts")).toHaveText("None, since no chat or webhook is named");
    expect(await (await page.request.get(page.url())).text()).toContain("no chat or webhook is named");

    await ui.button("Edit").click();
    await field("Failure alerts").selectOption("webhook");
    await field("Alert URL").fill(webhook.url);
    await field("Failures before an alert").fill("one");
    await ui.button("Save").click();
    await expect(page.getByRole("alert")).toContainText("as a number from 1");
    await field("Failures before an alert").fill("1");
    await ui.button("Save").click();
    await expect(ui.fact("Failure alerts")).toHaveText(`webhook ${webhook.url}, at the first failure`);
    await ui.button("Run now: Backup").click();
    await expect.poll(() => webhook.texts).toEqual([expect.stringMatching(/Backup.*The disk is full/)]);

    await ui.button("Edit").click();
    await expect(field("Alert URL")).toHaveValue(webhook.url);
    await field("Failure alerts").selectOption("off");
    await ui.button("Save").click();
    await expect(ui.fact("Failure alerts")).toHaveText("Off");
  });
});

test("the list says why a job failed, and its page has the run", async ({ jobs, page, ui }) => {
  await ui.signIn("/schedules");
  await jobs.run(await jobs.add("Backup", ...RARELY, "--command", "echo Over by $((6 * 7)) GB >&2; exit 3"));
  const rows = page.getByRole("main").getByRole("listitem");

  await expect(rows).toHaveText([/Backup.*Failed.*Exit code 3: Over by 42 GB/s]);
  await page.getByRole("link", { name: "Show output" }).click();

  await expect(rows).toHaveText([/^\s*Failed.*Over by 42 GB/s]);
});

test("only an admin sees the jobs", async ({ gateway, jobs, page, ui }) => {
  const { id } = await jobs.add("Payroll", ...RARELY, "--command", "true");

  await ui.signIn(`/schedules/${id}`, await gateway.createToken("write"));

  await expect(page.getByText("Schedules are for admins")).toBeVisible();
  expect(await page.content()).not.toContain("Payroll");
});
