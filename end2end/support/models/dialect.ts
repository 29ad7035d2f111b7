// What the emulations of model services share.
//
// Each rule names its source. An SDK is named by its package. "Reports" are the service's answers as its users quote
// them in public. "Unconfirmed" marks a rule that was checked against neither. No rule was tried on a live service.

import { randomBytes } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";

/** `input` includes `cached`, and `output` includes `reasoning`. Each API counts them in its own way. */
export interface Usage {
  input: number;
  cached: number;
  output: number;
  reasoning: number;
}

/** Writes one streamed reply. Each method returns the events to send. */
export interface Reply {
  /** The signature or text of the reply's reasoning, which the service wants to see again. */
  readonly reasoning?: string;
  start(usage: Usage): string[];
  text(text: string): string[];
  call(name: string, args: object): string[];
  /** The beginning of a call, from a service that sends calls in pieces. */
  halfCall(name: string, args: object): string[];
  error(message: string): string[];
  end(usage: Usage): string[];
}

/** A request that the service has accepted. */
export interface Accepted {
  model: string;
  effort: string | undefined;
  messages: unknown[];
  tools: string[];
  reply: Reply;
}

export interface Incoming {
  /** What follows the dialect's `root`, with the query. */
  path: string;
  body: unknown;
}

/** One service's way of speaking an API. */
export interface Dialect {
  /** The value of `providers.<name>.api`. */
  api: string;
  root: string;
  /** The name of its model, unless the test gives another. */
  model: string;
  /** Throws a `Refusal`. A service without this takes no key. */
  authorize?(headers: IncomingHttpHeaders): void;
  /** Throws a `Refusal`. */
  accept(request: Incoming): Accepted;
  list(model: string): object;
  error(status: number, message: string): Refusal;
  tooLong(): Refusal;
  rateLimit(seconds: number): Refusal;
}

export const API_KEY = "key-of-the-scripted-model";

/** An answer in place of a reply. A body of strings is an event stream. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly body: object | string[],
    readonly headers: Record<string, string> = {},
  ) {
    super(`${status} ${JSON.stringify(body)}`);
  }
}

export function event(data: object, name?: string) {
  return `${name ? `event: ${name}\n` : ""}data: ${JSON.stringify(data)}\n\n`;
}

export function halves(text: string): [string, string] {
  const characters = [...text];
  const middle = characters.length >> 1;
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")];
}

export const newId = (prefix: string) => prefix + randomBytes(12).toString("hex");

export const unknownField = (object: object, known: string[]) =>
  Object.keys(object).find((key) => !known.includes(key));

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const issued = new Set<string>();

/** A signature that `isIssued` will know. It is Base64, as the real ones are. */
export function issue() {
  const signature = randomBytes(32).toString("base64");
  issued.add(signature);
  return signature;
}

export const isIssued = (signature: string) => issued.has(signature);
