// Follows with their drafts, a conversation on Telegram, and a message that could not be sent.

import { expectChat, follow } from "../../end2end/support/channels/chats.ts";
import { CHATS, type Setup } from "../../end2end/support/releases/store.ts";
import { doing } from "../../end2end/support/wire.ts";
import { until } from "./until.ts";

export async function writeChannels({ gateway, model, telegram }: Setup) {
  await follow(gateway, "build", telegram, CHATS.follow);
  await expectChat(telegram, CHATS.follow, /Test/);

  await gateway.createSession("deploy", "Deploy", { plan: [doing("Roll out")] });
  await follow(gateway, "deploy", telegram, CHATS.alerted);
  await expectChat(telegram, CHATS.alerted, /Roll out/);
  await gateway.report("deploy", "waiting", "Approve the deploy");
  await expectChat(telegram, CHATS.alerted, /Needs you/, /Approve the deploy/);

  telegram.say({ from: Number(CHATS.conversation) }, "Are you there?");
  await model.says("I am here.");
  await expectChat(telegram, CHATS.conversation, "I am here.");

  // With no card there is no draft, so the alert is all that waits for this chat.
  await gateway.createSession("backup", "Backup");
  await follow(gateway, "backup", telegram, CHATS.unreachable);
  await gateway.report("backup", "failed", "The tape is missing");
  await until(() => gateway.rpc("health")).toMatchObject({ channels: { telegram: { ok: false } } });
}
