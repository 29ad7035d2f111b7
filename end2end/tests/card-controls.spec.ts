import { callOf, PageSocket } from "../support/page-socket.ts";
import { expect, test } from "../support/test.ts";
import { dashboardPath, sessionPath } from "../support/ui.ts";
import { doing, done, keyOf, todo } from "../support/wire.ts";

const OPTIONS = "Task progress options";
const CLEAR = "Clear saved progress for everyone";
const SHOW_CARDS = "Show task progress cards";
const COLLAPSE_CARDS = "Collapse task progress by default on desktop";

test.beforeEach(({ gateway }) =>
  gateway.createSession("release", "Release", { markdown: "First note", plan: [doing("Compile"), todo("Publish")] }),
);

test("dismissing hides one card in one tab, until a new card or a reload", async ({ gateway, page, ui }) => {
  await gateway.createSession("website", "Website", { markdown: "Another note" });
  const socket = await PageSocket.intercept(page);
  await ui.openDetails("release");
  const other = await ui.newTab();
  await other.openDetails("release");

  await ui.button("Dismiss progress card").click();
  await expect(ui.card).toBeHidden();
  await expect(ui.details).toBeFocused();

  await gateway.put("release", { markdown: "Second note", plan: [done("Compile"), doing("Publish")] });
  await expect(other.note).toHaveText("Second note");
  await expect(ui.details).toHaveAccessibleName(/1\/2/);
  await ui.switchTo("Website");
  await expect(ui.note).toHaveText("Another note");
  await ui.switchTo("Release");
  await expect(page.getByText("You dismissed this card")).toBeVisible();
  await expect(ui.card).toBeHidden();
  const isRead = /^connect$|\.(get|list|query|history|subscribe)$/;
  expect(socket.requests.filter(({ method }) => !isRead.test(method))).toEqual([]);

  await gateway.put("release", {});
  await gateway.put("release", { markdown: "A new card" });
  await expect(ui.note).toHaveText("A new card");

  await ui.cardHeader.click();
  await ui.button("Dismiss progress card").click();
  await expect(ui.card).toBeHidden();
  await ui.visit(sessionPath("release"));
  await ui.details.click();
  await expect(ui.card.getByText("A new card")).toBeVisible();
});

test("clearing spares a card that arrived first, and otherwise reaches everyone", async ({ gateway, page, ui }) => {
  const socket = await PageSocket.intercept(page);
  await ui.openDetails("release");
  const other = await ui.newTab();
  await other.openDetails("release");

  const slowClear = socket.holdRequests(callOf("progressCard.put"));
  await ui.choose(OPTIONS, CLEAR);
  await slowClear.reached();
  await gateway.put("release", { markdown: "Newer note" });
  slowClear.release();
  await expect(ui.notice("A newer card arrived")).toBeVisible();
  await expect(ui.note).toHaveText("Newer note");
  await expect(other.note).toHaveText("Newer note");

  await ui.choose(OPTIONS, CLEAR);
  await expect(ui.card).toBeHidden();
  await expect(other.card).toBeHidden();
  await expect(ui.details).toBeFocused();
  expect(await gateway.card("release")).toBeNull();
  expect(socket.paramsOf("progressCard.put")).toMatchObject([{ expectedRevision: 1 }, { expectedRevision: 2 }]);
});

test("switching cards off can be undone, and other tabs follow", async ({ page, ui }) => {
  await ui.openDetails("release");
  const other = await ui.newTab();
  await other.openDetails("release");

  await ui.button(OPTIONS).click();
  await expect(page.getByRole("menu")).toMatchAriaSnapshot(`
    - menuitem "Don't show task progress again"
    - menuitem "Task progress settings"
    - separator
    - menuitem "${CLEAR}"
  `);
  await page.getByRole("menuitem", { name: "Don't show task progress again" }).click();
  await expect(ui.card).toBeHidden();
  await expect(other.card).toBeHidden();

  await ui.button("Undo").click();
  await expect(ui.note).toBeVisible();
  await expect(other.note).toBeVisible();

  await ui.choose(OPTIONS, "Task progress settings");
  await expect(page.getByLabel(SHOW_CARDS)).toBeChecked();
  await other.choose(OPTIONS, "Don't show task progress again");
  await expect(page.getByLabel(SHOW_CARDS)).not.toBeChecked();
});

test("with cards switched off, none flashes on load and the other places keep theirs", async ({
  gateway,
  page,
  ui,
}) => {
  const content = { kind: "plugin", pluginKind: "session:progress" };
  await gateway.rpc("board.widget.put", { sessionKey: keyOf("release"), name: "own", content });
  await ui.signIn("/settings");
  await page.getByLabel(COLLAPSE_CARDS).check();
  await page.getByLabel(SHOW_CARDS).uncheck();
  await ui.visit("/settings");
  await expect(page.getByLabel(SHOW_CARDS)).not.toBeChecked();
  await expect(page.getByLabel(COLLAPSE_CARDS)).toBeChecked();

  await ui.visit(dashboardPath("release"));
  await expect(ui.widget("Release").getByText("First note")).toBeVisible();
  await ui.sidebarRow("Release").hover();
  await expect(ui.hovercard).toContainText("First note");

  // Never answered, which holds the page as the server sent it.
  await page.route(/\.wasm/, () => {});
  await page.goto(gateway.url + sessionPath("release"));
  await ui.details.click();
  await expect(ui.fact("Key")).toBeVisible();
  await expect(ui.card).toBeHidden();
});

test("the collapse preference decides for new cards only", async ({ gateway, ui }) => {
  await ui.openDetails("release");
  const settings = await ui.newTab();
  await settings.visit("/settings");
  await expect(settings.page.getByLabel(COLLAPSE_CARDS)).not.toBeChecked();
  await settings.page.getByLabel(COLLAPSE_CARDS).check();
  // Another tab hears of it a moment later.
  await expect
    .poll(() => ui.page.evaluate(() => localStorage.getItem("headway.preferences")))
    .toContain('"collapsesCards":true');

  await gateway.put("release", { markdown: "An update" });
  await expect(ui.card.getByText("An update")).toBeVisible();

  await gateway.put("release", {});
  await gateway.put("release", { plan: [doing("Start afresh")] });
  await expect(ui.card).toContainText("Start afresh");
  await expect(ui.cardHeader).toHaveAttribute("aria-expanded", "false");
});
