import { setTimeout as sleep } from "node:timers/promises";
import { expectChat, follow, inEach } from "../support/channels/chats.ts";
import type { ChatService } from "../support/channels/service.ts";
import { test } from "../support/channels/test.ts";
import type { Gateway } from "../support/gateway.ts";
import { expect } from "../support/test.ts";

/** Gives the session `build` a draft in chat 1 of each service. */
async function startDrafts(gateway: Gateway, services: ChatService[]) {
  await gateway.put("build", { markdown: "First" });
  await inEach(services, async (service) => {
    await follow(gateway, "build", service, "1");
    await expectChat(service, "1", /First$/);
  });
}

test.beforeEach(({ gateway }) => gateway.createSession("build", "build"));

test("100 writes in 5 seconds become a few edits of one message, ending on the last", async ({
  gateway,
  services,
  telegram,
}) => {
  const chats = [...services.map((service) => ({ service, chat: "1" })), { service: telegram, chat: "-100" }];
  await inEach(chats, ({ service, chat }) => follow(gateway, "build", service, chat));

  const started = Date.now();
  for (let n = 1; n <= 100; n += 1) {
    await gateway.put("build", { markdown: `Write ${n}` });
    await sleep(Math.max(0, started + n * 50 - Date.now()));
  }

  await inEach(chats, async ({ service, chat }) => {
    await expectChat(service, chat, /Write 100$/);
    const [first, ...others] = service.outcomes(chat);
    expect([first, ...new Set(others)]).toEqual(["send ok", "edit ok"]);
    expect(others.length).toBeLessThanOrEqual((Date.now() - started) / (chat === "1" ? 1000 : 3000));
  });
});

test("a 429 is waited out, and holds up no other chat", async ({ gateway, services }) => {
  await startDrafts(gateway, services);
  for (const service of services) service.rateLimit("1", 3);

  await gateway.put("build", { markdown: "Second" });

  await inEach(services, async (service) => {
    await expectChat(service, "1", /Second$/);
    expect(service.outcomes("1")).toEqual(["send ok", "edit rate-limited", "edit ok"]);
  });

  for (const service of services) service.rateLimit("1", 3000);
  await gateway.put("build", { markdown: "Third" });
  await inEach(services, async (service) => {
    await expect.poll(() => service.outcomes("1").at(-1)).toBe("edit rate-limited");
    await follow(gateway, "build", service, "2");
    await expectChat(service, "2", /Third$/);
  });
});

test('"not modified" counts as success', async ({ gateway, telegram }) => {
  await startDrafts(gateway, [telegram]);
  telegram.loseAnswer("1");

  await gateway.put("build", { markdown: "Second" });

  await expect
    .poll(() => telegram.outcomes("1"))
    .toEqual(["send ok", "edit ok", "edit Bad Request: message is not modified"]);
  await expect.poll(() => gateway.rpc("health")).toMatchObject({ channels: { telegram: { ok: true } } });
  await gateway.put("build", { markdown: "Third" });
  await expectChat(telegram, "1", /Third$/);
  expect(telegram.outcomes("1").slice(3)).toEqual(["edit ok"]);
});

test("a deleted draft is replaced once", async ({ gateway, services }) => {
  await startDrafts(gateway, services);
  for (const service of services) service.deleteMessages("1");

  for (const markdown of ["Second", "Third"]) {
    await gateway.put("build", { markdown });
    await inEach(services, (service) => expectChat(service, "1", new RegExp(`${markdown}$`)));
  }

  for (const service of services)
    expect(service.calls("1").map(({ action }) => action)).toEqual(["send", "edit", "send", "edit"]);
});

test("a service that hangs holds up no card write, and catches up with one edit", async ({ gateway, services }) => {
  await startDrafts(gateway, services);
  for (const service of services) service.hang();
  await gateway.put("build", { markdown: "Second" });
  await inEach(services, (service) => expect.poll(() => service.outcomes("1")).toContain("edit hung"));

  for (let n = 1; n <= 20; n += 1) await gateway.put("build", { markdown: `Write ${n}` });

  await inEach(services, async (service) => {
    service.recover();
    await expectChat(service, "1", /Write 20$/);
    expect(service.outcomes("1")).toEqual(["send ok", "edit hung", "edit ok"]);
  });
});

test("a refused draft arrives once the bot is let in and the follow is repeated", async ({ gateway, slack }) => {
  slack.unknownChats.add("1");
  await gateway.put("build", { markdown: "First" });
  await follow(gateway, "build", slack, "1");
  await expect.poll(() => gateway.rpc("health")).toMatchObject({ channels: { slack: { ok: false } } });

  slack.unknownChats.clear();
  await follow(gateway, "build", slack, "1");

  await expectChat(slack, "1", /First$/);
});

test("a draft in an archived Discord thread is sent anew", async ({ gateway, discord }) => {
  await startDrafts(gateway, [discord]);
  discord.archived.add("1");

  await gateway.put("build", { markdown: "Second" });

  await expectChat(discord, "1", /First$/, /Second$/);
});

test("Slack's rate limit is waited out also when it comes with a 200", async ({ gateway, slack }) => {
  slack.postErrors.push("rate_limited");

  await startDrafts(gateway, [slack]);

  expect(slack.outcomes("1")).toEqual(["send rate_limited", "send ok"]);
});

test("Telegram's topic 1 is a forum's General topic", async ({ gateway, telegram }) => {
  await gateway.put("build", { markdown: "First" });

  await follow(gateway, "build", telegram, "-100:topic:1");

  await expect.poll(() => telegram.outcomes("-100")).toEqual(["send ok"]);
});
