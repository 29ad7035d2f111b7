import type { Locator, Page } from "@playwright/test";
import { expectAccessible } from "../support/accessibility.ts";
import { test } from "../support/automation.ts";
import { workingClaude } from "../support/hooks.ts";
import { RARELY } from "../support/jobs.ts";
import { tabTo } from "../support/keyboard.ts";
import { traced } from "../support/pipelines.ts";
import { expect } from "../support/test.ts";
import { sessionPath } from "../support/ui.ts";
import { doing, todo } from "../support/wire.ts";

// A window of 1280 by 800 at 200%.
test.use({ viewport: { width: 640, height: 400 }, deviceScaleFactor: 2, contextOptions: { reducedMotion: "reduce" } });
test.slow();

async function tabIntoSight(target: Locator) {
  await expect(target).toBeEnabled();
  await tabTo(target, 100);
  await expect(target).toBeInViewport();
}

async function activate(target: Locator) {
  await tabIntoSight(target);
  // A request ignores input for a moment whenever one appears.
  await expect(target).toBeEnabled();
  await target.page().keyboard.press("Enter");
}

async function typeInto(field: Locator, text: string) {
  await tabIntoSight(field);
  await field.page().keyboard.press("ControlOrMeta+A");
  await field.page().keyboard.type(text);
}

/** The controls that scrolling cannot bring into sight, or that something else then covers. */
function outOfReach(page: Page) {
  return page.locator("a:not(.skip-link), button, input, select, textarea, summary").evaluateAll((controls) =>
    controls
      .filter((control) => control.checkVisibility({ visibilityProperty: true }))
      .filter((control) => {
        control.scrollIntoView({ block: "nearest" });
        const { x, y, width, height } = control.getClientRects()[0]!;
        return !control.contains(document.elementFromPoint(x + width / 2, y + height / 2));
      })
      .map((control) => control.outerHTML.slice(0, 120)),
  );
}

test("keys make, run, pause, edit and delete a job", async ({ jobs, page, ui }) => {
  const field = (name: string) => page.getByRole("textbox", { name, exact: true });
  await ui.signIn("/schedules");
  await activate(ui.button("New job"));
  await expect(field("Name")).toBeFocused();
  await page.keyboard.type("Sums");
  await typeInto(field("Every"), "300d");
  await typeInto(field("Command"), "echo Total $((6 * 7))");
  await activate(ui.button("Add job"));

  await expect(ui.button("Edit")).toBeVisible();
  await activate(ui.button("Run now: Sums"));
  await expect(page.getByRole("main").getByRole("listitem")).toHaveText([/Done.*Total 42/s]);
  await expect(ui.button("Run now: Sums")).toBeFocused();
  await activate(ui.button("Pause: Sums"));
  await expect(ui.button("Resume: Sums")).toBeFocused();

  await activate(ui.button("Edit"));
  await expect(field("Name")).toBeFocused();
  await typeInto(field("Name"), "Totals");
  await page.keyboard.press("Enter");
  await expect(ui.button("Resume: Totals")).toBeVisible();
  await expect(ui.button("Edit")).toBeFocused();

  await activate(ui.button("Delete"));
  await activate(ui.button("Delete", page.getByRole("dialog")));
  await expect(page.getByText("No jobs yet")).toBeVisible();
  expect(await jobs.names()).toEqual([]);
});

test("keys approve a gate, open a step and cancel the flow", async ({ page, pipelines, ui }) => {
  const { flowId } = await pipelines.run([
    { id: "build", run: "echo Built $((6 * 7))" },
    traced("staging", { approval: "Deploy to staging?" }),
    traced("canary", { approval: "Deploy to production?" }),
    traced("production"),
  ]);
  await ui.signIn(`/flows/${flowId}`);
  // Cancel is enabled once the page has connected.
  await expect(ui.button("Cancel")).toBeEnabled();
  await activate(ui.button("Approve"));
  await expect(ui.approval).toContainText("Deploy to production?");

  const build = page.getByRole("region", { name: "Steps" }).getByRole("listitem").first();
  await activate(build.locator("summary"));
  await expect(build.getByText("Built 42")).toBeVisible();

  await activate(ui.button("Cancel"));
  await expect(ui.button("Keep it")).toBeFocused();
  await activate(ui.button("Cancel the flow"));
  await expect(page.locator(".page-head")).toContainText("Cancelled");
  expect(await pipelines.trail()).toEqual(["staging", "canary"]);
});

test("keys make and revoke a token", async ({ page, ui }) => {
  await ui.signIn("/settings");
  await typeInto(page.getByLabel("Token name"), "deploy");
  await page.keyboard.press("Enter");
  await expect(ui.button("Revoke deploy")).toBeVisible();
  await expect(page.getByLabel("New token")).toBeFocused();
  await expect(page.getByLabel("New token")).toBeInViewport();

  await activate(ui.button("Revoke deploy"));
  await activate(ui.button("Revoke", page.getByRole("dialog")));
  await expect(ui.button("Revoke deploy")).toBeHidden();
  await expect(page.getByLabel("New token")).toBeHidden();
});

test("at 200% the pages fit, and every control is in reach", async ({ gateway, jobs, page, pipelines, ui }) => {
  const claude = await workingClaude(gateway);
  await claude.plans([doing("Compile"), todo("Publish")]);
  await claude.waits("Bash", { command: "cargo publish --workspace --locked" });
  const { flowId } = await pipelines.run([traced("build", { approval: "Roll out?" }), traced("announce")]);
  const job = await jobs.add("Backup", ...RARELY, "--command", "echo The disk is full >&2; exit 3");
  await jobs.run(job);
  await ui.signIn();

  for (const [path, landmark] of [
    ["/", ui.button("Allow")],
    [sessionPath(claude.session), ui.button("Allow")],
    ["/flows", page.getByRole("link", { name: "demo" })],
    [`/flows/${flowId}`, ui.button("Approve")],
    ["/schedules", ui.button("Run now: Backup")],
    [`/schedules/${job.id}`, ui.button("Edit")],
    ["/settings", ui.button("Create token")],
  ] as const) {
    await ui.visit(path);
    await expect(landmark).toBeEnabled();
    await expect.poll(() => outOfReach(page), path).toEqual([]);
    await expectAccessible(page, path);
  }

  await ui.visit(sessionPath(claude.session));
  await ui.details.click();
  await expect(ui.button("Allow")).toBeHidden();
  await expect.poll(() => outOfReach(page), "Details").toEqual([]);
});
