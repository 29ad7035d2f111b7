// Chat completions, and the services that speak it with a difference.

import { Refusal, event, halves, issue, newId, unknownField, type Dialect, type Reply, type Usage } from "./dialect.ts";
import { checkSignature, gemini } from "./gemini.ts";
import {
  checkBearer,
  checkEffort,
  checkFields,
  checkFunction,
  openAiError,
  openAiService,
  type FunctionDefinition,
} from "./openai.ts";

interface Call {
  id: string;
  type: string;
  function: { name: string; arguments: unknown };
  extra_content?: { google?: { thought_signature?: string } };
}

interface Message {
  role: string;
  content?: unknown;
  tool_calls?: Call[];
  tool_call_id?: string;
  reasoning_content?: unknown;
}

interface Body {
  model: string;
  messages: Message[];
  tools?: { type: string; function: FunctionDefinition }[];
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  reasoning_effort?: string;
  max_tokens?: number;
}

const FIELDS = `model messages tools tool_choice parallel_tool_calls stream stream_options reasoning_effort max_tokens
  max_completion_tokens temperature top_p stop seed response_format store user n metadata verbosity service_tier
  prompt_cache_key prompt_cache_options prompt_cache_retention frequency_penalty presence_penalty`.split(/\s+/);

const MESSAGE_FIELDS: Record<string, string[]> = {
  system: [],
  developer: [],
  user: [],
  assistant: ["tool_calls", "refusal"],
  tool: ["tool_call_id"],
};

const invalid = (message: string, param: string | null = null) => openAiError(400, message, null, param);

/** `extras` are the fields that this service adds to an assistant's message or to a call. */
function checkBody(body: Body, extras: string[]) {
  checkFields(body, FIELDS);
  checkEffort(body.reasoning_effort, "reasoning_effort");
  if (!body.stream) throw invalid("Only streamed replies are emulated.");
  // Unconfirmed: an empty list is refused wherever it stands.
  if ([body.messages, body.tools, ...body.messages.map((each) => each.tool_calls)].some((list) => list?.length === 0)) {
    throw openAiError(400, "Invalid value: empty array. Expected an array with minimum length 1.", "empty_array");
  }
  for (const tool of body.tools ?? []) {
    checkFields(tool, ["type", "function"], "tools.");
    if (tool.type !== "function") throw invalid("Missing required parameter: 'tools.type'.");
    checkFunction(tool.function);
  }
  body.messages.forEach((message, index) => checkMessage(message, `messages.${index}`, extras));
  checkAnswers(body.messages);
}

function checkMessage(message: Message, path: string, extras: string[]) {
  const { role, content, tool_calls: calls = [] } = message;
  const fields = MESSAGE_FIELDS[role];
  if (!fields) throw invalid(`Invalid value: '${role}'.`, `${path}.role`);
  // Reports of Groq, which refuses another service's fields.
  const field = [
    unknownField(message, ["role", "content", "name", ...fields, ...extras]),
    ...calls.map((call) => unknownField(call, ["id", "type", "function", ...extras])),
  ].find(Boolean);
  if (field) throw invalid(`'${path}' : property '${field}' is unsupported`);
  // `openai`: ChatCompletionAssistantMessageParam has content unless it has calls.
  if (typeof content !== "string" && !Array.isArray(content) && !(content == null && calls.length > 0)) {
    throw invalid("Invalid value for 'content': expected a string.", `${path}.content`);
  }
  // `openai`: ChatCompletionMessageFunctionToolCall.
  if (calls.some((call) => !call.id || call.type !== "function" || typeof call.function.arguments !== "string")) {
    throw invalid("A tool call needs an id, the type 'function', and its arguments as a string.", `${path}.tool_calls`);
  }
}

/** Unconfirmed: the results follow their calls at once, and none is missing. */
function checkAnswers(messages: Message[]) {
  let open = new Set<string | undefined>();
  for (const message of [...messages, { role: "end" }]) {
    if (message.role === "tool") {
      if (open.delete(message.tool_call_id)) continue;
      throw invalid("Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.");
    }
    if (open.size > 0) {
      throw invalid(
        "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'.",
      );
    }
    open = new Set(message.tool_calls?.map(({ id }) => id));
  }
}

class ChatReply implements Reply {
  protected calls = 0;
  readonly #id = newId("chatcmpl-");

  constructor(private readonly body: Body) {}

  // The first event has no choices, as from Azure. The comment is DeepSeek's and OpenRouter's way to keep a line open.
  start() {
    return [
      this.#chunk({ choices: [], prompt_filter_results: [] }),
      ": keep-alive\n\n",
      this.delta({ role: "assistant", content: "", refusal: null }),
    ];
  }

  text(content: string) {
    return [this.delta({ content })];
  }

  call(name: string, args: object) {
    const index = this.calls++;
    return [
      this.delta({ tool_calls: [{ index, id: newId("call_"), type: "function", function: { name, arguments: "" } }] }),
      ...halves(JSON.stringify(args)).map((half) =>
        this.delta({ tool_calls: [{ index, function: { arguments: half } }] }),
      ),
    ];
  }

  halfCall(name: string, args: object) {
    return this.call(name, args).slice(0, -1);
  }

  // `openai`: the stream throws at an event that has `error`.
  error(message: string) {
    return [event({ error: { message, type: "server_error", param: null, code: null } })];
  }

