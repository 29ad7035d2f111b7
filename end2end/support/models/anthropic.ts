// Anthropic's Messages API, with a model that always thinks.

import { createHash } from "node:crypto";
import {
  API_KEY,
  Refusal,
  event,
  halves,
  isObject,
  newId,
  unknownField,
  type Dialect,
  type Reply,
  type Usage,
} from "./dialect.ts";

interface Block {
  type: string;
  text?: string;
  id?: string;
  input?: unknown;
  tool_use_id?: string;
  content?: string | Block[];
  thinking?: string;
  signature?: string;
  cache_control?: unknown;
}

interface Message {
  role: string;
  content: string | Block[];
}

interface Body {
  model: string;
  max_tokens?: number;
  stream?: boolean;
  system?: string | Block[];
  messages: Message[];
  tools?: { name: string; input_schema: Record<string, unknown>; cache_control?: unknown }[];
  thinking?: { type: string };
  output_config?: { effort?: string };
  cache_control?: unknown;
}

/** `@anthropic-ai/sdk`: MessageCreateParams and ContentBlockParam. */
const FIELDS = `model max_tokens stream system messages tools tool_choice thinking output_config cache_control metadata
  stop_sequences temperature`.split(/\s+/);

const BLOCK_FIELDS: Record<string, string[]> = {
  text: ["text", "citations", "cache_control"],
  thinking: ["thinking", "signature"],
  tool_use: ["id", "name", "input", "cache_control"],
  tool_result: ["tool_use_id", "content", "is_error", "cache_control"],
};

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

function error(status: number, message: string, headers = {}) {
  return new Refusal(status, { type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } }, headers);
}

const invalid = (message: string) => error(400, message);

function checkFields(object: object, known: string[], path = "") {
  const field = unknownField(object, known);
  if (field) throw invalid(`${path}${field}: Extra inputs are not permitted`);
}

const blocksOf = (content: string | Block[] = []): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

/** `@anthropic-ai/sdk`: the note on `messages` says that neighbours of one role become one turn. */
function turnsOf(messages: Message[]) {
  const turns: { role: string; blocks: Block[] }[] = [];
  for (const { role, content } of messages) {
    if (turns.at(-1)?.role !== role) turns.push({ role, blocks: [] });
    turns.at(-1)!.blocks.push(...blocksOf(content));
  }
  return turns;
}

/** Stands for a thought and all before it. Cache marks, the order of keys and the two forms of a text do not count. */
function sign({ model, system, tools = [] }: Body, before: Message[], thinking: string | undefined) {
  const canonical = (key: string, value: unknown) => {
    if (key === "cache_control") return undefined;
    if (!isObject(value)) return value;
    const object = value.type === "tool_result" ? { ...value, content: blocksOf(value.content as Block[]) } : value;
    return Object.fromEntries(Object.entries(object).sort(([a], [b]) => a.localeCompare(b)));
  };
  const signed = JSON.stringify([model, blocksOf(system), tools, turnsOf(before), thinking], canonical);
  return createHash("sha256").update(signed).digest("base64");
}

function checkSettings(body: Body) {
  const { tools = [], thinking, output_config: { effort = "high" } = {} } = body;
  checkFields(body, FIELDS);
  if (!body.stream) throw invalid("Only streamed replies are emulated.");
  if (!body.max_tokens) throw invalid("max_tokens: Field required");
  // `@ai-sdk/anthropic`: the newest models take neither a budget nor `disabled`.
  if (thinking && thinking.type !== "adaptive") {
    throw invalid(`"thinking.type.${thinking.type}" is not supported for this model.`);
  }
  // `@anthropic-ai/sdk`: OutputConfig.
  if (!["low", "medium", "high", "xhigh", "max"].includes(effort)) throw invalid("output_config.effort: Invalid value");
  for (const [index, tool] of tools.entries()) {
    // `@anthropic-ai/sdk`: Tool.
    checkFields(tool, ["name", "description", "input_schema", "strict", "cache_control"], `tools.${index}.`);
    if (tool.input_schema.type !== "object")
      throw invalid(`tools.${index}.input_schema.type: Input should be 'object'`);
  }
  // `@ai-sdk/anthropic` counts the marks.
  const blocks = [body.system, ...body.messages.map(({ content }) => content)].flatMap((each) => blocksOf(each));
  const marks = [body, ...tools, ...blocks, ...blocks.flatMap(({ content }) => blocksOf(content))].filter(
    (each) => each.cache_control,
  ).length;
  if (marks > 4) throw invalid(`A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`);
}

