import { test as base } from "../model.ts";
import { Discord } from "./discord.ts";
import type { ChatService } from "./service.ts";
import { Slack } from "./slack.ts";
import { Telegram } from "./telegram.ts";

interface Fixtures {
  telegram: Telegram;
  slack: Slack;
  discord: Discord;
  services: ChatService[];
  /** More keys for `[channels.telegram]`; set it with `test.use`. */
  telegramConfig: string;
}

function emulator<Service extends ChatService>(Emulator: new () => Service) {
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  return async ({}, use: (service: Service) => Promise<void>) => {
    const service = await new Emulator().start();
    await use(service);
    service.dispose();
  };
}

/** Tests whose gateway talks to `model` and to an emulator of each chat service. */
export const test = base.extend<Fixtures>({
  telegramConfig: ["", { option: true }],
  telegram: emulator(Telegram),
  slack: emulator(Slack),
  discord: emulator(Discord),
  services: ({ telegram, slack, discord }, use) => use([telegram, slack, discord]),

  config: ({ config, telegram, slack, discord, telegramConfig }, use) =>
    use([config, telegram.config(telegramConfig), slack.config(), discord.config()].join("")),
});
