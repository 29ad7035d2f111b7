import { GATEWAY_DOWN } from "../support/browser-errors.ts";
import type { Gateway } from "../support/gateway.ts";
import { PageSocket } from "../support/page-socket.ts";
import { Peer } from "../support/peer.ts";
import { expect, test } from "../support/test.ts";
import { sessionPath, Ui } from "../support/ui.ts";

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

/** Needs Settings to be open. */
async function expectToWrite(ui: Ui, name: string) {
  await ui.page.getByLabel("Token name").fill(name);
  await ui.button("Create token").click();
  await expect(ui.page.getByRole("row", { name })).toBeVisible();
}

async function switchToken(ui: Ui, token: string) {
  await ui.page.getByLabel("Token", { exact: true }).fill(token);
  await ui.button("Switch token").click();
}

/** A socket that has the browser's cookie, as a server on another port of the host could open. */
async function openWithCookie(ui: Ui, gateway: Gateway) {
  const { name, value } = (await ui.page.context().cookies())[0]!;
  return Peer.open(gateway, { cookie: `${name}=${value}`, origin: gateway.url });
}

test.describe("a browser's other tabs", () => {
  const ENDINGS: Record<string, (ui: Ui, token: string) => Promise<void>> = {
    "signing out": (ui) => ui.button("Sign out").click(),
    "switching the token": switchToken,
    "another token's link": (ui, token) => ui.signIn("/", token),
  };

  test.beforeEach(({ gateway }) => gateway.createSession("job", "Merger", { markdown: "Confidential" }));

  for (const [ending, end] of Object.entries(ENDINGS)) {
    test(`end on ${ending}, and another browser goes on`, async ({ browser, gateway, ui }) => {
      await ui.signIn("/settings");
      const [tab, elsewhere] = [await ui.newTab(), new Ui(await browser.newPage(), gateway)];
      await tab.visit(sessionPath("job"));
      await tab.details.click();
      await elsewhere.openDetails("job");
      await gateway.put("job", { markdown: "Confidential, and live" });
      await expect(tab.note).toContainText("and live");
      const [socket, late] = [await openWithCookie(ui, gateway), await openWithCookie(ui, gateway)];
      expect(await socket.greet()).toMatchObject({ ok: true });

      await end(ui, await gateway.createToken("write", "other"));

      await expect(tab.signInHeading).toBeVisible();
      await expect(tab.page.locator("body")).not.toContainText(/Merger|Confidential/, { useInnerText: true });
      await expect(tab.page).toHaveTitle("Headway");
      await socket.closed;
      expect(await late.greet()).toMatchObject({ ok: false });
      await gateway.put("job", { markdown: "Later" });
      await expect(elsewhere.note).toContainText("Later");

      await tab.submitToken(gateway.token);
      await expect(tab.details).toBeVisible();
      await elsewhere.page.close();
    });
  }

  test("show nothing of the earlier token's if they were offline at the switch", async ({ gateway, ui }) => {
    await ui.signIn("/settings");
    const tab = await ui.newTab();
    const socket = await PageSocket.intercept(tab.page);
    await tab.visit(sessionPath("job"));
    await tab.details.click();
    await socket.answered("sessions.subscribe");
    await socket.cut();
    await expect(tab.reconnecting).toBeVisible();
    await expect(tab.note).toContainText("Confidential");

    await switchToken(ui, await gateway.createToken("write", "other"));
    await expect(ui.page.getByText("Signed in as write")).toBeVisible();
    socket.mend();

    await expect(tab.reconnecting).toBeHidden();
    await expect(tab.page.locator("body")).not.toContainText(/Merger|Confidential/, { useInnerText: true });
  });

  test("go on after the same token's link, and after a bad one", async ({ browserErrors, gateway, ui }) => {
    browserErrors.allow(/status of 401/);
    await ui.signIn("/settings");
    const tab = await ui.newTab();

    await tab.signIn();
    await expectToWrite(ui, "after-same");

    await tab.page.goto(`${gateway.url}/flows#token=not-the-token`);
    await expect(tab.page.getByRole("alert")).toContainText(/token/i);
    await expectToWrite(ui, "after-bad");
  });
});

