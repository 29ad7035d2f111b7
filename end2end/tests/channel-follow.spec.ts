import { expectChat, follow, inEach } from "../support/channels/chats.ts";
import { test } from "../support/channels/test.ts";
import { HookedConversation } from "../support/hooks.ts";
import { DATABASES, expect, expectOneLineError } from "../support/test.ts";
import { doing, keyOf } from "../support/wire.ts";

test("headway follow starts and stops, and says what changed", async ({ gateway, telegram, slack }) => {
  const args = ["follow", "-s", "build", "--channel", "telegram", "--to", "1"];
  expect(await gateway.headway(...args)).toBe("telegram 1 now follows agent:main:build");
  expect(await gateway.headway(...args)).toContain("already follows");
  await gateway.createSession("build", "Build", { markdown: "First" });
  await expectChat(telegram, "1", /First$/);

  expect(await gateway.headway(...args, "--stop")).toContain("no longer follows");
  expect(await gateway.headway(...args, "--stop")).toContain("did not follow");

  await follow(gateway, "build", slack, "1");
  for (const markdown of ["Second", "Third", "Fourth"]) {
    await gateway.put("build", { markdown });
    await expectChat(slack, "1", new RegExp(markdown));
  }
  await expectChat(telegram, "1", /First$/);
});

test("a prefix is refused, with the way to hear of many sessions", async ({ gateway }) => {
  const attempt = gateway.cli(["follow", "-s", "agent:main:*", "--channel", "telegram", "--to", "1"]);

  expectOneLineError(await attempt.exited, "headway alerts add");
});

test("a follow goes on after Claude Code's /clear", async ({ gateway, slack }) => {
  const [before, after] = [new HookedConversation(gateway, "claude"), new HookedConversation(gateway, "claude")];
  await before.prompts();
  await before.plans([doing("Rewrite")]);
  await follow(gateway, before.session, slack, "1");
  await expectChat(slack, "1", /Rewrite/);

  await after.fires("SessionStart", { source: "clear" });
  await after.prompts();
  await after.plans([doing("Add up")]);

  await expectChat(slack, "1", /Add up/);
});

test("a draft goes to a topic, a thread or a Slack user, and is edited there", async ({ gateway, telegram, slack }) => {
  await gateway.createSession("build", "Build");
  await gateway.headway("follow", "-s", "build", "--channel", "telegram", "--to", "-100:topic:7");
  await follow(gateway, "build", slack, "C1:topic:1699.5");
  await follow(gateway, "build", slack, "U1");
  const places = [
    [telegram, "-100", "7"],
    [slack, "C1", "1699.5"],
    [slack, "D1", undefined],
  ] as const;

  for (const markdown of ["First", "Second"]) {
    await gateway.put("build", { markdown });
    await inEach([...places], ([service, chat]) => expectChat(service, chat, new RegExp(markdown)));
  }

  for (const [service, chat, thread] of places) expect(service.history(chat)).toMatchObject([{ thread }]);
});

test.describe("with Slack alone", () => {
  test.use({ config: ({ slack }, use) => use(slack.config()) });

  test("a follow needs a channel that is set up, an id and the admin scope", async ({ gateway }) => {
    const attempt = (channel: string, to: string, env = {}) =>
      gateway.cli(["follow", "-s", "build", "--channel", channel, "--to", to], { env }).exited;

    expectOneLineError(await attempt("discord", "1"), "channels.discord");
    expectOneLineError(await attempt("slack", "the team"), '"the team"');
    expectOneLineError(await attempt("slack", "C1", { HEADWAY_TOKEN: await gateway.createToken("write") }), "admin");
  });
});

test("each wait and each failure of a run is one new message", async ({ gateway, slack }) => {
  await follow(gateway, "build", slack, "1");
  await gateway.report("build", "waiting", "Approve the build");
  await expectChat(slack, "1", "build · Needs you: Approve the build");

  await gateway.report("build", "running");
  await gateway.report("build", "waiting", "Approve the deploy");
  await expectChat(slack, "1", /the build/, "build · Needs you: Approve the deploy");

  await gateway.report("build", "failed", "No disk for <!channel>");
  await expectChat(slack, "1", /the build/, /the deploy/, "build · Failed: No disk for <!channel>");
  expect(slack.messages("1").flatMap(({ pings }) => pings)).toEqual([]);
});

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });
    // On PostgreSQL the channels may wait for a killed gateway's lease.
    test.slow();

    test("after SIGKILL the same message is edited, and an alert is not repeated", async ({ gateway, services }) => {
      await gateway.report("build", "waiting", "Approve the deploy");
      await gateway.put("build", { markdown: "First" });
      await inEach(services, (service) => follow(gateway, "build", service, "1"));
      await inEach(services, (service) => expectChat(service, "1", /Needs you: Approve/, /First$/));
      // An edit proves that the message's id was stored.
      await gateway.put("build", { markdown: "Second" });
      await inEach(services, (service) => expectChat(service, "1", /Needs you: Approve/, /Second$/));

      await gateway.stop("SIGKILL");
      await gateway.start();
      await gateway.put("build", { markdown: "Third" });

      await inEach(services, (service) => expectChat(service, "1", /Needs you: Approve/, /Third$/));
      for (const service of services) expect(service.calls("1", "send")).toHaveLength(2);
    });

    test("a clear deletes the draft and keeps the follow; deleting the session ends both", async ({
      gateway,
      services,
    }) => {
      await inEach(services, (service) => follow(gateway, "build", service, "1"));
      const expectChats = (...messages: RegExp[]) =>
        inEach(services, (service) => expectChat(service, "1", ...messages));
      await gateway.createSession("build", "Build", { markdown: "First" });
      await expectChats(/First$/);

      await gateway.put("build", {});
      await expectChats();
      await gateway.put("build", { markdown: "Second" });
      await expectChats(/Second$/);

      await gateway.rpc("sessions.delete", { key: keyOf("build") });
      await expectChats();
      for (const service of services)
        expect(await follow(gateway, "build", service, "1")).toMatchObject({ changed: true });
    });
  });
}
