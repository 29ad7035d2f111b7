import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";
import { createInterface } from "node:readline";
import { test as base } from "./model.ts";
import { inRepository } from "./paths.ts";

export interface McpServer {
  name: string;
  command: string;
  args: string[];
  env: { name: string; value: string }[];
}

interface Message {
  id?: string | number;
  method?: string;
  /** From the relay: whether codex-acp would drop a server whose name its own config has too. */
  skipsKnownServers?: boolean;
  params?: {
    protocolVersion?: number;
    cwd?: string;
    mcpServers?: McpServer[];
    sessionId?: string;
    prompt?: { text: string }[];
  };
  result?: { outcome: { outcome: string; optionId?: string } };
}

// Ids that say nothing, in an order that punishes taking the first.
const PERMISSION_OPTIONS = [
  { optionId: "a", name: "Always", kind: "allow_always" },
  { optionId: "b", name: "Never", kind: "reject_always" },
  { optionId: "c", name: "Not now", kind: "reject_once" },
  { optionId: "d", name: "Once", kind: "allow_once" },
];

/** One process of the agent. */
class Peer extends EventEmitter {
  readonly heard: Message[] = [];
  readonly sessions = new Set<string | undefined>();

  constructor(readonly socket: Socket) {
    super();
    // The gateway may kill the process at any time.
    createInterface(socket)
      .on("error", () => socket.destroy())
      .on("line", (line) => {
        const message = JSON.parse(line) as Message;
        this.heard.push(message);
        this.emit("message", message);
      });
  }

  /** The request that opened its conversation. */
  get opening() {
    return this.heard.find(({ params }) => params?.cwd);
  }

  send(message: object) {
    this.socket.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  update(sessionId: string | undefined, update: object) {
    this.send({ method: "session/update", params: { sessionId, update } });
  }

  async hears(isWanted: (message: Message) => boolean) {
    for (;;) {
      const message = this.heard.find(isWanted);
      if (message) return message;
      await once(this, "message");
    }
  }
}

/** A prompt from the gateway, which stays open until the test ends it. */
export class Turn {
  constructor(
    readonly peer: Peer,
    private readonly request: Message,
  ) {}

  get prompt() {
    return this.request.params?.prompt?.map(({ text }) => text).join("");
  }

  sends(update: object) {
    this.peer.update(this.request.params?.sessionId, update);
    return this;
  }

  says(text: string) {
    return this.sends(chunk(text));
  }

  plans(entries: object[]) {
    return this.sends(planUpdate(entries));
  }

  /** Reports a whole call the way opencode does: the input follows the title. */
  calls(title: string, rawInput: object, result = "") {
    const toolCallId = randomUUID();
    const content = [{ type: "content", content: { type: "text", text: result } }];
    return this.sends({ sessionUpdate: "tool_call", toolCallId, title, kind: "other", status: "pending", rawInput: {} })
      .sends({ sessionUpdate: "tool_call_update", toolCallId, status: "in_progress", rawInput })
      .sends({ sessionUpdate: "tool_call_update", toolCallId, status: "completed", content });
  }

  /** Resolves to the kind of the chosen option, or to `cancelled`. */
  async asks(call: object, _meta?: object) {
    const [id, toolCall] = [randomUUID(), { toolCallId: randomUUID(), ...call }];
    const params = { sessionId: this.request.params?.sessionId, toolCall, options: PERMISSION_OPTIONS, _meta };
    this.peer.send({ id, method: "session/request_permission", params });
    const outcome = (await this.peer.hears((message) => message.id === id)).result?.outcome;
    return PERMISSION_OPTIONS.find(({ optionId }) => optionId === outcome?.optionId)?.kind ?? outcome?.outcome;
  }

  ends(stopReason = "end_turn") {
    this.peer.send({ id: this.request.id, result: { stopReason } });
  }

  fails(message: string) {
    this.peer.send({ id: this.request.id, error: { code: -32603, message } });
  }

  crashes(lastWords: string) {
    this.peer.socket.write(`crash ${lastWords}\n`);
  }
}

export const chunk = (text: string) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });

export const planUpdate = (entries: object[]) => ({
  sessionUpdate: "plan",
  entries: entries.map((entry) => ({ priority: "medium", ...entry })),
});

