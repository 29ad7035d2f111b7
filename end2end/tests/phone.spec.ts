import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { expectAccessible } from "../support/accessibility.ts";
import type { PushService, Subscription } from "../support/alerts/push.ts";
import { rules, test } from "../support/alerts/test.ts";
import type { Gateway } from "../support/gateway.ts";
import { CONTROLLED, HookedConversation } from "../support/hooks.ts";
import { Repository } from "../support/repository.ts";
import { expect } from "../support/test.ts";
import { sessionPath } from "../support/ui.ts";

test.use({ viewport: { width: 390, height: 844 }, hasTouch: true });

/** Has the browser subscribe with the emulation, and not with its maker's service. */
async function lendPushService(page: Page, push: PushService) {
  const made: Subscription[] = [];
  await page.exposeFunction("subscribeAt", (key: string) => made[made.push(push.subscribe(key)) - 1]);
  await page.addInitScript(() => {
    const { subscribeAt } = window as unknown as { subscribeAt: (key: unknown) => Promise<PushSubscription> };
    Object.defineProperty(Notification, "permission", { value: "granted" });
    Notification.requestPermission = () => Promise.resolve("granted");
    PushManager.prototype.subscribe = (options) => subscribeAt(options?.applicationServerKey);
  });
  return made;
}

/** The socket through which Claude Code is woken, and the variables that tell its hooks of it. */
async function openInbox(gateway: Gateway) {
  const path = join(gateway.folder, "inbox.sock");
  const inbox = { heard: "", env: { CLAUDE_CODE_MESSAGING_SOCKET: path, CLAUDE_CODE_MESSAGING_TOKEN: "secret" } };
  const server = createServer((socket) => socket.on("data", (data) => (inbox.heard += String(data))));
  await once(server.listen(path).unref(), "listening");
  return inbox;
}

const linkIn = (printed: string) => /open (\S+)/.exec(printed)![1]!;

test("a phone pairs, is alerted, allows, reads the result and sends what is next", async ({
  gateway,
  page,
  push,
  ui,
}) => {
  // The button's rule waits the usual ten seconds.
  test.slow();
  const subscriptions = await lendPushService(page, push);
  await page.goto(linkIn(await gateway.headway("pair", "phone")));
  await ui.signedIn();
  await ui.visit("/settings");
  await ui.button("Switch alerts on").tap();
  await expect(ui.button("Switch alerts off")).toBeVisible();
  await page.goto("about:blank");

  const repository = await Repository.create(gateway, { "tax.py": "rate = 5\n" });
  const inbox = await openInbox(gateway);
  const claude = new HookedConversation(gateway, "claude", CONTROLLED, { folder: repository.path, env: inbox.env });
  await claude.prompts();
  const input = {
    command: "sed -i 's/rate = 5/rate = 7/' tax.py && python -m pytest tests/test_invoices.py --maxfail 1",
  };
  const { decision } = await claude.waits("Bash", input);
  const alerts = () => push.alerts(subscriptions[0]!);
  await expect.poll(alerts, { timeout: 30_000 }).toMatchObject([{ event: "needs_you" }]);

  await ui.visit(alerts()[0]!.path);
  await expect(ui.approval.getByText(input.command)).toBeInViewport({ ratio: 1 });
  await expect(ui.button("Allow")).toBeEnabled();
  await expectAccessible(page, "a request on a phone");
  await ui.button("Allow").tap();
  expect(await decision()).toEqual({ behavior: "allow" });
  await expect(ui.transcript).toContainText("Allowed by phone in the browser");

  await repository.write({ "tax.py": "rate = 7\n" });
  await claude.uses("Bash", input);
  await claude.replies("Raised the rate.");
  await expect(ui.transcript).toContainText("Raised the rate.");
  await expect(page.getByRole("region", { name: "Changes" })).toContainText(/-rate = 5.*\+rate = 7/s);

  await ui.send("Now the totals");
  await expect(ui.transcript).toContainText(/Now the totals.*Waiting for the agent/s);
  await expect.poll(() => inbox.heard).toContain("Now the totals");
  await claude.prompts("Now the totals");
  await expect(ui.transcript).toContainText(/Now the totals.*Delivered\. Sent by phone in the browser/s);
  await expect(ui.transcript.getByText("Now the totals")).toHaveCount(1);
  expect(alerts()).toHaveLength(1);

  await page.goto("about:blank");
  await gateway.headway("token", "revoke", "phone");
  expect(await rules(gateway)).toEqual([]);
});

