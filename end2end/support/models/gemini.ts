// Gemini's own API.

import {
  API_KEY,
  Refusal,
  event,
  isIssued,
  isObject,
  issue,
  unknownField,
  type Dialect,
  type Reply,
  type Usage,
} from "./dialect.ts";

interface Part {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  functionCall?: { name: string; args?: unknown };
  functionResponse?: { name: string; response: unknown };
}

interface Content {
  role?: string;
  parts: Part[];
}

interface Schema {
  properties?: Record<string, Schema>;
  items?: Schema;
  anyOf?: Schema[];
}

interface Declaration {
  name: string;
  parameters?: Schema;
  parametersJsonSchema?: unknown;
}

interface Body {
  contents: Content[];
  systemInstruction?: Content;
  tools?: { functionDeclarations: Declaration[] }[];
  generationConfig?: { thinkingConfig?: { thinkingLevel?: string; thinkingBudget?: number } };
}

const STATUSES: Record<number, string> = {
  400: "INVALID_ARGUMENT",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
};

/** `@google/genai`: Schema, which is narrower than JSON Schema. */
const KEYWORDS = `anyOf default description enum example format items maxItems maxLength maxProperties maximum minItems
  minLength minProperties minimum nullable pattern properties propertyOrdering required title type`.split(/\s+/);

function error(code: number, message: string, details?: object[]) {
  return new Refusal(code, { error: { code, message, status: STATUSES[code] ?? "INTERNAL", details } });
}

const invalid = (message: string) => error(400, message);

/** The known fields are the ones in the types of `@google/genai`. */
function checkFields(object: object, known: string[], path: string) {
  const field = unknownField(object, known);
  if (field) throw invalid(`Invalid JSON payload received. Unknown name "${field}" at '${path}': Cannot find field.`);
}

function checkSchema(schema: Schema) {
  checkFields(schema, KEYWORDS, "tools.function_declarations.parameters");
  const { properties = {}, items = [], anyOf = [] } = schema;
  Object.values(properties).concat(items, anyOf).forEach(checkSchema);
}

/** `@google/genai`: FunctionDeclaration. */
function checkDeclaration(declaration: Declaration) {
  const { parameters, parametersJsonSchema } = declaration;
  checkFields(
    declaration,
    ["name", "description", "parameters", "parametersJsonSchema"],
    "tools.function_declarations",
  );
  if (parameters && parametersJsonSchema) throw invalid("parameters_json_schema must not be set with parameters.");
  if (parameters) checkSchema(parameters);
}

/** The words are from reports. `@ai-sdk/google` sends the stand-in with a call that another model made. */
export function checkSignature(signature: string | undefined, isRequired: boolean) {
  if (!signature && isRequired) throw invalid("Function call is missing a thought_signature in functionCall parts.");
  if (signature && signature !== "skip_thought_signature_validator" && !isIssued(signature)) {
    throw invalid("Corrupted thought signature.");
  }
}

function checkParts(content: Content, path: string) {
  checkFields(content, ["role", "parts"], path);
  // Unconfirmed.
  if (!content.parts.length) throw invalid(`${path}.parts: contents.parts must not be empty.`);
  for (const part of content.parts) {
    const { text, functionCall: call, functionResponse: result } = part;
    checkFields(part, ["text", "thought", "thoughtSignature", "functionCall", "functionResponse"], `${path}.parts`);
    if ([text, call, result].filter((each) => each !== undefined).length !== 1) {
      throw invalid(`${path}.parts: required oneof field 'data' must have one initialized field`);
    }
    // `@google/genai`: FunctionCall and FunctionResponse.
    if (call) checkFields(call, ["id", "name", "args"], `${path}.parts.function_call`);
    if (result) checkFields(result, ["id", "name", "response"], `${path}.parts.function_response`);
    if (!isObject(call?.args ?? {}) || (result && !(result.name && isObject(result.response)))) {
      throw invalid(`Invalid value at '${path}.parts' (type.googleapis.com/google.protobuf.Struct)`);
    }
  }
}