function checkBlock(block: Block, path: string) {
  const fields = BLOCK_FIELDS[block.type];
  if (!fields) throw invalid(`${path}: Input tag '${block.type}' does not match any of the expected tags`);
  checkFields(block, ["type", ...fields], `${path}.`);
  // Unconfirmed, all three.
  if (block.type === "text" && !block.text?.trim()) throw invalid(`${path}: text content blocks must be non-empty`);
  if (block.type !== "tool_use") return;
  if (!isObject(block.input)) throw invalid(`${path}.tool_use.input: Input should be a valid dictionary`);
  if (!/^[\w-]+$/.test(block.id ?? "")) throw invalid(`${path}.tool_use.id: String should match pattern`);
}

function checkMessage(body: Body, message: Message, index: number) {
  const { role } = message;
  const blocks = blocksOf(message.content);
  checkFields(message, ["role", "content"], `messages.${index}.`);
  if (role !== "user" && role !== "assistant") throw invalid(`messages: Unexpected role "${role}".`);
  if (blocks.length === 0) throw invalid(`messages.${index}: all messages must have non-empty content`);
  for (const [place, block] of blocks.entries()) {
    const path = `messages.${index}.content.${place}`;
    checkBlock(block, path);
    if (block.type !== "thinking") continue;
    // `@anthropic-ai/sdk`: BetaThinkingBlockBinding. The words are from reports.
    const before = [
      ...body.messages.slice(0, index),
      ...(place > 0 ? [{ role, content: blocks.slice(0, place) }] : []),
    ];
    if (block.signature !== sign(body, before, block.thinking)) {
      throw invalid(
        `${path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`,
      );
    }
  }
}

/** Unconfirmed: a turn begins with one result for each call of the turn before, and the user has the last word. */
function checkTurns(messages: Message[]) {
  const turns = turnsOf(messages);
  if (turns.at(-1)?.role !== "user") throw invalid("The conversation must end with a user message.");
  for (const [index, { blocks }] of turns.entries()) {
    const calls = turns[index - 1]?.blocks.filter(({ type }) => type === "tool_use").map(({ id }) => id) ?? [];
    const first = blocks.slice(0, calls.length).map((block) => block.tool_use_id);
    const open = calls.filter((id) => !first.includes(id));
    if (open.length > 0) {
      throw invalid(
        `\`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${open.join(", ")}.`,
      );
    }
    const stray = blocks.slice(calls.length).find(({ type }) => type === "tool_result");
    if (stray) throw invalid(`unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${stray.tool_use_id}.`);
  }
}

const named = (type: string, fields: object = {}) => event({ type, ...fields }, type);

/** `@anthropic-ai/sdk`: RawMessageStreamEvent. */
class MessagesReply implements Reply {
  readonly reasoning: string;
  readonly #thinking: string;
  #index = -1;
  #open?: string;
  #hasCalled = false;