test("a pairing link works once, and its token can be revoked", async ({
  browserErrors,
  context,
  gateway,
  page,
  ui,
}) => {
  browserErrors.allow(/status of 401/);
  const printed = await gateway.headway("pair", "tablet", "--scope", "read");
  expect(printed).toMatch(/█.*A phone cannot reach http:\/\/127\.0\.0\.1.*tailscale serve/s);
  await page.goto(linkIn(printed));
  await ui.signedIn();
  expect(await gateway.headway("token", "list")).toMatch(/tablet +read/);

  await page.goto("about:blank");
  const cookies = await context.cookies();
  await context.clearCookies();
  await page.goto(linkIn(printed));
  await expect(page.getByRole("alert")).toContainText("used already");

  await context.addCookies(cookies);
  await ui.visit("/");
  await expect(ui.overviewHeading).toBeVisible();
  await gateway.headway("token", "revoke", "tablet");
  await expect(ui.signInHeading).toBeVisible();
});

test("Settings shows a QR code, and says that a phone cannot reach it", async ({ gateway, page, ui }) => {
  await ui.signIn("/settings");

  await ui.button("Pair a phone").click();

  await expect(page.getByRole("img", { name: "QR code" }).locator("svg")).toBeVisible();
  await expect(page.getByLabel("Pairing link")).toHaveValue(new RegExp(`^${gateway.url}/#token=pair_`));
  await expect(ui.notice("A phone cannot reach")).toContainText("Tailscale");
  await expectAccessible(page, "Settings with a QR code");
});

test.describe("with a public address", () => {
  test.use({ moreConfig: 'gateway.publicUrl = "https://headway.example.org"' });

  test("the link leads there, and needs no advice", async ({ gateway }) => {
    const printed = await gateway.headway("pair");

    expect(linkIn(printed)).toMatch(/^https:\/\/headway\.example\.org\/#token=pair_/);
    expect(printed).not.toContain("Tailscale");
  });
});

test("the manifest and its icons need no sign-in, and the worker caches nothing", async ({ gateway, page, ui }) => {
  await gateway.createSession("build", "Build", { markdown: "Private" });
  await ui.signIn();
  const path = await page.locator("link[rel=manifest]").getAttribute("href");
  const manifest = (await (await fetch(gateway.url + path)).json()) as { display: string; icons: { src: string }[] };
  expect(manifest).toMatchObject({ display: "standalone", icons: { length: 2 } });
  for (const { src } of manifest.icons) {
    expect((await fetch(gateway.url + src)).headers.get("content-type")).toBe("image/png");
  }

  await page.evaluate(async () => {
    await navigator.serviceWorker.register("/service-worker.js");
    await navigator.serviceWorker.ready;
  });
  await ui.visit(sessionPath("build"));

  expect(await page.evaluate(() => navigator.serviceWorker.controller?.scriptURL)).toContain("service-worker.js");
  expect(await page.evaluate(() => caches.keys())).toEqual([]);
});

test("the worker shows a push that the gateway sent", async ({ context, gateway, page, push, ui }) => {
  await context.grantPermissions(["notifications"]);
  const subscriptions = await lendPushService(page, push);
  await ui.signIn("/settings");
  await ui.button("Switch alerts on").tap();
  await page.getByRole("button", { name: /^Test push/ }).tap();
  await expect(ui.notice("was delivered")).toBeVisible();
  const alert = push.alerts(subscriptions[0]!)[0]!;

  // The browser's own push service is out of reach, so the debugger hands the worker what it would.
  const debug = await context.newCDPSession(page);
  const registered = new Promise<string>((resolve) =>
    debug.on("ServiceWorker.workerRegistrationUpdated", ({ registrations: [first] }) => {
      if (first) resolve(first.registrationId);
    }),
  );
  await debug.send("ServiceWorker.enable");
  const [registrationId, data] = [await registered, JSON.stringify(alert)];
  await page.waitForFunction(() => navigator.serviceWorker.controller?.state === "activated");
  // Noted as they are shown, since listing notifications can drop one that is on its way to the screen.
  const shown = await context.serviceWorkers()[0]!.evaluateHandle(() => {
    const { registration } = self as unknown as { registration: ServiceWorkerRegistration };
    const [shown, show] = [[] as object[], registration.showNotification.bind(registration)];
    registration.showNotification = async (title, options) => {
      await show(title, options);
      shown.push({ title, text: options?.body, path: options?.data as unknown });
    };
    return shown;
  });
  await debug.send("ServiceWorker.deliverPushMessage", { origin: gateway.url, registrationId, data });

  await expect.poll(() => shown.jsonValue()).toEqual([{ title: alert.title, text: alert.text, path: alert.path }]);
});
