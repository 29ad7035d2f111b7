import { GATEWAY_DOWN } from "../support/browser-errors.ts";
import { callOf, PageSocket } from "../support/page-socket.ts";
import { expect, test } from "../support/test.ts";
import { bar, sessionPath } from "../support/ui.ts";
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

test("a collapsed card shows its step or bar, and stays collapsed until a new card", async ({ gateway, ui }) => {
  await gateway.createSession("website", "Website", { markdown: "Another note" });
  await ui.openDetails("release");
  await ui.cardHeader.press("Enter");
  await expect(ui.cardHeader).toHaveAttribute("aria-expanded", "false");

  await gateway.put("release", { markdown: "Second note", plan: [done("Compile"), doing("Announce")] });
  await expect(ui.card).toContainText("Announce", { useInnerText: true });
  await expect(ui.cardHeader).toHaveAccessibleName(/1\/2/);
  await expect(ui.note).toBeHidden();

  await gateway.put("release", { markdown: bar("Files", 3, 8) });
  await expect(ui.card.getByRole("progressbar", { name: "Files · 3/8" })).toBeVisible();

  await ui.switchTo("Website");
  await expect(ui.note).toBeVisible();
  await ui.switchTo("Release");
  await expect(ui.cardHeader).toHaveAttribute("aria-expanded", "false");

  await gateway.put("release", {});
  await gateway.put("release", { markdown: "A new card" });
  await expect(ui.card.getByText("A new card")).toBeVisible();
});

test("a step never reads as completed or in progress when its run is not", async ({ gateway, ui }) => {
  await ui.openDetails("release");
  const step = ui.card.getByRole("listitem").filter({ hasText: "Compile" });
  await expect(step).toHaveText("Compile Paused");

  await gateway.report("release", "running");
  await gateway.put("release", { plan: [doing("Compile"), todo("Publish")] });
  await expect(step).toHaveText("Compile In progress");

  await gateway.report("release", "waiting", "Which registry?");
  await expect(step).toHaveText("Compile Needs you");

  await gateway.report("release", "failed", "The disk is full");
  await expect(step).toHaveText("Compile Failed");
  await expect(ui.cardHeader).toHaveAccessibleName(/0\/2 Failed/);
});

