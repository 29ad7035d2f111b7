import { test } from "../support/model.ts";
import { callOf, PageSocket } from "../support/page-socket.ts";
import { expect } from "../support/test.ts";
import { dashboardPath, sessionPath } from "../support/ui.ts";
import { keyOf } from "../support/wire.ts";

// Far from midnight, after which a card's time gets a date.
test.use({ timezoneId: new Date().getUTCHours() < 12 ? "UTC" : "Pacific/Honolulu" });

test.beforeEach(async ({ gateway }) => {
  await gateway.createSession("release", "Release", { markdown: "About the release" });
  await gateway.createSession("website", "Website", { markdown: "About the website" });
});

test("the agent pins live, read-only cards of its own session and another", async ({ gateway, model, page, ui }) => {
  await ui.signIn(sessionPath("release"));
  await page.getByRole("link", { name: "Dashboard" }).click();
  await expect(page.getByText("No widgets yet")).toBeVisible();

  await gateway.send("release", "Pin both");
  const put = { action: "widget_put", pluginKind: "session:progress" };
  await model.calls("dashboard", { ...put, name: "own" });
  await model.calls("dashboard", { ...put, name: "site", title: "The site", props: { sessionKey: keyOf("website") } });
  await expect(ui.widget("Release")).toContainText("About the release");
  await expect(ui.widget("The site")).toContainText("About the website");
  await expect(ui.widget("The site").getByRole("time")).toHaveText(/^\d+:\d\d\s[AP]M$/);
  await expect(ui.card.getByRole("button")).toHaveText([/^Task progress/, /^Task progress/]);

  await gateway.put("website", { markdown: "Deployed" });
  await expect(ui.widget("The site")).toContainText("Deployed");
  await gateway.put("website", {});
  await expect(ui.widget("The site")).toContainText("No progress card yet");
});

test("a writer adds, resizes and removes a widget, and another tab follows", async ({ gateway, page, ui }) => {
  await ui.signIn(dashboardPath("release"), await gateway.createToken("write"));
  const other = await ui.newTab();
  await other.visit(dashboardPath("release"));
  const width = async () => (await other.widget("Website").boundingBox())?.width ?? 0;

  await page.getByRole("combobox", { name: "Session" }).selectOption({ label: "Website" });
  await ui.button("Add widget").click();
  await expect(other.widget("Website")).toContainText("About the website");

  const medium = await width();
  await ui.widget("Website").getByLabel("Size").selectOption("Full width");
  await expect.poll(width).toBeGreaterThan(medium);
  await expect(other.widget("Website")).toContainText("About the website");

  await ui.button("Remove widget").click();
  await expect(other.page.getByText("No widgets yet")).toBeVisible();
});

test("a failed read keeps the last card, with Retry until one succeeds", async ({ gateway, page, ui }) => {
  const socket = await PageSocket.intercept(page);
  await ui.signIn(dashboardPath("release"));
  await ui.button("Add widget").click();
  await socket.answered("progressCard.get");
  await expect(ui.note).toHaveText("About the release");

  socket.fail(callOf("progressCard.get"));
  await gateway.put("release", { markdown: "Newer note" });
  await ui.button("Retry").click();
  await expect(ui.card).toContainText("The latest card could not be read.");
  await expect(ui.note).toHaveText("About the release");

  socket.mend();
  await ui.button("Retry").click();
  await expect(ui.note).toHaveText("Newer note");
  await expect(ui.button("Retry")).toBeHidden();
});
