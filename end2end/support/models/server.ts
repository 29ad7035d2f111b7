import { EventEmitter, once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { text as readText } from "node:stream/consumers";
import { LoopbackServer } from "../http.ts";
import { Refusal, type Accepted, type Dialect, type Usage } from "./dialect.ts";

/** A request from the gateway, which waits until the test replies. */
export class ModelRequest {
  #usage: Usage = { input: 100, cached: 0, output: 20, reasoning: 0 };

  constructor(
    private readonly server: ModelServer,
    private readonly accepted: Accepted,
    /** The whole request, as it came. */
    readonly body: string,
    private readonly response: ServerResponse,
  ) {}

  /** The newest message that the model was given, as JSON. */
  get lastMessage() {
    return JSON.stringify(this.accepted.messages.at(-1));
  }

  /** Every message that the model was given, as JSON. */
  get context() {
    return JSON.stringify(this.accepted.messages);
  }

  get model() {
    return this.accepted.model;
  }

  get effort() {
    return this.accepted.effort;
  }

  /** The names of the tools on offer. */
  get tools() {
    return this.accepted.tools;
  }

  /** What a later request holds if it carries the reasoning of the reply to this one. */
  get reasoning() {
    return this.accepted.reply.reasoning;
  }

  /** Sets the tokens that the reply reports. Call it before anything is sent. */
  uses(usage: Usage) {
    this.#usage = usage;
    return this;
  }

  says(text: string) {
    this.streams(text).finish();
  }

  calls(tool: string, args: object) {
    this.streamsCall(tool, args).finish();
  }

  /** Status 400 is not retried. */
  fails(message: string, status = 400) {
    refuse(this.response, this.server.dialect.error(status, message));
  }

  isTooLong() {
    refuse(this.response, this.server.dialect.tooLong());
  }

  /** Answers 429. A request that comes before the time is up is refused, which fails the test. */
  isRateLimited(seconds: number) {
    this.server.closedUntil = performance.now() + seconds * 1000;
    refuse(this.response, this.server.dialect.rateLimit(seconds));
  }

  /** Sends some text and holds the reply open until `finish`. */
  streams(text: string) {
    return this.#send((reply) => reply.text(text));
  }

  streamsCall(name: string, args: object) {
    return this.#send((reply) => reply.call(name, args));
  }

  streamsHalfCall(name: string, args: object) {
    return this.#send((reply) => reply.halfCall(name, args));
  }

  finish() {
    this.#send((reply) => reply.end(this.#usage)).response.end();
  }

  /** Ends the stream with an error event. */
  breaksOff(message: string) {
    this.#send((reply) => reply.error(message)).response.end();
  }

  /** Ends the stream without a word, as a proxy does when it loses the service. */
  hangsUp() {
    this.response.end();
  }

  #send(events: (reply: Accepted["reply"]) => string[]) {
    const { reply } = this.accepted;
    if (!this.response.headersSent) {
      this.response.writeHead(200, { "content-type": "text/event-stream" });
      stream(this.response, reply.start(this.#usage));
    }
    stream(this.response, events(reply));
    return this;
  }
}

/** A model service on loopback. It refuses what its dialect refuses, and leaves every other answer to the test. */
export class ModelServer extends LoopbackServer {
  closedUntil = 0;
  readonly #requests: ModelRequest[] = [];
  readonly #refusals: Refusal[] = [];
  readonly #events = new EventEmitter();

  constructor(
    readonly dialect: Dialect,
    readonly model: string,
  ) {
    super();
  }

  get baseUrl() {
    return `${this.origin}${this.dialect.root}`;
  }

  /** Waits for the oldest request that has not been taken yet. */
  next() {
    return this.#until(() => {
      this.#throwRefusals();
      return this.#requests.shift();
    });
  }

  /** Waits for a refusal that the test expects. */
  refusal() {
    return this.#until(() => this.#refusals.shift());
  }

  /** Throws if there was a refusal that the test did not take. */
  override dispose() {
    super.dispose();
    this.#throwRefusals();
  }

  #throwRefusals() {
    const refusals = this.#refusals.splice(0).map(({ message }) => message);
    if (refusals.length > 0) throw new Error(`The model's service refused a request: ${refusals.join("\n")}`);
  }

  async #until<T>(take: () => T | undefined) {
    for (;;) {
      const taken = take();
      if (taken) return taken;
      await once(this.#events, "asked");
    }
  }

  protected async serve(request: IncomingMessage, response: ServerResponse) {
    const { method, url = "", headers } = request;
    const body = await readText(request);
    const { dialect, model } = this;
    try {
      if (!url.startsWith(dialect.root)) throw dialect.error(404, `Nothing is at ${url}`);
      const path = url.slice(dialect.root.length);
      dialect.authorize?.(headers);
      if (method === "GET" && /^models(\?|$)/.test(path)) return sendJson(response, 200, dialect.list(model));
      if (method !== "POST") throw dialect.error(404, `Nothing is at ${url}`);
      if (!headers["content-type"]?.startsWith("application/json")) throw dialect.error(400, "The body must be JSON");
      const early = this.closedUntil - performance.now();
      if (early > 0) throw dialect.rateLimit(Math.ceil(early / 1000));
      const accepted = dialect.accept({ path, body: JSON.parse(body) });
      this.#requests.push(new ModelRequest(this, accepted, body, response));
    } catch (error) {
      // A body of the wrong shape trips the code that reads it.
      const refusal = error instanceof Refusal ? error : dialect.error(400, `Malformed request: ${String(error)}`);
      this.#refusals.push(refusal);
      refuse(response, refusal);
    }
    this.#events.emit("asked");
  }
}

function sendJson(response: ServerResponse, status: number, body: object, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

function refuse(response: ServerResponse, { status, body, headers }: Refusal) {
  if (status !== 200) return sendJson(response, status, body, headers);
  stream(response.writeHead(200, { "content-type": "text/event-stream" }), body as string[]);
  response.end();
}

/** Cuts each event into HTTP chunks: in mid-line, inside its first wide character, and before its last byte. */
function stream(response: ServerResponse, events: string[]) {
  for (const event of events) {
    const bytes = Buffer.from(event);
    const cuts = [bytes.length >> 1, bytes.findIndex((byte) => byte > 0x7f) + 1, bytes.length - 1, bytes.length];
    let start = 0;
    for (const end of cuts.sort((a, b) => a - b)) {
      if (end > start) response.write(bytes.subarray(start, end));
      start = end;
    }
  }
}
