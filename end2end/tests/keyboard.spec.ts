import { tabTo } from "../support/keyboard.ts";
import { test } from "../support/model.ts";
import { expect } from "../support/test.ts";
import { sessionPath } from "../support/ui.ts";
import { doing, done, todo } from "../support/wire.ts";

test.beforeEach(({ gateway }) =>
  gateway.createSession("release", "Release", { plan: [doing("Compile"), todo("Publish")] }),
);

test("keys lead from the overview through Details, its menu and a dialog, and focus comes back", async ({
  page,
  ui,
}) => {
  const { keyboard } = page;
  await ui.signIn();
  await keyboard.press("Tab");
  await expect(page.getByRole("link", { name: "Skip to content" })).toBeInViewport();
  await keyboard.press("Enter");
  await keyboard.press("Tab");
  await expect(page.getByRole("link", { name: /^All/ })).toBeFocused();
  await tabTo(page.getByRole("searchbox"));
  await tabTo(ui.overviewRow("Release"));
  await keyboard.press("Enter");

  await tabTo(ui.details);
  await keyboard.press("Space");
  await tabTo(ui.cardHeader);
  await expect(ui.cardHeader).toHaveCSS("outline-style", "solid");
  await expect(ui.cardHeader.locator("a, button, input, [tabindex]")).toHaveCount(0);

  await tabTo(ui.button("Task progress options"));
  await keyboard.press("Enter");
  const items = page.getByRole("menuitem");
  await expect(items.first()).toBeFocused();
  for (const [key, index] of [
    ["ArrowDown", 1],
    ["End", 2],
    ["ArrowDown", 0],
    ["ArrowUp", 2],
    ["Home", 0],
  ] as const) {
    await keyboard.press(key);
    await expect(items.nth(index)).toBeFocused();
  }
  await keyboard.press("Escape");
  await expect(ui.button("Task progress options")).toBeFocused();
  await keyboard.press("Escape");
  await expect(ui.card).toBeHidden();
  await expect(ui.details).toBeFocused();

  await keyboard.press("Shift+Tab");
  await keyboard.press("Enter");
  await expect(page.getByRole("menuitem", { name: "Rename" })).toBeFocused();
  await keyboard.press("Enter");
  await expect(page.getByRole("dialog").getByLabel("Name")).toBeFocused();
  await keyboard.press("Escape");
  await expect(ui.button("Session options")).toBeFocused();
});

test("focus returns to the message box after an answer, an approval and Stop", async ({ model, page, ui }) => {
  await ui.signIn(sessionPath("release"));
  await ui.send("Ship it");

  await model.calls("ask_user", { question: "Which channel?", options: ["Stable", "Beta"] });
  await tabTo(ui.button("Beta"));
  // A request ignores input for a moment after it appears.
  await expect(ui.button("Beta")).toBeEnabled();
  await page.keyboard.press("Enter");
  await expect(ui.messageBox).toBeFocused();

  await model.calls("exec", { command: "true" });
  await tabTo(ui.button("Deny"));
  await expect(ui.button("Deny")).toBeEnabled();
  await page.keyboard.press("Enter");
  await expect(ui.messageBox).toBeFocused();

  await tabTo(ui.button("Stop"));
  await page.keyboard.press("Enter");
  await expect(ui.messageBox).toBeFocused();
});

test("a step change is announced, and only the active step moves, unless motion is reduced", async ({
  gateway,
  page,
  ui,
}) => {
  const announcement = page.locator("[aria-live=polite]").filter({ hasText: "steps completed" });
  const animations = () => page.evaluate(() => document.getAnimations().length);
  await ui.signIn(sessionPath("release"));
  await expect(announcement).toHaveCount(0);

  await gateway.report("release", "running");
  await gateway.put("release", { plan: [done("Compile"), doing("Publish")] });
  await expect(announcement).toHaveText("1/2 steps completed. Now: Publish");

  await ui.details.click();
  await expect.poll(animations).toBe(1);
  await page.emulateMedia({ reducedMotion: "reduce" });
  await expect.poll(animations).toBe(0);
});
