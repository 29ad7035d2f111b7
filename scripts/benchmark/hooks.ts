// How long a hook holds up the agent that runs it.
import type { Gateway } from "../../end2end/support/gateway.ts";
import { HookedConversation } from "../../end2end/support/hooks.ts";
import { doing, done, todo } from "../../end2end/support/wire.ts";
import { median } from "./report.ts";

const CALLS = 101;

/** Each call changes the plan, so its time includes a durable card write. */
export async function measureHooks(gateway: Gateway) {
  const claude = new HookedConversation(gateway, "claude");
  await claude.prompts();
  const durations: number[] = [];
  while (durations.length < CALLS) {
    const start = performance.now();
    await claude.plans([done("Read"), doing(`Edit file ${durations.length}`), todo("Test")]);
    durations.push(performance.now() - start);
  }
  if ((await claude.card())?.revision !== CALLS) throw new Error("a hook did not write its plan");
  return { hookMs: median(durations) };
}
