import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "@playwright/test";
import { DEVICES, embedPath, longPlan, openEmbed, test } from "../support/embed.ts";
import { callOf, PageSocket } from "../support/page-socket.ts";
import { expect } from "../support/test.ts";
import { done, keyOf } from "../support/wire.ts";

const CLEAR = "Clear saved progress for everyone";
const REFRESH = "Refresh task progress";

async function expectAccessible(page: Page) {
  const tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
  const { violations } = await new AxeBuilder({ page }).withTags(tags).analyze();
  expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
}

test.beforeEach(({ gateway }) => gateway.createSession("job", "Job", { plan: longPlan() }));

test("dismissing hides the card in this frame only, and the bin clears it for everyone", async ({
  embed,
  gateway,
  page,
}) => {
  await openEmbed(page, gateway, embedPath("job"), await gateway.createToken("write", "job"));
  await embed.button("Dismiss progress card").click();
  await expect(embed.card).toBeHidden();
  await expect(embed.transcript).toBeFocused();
  expect(await gateway.card("job")).not.toBeNull();

  await gateway.put("job", { plan: longPlan("Fix the lexer") });
  await expect(page.getByText("Now: Fix the lexer")).toBeAttached();
  await expect(embed.card).toBeHidden();

  await page.reload();
  await embed.ready();
  await embed.button(CLEAR).click();
  await expect(embed.card).toBeHidden();
  expect(await gateway.card("job")).toBeNull();

  await gateway.put("job", { markdown: "Second job" });
  await embed.button("Dismiss progress card").click();
  await gateway.put("job", {});
  await gateway.put("job", { markdown: "Third job" });
  await expect(embed.card).toContainText("Third job");
});

test("the bin spares a card that arrived first", async ({ embed, gateway, page }) => {
  const socket = await PageSocket.intercept(page);
  await openEmbed(page, gateway, embedPath("job"));
  const slowClear = socket.holdRequests(callOf("progressCard.put"));
  await embed.button(CLEAR).click();
  await slowClear.reached();
  await gateway.put("job", { markdown: "Newer note" });
  slowClear.release();
  await expect(page.getByText("A newer card arrived")).toBeVisible();
  await expect(embed.card).toContainText("Newer note");
});

test("a collapsed card stays so through a dropped connection and lost access", async ({ embed, gateway, page }) => {
  const socket = await PageSocket.intercept(page);
  await openEmbed(page, gateway, embedPath("job"), await gateway.createToken("write", "job"));
  await embed.header.click();

  await socket.cut();
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await gateway.put("job", { plan: longPlan("Fix the lexer") });
  await expect(embed.card).toContainText("Fix the parser");
  socket.mend();
  await expect(embed.card).toContainText("Fix the lexer");
  await embed.expectClosed();

  await gateway.rpc("tokens.update", { name: "write", sessions: [keyOf("other")] });
  await expect(embed.card).toBeHidden();
  await gateway.rpc("tokens.update", { name: "write", sessions: [keyOf("job")] });
  await embed.expectClosed();
});

test("the first message creates the session that the token names", async ({ embed, gateway, model, page }) => {
  await openEmbed(page, gateway, embedPath("help"), await gateway.createToken("write", "help"));
  await embed.send("Hello");
  await model.calls("progress_card", { plan: longPlan() });
  await embed.expectOpen();
  await expect(embed.transcript).toContainText("Hello");
});

test.describe("on a phone in Tokyo", () => {
  test.use({ ...DEVICES.phone, locale: "en-GB", timezoneId: "Asia/Tokyo" });

  test("a collapsed card shows its step and time, and is refreshed without a message", async ({
    embed,
    gateway,
    model,
    page,
  }) => {
    await openEmbed(page, gateway, embedPath("job"));
    await embed.expectClosed();
    const time = new Date((await gateway.card("job"))?.updatedAt ?? 0).toLocaleTimeString("en-GB", {
      timeStyle: "short",
      timeZone: "Asia/Tokyo",
    });
    await expect(embed.card.getByRole("time")).toContainText(time.replace(/^0/, ""));

    await embed.button(REFRESH).tap();
    (await model.next()).fails("No capacity");
    await embed.button("Retry").tap();
    const request = await model.next();
    await expect(embed.card).toContainText("Refreshing…");
    await expect(embed.card.getByRole("paragraph").filter({ hasText: "Fix the parser" })).toBeVisible();

    request.calls("progress_card", { plan: longPlan("Fix the lexer") });
    await expect(embed.card.getByRole("paragraph").filter({ hasText: "Fix the lexer" })).toBeVisible();
    await expect(embed.card).not.toContainText("Refreshing…");
    await embed.expectClosed();
    await expect(embed.transcript).toContainText("No messages yet");
  });
});

