import { GATEWAY_DOWN } from "../support/browser-errors.ts";
import { expect, test } from "../support/test.ts";
import { sessionPath } from "../support/ui.ts";
import { doing, done, keyOf, todo } from "../support/wire.ts";

test.beforeEach(({ gateway }) =>
  gateway.createSession("release", "Release", { markdown: "First note", plan: [doing("Compile"), todo("Publish")] }),
);

test("Details starts closed, shows state and count, and no update opens it", async ({ gateway, ui }) => {
  await ui.signIn(sessionPath("release"));
  await expect(ui.details).toHaveAccessibleName(/Paused/);
  await expect(ui.details).toHaveAccessibleName(/0\/2/);

  await gateway.put("release", { plan: [done("Compile"), doing("Publish")] });

  await expect(ui.details).toHaveAccessibleName(/1\/2/);
  await expect(ui.card).toBeHidden();
});

test("the card follows writes and a clear, with no reload", async ({ gateway, ui }) => {
  await ui.openDetails("release");
  const loadedAt = await ui.loadedAt();
  await expect(ui.note).toHaveText("First note");

  await gateway.put("release", { markdown: "Second note", plan: [doing("Announce")] });
  await expect(ui.note).toHaveText("Second note");
  await expect(ui.card).toContainText("Announce");
  await expect(ui.card).not.toContainText("Compile");

  await gateway.put("release", {});
  await expect(ui.note).toHaveCount(0);

  await gateway.put("release", { markdown: "A new card" });
  await expect(ui.note).toHaveText("A new card");
  expect(await ui.loadedAt()).toBe(loadedAt);
});

test("step text is never read as markup", async ({ gateway, ui }) => {
  await gateway.put("release", { plan: [doing("Rename <b>Parser</b> to **Reader**")] });

  await ui.openDetails("release");

  await expect(ui.card).toContainText("Rename <b>Parser</b> to **Reader**");
});

test("a card collapsed by keyboard shows its current step, and an update leaves it collapsed", async (
  { gateway, ui },
) => {
  await ui.openDetails("release");
  await ui.cardHeader.press("Enter");
  await expect(ui.cardHeader).toHaveAttribute("aria-expanded", "false");

  await gateway.put("release", { markdown: "Second note", plan: [done("Compile"), doing("Announce")] });

  await expect(ui.card).toContainText("Announce", { useInnerText: true });
  await expect(ui.cardHeader).toHaveAttribute("aria-expanded", "false");
  await expect(ui.note).toBeHidden();
});

test("Session details opens and closes apart from the card", async ({ page, ui }) => {
  await ui.openDetails("release");
  const wasOpen = (await ui.sessionDetails.getAttribute("aria-expanded")) === "true";

  for (const open of [!wasOpen, wasOpen]) {
    await ui.sessionDetails.click();
    await expect(ui.sessionDetails).toHaveAttribute("aria-expanded", String(open));
    await expect(ui.note).toBeVisible();
    if (open) await expect(page.locator("body")).toContainText(keyOf("release"), { useInnerText: true });
  }
});

test("the card stays while the gateway is dead, and catches up after it", async ({ browserErrors, gateway, ui }) => {
  browserErrors.allow(GATEWAY_DOWN);
  await ui.openDetails("release");
  const loadedAt = await ui.loadedAt();

  await gateway.stop("SIGKILL");
  await expect(ui.reconnecting).toBeVisible();
  await expect(ui.note).toHaveText("First note");

  await gateway.start();
  await gateway.put("release", { markdown: "After the restart" });
  await expect(ui.note).toHaveText("After the restart");
  await expect(ui.reconnecting).toBeHidden();
  expect(await ui.loadedAt()).toBe(loadedAt);
});
