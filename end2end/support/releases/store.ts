import { copyFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import pg from "pg";
import type { Message } from "../channels/service.ts";
import { Telegram } from "../channels/telegram.ts";
import { startAt } from "../fake-clock.ts";
import type { Flow, Task } from "../flows.ts";
import { Gateway } from "../gateway.ts";
import type { Job } from "../jobs.ts";
import { ScriptedModel } from "../model.ts";
import type { Envelope } from "../pipelines.ts";
import { readJson, type Release } from "./release.ts";

/** Timers, timeouts, the retry and the jobs' next runs are due this long after they were stored. */
export const WAIT_MS = 2 * 3_600_000;

/** Telegram chats. The id of `conversation` is also its user's. */
export const CHATS = {
  follow: "101",
  alerted: "102",
  notices: "103",
  unreachable: "104",
  conversation: "105",
  announcements: "106",
};

/** What a test has to know beside the store: its time, its secrets and ids, and what Telegram held. */
export interface StoreContext {
  stoppedAt: number;
  tokens: Record<"view" | "read" | "write" | "admin" | "limited" | "revoked", string>;
  flows: Record<"timer" | "event" | "timeout" | "tasks" | "signalled" | "cancelling" | "finished", Flow>;
  tasks: Record<"awaited" | "cancelling" | "outside", Task>;
  pipelines: Record<"gate" | "retry" | "scheduled", Envelope>;
  jobs: Record<"recurring" | "once" | "gated", Job>;
  telegram: Message[];
}

/** A read, and what the release answered. */
export interface Answer {
  method: string;
  params: object;
  payload: Record<string, unknown>;
}

/** A gateway that has not started yet, with the services that a release's store refers to. */
export interface Setup {
  gateway: Gateway;
  model: ScriptedModel;
  telegram: Telegram;
}

/** Lends `use` the setup in which a store is written, and later opened. */
export async function withSetup<T>(databaseUrl: string | undefined, use: (setup: Setup) => Promise<T>) {
  const [model, telegram] = [await ScriptedModel.start(), await new Telegram().start()];
  const config = [
    'defaultAgent = "main"\n[agents.research]',
    model.config,
    telegram.config(`allowFrom = [${CHATS.conversation}]`),
  ];
  const gateway = await Gateway.create({ config: config.join("\n"), databaseUrl });
  // The message for this chat stays in the outbox until `recover`.
  telegram.fail(CHATS.unreachable);
  try {
    return await use({ gateway, model, telegram });
  } finally {
    await gateway.dispose();
    telegram.dispose();
    await model.dispose();
  }
}

/** Starts the gateway on a copy of the release's store, at the time when the release stopped. */
export async function openStore(release: Release, { gateway, telegram }: Setup, databaseUrl: string | undefined) {
  const engine = databaseUrl ? "PostgreSQL" : "SQLite";
  if (databaseUrl) await loadDump(release.storeFile(engine), databaseUrl);
  else await copyFile(release.storeFile(engine), join(gateway.stateDir, "headway.db"));
  const context = await readJson<StoreContext>(release.contextFile(engine));
  telegram.restore(context.telegram);
  await startAt(gateway, context.stoppedAt);
  return context;
}

async function loadDump(file: string, databaseUrl: string) {
  const database = new pg.Client(databaseUrl);
  await database.connect();
  try {
    await database.query(await readFile(file, "utf8"));
  } finally {
    await database.end();
  }
}
