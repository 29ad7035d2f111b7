import { GATEWAY_DOWN } from "../support/browser-errors.ts";
import { expect, test } from "../support/test.ts";
import { doing, done, keyOf, todo } from "../support/wire.ts";

test("a session appears, moves on and goes, with no reload", async ({ gateway, ui }) => {
  await ui.signIn();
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

test("a row follows what its run reports", async ({ gateway, ui }) => {
  await gateway.createSession("release", "Release", { plan: [doing("Build"), todo("Test")] });
  await ui.signIn();
  const row = ui.overviewRow("Release");
  await expect(row).toHaveAccessibleName(/Paused/);

  for (const [state, word] of [["running", /Working/], ["waiting", /Needs you/], ["failed", /Failed/]] as const) {
    await gateway.rpc("runs.report", { sessionKey: keyOf("release"), runId: "first", state });
    await expect(row).toHaveAccessibleName(word);
  }
});

test("a row leads to its session", async ({ gateway, page, ui }) => {
  await gateway.createSession("release", "Release", { plan: [done("Build"), doing("Test")] });
  await ui.signIn();

  await ui.overviewRow("Release").click();

  await expect(page).toHaveURL(`${gateway.url}/chat/agent:main:release`);
  await expect(ui.details).toHaveAccessibleName(/1\/2/);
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
