import { expect } from "@playwright/test";
import type { Gateway } from "../gateway.ts";
import { keyOf } from "../wire.ts";
import type { ChatService } from "./service.ts";

export function follow(gateway: Gateway, name: string, service: ChatService, to: string) {
  return gateway.rpc("channels.follow", { sessionKey: keyOf(name), channel: service.name, to });
}

/** Waits until the chat holds exactly these messages. A pattern need only match a part of one. */
export function expectChat(service: ChatService, chat: string, ...messages: (string | RegExp)[]) {
  const expected = messages.map((text): unknown => (typeof text === "string" ? text : expect.stringMatching(text)));
  return expect
    .poll(() => service.texts(chat), { message: `${service.name} ${chat}`, intervals: [50], timeout: 20_000 })
    .toEqual(expected);
}

/** Chats are paced one by one, so a test takes no longer for trying several at once. */
export async function inEach<Item>(items: Item[], act: (item: Item) => Promise<unknown>) {
  await Promise.all(items.map(act));
}