  // `openai`: ChatCompletionStreamOptions. Usage comes only when asked for, after the finish and with no choices.
  end({ input, cached, output, reasoning }: Usage) {
    const usage = {
      prompt_tokens: input,
      completion_tokens: output,
      total_tokens: input + output,
      prompt_tokens_details: { cached_tokens: cached },
      completion_tokens_details: { reasoning_tokens: reasoning },
    };
    const counts = this.body.stream_options?.include_usage ? [this.#chunk({ choices: [], usage })] : [];
    return [this.delta({}, this.finishReason()), ...counts, "data: [DONE]\n\n"];
  }

  protected finishReason(): string {
    return this.calls > 0 ? "tool_calls" : "stop";
  }

  protected delta(delta: object, finishReason: string | null = null) {
    return this.#chunk({ choices: [{ index: 0, delta, finish_reason: finishReason }], usage: null });
  }

  #chunk(fields: object) {
    return event({ id: this.#id, object: "chat.completion.chunk", created: 0, model: this.body.model, ...fields });
  }
}

interface Differences {
  extras?: string[];
  check?: (body: Body) => void;
  Reply?: new (body: Body) => Reply;
}

function speaking(model: string, { extras = [], check, Reply = ChatReply }: Differences = {}): Dialect {
  return {
    ...openAiService,
    api: "openai",
    model,
    authorize: checkBearer,
    accept(request) {
      if (request.path !== "chat/completions") throw openAiError(404, `Invalid URL (POST ${request.path})`);
      const body = request.body as Body;
      checkBody(body, extras);
      check?.(body);
      const tools = body.tools?.map((tool) => tool.function.name) ?? [];
      return {
        model: body.model,
        effort: body.reasoning_effort,
        messages: body.messages,
        tools,
        reply: new Reply(body),
      };
    },
  };
}

/** Takes no key, like a server on the user's own machine. */
export const chatCompletions: Dialect = { ...speaking("large"), authorize: undefined };

/** One of OpenAI's reasoning models, asked through the wrong API. */
export const reasoningModel = speaking("gpt-5.6-terra", {
  check({ model, tools, reasoning_effort: effort, max_tokens: maxTokens }) {
    // Reports. The model's default effort is enough to be refused.
    if (tools && effort !== "none") {
      throw invalid(
        `Function tools with reasoning_effort are not supported for ${model} in /v1/chat/completions. ` +
          "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        "reasoning_effort",
      );
    }
    // `openai`: the note on `max_tokens`.
    if (maxTokens !== undefined) {
      const message = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
      throw openAiError(400, `Unsupported parameter: ${message}`, "unsupported_parameter", "max_tokens");
    }
  },
});

class DeepSeekReply extends ChatReply {
  readonly reasoning = `Let me think… ${newId("")}`;

  override start() {
    const thoughts = halves(this.reasoning).map((half) => this.delta({ content: null, reasoning_content: half }));
    return [...super.start(), ...thoughts];
  }
}

export const deepSeek: Dialect = {
  ...speaking("deepseek-v4-pro", {
    extras: ["reasoning_content"],
    Reply: DeepSeekReply,
    // Reports. It holds for earlier turns too. An empty text will do: `@ai-sdk/deepseek` sends one when it has no other.
    check({ messages }) {
      if (messages.some((message) => message.tool_calls && typeof message.reasoning_content !== "string")) {
        const message = "The `reasoning_content` in the thinking mode must be passed back to the API.";
        throw openAiError(400, message, "invalid_request_error");
      }
    },
  }),
  // Unconfirmed: it has no code of its own for this.
  tooLong: () => openAiError(400, "This model's maximum context length is 131072 tokens.", "invalid_request_error"),
};

export const mistral = speaking("mistral-large-latest", {
  // Reports.
  check({ messages }) {
    if (messages.some(({ role }, index) => role === "user" && messages[index - 1]?.role === "tool")) {
      const [message, type] = ["Unexpected role 'user' after role 'tool'", "invalid_request_message_order"];
      throw new Refusal(400, { object: "error", message, type, param: null, code: "3230" });
    }
  },
});

/** Reports: a call comes whole and with no index, and only a reply's first call is signed. */
class GeminiReply extends ChatReply {
  readonly reasoning = issue();

  override call(name: string, args: object) {
    const signed = this.calls++ === 0 && { extra_content: { google: { thought_signature: this.reasoning } } };
    const call = { id: newId("call-"), type: "function", function: { name, arguments: JSON.stringify(args) } };
    return [this.delta({ tool_calls: [{ ...call, ...signed }] })];
  }

  override halfCall() {
    return [];
  }

  // Unconfirmed: it says this after calls too.
  protected override finishReason() {
    return "stop";
  }
}

/** Reports: this endpoint puts Google's error into an array. */
const inArray = ({ status, body }: Refusal) => new Refusal(status, [body]);

export const geminiCompatible: Dialect = {
  ...speaking(gemini.model, {
    extras: ["extra_content"],
    Reply: GeminiReply,
    check({ messages }) {
      const turnStart = messages.findLastIndex(({ role }) => role === "user");
      try {
        messages.forEach(({ tool_calls: calls = [] }, index) =>
          calls.forEach((call, place) =>
            checkSignature(call.extra_content?.google?.thought_signature, index > turnStart && place === 0),
          ),
        );
      } catch (error) {
        throw error instanceof Refusal ? inArray(error) : error;
      }
    },
  }),
  root: "/v1beta/openai/",
  error: (status, message) => inArray(gemini.error(status, message)),
  tooLong: () => inArray(gemini.tooLong()),
  rateLimit: (seconds) => inArray(gemini.rateLimit(seconds)),
};