test.describe("far from the gateway", () => {
  test.use({ timezoneId: "Asia/Kathmandu", locale: "en-GB" });

  test("the card's time is local", async ({ gateway, ui }) => {
    const card = await gateway.card("release");
    await ui.openDetails("release");

    const local = new Intl.DateTimeFormat("en-GB", { timeStyle: "short", timeZone: "Asia/Kathmandu" });
    await expect(ui.card.getByRole("time")).toContainText(local.format(card?.updatedAt));
  });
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

test("Session details tells where a run came from and when it ran", async ({ gateway, ui }) => {
  await gateway.headway("card", "set", "--session", "backup", "--doing", "Copy");
  await ui.openDetails("backup");
  await expect(ui.fact("Agent")).toHaveText("main");
  await expect(ui.fact("Source")).toHaveText("Command line");
  await expect(ui.fact("Run started")).toHaveText(/\d:\d\d/);
  await expect(ui.fact("Running for")).toBeVisible();

  await gateway.headway("card", "set", "--session", "backup", "--done", "Copy");
  await expect(ui.fact("Run ended")).toHaveText(/\d:\d\d.*, after /);
  await expect(ui.fact("Running for")).toBeHidden();
});

test("a wheel on the card's header does not resize it in Details", async ({ page, ui }) => {
  await ui.openDetails("release");
  const box = await ui.card.boundingBox();
  await ui.cardHeader.hover();
  await page.mouse.wheel(0, 400);
  await ui.note.hover();
  expect(await ui.card.boundingBox()).toEqual(box);
});

test.describe("with two agents", () => {
  test.use({ config: 'defaultAgent = "main"\n[agents.main]\n[agents.ops]' });

  test("a raw key shows and clears the card of the agent in the address", async ({ gateway, ui }) => {
    const write = (sessionKey: string, agentId: string, markdown: string) =>
      gateway.rpc("progressCard.report", { sessionKey, agentId, markdown });
    await write("global", "main", "Of main");
    await write("global", "ops", "Of ops");
    await ui.signIn("/chat/global?agent=ops");
    await ui.details.click();
    await expect(ui.note).toHaveText("Of ops");

    await write("agent:ops:global", "ops", "Of its namesake");
    await write("global", "ops", "Still of ops");
    await expect(ui.note).toHaveText("Still of ops");
    await ui.choose("Task progress options", "Clear saved progress for everyone");
    await expect(ui.card).toBeHidden();

    for (const [path, note] of [
      ["/chat/global", "Of main"],
      ["/chat/agent:ops:global", "Of its namesake"],
    ] as const) {
      await ui.visit(path);
      await ui.details.click();
      await expect(ui.note).toHaveText(note);
    }
  });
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

test("a dropped connection is retried ever more slowly, and what was missed is read", async ({ gateway, page, ui }) => {
  const socket = await PageSocket.intercept(page);
  await ui.openDetails("release");
  await socket.answered("progressCard.get");

  await socket.cut();
  await expect(ui.reconnecting).toBeVisible();
  await gateway.put("release", { markdown: "Written meanwhile", plan: [done("Compile")] });
  await expect.poll(() => socket.attempts.length).toBeGreaterThanOrEqual(4);
  await expect(ui.note).toHaveText("First note");

  socket.mend();
  await expect(ui.note).toHaveText("Written meanwhile");
  await expect(ui.details).toHaveAccessibleName(/Done 1\/1/);
  await expect(ui.reconnecting).toBeHidden();
  // The fourth wait is 1.5 to 2 s, and a busy machine can only lengthen it.
  const [third = 0, fourth = 0] = socket.attempts.slice(3);
  expect(fourth - third).toBeGreaterThan(1000);
});

test("a read that is answered after a session switch changes neither card", async ({ gateway, page, ui }) => {
  await gateway.createSession("website", "Website", { markdown: "About the website" });
  const socket = await PageSocket.intercept(page);
  await ui.openDetails("release");
  await socket.answered("progressCard.get");
  const slowRead = socket.holdAnswers(callOf("progressCard.get", keyOf("website")));

  await ui.switchTo("Website");
  await slowRead.reached();
  await expect(ui.note).toHaveCount(0);
  await expect(page.getByText("No progress card")).toBeHidden();

  await ui.switchTo("Release");
  await gateway.put("website", { markdown: "Newer than the late answer" });
  slowRead.release();
  await gateway.put("release", { markdown: "First note", plan: [done("Compile")] });
  await expect(ui.cardHeader).toHaveAccessibleName(/1\/1/);
  await expect(ui.note).toHaveText("First note");

  await ui.switchTo("Website");
  await expect(ui.note).toHaveText("Newer than the late answer");
});

test("a session is started, renamed, reset and deleted", async ({ gateway, page, ui }) => {
  const title = page.getByRole("heading", { level: 1 });
  const dialog = page.getByRole("dialog");
  await ui.signIn();
  await ui.button("New session").click();
  await expect(title).toHaveText("New conversation");
  await expect(ui.transcript).toContainText("No messages yet");

  await ui.switchTo("Release");
  await ui.choose("Session options", "Rename");
  await dialog.getByLabel("Name").fill("Version 2");
  await page.keyboard.press("Enter");
  await expect(title).toHaveText("Version 2");
  await expect(page).toHaveTitle(/^Version 2/);

  await ui.choose("Session options", "Delete");
  await ui.button("Cancel").click();
  await ui.choose("Session options", "Reset");
  await ui.button("Reset", dialog).click();
  await expect(ui.card).toBeHidden();
  expect(await gateway.session("release")).toMatchObject({ label: "Version 2" });

  await ui.choose("Session options", "Delete");
  await ui.button("Delete", dialog).click();
  await expect(ui.overviewRow("New conversation")).toBeVisible();
  await expect(ui.overviewRow("Version 2")).toHaveCount(0);
  expect(await gateway.session("release")).toBeUndefined();
});
