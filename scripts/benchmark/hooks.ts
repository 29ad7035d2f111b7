// How long a hook holds up the agent that runs it.
import type { Gateway } from "../../end2end/support/gateway.ts";
import { asTodos, HookedConversation } from "../../end2end/support/hooks.ts";
import { doing, done, todo } from "../../end2end/support/wire.ts";
import { scaled } from "./size.ts";
import { medianMs, until } from "./timing.ts";

const CALLS = scaled(101);

export async function measureHooks(gateway: Gateway) {
  const claude = new HookedConversation(gateway, "claude");
  await claude.prompts();
  const hookMs = await timePlans(claude, "Edit");
  await untilLastPlan(claude, "Edit");
  return { hookMs };
}

export async function measureTextHooks(gateway: Gateway) {
  const claude = new HookedConversation(gateway, "claude", ["--text"]);
  await claude.prompts();
  const textHookMs = await timePlans(claude, "Edit");
  await untilLastPlan(claude, "Edit");

  await gateway.stop();
  const lonelyHookMs = await timePlans(claude, "Check");
  await gateway.start();
  await untilLastPlan(claude, "Check");
  return { textHookMs, lonelyHookMs };
}

/** Each call changes the plan. */
function timePlans(claude: HookedConversation, verb: string) {
  let count = 0;
  return medianMs(() => {
    count += 1;
    const todos = asTodos([done("Read"), doing(`${verb} file ${count}`), todo("Test")]);
    return claude.hook("PostToolUse", { tool_name: "TodoWrite", tool_input: { todos }, tool_response: {} });
  }, CALLS);
}

/** A hook may return before the gateway has its event. */
function untilLastPlan(claude: HookedConversation, verb: string) {
  const isLast = async () => (await claude.card())?.steps?.[1]?.step === `${verb} file ${CALLS}`;
  return until("the last hook's plan is on the card", isLast);
}
