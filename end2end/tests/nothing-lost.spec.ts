import { embedPath } from "../support/embed.ts";
import { asQuestion, workingClaude } from "../support/hooks.ts";
import { expect, test } from "../support/test.ts";
import { dashboardPath, sessionPath } from "../support/ui.ts";
import { doing, done, keyOf } from "../support/wire.ts";

test.beforeEach(({ gateway }) => gateway.createSession("release", "Release", { plan: [done("Build")] }));

test("a finished card that waits for an answer reads Needs you everywhere", async ({ gateway, page, ui }) => {
  await gateway.createSession("other", "Other");
  await gateway.report("release", "waiting", "Publish it?");
  await ui.signIn();
  await expect(ui.overviewRow("Release")).toContainText("Needs you");

  await ui.visit(dashboardPath("other"));
  await page.getByRole("combobox", { name: "Session" }).selectOption({ label: "Release" });
  await ui.button("Add widget").click();
  await expect(ui.widget("Release")).toContainText("Needs you");

  await ui.visit(sessionPath("other"));
  await ui.sidebarRow("Release").hover();
  await expect(ui.hovercard).toContainText("Needs you");

  for (const path of [embedPath("release"), `${embedPath("release")}?view=card`]) {
    await page.goto("about:blank");
    await page.goto(`${gateway.url}${path}#token=${gateway.token}`);
    await expect(ui.cardHeader, path).toContainText("Needs you");
  }
});

test("a new name shows in the picker, the widget and the tab's title", async ({ gateway, page, ui }) => {
  await ui.signIn(dashboardPath("release"));
  await ui.button("Add widget").click();
  await expect(ui.widget("Release")).toBeVisible();

  await gateway.rpc("sessions.patch", { key: keyOf("release"), label: "Launch" });

  await expect(page.getByRole("combobox", { name: "Session" }).getByRole("option")).toHaveText(["Launch"]);
  await expect(ui.widget("Launch")).toBeVisible();
  await expect(page).toHaveTitle(/Launch/);
});

test("History is one click away after a clear", async ({ gateway, ui }) => {
  await gateway.put("release", {});
  await ui.signIn(sessionPath("release"));

  await ui.button("History").click();
  await ui.button("Revision 1").click();

  await expect(ui.page.locator("#card-history")).toContainText(/Cleared.*Build/s);
});

test("a message survives a request's arrival, a collapse and a reload", async ({ gateway, page, ui }) => {
  const claude = await workingClaude(gateway);
  await claude.plans([doing("Fix")]);
  await ui.signIn(sessionPath(claude.session));
  const answer = page.getByRole("textbox", { name: "Your answer" });
  await ui.messageBox.fill("Half a thought");

  await claude.waits("AskUserQuestion", asQuestion("Which?", "Red", "Blue"));
  await answer.fill("Green");
  await ui.cardHeader.click();
  await expect(ui.cardHeader).toHaveAttribute("aria-expanded", "false");
  await expect(ui.messageBox).toHaveValue("Half a thought");
  await expect(answer).toHaveValue("Green");

  await page.reload();
  await expect(ui.messageBox).toHaveValue("Half a thought");
  await expect(answer).toHaveValue("Green");

  await ui.messageBox.press("Enter");
  await expect(ui.transcript).toContainText("Half a thought");
  await page.reload();
  await expect(answer).toHaveValue("Green");
  await expect(ui.messageBox).toHaveValue("");
});

test("a new name, a token and an alert rule survive a reload, each with its choices", async ({ page, ui }) => {
  const field = (name: string) => page.getByLabel(name, { exact: true });
  await ui.signIn(sessionPath("release"));
  await ui.choose("Session options", "Rename");
  await field("Name").fill("Laun");
  await ui.visit(sessionPath("release"));
  await ui.choose("Session options", "Reset");
  await ui.button("Cancel").click();
  await ui.choose("Session options", "Rename");
  await expect(field("Name")).toHaveValue("Laun");
  await ui.button("Cancel").click();
  await ui.choose("Session options", "Rename");
  await expect(field("Name")).toHaveValue("Release");

  await ui.visit("/settings");
  await field("Token name").fill("laptop");
  await field("Scope").selectOption("view");
  await field("Channel").selectOption("webhook");
  await field("Send to").fill("https://example.org/ho");
  await field("With text").uncheck();
  await field("Done").uncheck();
  await ui.visit("/settings");

  await expect(field("Token name")).toHaveValue("laptop");
  await expect(field("Scope")).toHaveValue("view");
  await expect(field("Channel")).toHaveValue("webhook");
  await expect(field("Send to")).toHaveValue("https://example.org/ho");
  await expect(field("With text")).not.toBeChecked();
  await expect(field("Done")).not.toBeChecked();
});

test("controls look disabled until the bundle is there, and what was typed stays", async ({ gateway, page, ui }) => {
  await gateway.createSession("website", "Website");
  const { decision } = await (await workingClaude(gateway)).waits("Bash", { command: "make deploy" });
  await ui.signIn();
  const held: (() => void)[] = [];
  await page.route(/\.wasm/, (route) => void held.push(() => void route.continue()));
  await page.reload({ waitUntil: "commit" });
  await expect.poll(() => held.length).toBe(1);

  for (const name of ["Allow", "Deny", "Archive all"]) await expect(ui.button(name)).toBeDisabled();
  await page.getByLabel("Reason for the agent").fill("Not on a Friday");
  await page.getByRole("searchbox").fill("billing");
  held[0]!();

  await ui.signedIn();
  await expect.soft(page.getByRole("searchbox")).toHaveValue("billing");
  await ui.button("Deny").click();
  expect(JSON.stringify(await decision())).toContain("Not on a Friday");
});

test("Undo brings a widget back at its size", async ({ page, ui }) => {
  await ui.signIn(dashboardPath("release"));
  await ui.button("Add widget").click();
  const size = ui.widget("Release").getByLabel("Size");
  await size.selectOption("Full width");
  await page.reload();
  await ui.button("Remove widget").click();
  await expect(ui.widget("Release")).toBeHidden();

  await ui.button("Undo").click();

  await expect(size.locator(":checked")).toHaveText("Full width");
});
