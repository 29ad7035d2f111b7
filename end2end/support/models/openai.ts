// What OpenAI's two APIs share.

import type { IncomingHttpHeaders } from "node:http";
import { API_KEY, Refusal, isObject, unknownField } from "./dialect.ts";

export function openAiError(status: number, message: string, code: string | null = null, param: string | null = null) {
  return new Refusal(status, { error: { message, type: "invalid_request_error", param, code } });
}

export function checkBearer({ authorization }: IncomingHttpHeaders) {
  if (authorization !== `Bearer ${API_KEY}`) throw openAiError(401, "Incorrect API key provided.", "invalid_api_key");
}

/** The known fields are from the request types of `openai`, less those for features that are not emulated. */
export function checkFields(object: object, known: string[], path = "") {
  const field = unknownField(object, known);
  if (field) throw openAiError(400, `Unknown parameter: '${path}${field}'.`, "unknown_parameter", path + field);
}

/** `openai`: ReasoningEffort. */
export function checkEffort(effort: string | undefined, param: string) {
  if (effort && !["none", "minimal", "low", "medium", "high", "xhigh", "max"].includes(effort)) {
    throw openAiError(400, `Invalid value: '${effort}'.`, "invalid_value", param);
  }
}

export interface FunctionDefinition {
  name: string;
  parameters?: Record<string, unknown>;
  strict?: boolean | null;
}

export function checkFunction({ name, parameters = { type: "object" }, strict }: FunctionDefinition) {
  const invalid = (why: string) =>
    openAiError(400, `Invalid schema for function '${name}': ${why}`, "invalid_function_parameters", "tools");
  // `openai`: FunctionDefinition.
  if (typeof name !== "string" || !/^[\w-]{1,64}$/.test(name)) {
    throw openAiError(400, `Invalid tool name '${name}': string does not match pattern.`, "invalid_value", "tools");
  }
  // Unconfirmed.
  if (parameters.type !== "object" || ["oneOf", "anyOf", "allOf", "enum", "not"].some((key) => key in parameters)) {
    throw invalid("schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.");
  }
  // Unconfirmed: what a strict schema must have.
  const required = Array.isArray(parameters.required) ? parameters.required : [];
  const properties = Object.keys(isObject(parameters.properties) ? parameters.properties : {});
  if (strict && (parameters.additionalProperties !== false || properties.some((key) => !required.includes(key)))) {
    throw invalid("'additionalProperties' must be false, and 'required' must include every key in properties.");
  }
}

/** Only the code says what is wrong, since the words differ from one service to the next. */
export const TOO_LONG = { code: "context_length_exceeded", message: "That is more than can be read in one go." };

export const openAiService = {
  root: "/v1/",
  list: (id: string) => ({ object: "list", data: [{ id, object: "model", created: 0, owned_by: "system" }] }),
  error: (status: number, message: string) => openAiError(status, message),
  tooLong: () => openAiError(400, TOO_LONG.message, TOO_LONG.code, "messages"),
  // `openai`: the client waits for as long as this header says.
  rateLimit(seconds: number) {
    const error = { message: "Rate limit reached.", type: "requests", param: null, code: "rate_limit_exceeded" };
    return new Refusal(429, { error }, { "retry-after": String(seconds) });
  },
};
