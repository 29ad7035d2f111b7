import { Gateway } from "../support/gateway.ts";
import { expect, test } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

test("a share link shows one live card to a stranger, until it is revoked", async ({ browser, gateway, page, ui }) => {
  await gateway.createSession("merger", "Merger", { markdown: "Confidential" });
  await gateway.createSession("release", "Release", { markdown: "First note" });
  await ui.signIn("/settings");

  await page.getByLabel("Session to share").selectOption({ label: "Release" });
  await ui.button("Create link").click();
  const link = await page.getByLabel("Share link").inputValue();
  expect(link).toContain(`${gateway.url}/embed/${keyOf("release")}?view=card#token=`);

  const stranger = await browser.newPage();
  const card = stranger.getByRole("region", { name: "Task progress" });
  await stranger.goto(link.replace("release", "merger"));
  await expect(stranger.getByText("You cannot see this session.")).toBeVisible();
  await stranger.goto(link);
  await expect(card).toContainText("First note");
  await gateway.put("release", { markdown: "Second note" });
  await expect(card).toContainText("Second note");

  await page
    .getByRole("row", { name: keyOf("release") })
    .getByRole("button", { name: "Revoke" })
    .click();
  await ui.button("Revoke", page.getByRole("dialog")).click();
  await expect(stranger.getByText("This view needs a token")).toBeVisible();
  await expect(card).toHaveCount(0);
  await expect(page.getByLabel("Share link")).toHaveCount(0);
  await stranger.close();
});

test("a link to a key that ends in * shares that session alone, and ends with it", async ({
  browser,
  gateway,
  page,
  ui,
}) => {
  await gateway.createSession("ci-*", "Starred", { markdown: "Shared" });
  await gateway.createSession("ci-7", "Seventh", { markdown: "Confidential" });
  await ui.signIn("/settings");
  await page.getByLabel("Session to share").selectOption({ label: "Starred" });
  await ui.button("Create link").click();
  const link = await page.getByLabel("Share link").inputValue();

  const stranger = await browser.newPage();
  await stranger.goto(`${gateway.url}/embed/${keyOf("ci-7")}?view=card${new URL(link).hash}`);
  await expect(stranger.getByText("You cannot see this session.")).toBeVisible();
  await stranger.goto(link);
  await expect(stranger.getByRole("region", { name: "Task progress" })).toContainText("Shared");

  await gateway.rpc("sessions.delete", { key: keyOf("ci-*") });
  await gateway.createSession("ci-*", "Successor", { markdown: "Confidential" });
  await expect(stranger.getByText("This view needs a token")).toBeVisible();
  expect(await gateway.rpc("tokens.list")).toEqual({ tokens: [] });
  await stranger.close();
});

test("a token is made and switched to, and signing out forgets it", async ({ context, page, ui }) => {
  await ui.signIn("/settings");

  await page.getByLabel("Token name").fill("ci");
  await page.getByLabel("Scope").selectOption("write");
  await page.getByRole("textbox", { name: "Sessions" }).fill("agent:main:ci-*");
  await ui.button("Create token").click();
  const token = await page.getByLabel("New token").inputValue();
  await expect(page.getByRole("row", { name: "ci write agent:main:ci-*" })).toBeVisible();
  await ui.button("Create token").click();
  await expect(ui.notice("already")).toBeVisible();

  await page.getByLabel("Token", { exact: true }).fill(token);
  await ui.button("Switch token").click();
  await expect(page.getByText("Signed in as ci, with write access.")).toBeVisible();
  await expect(page.getByRole("heading", { name: /Share links|Tokens/ })).toHaveCount(0);

  await ui.button("Sign out").click();
  await expect(ui.signInHeading).toBeVisible();
  expect(await context.cookies()).toEqual([]);
});

test("another gateway opens in its own UI, with its own sign-in", async ({ page, ui }) => {
  const other = await Gateway.create();
  try {
    await other.start();
    await ui.signIn("/settings");

    await page.getByLabel("Gateway address").fill(other.url);
    await ui.button("Open").click();

    await expect(page).toHaveURL(`${other.url}/`);
    await expect(ui.signInHeading).toBeVisible();
  } finally {
    // The page may still be loading from it.
    await page.close();
    await other.dispose();
  }
});

test("the theme follows the system until one is chosen, which then holds from the first paint", async ({
  page,
  ui,
}) => {
  const isDark = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)?.[0]) < 128);
  await ui.signIn("/settings");
  await expect(page.getByRole("radio", { name: "System" })).toBeChecked();
  expect(await isDark()).toBe(false);
  await page.emulateMedia({ colorScheme: "dark" });
  await expect.poll(isDark).toBe(true);

  await page.getByRole("radio", { name: "Light" }).check();
  await expect.poll(isDark).toBe(false);

  await page.emulateMedia({ colorScheme: "light" });
  await page.getByRole("radio", { name: "Dark" }).check();
  await expect.poll(isDark).toBe(true);
  // Never answered, which holds the page as the server sent it.
  await page.route(/\.wasm/, () => {});
  await page.reload();
  expect(await isDark()).toBe(true);
});
