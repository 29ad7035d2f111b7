import { randomUUID } from "node:crypto";
import type { Gateway } from "./gateway.ts";
import { headwayBinary, inRepository } from "./paths.ts";
import type { Outcome, Process } from "./process.ts";
import { keyOf, type Diff, type Message, type Request } from "./wire.ts";

export interface HookReply {
  decision?: string;
  reason?: string;
  hookSpecificOutput?: { hookEventName: string; additionalContext?: string; permissionDecision?: string };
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
}

/** All that a hook may say on stderr when nothing is wrong but the machine's load. */
export const AT_WORST_SLOW = /^(headway: the event is kept for later: the gateway does not answer\n)?$/;

/** A plan as Claude Code's `TodoWrite`, opencode's `todowrite` and ACP spell it. */
export const asTodos = (plan: Item[]) => plan.map(({ step, status }) => ({ content: step, status }));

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
    return this.surroundings.terminal?.headway(args, input) ?? this.gateway.cli(args, { input }).exited;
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

  uses(tool: string, input: object = {}, response: object = {}, fields: object = {}) {
    return this.fires("PostToolUse", { tool_name: tool, tool_input: input, tool_response: response, ...fields });
  }

  /** Calls the client's own plan tool. */
  plans(plan: Item[], fields?: object) {
    return this.client === "claude"
      ? this.uses("TodoWrite", { todos: asTodos(plan) }, {}, fields)
      : this.uses("update_plan", { plan }, {}, fields);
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
