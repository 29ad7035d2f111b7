import { GATEWAY_DOWN } from "../support/browser-errors.ts";
import { PageSocket } from "../support/page-socket.ts";
import { expect, test } from "../support/test.ts";
import { bar } from "../support/ui.ts";
import { doing, done, keyOf, todo } from "../support/wire.ts";

test("a session appears, moves on and goes, with no reload", async ({ gateway, page, ui }) => {
  await ui.signIn();
  await expect(page.getByRole("main")).toContainText(/No sessions yet.*headway connect/);
  const loadedAt = await ui.loadedAt();
  const row = ui.overviewRow("Ship the release");
  const set = (...args: string[]) => gateway.headway("card", "set", "--session", "release", ...args);

  await set("--label", "Ship the release", "--done", "Build", "--doing", "Test", "--todo", "Publish");
  await expect(row).toHaveAccessibleName(/Working/);
  await expect(row).toHaveAccessibleName(/1\/3/);

  await set("--done", "Build", "--done", "Test", "--done", "Publish");
  await expect(row).toHaveAccessibleName(/Done/);
  await expect(row).toHaveAccessibleName(/3\/3/);

  await gateway.rpc("sessions.delete", { key: keyOf("release") });
  await expect(row).toHaveCount(0);
  expect(await ui.loadedAt()).toBe(loadedAt);
});

test("sessions stand in order of need, and the title counts those that wait", async ({ gateway, page, ui }) => {
  for (const name of ["Asking", "Broken", "Counting", "Resting"]) {
    await gateway.createSession(name.toLowerCase(), name, { plan: [doing("Build"), todo("Test")] });
  }
  await ui.signIn();
  await expect(page).toHaveTitle("Overview · Headway");

  await gateway.report("asking", "waiting", "Which registry?");
  await gateway.report("broken", "running");
  await gateway.report("broken", "failed", "The disk is full");
  await gateway.report("counting", "running");
  await gateway.put("counting", { markdown: bar("Files", 3, 8) });
  await gateway.put("resting", { plan: [done("Build"), doing("Test")] });

  await expect(ui.overviewRows).toHaveText([
    /^Asking.*Needs you.*Which registry\?.*0\/2/,
    /^Broken.*Failed.*The disk is full/,
    /^Counting.*Working.*Files · 3\/8/,
    /^Resting.*Paused.*Test.*1\/2/,
  ]);
  await expect(page).toHaveTitle("(1) Overview · Headway");

  await gateway.report("asking", "running");
  await expect(page).toHaveTitle("Overview · Headway");
});

test("a change is marked unseen until its session has been shown", async ({ gateway, page, ui }) => {
  await gateway.createSession("release", "Release", { plan: [doing("Build"), todo("Test")] });
  await ui.signIn();
  const row = ui.overviewRow("Release");
  await expect(row).not.toContainText("Unseen");

  await gateway.put("release", { plan: [done("Build"), doing("Test")] });
  await expect(row).toContainText("Unseen");
  await page.reload();
  await expect(row).toContainText("Unseen");

  await row.click();
  await expect(page).toHaveURL(`${gateway.url}/chat/agent:main:release`);
  await expect(ui.details).toHaveAccessibleName(/1\/2/);
  await page.goBack();
  await expect(ui.overviewHeading).toBeVisible();
  await expect(row).not.toContainText("Unseen");
});

test("as time passes, a silent run warns and a resting session folds away", async ({ gateway, page, ui }) => {
  await gateway.createSession("resting", "Resting", { plan: [done("Build")] });
  await gateway.report("silent", "running");
  await gateway.put("silent", { plan: [doing("Build")] });
  const socket = await PageSocket.intercept(page);
  await ui.signIn();
  await socket.answered("sessions.list");
  await expect(ui.overviewRow("silent")).not.toContainText("No update");

  await ui.skipMinutes(12);
  await expect(ui.overviewRow("silent")).toContainText("No update for 12 min");
  await expect(ui.overviewRow("Resting")).toContainText("12 min ago");

  await ui.skipMinutes(24 * 60);
  await expect(ui.overviewRow("Resting")).toBeHidden();
  await expect(ui.overviewRow("silent")).toBeVisible();
  await ui.button("Earlier").click();
  await expect(ui.overviewRow("Resting")).toBeVisible();
});

test("on a phone, a bar's count is not cut short", async ({ gateway, page, ui }) => {
  await gateway.createSession("backup", "Backup", { markdown: bar("Files copied", 3400, 9000), plan: [doing("Copy")] });
  await page.setViewportSize({ width: 375, height: 800 });
  await ui.signIn();
  const label = ui.overviewRow("Backup").getByText("Files copied · 3400/9000");
  expect(await label.evaluate(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)).toBe(0);
});

test.describe("with two agents", () => {
  test.use({ config: 'defaultAgent = "main"\n[agents.main]\n[agents.ops]' });

  test("the search finds labels, steps and notes, and the filter an agent", async ({ gateway, page, ui }) => {
    await gateway.createSession("a", "Release", { plan: [doing("Build"), todo("Sign the tarball")] });
    await gateway.createSession("b", "Website", { markdown: `${"Filler. ".repeat(60)}The favicon is missing.` });
    await gateway.rpc("sessions.create", { key: "agent:ops:c", label: "Backups" });
    await ui.signIn();
    const rows = ui.overviewRows;
    const search = page.getByRole("searchbox");

    for (const [words, found] of [
      ["BACKUP", /^Backups/],
      ["tarball", /^Release/],
      ["favicon", /^Website/],
    ] as const) {
      await search.fill(words);
      await expect(rows).toHaveText([found]);
    }
    await search.fill("100%_");
    await expect(page.getByText("No session matches")).toBeVisible();
    await gateway.put("a", { markdown: "Now at 100%_" });
    await expect(rows).toHaveText([/^Release/]);

    await search.clear();
    await expect(rows).toHaveCount(3);
    await page.getByRole("combobox", { name: "Agent" }).selectOption("ops");
    await expect(rows).toHaveText([/^Backups/]);
  });
});

test("notifications come only after they are switched on", async ({ gateway, page, ui }) => {
  const shown: string[] = [];
  await page.exposeFunction("onNotification", (title: string) => shown.push(title));
  // A headless browser has no notification centre.
  await page.addInitScript(`window.Notification = class {
    static permission = "granted";
    static requestPermission = async () => "granted";
    constructor(title) { onNotification(title); }
  }`);
  await ui.signIn("/settings");
  await gateway.report("before", "waiting");
  await expect(page).toHaveTitle(/^\(1\)/);

  await page.getByLabel("Notify me").check();
  await gateway.report("after", "running");
  await gateway.report("after", "waiting");

  await expect.poll(() => shown).toEqual(["Needs you: after"]);
});

test("the rows stay while the gateway is down, and catch up after it", async ({ browserErrors, gateway, ui }) => {
  browserErrors.allow(GATEWAY_DOWN);
  await gateway.createSession("release", "Release", { plan: [doing("Build"), todo("Test")] });
  await ui.signIn();
  const loadedAt = await ui.loadedAt();

  await gateway.stop();
  await expect(ui.reconnecting).toBeVisible();
  await expect(ui.overviewRow("Release")).toHaveAccessibleName(/0\/2/);

  await gateway.start();
  await gateway.put("release", { plan: [done("Build"), doing("Test")] });
  await expect(ui.overviewRow("Release")).toHaveAccessibleName(/1\/2/);
  await expect(ui.reconnecting).toBeHidden();
  expect(await ui.loadedAt()).toBe(loadedAt);
});
