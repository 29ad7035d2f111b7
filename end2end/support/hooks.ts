import { randomUUID } from "node:crypto";
import { expect } from "@playwright/test";
import type { Gateway } from "./gateway.ts";
import { headwayBinary, inRepository } from "./paths.ts";
import type { Outcome, Process } from "./process.ts";
import { keyOf, type Diff, type Message, type Request } from "./wire.ts";

export interface HookReply {
  decision?: string;
  reason?: string;
  hookSpecificOutput?: {
    hookEventName: string;
    additionalContext?: string;
    permissionDecision?: string;
    decision?: object;
  };
}

interface Item {
  step: string;
  status: string;
}

interface Surroundings {
  /** Where the client works. */
  folder?: string;
  /** Without one, the test's process stands for the client's. */
  terminal?: Terminal;
  /** What the client gives its hooks, if it has no terminal of its own. */
  env?: NodeJS.ProcessEnv;
}

/** All that a hook may say on stderr when nothing is wrong but the machine's load. */
export const AT_WORST_SLOW = /^(headway: the event is kept for later: the gateway does not answer\n)?$/;

/** A plan as Claude Code's `TodoWrite`, opencode's `todowrite` and ACP spell it. */
export const asTodos = (plan: Item[]) => plan.map(({ step, status }) => ({ content: step, status }));

/** The flags of a hook that takes answers, messages and stops. */
export const CONTROLLED = ["--text", "--control"];

/** The input of Claude Code's `AskUserQuestion`. */
export const asQuestion = (question: string, ...options: string[]) => ({
  questions: [{ question, options: options.map((label) => ({ label })) }],
});

/** A client's process with variables of its own, which a test can end. */
export class Terminal {
  readonly client: Process;

  constructor(gateway: Gateway, env: NodeJS.ProcessEnv = {}, ...args: string[]) {
    const script = inRepository("end2end/support/stand-in-client.mjs");
    this.client = gateway.spawn(process.execPath, [script, headwayBinary, ...args], { env });
  }

  async headway(args: string[], input: string) {
    const url = await this.client.printed(/^(\S+)\n/);
    const response = await fetch(url, { method: "POST", body: JSON.stringify({ args, input }) });
    return (await response.json()) as Outcome;
  }
}

/** A conversation in a coding agent, as its hooks tell of it. The shorthands speak as Claude Code and Codex do. */
export class HookedConversation {
  readonly id = randomUUID();

  constructor(
    private readonly gateway: Gateway,
    private readonly client: "claude" | "codex" | "cursor",
    private readonly flags: string[] = [],
    private readonly surroundings: Surroundings = {},
  ) {}

  get session() {
    return `${this.client}:${this.id}`;
  }

  /** What the hook reads on stdin. */
  input(event: string, fields: object = {}) {
    const { folder = "/projects/billing" } = this.surroundings;
    const place =
      this.client === "cursor"
        ? { conversation_id: this.id, workspace_roots: [folder], cursor_version: "2.4.7" }
        : { session_id: this.id, cwd: folder };
    return JSON.stringify({ hook_event_name: event, ...place, ...fields });
  }

  /** Runs the hook, and does not wait for the gateway to hear of it. */
  hook(event: string, fields?: object) {
    const [args, input] = [["hook", this.client, ...this.flags], this.input(event, fields)];
    const { terminal, env } = this.surroundings;
    return terminal?.headway(args, input) ?? this.gateway.cli(args, { input, env }).exited;
  }

  /** A hook itself waits only for a gateway that answers fast. */
  delivered() {
    return this.gateway.companion.delivered(this.session);
  }

  /** Returns what the hook tells the client, if anything, once the gateway has the event; a complaint is thrown. */
  async fires(event: string, fields?: object) {
    const { code, stdout, stderr } = await this.hook(event, fields);
    if (code !== 0 || !AT_WORST_SLOW.test(stderr)) throw new Error(`the hook of ${event} gave ${code}: ${stderr}`);
    await this.delivered();
    return stdout ? (JSON.parse(stdout) as HookReply) : undefined;
  }

  prompts(prompt = "Fix the invoices") {
    return this.fires("UserPromptSubmit", { prompt });
  }

  starts(tool: string, input: object) {
    return this.fires("PreToolUse", { tool_name: tool, tool_input: input });
  }

  asks(tool: string, input: object) {
    return this.fires("PermissionRequest", { tool_name: tool, tool_input: input });
  }

  /** Opens a dialog whose hook stays until it is answered. Needs `--control`. */
  async waits(tool: string, input: object) {
    const event = this.input("PermissionRequest", { tool_name: tool, tool_input: input });
    const hook = this.gateway.cli(["hook", this.client, ...this.flags], { input: event, env: this.surroundings.env });
    const open = () => this.requests(tool === "AskUserQuestion" ? "questions" : "approvals");
    await expect.poll(open).toMatchObject([{ canAnswer: true }]);
    const decision = async () => (JSON.parse(await hook.succeeded()) as HookReply).hookSpecificOutput?.decision;
    return { id: (await open())[0]!.id, decision };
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

  /** Takes steps until a hook has something to tell the client, since an order needs a moment to arrive. */
  async nextOrder() {
    let reply: HookReply | undefined;
    await expect.poll(async () => (reply = await this.uses("Read"))).toBeDefined();
    return JSON.stringify(reply);
  }

  replies(text: string) {
    return this.fires("Stop", { last_assistant_message: text });
  }

  row() {
    return this.gateway.session(this.session);
  }

  state() {
    return this.gateway.state(this.session);
  }

  card() {
    return this.gateway.card(this.session);
  }

  diff() {
    return this.gateway.rpc<Diff>("sessions.diff", { key: keyOf(this.session) });
  }

  async requests(kind: "approvals" | "questions") {
    const params = { sessionKey: keyOf(this.session) };
    return (await this.gateway.rpc<Record<typeof kind, Request[]>>(`${kind}.list`, params))[kind];
  }

  /** Each prompt, reply and tool call as a line, oldest first. */
  async transcript() {
    const params = { sessionKey: keyOf(this.session) };
    const { messages } = await this.gateway.rpc<{ messages: Message[] }>("chat.history", params);
    return messages.flatMap(({ content }) =>
      typeof content === "string"
        ? `> ${content}`
        : content.map((part) => (part.type === "text" ? part.text : `${part.name}: ${part.arguments.summary}`)),
    );
  }
}

/** Claude Code in the middle of a turn, open to orders from afar. */
export async function workingClaude(gateway: Gateway, prompt?: string) {
  const claude = new HookedConversation(gateway, "claude", CONTROLLED);
  await claude.prompts(prompt);
  return claude;
}