test("the cookie is no token, and without the browser's key its socket only reads", async ({
  context,
  gateway,
  page,
  ui,
}) => {
  await gateway.createSession("job", "Job", { markdown: "Kept" });
  await ui.signIn();
  const { value } = (await context.cookies())[0]!;
  const key = (await page.evaluate(() => localStorage.getItem("headway.signInKeys")))!;
  expect(value).toMatch(/^signin_/);

  for (const secret of [value, key]) {
    const headers = { authorization: `Bearer ${secret}` };
    expect((await fetch(`${gateway.url}/rpc/health`, { method: "POST", headers })).status).toBe(401);
    expect((await fetch(gateway.url, { headers })).status).toBe(401);
    expect(await (await Peer.open(gateway)).greet(secret)).toMatchObject({ ok: false });
  }
  expect(await (await Peer.open(gateway)).greet(undefined, [key])).toMatchObject({ ok: false });
  const settings = await (await page.request.get(`${gateway.url}/settings`)).text();
  for (const secret of [key, gateway.token]) expect(settings).not.toContain(secret);

  for (const keys of [undefined, [value, "0".repeat(64)], [key]]) {
    const peer = await openWithCookie(ui, gateway);
    await peer.greet(undefined, keys);
    expect(await peer.rpc("progressCard.get", { sessionKey: "job" })).toMatchObject({ card: { markdown: "Kept" } });
    const { ok } = await peer.request("progressCard.put", { sessionKey: "job", markdown: "Changed" });
    expect(ok).toBe(keys?.[0] === key);
  }
});

test("a cookie's socket gains nothing when its token is changed", async ({ gateway, ui }) => {
  await gateway.createSession("job", "Job");
  await ui.signIn("/", await gateway.createToken("write", "other"));
  const peer = await openWithCookie(ui, gateway);
  await peer.greet();

  await gateway.rpc("tokens.update", { name: "write", sessions: ["agent:main:job"] });

  await expect.poll(() => peer.request("progressCard.get", { sessionKey: "job" })).toMatchObject({ ok: true });
  expect(await peer.request("progressCard.put", { sessionKey: "job", markdown: "No" })).toMatchObject({ ok: false });
});

test("a browser keeps its rights in a new tab and after a restart", async ({ browserErrors, gateway, ui }) => {
  browserErrors.allow(GATEWAY_DOWN);
  await ui.signIn();
  const tab = await ui.newTab();
  await tab.visit("/settings");
  await expectToWrite(tab, "new-tab");

  await gateway.stop();
  await expect(tab.reconnecting).toBeVisible();
  await gateway.start();
  await expect(tab.reconnecting).toBeHidden();

  await expectToWrite(tab, "reconnected");
  await ui.visit("/settings");
  await expectToWrite(ui, "loaded-again");
});

test("a browser that lost its key says that it only reads, until the token is entered", async ({
  gateway,
  page,
  ui,
}) => {
  await ui.signIn("/settings");
  await page.evaluate(() => localStorage.clear());
  await page.reload();

  await expect(ui.notice("Read only")).toBeVisible();
  await expect(ui.button("Create token")).toHaveCount(0);

  await switchToken(ui, gateway.token);
  await expectToWrite(ui, "restored");
  await expect(ui.notice("Read only")).toHaveCount(0);
});

test("the first release's cookie opens a page that can write, and is replaced", async ({ context, gateway, ui }) => {
  await context.addCookies([
    { name: `headway_${gateway.port}`, value: gateway.token, url: gateway.url, httpOnly: true },
  ]);

  await ui.visit("/settings");

  expect(await context.cookies()).toMatchObject([{ value: expect.stringMatching(/^signin_/), httpOnly: true }]);
  await expectToWrite(ui, "upgraded");
  await ui.visit("/settings");
  await expectToWrite(ui, "loaded-again");
});
