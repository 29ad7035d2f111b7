import { test as base } from "../automation.ts";
import type { Gateway } from "../gateway.ts";
import { Ntfy } from "./ntfy.ts";
import { PushService } from "./push.ts";
import type { AlertService } from "./service.ts";

export const ALLOW_LOOPBACK = 'cron.webhookAllowHosts = ["127.0.0.1"]';

export interface Rule {
  id: string;
  channel: string;
  lastError?: string;
}

function emulator<Service extends AlertService>(Emulator: new () => Service) {
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  return async ({}, use: (service: Service) => Promise<void>) => {
    const service = await new Emulator().start();
    await use(service);
    service.dispose();
  };
}

/** Tests with every place that an alert can go to. */
export const test = base.extend<{ ntfy: Ntfy; push: PushService }>({
  moreConfig: ALLOW_LOOPBACK,
  ntfy: emulator(Ntfy),
  push: emulator(PushService),
});

/** Unless `terms` say otherwise, it tells of everything, and at once. */
export async function addRule(gateway: Gateway, channel: string, to: string, terms: object = {}) {
  return (await gateway.rpc<{ alert: Rule }>("alerts.add", { channel, to, delayMs: 0, minRunMs: 0, ...terms })).alert;
}

export async function rules(gateway: Gateway) {
  return (await gateway.rpc<{ alerts: Rule[] }>("alerts.list")).alerts;
}

export async function subscribe(gateway: Gateway, push: PushService) {
  return push.subscribe((await gateway.rpc<{ vapidPublicKey: string }>("alerts.list")).vapidPublicKey);
}
