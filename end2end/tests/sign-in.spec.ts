import { expect, test } from "../support/test.ts";
import { sessionPath } from "../support/ui.ts";

test("the printed link signs in and takes the token out of the address bar", async ({ gateway, page, ui }) => {
  await page.goto(await gateway.server.printed(/^Sign in: (\S+)$/m));

  await expect(ui.overviewHeading).toBeVisible();
  await expect(page).toHaveURL(`${gateway.url}/`);
});

test("a link to a session signs in and stays on that session", async ({ gateway, page, ui }) => {
  await gateway.createSession("release", "Release");

  await ui.signIn(sessionPath("release"));

  await expect(ui.details).toBeVisible();
  await expect(page).toHaveURL(gateway.url + sessionPath("release"));
});

test("the form signs in to the page that was asked for", async ({ gateway, page, ui }) => {
  await gateway.createSession("release", "Quarterly figures", { markdown: "Revenue is up." });
  await ui.visit(sessionPath("release"));
  await expect(ui.signInHeading).toBeVisible();
  expect(await page.content()).not.toMatch(/Quarterly figures|Revenue is up/);

  await ui.submitToken(gateway.token);

  await expect(ui.details).toBeVisible();
  await expect(page).toHaveURL(gateway.url + sessionPath("release"));
});

test("the cookie is named after the port, hidden from scripts and lasts over a reload", async ({
  context,
  gateway,
  page,
  ui,
}) => {
  await ui.signIn();

  expect(await context.cookies()).toMatchObject([
    { name: `headway_${gateway.port}`, httpOnly: true, sameSite: expect.stringMatching(/^(Strict|Lax)$/) },
  ]);
  await page.reload();
  await expect(ui.overviewHeading).toBeVisible();
});

test.describe("a bad token", () => {
  test.beforeEach(({ browserErrors }) => browserErrors.allow(/status of 401/));

  test("in the form is refused, and a second try works", async ({ context, gateway, page, ui }) => {
    await ui.visit("/");

    await ui.submitToken("not-the-token");
    await expect(page.getByRole("alert")).toContainText(/token/i);
    expect(await context.cookies()).toEqual([]);

    await ui.submitToken(gateway.token);
    await expect(ui.overviewHeading).toBeVisible();
  });

  test("in a link is refused and leaves the address bar", async ({ context, gateway, page }) => {
    await page.goto(`${gateway.url}/#token=not-the-token`);

    await expect(page.getByRole("alert")).toContainText(/token/i);
    await expect(page).toHaveURL(`${gateway.url}/`);
    expect(await context.cookies()).toEqual([]);
  });
});

test("pages forbid inline scripts and framing", async ({ gateway }) => {
  const policy = (await fetch(gateway.url)).headers.get("content-security-policy");

  expect(policy).toContain("frame-ancestors 'none'");
  expect(policy).toMatch(/script-src /);
  expect(policy).not.toMatch(/script-src [^;]*'unsafe-(inline|eval)'/);
});