function checkContents(contents: Content[]) {
  const callsIn = (content?: Content) => content?.parts.filter((part) => part.functionCall) ?? [];
  const turnStart = contents.findLastIndex(({ role, parts }) => role === "user" && parts.some(({ text }) => text));
  for (const [index, content] of contents.entries()) {
    const { role, parts } = content;
    const calls = callsIn(content);
    checkParts(content, `contents[${index}]`);
    if (role !== "user" && role !== "model") throw invalid("Please use a valid role: user, model.");
    // Unconfirmed: the order of turns, and that only the first call of each step in this turn must be signed.
    if (calls.length > 0 && contents[index - 1]?.role !== "user") {
      throw invalid("Please ensure that function call turn comes immediately after a user turn.");
    }
    if (parts.filter((part) => part.functionResponse).length !== callsIn(contents[index - 1]).length) {
      throw invalid("Please ensure that the number of function response parts is equal to the number of calls.");
    }
    parts.forEach((part) => checkSignature(part.thoughtSignature, index > turnStart && part === calls[0]));
  }
  if (contents.at(-1)?.role !== "user") throw invalid("Please ensure that requests end with a user role.");
}

/** `@google/genai`: ThinkingConfig. */
function effortOf({ generationConfig = {} }: Body) {
  const { thinkingConfig = {} } = generationConfig;
  checkFields(generationConfig, ["maxOutputTokens", "temperature", "thinkingConfig"], "generation_config");
  checkFields(thinkingConfig, ["thinkingLevel", "thinkingBudget", "includeThoughts"], "thinking_config");
  const level = thinkingConfig.thinkingLevel?.toLowerCase();
  if (level && !["minimal", "low", "medium", "high"].includes(level)) {
    throw invalid(`Invalid value at 'generation_config.thinking_config.thinking_level', "${level}"`);
  }
  return level;
}

const withCrLf = (data: object) => event(data).replaceAll("\n", "\r\n");

/** `@google/genai`: GenerateContentResponse. A call comes whole and may have no id. No event marks the end. */
class GeminiReply implements Reply {
  readonly reasoning = issue();
  #isSigned = false;
  #input = 0;

  start({ input }: Usage) {
    this.#input = input;
    return [this.#chunk([{ text: "Let me think…", thought: true }])];
  }

  text(text: string) {
    return [this.#chunk([{ text }])];
  }

  call(name: string, args: object) {
    return [this.#chunk([this.#signed({ functionCall: { name, args } })])];
  }

  halfCall() {
    return [];
  }

  error(message: string) {
    return [withCrLf(error(503, message).body)];
  }

  // The signature of a reply without calls comes on an empty text. Thoughts are counted apart from the rest.
  end({ input, cached, output, reasoning }: Usage) {
    const usage = {
      cachedContentTokenCount: cached || undefined,
      candidatesTokenCount: output - reasoning,
      thoughtsTokenCount: reasoning || undefined,
      totalTokenCount: input + output,
    };
    return [this.#chunk([this.#signed({ text: "" })], "STOP", usage)];
  }

  #signed(part: Part) {
    const thoughtSignature = this.#isSigned ? undefined : this.reasoning;
    this.#isSigned = true;
    return { ...part, thoughtSignature };
  }

  #chunk(parts: Part[], finishReason?: string, usage = {}) {
    return withCrLf({
      candidates: [{ content: { role: "model", parts }, finishReason, index: 0 }],
      usageMetadata: { promptTokenCount: this.#input, totalTokenCount: this.#input, ...usage },
    });
  }
}

export const gemini: Dialect = {
  api: "gemini",
  root: "/v1beta/",
  model: "gemini-3.5-flash",
  authorize(headers) {
    if (headers["x-goog-api-key"] !== API_KEY) throw invalid("API key not valid. Please pass a valid API key.");
  },
  accept(request) {
    const model = /^models\/([^:/]+):streamGenerateContent\?alt=sse$/.exec(request.path)?.[1];
    if (!model) throw error(404, `Nothing is at ${request.path}`);
    const body = request.body as Body;
    checkFields(
      body,
      ["contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "safetySettings"],
      "",
    );
    const declarations = body.tools?.flatMap((tool) => tool.functionDeclarations) ?? [];
    declarations.forEach(checkDeclaration);
    if (body.systemInstruction) checkParts(body.systemInstruction, "system_instruction");
    checkContents(body.contents);
    const tools = declarations.map(({ name }) => name);
    return { model, effort: effortOf(body), messages: body.contents, tools, reply: new GeminiReply() };
  },
  list: (model) => ({ models: [{ name: `models/${model}`, supportedGenerationMethods: ["generateContent"] }] }),
  error,
  // `@earendil-works/pi-ai` goes by these words, since there is no code.
  tooLong: () => invalid("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."),
  // Reports. The wait is in the body, and a limit for the minute has the words of a spent quota.
  rateLimit: (seconds) =>
    error(429, "You exceeded your current quota, please check your plan and billing details.", [
      {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        violations: [{ quotaId: "GenerateRequestsPerMinutePerProjectPerModel" }],
      },
      { "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: `${seconds}s` },
    ]),
};