  constructor(private readonly body: Body) {
    // `@anthropic-ai/sdk`: ThinkingConfigAdaptive. A block may have a signature and no text, as all but the first do here.
    this.#thinking = body.messages.length === 1 ? "Let me think…" : "";
    this.reasoning = sign(body, body.messages, this.#thinking);
  }

  start(usage: Usage) {
    const message = { id: newId("msg_"), type: "message", role: "assistant", model: this.body.model, content: [] };
    return [
      named("message_start", { message: { ...message, stop_reason: null, usage: counts({ ...usage, output: 1 }) } }),
      named("ping"),
      named("event_of_a_later_version"),
      ...this.#begin({ type: "thinking", thinking: "", signature: "" }),
      ...(this.#thinking ? [this.#delta({ type: "thinking_delta", thinking: this.#thinking })] : []),
      this.#delta({ type: "signature_delta", signature: this.reasoning }),
    ];
  }

  text(text: string) {
    const opening = this.#open === "text" ? [] : this.#begin({ type: "text", text: "" });
    return [...opening, this.#delta({ type: "text_delta", text })];
  }

  call(name: string, args: object) {
    return [...this.#pieces(name, args), ...this.#close()];
  }

  halfCall(name: string, args: object) {
    return this.#pieces(name, args).slice(0, -1);
  }

  error(message: string) {
    return [named("error", { error: { type: "overloaded_error", message } })];
  }

  // `@anthropic-ai/sdk`: MessageDeltaUsage. These counts replace the first ones.
  end(usage: Usage) {
    const delta = { stop_reason: this.#hasCalled ? "tool_use" : "end_turn", stop_sequence: null };
    return [...this.#close(), named("message_delta", { delta, usage: counts(usage) }), named("message_stop")];
  }

  /** A call without arguments has only the empty piece. */
  #pieces(name: string, args: object) {
    this.#hasCalled = true;
    const pieces = ["", ...(Object.keys(args).length > 0 ? halves(JSON.stringify(args)) : [])];
    return [
      ...this.#begin({ type: "tool_use", id: newId("toolu_"), name, input: {} }),
      ...pieces.map((piece) => this.#delta({ type: "input_json_delta", partial_json: piece })),
    ];
  }

  #begin(block: Block & { name?: string }) {
    const closing = this.#close();
    this.#open = block.type;
    return [...closing, named("content_block_start", { index: ++this.#index, content_block: block })];
  }

  #delta(delta: object) {
    return named("content_block_delta", { index: this.#index, delta });
  }

  #close() {
    const events = this.#open ? [named("content_block_stop", { index: this.#index })] : [];
    this.#open = undefined;
    return events;
  }
}

/** `@anthropic-ai/sdk`: Usage. The input is the sum of three counts. */
function counts({ input, cached, output }: Usage) {
  const written = (input - cached) >> 1;
  return {
    input_tokens: input - cached - written,
    cache_creation_input_tokens: written,
    cache_read_input_tokens: cached,
    output_tokens: output,
  };
}

export const anthropic: Dialect = {
  api: "anthropic",
  root: "/v1/",
  model: "claude-opus-5-5",
  authorize(headers) {
    // `@anthropic-ai/sdk` sends the key as a bearer token, and `@ai-sdk/anthropic` in the other header.
    if (headers["x-api-key"] !== API_KEY && headers.authorization !== `Bearer ${API_KEY}`)
      throw error(401, "invalid x-api-key");
    if (!headers["anthropic-version"]) throw invalid("anthropic-version: header is required");
  },
  accept(request) {
    if (request.path !== "messages") throw error(404, "Not found");
    const body = request.body as Body;
    const { model, messages, tools = [] } = body;
    checkSettings(body);
    blocksOf(body.system).forEach((block, index) => checkBlock(block, `system.${index}`));
    messages.forEach((message, index) => checkMessage(body, message, index));
    checkTurns(messages);
    const reply = new MessagesReply(body);
    return { model, effort: body.output_config?.effort, messages, tools: tools.map(({ name }) => name), reply };
  },
  list: (id) => ({ data: [{ type: "model", id, display_name: id }], has_more: false, first_id: id, last_id: id }),
  error,
  // `@earendil-works/pi-ai` goes by these words, since there is no code.
  tooLong: () => invalid("prompt is too long: 213462 tokens > 200000 maximum"),
  rateLimit: (seconds) => error(429, "This request would exceed your rate limit.", { "retry-after": String(seconds) }),
};
