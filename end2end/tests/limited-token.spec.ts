import type { Gateway } from "../support/gateway.ts";
import { expect, test } from "../support/test.ts";
import { dashboardPath, sessionPath } from "../support/ui.ts";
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

test("lost access takes the card away until it is back, and revoking signs out", async ({ gateway, page, ui }) => {
  await ui.signIn(sessionPath("website"), await createGuestToken(gateway));
  await ui.details.click();
  await expect(ui.card).toContainText("Draft the page");

  await gateway.rpc("tokens.update", { name: "guest", sessions: [keyOf("merger")] });
  await expect(page.getByText("This session is not shared with you")).toBeVisible();
  await expect(page.locator("#root")).not.toContainText("Draft the page");

  await gateway.put("website", { plan: [doing("Review")] });
  await gateway.rpc("tokens.update", { name: "guest", sessions: [keyOf("website")] });
  await expect(ui.card).toContainText("Review");

  await gateway.rpc("tokens.revoke", { name: "guest" });
  await expect(ui.signInHeading).toBeVisible();
  await expect(ui.card).toHaveCount(0);
});

test("a reader can hide a card, and is offered nothing that writes", async ({ gateway, page, ui }) => {
  await gateway.rpc("board.widget.put", {
    sessionKey: keyOf("website"),
    name: "other",
    title: "Other work",
    content: { kind: "plugin", pluginKind: "session:progress", props: { sessionKey: keyOf("merger") } },
  });
  const writing = page.getByRole("button", { name: /New session|Session options|Refresh|Send|widget|Create/ });

  await ui.signIn(sessionPath("website"), await createGuestToken(gateway));
  await ui.details.click();
  await expect(page.getByText("You can read this conversation, but not write to it.")).toBeVisible();
  await expect(writing).toHaveCount(0);
  await ui.button("Task progress options").click();
  await expect(page.getByRole("menuitem")).toHaveText(["Don't show task progress again", "Task progress settings"]);
  await page.keyboard.press("Escape");
  await ui.button("Dismiss progress card").click();
  await expect(ui.card).toBeHidden();

  await ui.visit(dashboardPath("website"));
  await expect(ui.widget("Other work")).toContainText(/Pick another.*change its sharing/);
  await expect(writing).toHaveCount(0);
  expect(await page.content()).not.toContain("Confidential");

  await ui.visit("/settings");
  await expect(page.getByText("Signed in as guest, with read access.")).toBeVisible();
  await expect(writing).toHaveCount(0);
});
