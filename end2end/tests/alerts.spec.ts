import { addRule, ALLOW_LOOPBACK, rules, subscribe, test } from "../support/alerts/test.ts";
import { expectChat, inEach } from "../support/channels/chats.ts";
import { startAt } from "../support/fake-clock.ts";
import { HookedConversation, workingClaude } from "../support/hooks.ts";
import { Peer } from "../support/peer.ts";
import { DATABASES, expect, expectOneLineError } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

const PUBLIC_URL = "https://headway.example.org";

test.describe("with a public address", () => {
  test.use({ moreConfig: `${ALLOW_LOOPBACK}\ngateway.publicUrl = "${PUBLIC_URL}"` });

  test("a request reaches every channel, with its link", async ({ gateway, ntfy, push, services, webhook }) => {
    const subscription = await subscribe(gateway, push);
    await inEach(services, (service) => addRule(gateway, service.name, "1"));
    await addRule(gateway, "ntfy", ntfy.protect("desk"));
    await addRule(gateway, "webhook", webhook.url);
    await addRule(gateway, "push", JSON.stringify(subscription));

    const claude = await workingClaude(gateway);
    await claude.waits("Bash", { command: "make <all> && echo @everyone" });

    const [event, path] = ["needs_you", `/chat/${keyOf(claude.session)}`];
    const [title, url] = ["billing: Fix the invoices · Needs you", PUBLIC_URL + path];
    const text = "Claude Code asks to use Bash in /projects/billing:\nmake <all> && echo @everyone";
    await expect.poll(() => webhook.bodies).toEqual([{ event, sessionKey: keyOf(claude.session), title, text, url }]);
    await expect.poll(() => ntfy.messages("desk")).toMatchObject([{ title, message: text, click: url, priority: 4 }]);
    await expect.poll(() => push.alerts(subscription)).toMatchObject([{ event, title, text, path }]);
    await inEach(services, (service) => expectChat(service, "1", `${title}\n\n${text}\n\n${url}`));
    expect(services.flatMap((service) => service.messages("1")[0]!.pings)).toEqual([]);
  });
});

test("a rule without text gives only project and state", async ({ gateway, slack, webhook }) => {
  await addRule(gateway, "webhook", webhook.url, { text: false });
  await addRule(gateway, "slack", "1", { text: false });

  await (await workingClaude(gateway)).waits("Bash", { command: "make test" });

  await expect.poll(() => webhook.bodies).toMatchObject([{ title: "billing · Needs you", text: "Needs you" }]);
  await expectChat(slack, "1", "billing · Needs you");
});

test("a request that is answered in time sends none, nor does a short run", async ({ gateway, webhook }) => {
  await addRule(gateway, "webhook", webhook.url, { delayMs: 4000, minRunMs: 600_000 });
  await gateway.report("quick", "waiting", "Answered soon");
  await gateway.report("quick", "running");
  await gateway.report("quick", "done");

  await gateway.report("slow", "waiting", "Left open");

  await expect.poll(() => webhook.texts).toEqual(["Left open"]);
});

test("a burst becomes one summary", async ({ gateway, webhook }) => {
  await addRule(gateway, "webhook", webhook.url, { delayMs: 3000 });
  await inEach([..."abcdefgh"], (name) => gateway.report(name, "waiting", "Approve the build"));

  // All eight are due by the time it is back, however slowly they came.
  await gateway.stop();
  await startAt(gateway, Date.now() + 60_000);

  await expect.poll(() => webhook.bodies).toMatchObject([{ event: "summary", title: "8 updates" }]);
});

test("a rule for one conversation goes on after /clear", async ({ gateway, webhook }) => {
  const [before, after] = [await workingClaude(gateway), new HookedConversation(gateway, "claude", ["--text"])];
  await addRule(gateway, "webhook", webhook.url, { sessions: [before.session], on: ["needs_you"] });
  await gateway.report("other", "waiting", "Not covered");

  await after.fires("SessionStart", { source: "clear" });
  await after.prompts();
  await after.asks("Bash", { command: "make test" });

  await expect.poll(() => webhook.texts).toEqual([expect.stringContaining("make test")]);
});

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });
    // On PostgreSQL the alerts may wait for a killed gateway's lease.
    test.slow();

    test("across SIGKILL, an alert is neither repeated nor lost", async ({ gateway, webhook }) => {
      const { id } = await addRule(gateway, "webhook", webhook.url, { delayMs: 2000 });
      await gateway.report("first", "waiting", "Sent before");
      await expect.poll(() => webhook.texts).toEqual(["Sent before"]);
      // The next message to a place goes out only once the last is noted as sent.
      await gateway.rpc("alerts.test", { id });
      await gateway.report("second", "waiting", "Due after");

      await gateway.stop("SIGKILL");
      await gateway.start();

      await expect
        .poll(() => webhook.texts, { timeout: 60_000 })
        .toEqual(["Sent before", expect.stringContaining("test"), "Due after"]);
    });
  });
}

