// OpenAI's Responses API, for a client that has it store nothing.

import { Refusal, event, halves, isIssued, issue, newId, type Dialect, type Reply, type Usage } from "./dialect.ts";
import {
  TOO_LONG,
  checkBearer,
  checkEffort,
  checkFields,
  checkFunction,
  openAiError,
  openAiService,
  type FunctionDefinition,
} from "./openai.ts";

interface Item {
  type?: string;
  id?: string;
  role?: string;
  content?: string | { type: string }[];
  call_id?: string;
  encrypted_content?: string;
  [field: string]: unknown;
}

interface Body {
  model: string;
  input: Item[];
  tools?: ({ type: string } & FunctionDefinition)[];
  stream?: boolean;
  store?: boolean;
  reasoning?: { effort?: string };
}

const FIELDS = `model input instructions tools tool_choice parallel_tool_calls stream store include reasoning text
  max_output_tokens temperature top_p truncation metadata user service_tier prompt_cache_key prompt_cache_options
  prompt_cache_retention`.split(/\s+/);

/** `openai`: ResponseInputItem. */
const ITEM_FIELDS: Record<string, { required: string[]; optional: string[] }> = {
  message: { required: ["role", "content"], optional: ["phase"] },
  reasoning: { required: ["summary"], optional: ["content", "encrypted_content"] },
  function_call: { required: ["call_id", "name", "arguments"], optional: [] },
  function_call_output: { required: ["call_id", "output"], optional: [] },
};

/** For the id of each message and call, the id of the reasoning that led to it. */
const reasoningOf = new Map<string, string>();

const invalid = (message: string, code: string | null = null) => openAiError(400, message, code, "input");

function checkItem(item: Item, index: number, input: Item[]) {
  const { type = "message", id, role, content } = item;
  const fields = ITEM_FIELDS[type];
  if (!fields) throw invalid(`Invalid value: '${type}'.`, "invalid_value");
  checkFields(item, ["type", "id", "status", ...fields.required, ...fields.optional], `input[${index}].`);
  const missing = fields.required.find((field) => item[field] == null);
  if (missing) throw invalid(`Missing required parameter: 'input[${index}].${missing}'.`, "missing_required_parameter");
  if (type === "function_call" && typeof item.arguments !== "string") {
    throw invalid(`Invalid type for 'input[${index}].arguments': expected a string.`, "invalid_type");
  }
  // `openai`: ResponseOutputMessage and ResponseInputContent.
  const partType = role === "assistant" ? "output_text" : "input_text";
  if (type === "message" && Array.isArray(content) && content.some((part) => part.type !== partType)) {
    throw invalid(`Invalid value for 'input[${index}].content'. Supported values are: '${partType}'.`, "invalid_value");
  }
  if (type === "reasoning") checkReasoning(item, input[index + 1]);
  // Reports. An item that has no id is not checked.
  const reasoning = id && reasoningOf.get(id);
  if (reasoning && !input.slice(0, index).some((earlier) => earlier.id === reasoning)) {
    throw invalid(`Item '${id}' of type '${type}' was provided without its required 'reasoning' item: '${reasoning}'.`);
  }
  // Unconfirmed: calls and outputs come in pairs.
  const has = (other: string) => input.some((each) => each.type === other && each.call_id === item.call_id);
  if (type === "function_call" && !has("function_call_output")) {
    throw invalid(`No tool output found for function call ${item.call_id}.`);
  }
  if (type === "function_call_output" && !has("function_call")) {
    throw invalid(`No tool call found for function call output with call_id ${item.call_id}.`);
  }
}

function checkReasoning({ id, encrypted_content: encrypted }: Item, next: Item | undefined) {
  // `@ai-sdk/openai` leaves such an item out.
  if (!encrypted) {
    throw openAiError(404, `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`);
  }
  // Unconfirmed.
  if (!isIssued(encrypted)) throw invalid("The encrypted content could not be verified.", "invalid_encrypted_content");
  // Reports.
  if (id && next?.type !== "function_call" && next?.role !== "assistant") {
    throw invalid(`Item '${id}' of type 'reasoning' was provided without its required following item.`);
  }
}

/** `openai`: ResponseStreamEvent. */
class ResponsesReply implements Reply {
  readonly reasoning = issue();
  readonly #id = newId("resp_");
  readonly #reasoningId = newId("rs_");
  readonly #output: Item[] = [];
  #message?: { id: string; text: string };
  #sequence = 0;

  constructor(private readonly model = "") {}

