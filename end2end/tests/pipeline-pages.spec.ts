import { test } from "../support/automation.ts";
import { HOLD, traced } from "../support/pipelines.ts";
import { expect } from "../support/test.ts";

test("one gate is approved and the next refused on the flow's page", async ({ page, pipelines, ui }) => {
  const run = await pipelines.run([
    traced("draft", { approval: "Post it?" }, "echo High water at six"),
    traced("post", { approval: "Archive it?" }),
    traced("archive"),
  ]);
  await ui.signIn(`/flows/${run.flowId}`);
  const gate = page.getByRole("group", { name: "Approval" });

  await expect(gate).toContainText(/Post it\?.*High water at six/);
  await ui.button("Approve").click();
  await expect(gate).toContainText("Archive it?");
  await expect(gate).not.toContainText("High water");
  await ui.button("Refuse").click();

  await expect(gate).toBeHidden();
  expect((await pipelines.get(run)).status).toBe("cancelled");
  expect(await pipelines.trail()).toEqual(["draft", "post"]);
});

test("someone who may not answer is told why", async ({ gateway, page, pipelines, ui }) => {
  const { flowId } = await pipelines.run([{ id: "ask", approval: { required_approver: "dana" } }]);
  await ui.signIn(`/flows/${flowId}`);
  await ui.button("Approve").click();
  await expect(ui.notice("dana")).toBeVisible();

  await page.goto("about:blank");
  await ui.signIn(`/flows/${flowId}`, await gateway.createToken("write"));
  await expect(page.getByRole("group", { name: "Approval" })).toContainText("An admin can answer this.");
  await expect(ui.button("Approve")).toBeHidden();
});

test("a blocked step is retried on the flow's page", async ({ gateway, page, pipelines, ui }) => {
  const run = await pipelines.start([traced("cut", {}, HOLD)]);
  await expect.poll(() => pipelines.trail()).toEqual(["cut"]);
  await gateway.stop("SIGKILL");
  await gateway.start("0");
  await pipelines.release();

  await ui.signIn(`/flows/${run.flowId}`);
  await expect(ui.fact("Blocker")).toContainText("cut off by a restart");
  await ui.button("Retry").click();

  await expect(page.getByRole("region", { name: "Blocked step" })).toBeHidden();
  await expect.poll(() => pipelines.get(run)).toMatchObject({ status: "ok" });
});

test.describe(() => {
  test.use({ locale: "en-US", timezoneId: "UTC" });

  test("schedules show live, with their next and last run, on a phone too", async ({ jobs, page, ui }) => {
    await ui.signIn("/schedules");
    // At midnight, so that the next run is never today, which would be shown without its date.
    const job = await jobs.add(
      "Leap day",
      "--cron",
      "0 0 29 2 *",
      "--tz",
      "UTC",
      "--command",
      "echo no quota >&2; exit 1",
    );
    const row = page.getByRole("list", { name: "Jobs" }).getByRole("listitem").filter({ hasText: "Leap day" });
    await expect(row).toContainText(/Scheduled.*0 0 29 2 \* \(UTC\).*No runs yet.*Feb 29.*12:00\sAM/i);

    await jobs.run(job);
    await expect(row).toContainText(/Failed.*no quota/);
    await page.setViewportSize({ width: 360, height: 640 });
    await expect(row.getByText(/^In \d/)).toBeVisible();
    await expect(row.locator("time.age")).toBeVisible();

    await jobs.cron("rm", job.id);
    await expect(row).toBeHidden();
  });
});