test("a route that fails shows in Settings and doctor, until it works", async ({ gateway, ntfy, page, ui }) => {
  const { id } = await addRule(gateway, "ntfy", ntfy.url("desk"));
  const list = page.getByRole("list", { name: "Alert rules" });
  ntfy.fail(Infinity, 403);
  await gateway.report("build", "waiting", "Approve the build");

  await ui.signIn("/settings");
  await expect(list).toContainText(/Alerts do not arrive: .*403/);
  expect((await gateway.cli(["doctor"]).exited).stdout).toMatch(new RegExp(`alerts ${id}.*fails: .*403`));

  ntfy.recover();
  await list.getByRole("button", { name: "Test" }).click();
  await expect(ui.notice("The test alert was delivered.")).toBeVisible();
  await expect(list).not.toContainText("do not arrive");
});

test("a rule is made and removed in Settings", async ({ gateway, ntfy, page, ui }) => {
  await ui.signIn("/settings");
  await page.getByLabel("Send to").fill(ntfy.url("desk"));
  await page.getByLabel("Only for").fill("claude:*");
  await page.getByRole("checkbox", { name: "Done" }).uncheck();
  await ui.button("Add rule").click();

  const list = page.getByRole("list", { name: "Alert rules" });
  await expect(list).toContainText("Needs you, Failed · agent:main:claude:*");
  await list.getByRole("button", { name: "Remove" }).click();
  await expect(list).toBeHidden();
  expect(await rules(gateway)).toEqual([]);
});

test("a push rule is dropped once its subscription is gone", async ({ gateway, push }) => {
  const subscription = await subscribe(gateway, push);
  await addRule(gateway, "push", JSON.stringify(subscription));
  push.unsubscribe(subscription);

  await gateway.report("build", "waiting", "Approve the build");

  await expect.poll(() => rules(gateway)).toEqual([]);
  expect(push.outcomes).toEqual(["the subscription is gone"]);
});

test("a push rule ends with its token, and a webhook's does not", async ({ gateway, push, webhook }) => {
  const { token } = await gateway.rpc<{ token: string }>("tokens.create", { name: "phone", scope: "admin" });
  const phone = await Peer.connect(gateway, token);
  await phone.rpc("alerts.add", { channel: "push", to: JSON.stringify(await subscribe(gateway, push)) });
  await phone.rpc("alerts.add", { channel: "webhook", to: webhook.url });

  await gateway.headway("token", "revoke", "phone");

  expect(await rules(gateway)).toMatchObject([{ channel: "webhook" }]);
});

test("headway alerts adds, tests, lists and removes", async ({ gateway, ntfy }) => {
  const add = ["alerts", "add", "--channel", "ntfy", "--to", ntfy.url("secret-topic"), "--on", "failed", "--no-text"];
  const id = /alerts test (\w+)$/.exec(await gateway.headway(...add))![1]!;
  expect(await gateway.headway("alerts", "test", id)).toBe("The test alert was delivered.");
  expect(ntfy.texts("secret-topic")).toEqual(["This is a test. Alerts arrive here."]);

  ntfy.fail(1, 403);
  expectOneLineError(await gateway.cli(["alerts", "test", id]).exited, "403");
  const list = await gateway.headway("alerts");
  expect(list).toMatch(/ntfy 127\.0\.0\.1:\d+ +Failed · all sessions · no text +.*403/);
  expect(list).not.toContain("secret-topic");

  const env = { HEADWAY_TOKEN: await gateway.createToken("write") };
  expectOneLineError(await gateway.cli(["alerts", "remove", id], { env }).exited, "admin");
  await gateway.headway("alerts", "remove", id);
  expect(await gateway.headway("alerts", "list")).toContain("No alert rules");
});

test.describe("with no private host allowed", () => {
  test.use({ moreConfig: "" });

  test("a rule for one is refused", async ({ gateway, ntfy, push, webhook }) => {
    const places = {
      ntfy: ntfy.url("desk"),
      webhook: webhook.url,
      push: JSON.stringify(await subscribe(gateway, push)),
    };
    for (const [channel, to] of Object.entries(places)) {
      await expect(addRule(gateway, channel, to), channel).rejects.toThrow("cron.webhookAllowHosts");
    }
  });
});
