import { randomUUID } from "node:crypto";
import type { Gateway } from "./gateway.ts";

export interface HookReply {
  decision?: string;
  reason?: string;
  hookSpecificOutput?: { hookEventName: string; additionalContext?: string; permissionDecision?: string };
}

interface Item {
  step: string;
  status: string;
}

/** A plan as Claude Code's `TodoWrite`, opencode's `todowrite` and ACP spell it. */
export const asTodos = (plan: Item[]) => plan.map(({ step, status }) => ({ content: step, status }));

/** A conversation in Claude Code or Codex, as its hooks tell of it. The test's process stands for the client's. */
export class HookedConversation {
  readonly id = randomUUID();

  constructor(
    private readonly gateway: Gateway,
    private readonly client: "claude" | "codex",
    private readonly flags: string[] = [],
  ) {}

  get session() {
    return `${this.client}:${this.id}`;
  }

  /** What the hook reads on stdin. */
  input(event: string, fields: object = {}) {
    return JSON.stringify({ hook_event_name: event, session_id: this.id, cwd: "/projects/billing", ...fields });
  }

  /** Returns what the hook tells the client, if anything; a complaint is thrown. */
  async fires(event: string, fields?: object) {
    const hook = this.gateway.cli(["hook", this.client, ...this.flags], { input: this.input(event, fields) });
    const stdout = await hook.succeeded();
    if (hook.stderr) throw new Error(`the hook of ${event} said: ${hook.stderr}`);
    return stdout ? (JSON.parse(stdout) as HookReply) : undefined;
  }

  prompts() {
    return this.fires("UserPromptSubmit", { prompt: "Fix the invoices" });
  }

  uses(tool: string, input: object = {}, response: object = {}, fields: object = {}) {
    return this.fires("PostToolUse", { tool_name: tool, tool_input: input, tool_response: response, ...fields });
  }

  /** Calls the client's own plan tool. */
  plans(plan: Item[], fields?: object) {
    return this.client === "claude"
      ? this.uses("TodoWrite", { todos: asTodos(plan) }, {}, fields)
      : this.uses("update_plan", { plan }, {}, fields);
  }

  state() {
    return this.gateway.state(this.session);
  }

  card() {
    return this.gateway.card(this.session);
  }
}