  start() {
    const item = { type: "reasoning", id: this.#reasoningId, summary: [] };
    return [
      this.#response("created", { status: "in_progress" }),
      this.#event("keepalive", {}),
      this.#added(item),
      this.#done({ ...item, encrypted_content: this.reasoning }),
    ];
  }

  text(delta: string) {
    const events = [];
    if (!this.#message) {
      this.#message = { id: this.#newItemId("msg_"), text: "" };
      events.push(
        this.#added({ type: "message", id: this.#message.id, role: "assistant", status: "in_progress", content: [] }),
        this.#about(this.#message.id, "content_part.added", { content_index: 0, part: outputText("") }),
      );
    }
    this.#message.text += delta;
    return [...events, this.#about(this.#message.id, "output_text.delta", { content_index: 0, delta })];
  }

  call(name: string, args: object) {
    const item = { type: "function_call", id: this.#newItemId("fc_"), call_id: newId("call_"), name };
    const json = JSON.stringify(args);
    return [
      ...this.#closeMessage("commentary"),
      this.#added({ ...item, status: "in_progress", arguments: "" }),
      ...halves(json).map((delta) => this.#about(item.id, "function_call_arguments.delta", { delta })),
      this.#about(item.id, "function_call_arguments.done", { name, arguments: json }),
      this.#done({ ...item, status: "completed", arguments: json }),
    ];
  }

  halfCall(name: string, args: object) {
    const events = this.call(name, args).slice(0, -3);
    this.#output.pop();
    return events;
  }

  error(message: string, code = "server_error") {
    return [this.#response("failed", { status: "failed", error: { code, message } })];
  }

  end({ input, cached, output, reasoning }: Usage) {
    const usage = {
      input_tokens: input,
      input_tokens_details: { cached_tokens: cached, cache_write_tokens: 0 },
      output_tokens: output,
      output_tokens_details: { reasoning_tokens: reasoning },
      total_tokens: input + output,
    };
    return [...this.#closeMessage("final_answer"), this.#response("completed", { status: "completed", usage })];
  }

  #closeMessage(phase: string) {
    if (!this.#message) return [];
    const { id, text } = this.#message;
    this.#message = undefined;
    return [
      this.#about(id, "output_text.done", { content_index: 0, text }),
      this.#done({ type: "message", id, role: "assistant", status: "completed", phase, content: [outputText(text)] }),
    ];
  }

  #newItemId(prefix: string) {
    const id = newId(prefix);
    reasoningOf.set(id, this.#reasoningId);
    return id;
  }

  #added(item: Item) {
    return this.#event("response.output_item.added", { output_index: this.#output.length, item });
  }

  #done(item: Item) {
    return this.#event("response.output_item.done", { output_index: this.#output.push(item) - 1, item });
  }

  #about(id: string, type: string, fields: object) {
    return this.#event(`response.${type}`, { item_id: id, output_index: this.#output.length, ...fields });
  }

  #response(type: string, fields: object) {
    const response = { id: this.#id, object: "response", model: this.model, output: this.#output, error: null };
    return this.#event(`response.${type}`, { response: { ...response, usage: null, ...fields } });
  }

  #event(type: string, fields: object) {
    return event({ type, sequence_number: this.#sequence++, ...fields }, type);
  }
}

const outputText = (text: string) => ({ type: "output_text", text, annotations: [] });

export const responses: Dialect = {
  ...openAiService,
  api: "openai-responses",
  model: "gpt-5.6-terra",
  authorize: checkBearer,
  accept(request) {
    if (request.path !== "responses") throw openAiError(404, `Invalid URL (POST ${request.path})`);
    const body = request.body as Body;
    const { model, input, tools = [], reasoning = {} } = body;
    checkFields(body, FIELDS);
    checkFields(reasoning, ["effort", "summary"], "reasoning.");
    checkEffort(reasoning.effort, "reasoning.effort");
    if (!body.stream || body.store !== false) throw invalid("Only streamed replies that are not stored are emulated.");
    for (const tool of tools) {
      // `openai`: FunctionTool, which is flat here.
      checkFields(tool, ["type", "name", "description", "parameters", "strict"], "tools.");
      checkFunction(tool);
    }
    input.forEach(checkItem);
    const reply = new ResponsesReply(model);
    return { model, effort: reasoning.effort, messages: input, tools: tools.map(({ name }) => name), reply };
  },
  // Unconfirmed: a stream has begun by the time the input is counted.
  tooLong() {
    const reply = new ResponsesReply();
    return new Refusal(200, [...reply.start().slice(0, 1), ...reply.error(TOO_LONG.message, TOO_LONG.code)]);
  },
};