test("the card follows the preferences set in another tab", async ({ context, embed, gateway, page }) => {
  await openEmbed(page, gateway, embedPath("job"));
  const settings = await context.newPage();
  await settings.goto(`${gateway.url}/settings#token=${gateway.token}`);
  await settings.locator("html[data-ready]").filter({ hasText: "Appearance" }).waitFor();

  await settings.getByLabel("Collapse task progress by default on desktop").check();
  await settings.getByLabel("Show task progress cards").uncheck();
  await expect(embed.card).toBeHidden();
  await expect(embed.message).toBeVisible();
  await settings.getByLabel("Show task progress cards").check();
  await embed.expectOpen();

  await gateway.put("job", {});
  await gateway.put("job", { plan: longPlan() });
  await embed.expectClosed();
});

test("a reader cannot write, clear or refresh, and a revoked token shows nothing", async ({ embed, gateway, page }) => {
  await openEmbed(page, gateway, embedPath("job"), await gateway.createToken("read", "job"));
  await expect(embed.button("Dismiss progress card")).toBeVisible();
  await expect(embed.message.or(embed.button(CLEAR)).or(embed.button(REFRESH))).toHaveCount(0);

  await gateway.rpc("tokens.revoke", { name: "read" });
  await expect(page.getByRole("heading", { name: "This view needs a token" })).toBeVisible();
  await expect(embed.card).toBeHidden();
});

test("the card alone stays live with a view token, and shows no other session", async ({ embed, gateway, page }) => {
  const token = await gateway.createToken("view", "job");
  await openEmbed(page, gateway, `${embedPath("job")}?view=card`, token);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Job");
  await expect(page.getByRole("button")).toHaveText([/^Task progress/]);
  await expect(embed.transcript).toHaveCount(0);
  await gateway.put("job", { plan: [done("Ship it")] });
  await expect(embed.card).toContainText("Ship it");
  await expectAccessible(page);

  await gateway.createSession("other", "Other", { markdown: "Private" });
  await openEmbed(page, gateway, `${embedPath("other")}?view=card`, token);
  await expect(page.getByRole("main")).toContainText("You cannot see this session");
});

test.describe("moving between sessions", () => {
  test.beforeEach(async ({ gateway, model }) => {
    await gateway.createSession("other", "Other", { markdown: "Other work" });
    await model.fillTranscript(gateway, "job", 2, () => `See [the other session](/chat/${keyOf("other")}).`);
  });

  test("keeps the page, its connection and what was dismissed or typed", async ({ embed, gateway, page }) => {
    let [loads, sockets] = [0, 0];
    page.on("load", () => (loads += 1)).on("websocket", () => (sockets += 1));
    await openEmbed(page, gateway, embedPath("job"));
    await embed.button("Dismiss progress card").click();
    await embed.message.fill("Unsent");

    await page.getByRole("link", { name: "the other session" }).click();
    await expect(embed.card).toContainText("Other work");
    await page.goBack();
    await expect(embed.message).toHaveValue("Unsent");
    await expect(embed.card).toBeHidden();
    await page.goForward();
    await gateway.put("other", { markdown: "Still live" });
    await expect(embed.card).toContainText("Still live");
    expect({ loads, sockets }).toEqual({ loads: 1, sockets: 1 });
  });
});

for (const colorScheme of ["light", "dark"] as const) {
  test.describe(colorScheme, () => {
    test.use({ colorScheme, viewport: { width: 320, height: 640 }, contextOptions: { reducedMotion: "reduce" } });

    test("the chat is accessible at 320 px: collapsed, open and with a question", async ({
      embed,
      gateway,
      model,
      page,
    }) => {
      await model.fillTranscript(gateway, "job", 2);
      await openEmbed(page, gateway, embedPath("job"));
      await expectAccessible(page);
      await embed.header.press("Enter");
      await embed.expectOpen();
      await expectAccessible(page);
      await expect(embed.button(CLEAR)).toBeInViewport({ ratio: 1 });
      await expect(embed.button("Send")).toBeInViewport({ ratio: 1 });

      await embed.send("Ask me");
      await model.calls("ask_user", { question: "Where to?", options: ["Staging", "Production"] });
      await expect(embed.button("Skip")).toBeVisible();
      await expectAccessible(page);
    });
  });
}