/** An agent that speaks the Agent Client Protocol, and whose every move a test dictates. */
export class ScriptedAgent {
  name = "scripted";
  capabilities: { loadSession?: boolean; sessionCapabilities?: { resume?: object } } = { loadSession: true };
  /** The updates that `session/load` replays. */
  history: object[] = [];
  readonly #peers: Peer[] = [];
  readonly #turns: Turn[] = [];
  readonly #server = createServer((socket) => {
    const peer = new Peer(socket);
    this.#peers.push(peer.on("message", (message: Message) => this.#answer(peer, message)));
  });

  private constructor(readonly workspace: string) {}

  static async start() {
    const agent = new ScriptedAgent(await mkdtemp(join(tmpdir(), "headway-acp-")));
    await once(agent.#server.listen(join(agent.workspace, "socket")), "listening");
    return agent;
  }

  /** The part of `headway.toml` that makes this the agent `main`. */
  get config() {
    const command = [process.execPath, inRepository("end2end/support/acp-relay.mjs"), this.#server.address()];
    return `[agents.main]\nacp.command = ${JSON.stringify(command)}\nworkspace = ${JSON.stringify(this.workspace)}\n`;
  }

  /** Waits for the oldest prompt that has not been taken yet. */
  async next(): Promise<Turn> {
    for (;;) {
      const turn = this.#turns.shift();
      if (turn) return turn;
      await once(this.#server, "prompted");
    }
  }

  async dispose() {
    for (const { socket } of this.#peers) socket.destroy();
    await once(this.#server.close(), "close");
    await rm(this.workspace, { recursive: true });
  }

  /** What the protocol's schema and its pages "Initialization" and "Session Setup" rule out. */
  #refusal(peer: Peer, { method, params = {} }: Message) {
    const invalid = (what: string) => ({ code: -32602, message: `Invalid params: ${what}` });
    if (method === "initialize")
      return Number.isInteger(params.protocolVersion) ? undefined : invalid("protocolVersion");
    if (!peer.heard.some(({ method }) => method === "initialize")) return { code: -32600, message: "Not initialized" };
    if (method === "session/prompt") {
      if (!peer.sessions.has(params.sessionId)) return { code: -32002, message: "Session not found" };
      return Array.isArray(params.prompt) ? undefined : invalid("prompt");
    }
    const canOpen =
      method === "session/new" ||
      (method === "session/load" && this.capabilities.loadSession) ||
      (method === "session/resume" && this.capabilities.sessionCapabilities?.resume);
    if (!canOpen) return { code: -32601, message: "Method not found" };
    if (!isAbsolute(params.cwd ?? "")) return invalid("cwd");
    const isWhole = ({ name, command, args, env }: McpServer) =>
      name && isAbsolute(command) && Array.isArray(args) && Array.isArray(env);
    return (params.mcpServers?.every(isWhole) ?? method === "session/resume") ? undefined : invalid("mcpServers");
  }

  #answer(peer: Peer, message: Message) {
    const { id, method, params } = message;
    if (id === undefined || !method) return;
    const error = this.#refusal(peer, message);
    if (error) return peer.send({ id, error });
    const sessionId = params?.sessionId ?? randomUUID();
    if (params?.cwd) peer.sessions.add(sessionId);
    switch (method) {
      case "initialize": {
        const agentInfo = { name: this.name, version: "1.0.0" };
        return peer.send({ id, result: { protocolVersion: 1, agentCapabilities: this.capabilities, agentInfo } });
      }
      case "session/new":
        peer.send({ id, result: { sessionId } });
        // claude-agent-acp sends this outside any turn.
        return peer.update(sessionId, { sessionUpdate: "available_commands_update", availableCommands: [] });
      case "session/load":
        for (const update of this.history) peer.update(params?.sessionId, update);
        return peer.send({ id, result: {} });
      case "session/resume":
        return peer.send({ id, result: {} });
      case "session/prompt":
        // The protocol's page "Extensibility": what a client does not know, it ignores.
        peer.send({ method: "_scripted/status", params: { sessionId } });
        peer.update(sessionId, { sessionUpdate: "_scripted_update", _meta: { scripted: true } });
        peer.update(sessionId, { sessionUpdate: "usage_update", used: 1200, size: 200_000 });
        this.#turns.push(new Turn(peer, message));
        this.#server.emit("prompted");
    }
  }
}

/** A session of the built-in agent, which is `lead` in these tests. */
export const LEAD_SESSION = "agent:lead:work";

/** Tests whose gateway hosts `acp` as the agent `main`. */
export const test = base.extend<{ acp: ScriptedAgent }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  acp: async ({}, use) => {
    const agent = await ScriptedAgent.start();
    await use(agent);
    await agent.dispose();
  },

  config: ({ acp, model }, use) => use(`${model.config.replace("[agents.main]", "[agents.lead]")}\n${acp.config}`),
});
