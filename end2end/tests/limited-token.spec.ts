import type { Gateway } from "../support/gateway.ts";
import { expect, test } from "../support/test.ts";
import { sessionPath } from "../support/ui.ts";
import { doing, done, keyOf } from "../support/wire.ts";

const createGuestToken = (gateway: Gateway) =>
  gateway.headway("token", "create", "guest", "--scope", "read", "--session", keyOf("website"));

test.beforeEach(async ({ gateway }) => {
  await gateway.createSession("website", "Website", { plan: [doing("Draft the page")] });
  await gateway.createSession("merger", "Confidential merger", { plan: [doing("Confidential step")] });
});

test("nothing of another session reaches the overview, at first or live", async ({ gateway, page, ui }) => {
  const frames: string[] = [];
  page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => frames.push(String(payload))));
  await ui.signIn("/", await createGuestToken(gateway));
  await gateway.put("website", { plan: [done("Draft the page"), doing("Review")] });
  await expect(ui.overviewRow("Website")).toHaveAccessibleName(/1\/2/);

  // The page is live now, and events keep their order: once the second write shows, the first has passed.
  await gateway.put("merger", { markdown: "Confidential note" });
  await gateway.put("website", { plan: [done("Draft the page"), done("Review")] });
  await expect(ui.overviewRow("Website")).toHaveAccessibleName(/2\/2/);

  const served = await (await page.request.get(gateway.url)).text();
  for (const received of [served, frames.join()]) {
    expect(received).toContain("website");
    expect(received).not.toMatch(/merger|Confidential/);
  }
});

test("another session's page holds nothing of it", async ({ gateway, page, ui }) => {
  await ui.signIn("/", await createGuestToken(gateway));
  const served = async (name: string) => (await page.request.get(gateway.url + sessionPath(name))).text();

  expect(await served("website")).toContain("Website");
  expect(await served("merger")).not.toContain("Confidential");
});

test("an open page follows a change to its token's sessions", async ({ gateway, ui }) => {
  await ui.signIn("/", await createGuestToken(gateway));
  await expect(ui.overviewRow("Website")).toBeVisible();

  await gateway.headway("token", "update", "guest", "--session", keyOf("merger"));

  await expect(ui.overviewRow("Confidential merger")).toBeVisible();
  await expect(ui.overviewRow("Website")).toHaveCount(0);
});
