import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { LoopbackServer, Refusal, type Reply } from "../http.ts";

export interface Post {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** What the emulators share: a loopback server, a record of its answers, and trouble on demand. */
export abstract class AlertService extends LoopbackServer {
  /** For each request, oldest first: "ok", "rate-limited", "failed", or the words of a refusal. */
  readonly outcomes: string[] = [];

  #failing = { times: 0, status: 502 };
  #nextLimit?: number;
  #limitedUntil = 0;

  /** May throw a `Refusal`. */
  protected abstract accept(post: Post): Reply;
  protected abstract tooManyRequests(seconds: number): Reply;

  /** The next requests get `status`. */
  fail(times = Infinity, status = 502) {
    this.#failing = { times, status };
  }

  /** The next request gets a 429, as does any other until `seconds` have passed since. */
  rateLimit(seconds: number) {
    this.#nextLimit = seconds;
  }

  recover() {
    this.#failing.times = this.#limitedUntil = 0;
    this.#nextLimit = undefined;
  }

  #checkTrouble() {
    if (this.#failing.times-- > 0) throw new Refusal("failed", { status: this.#failing.status });
    const now = Date.now();
    if (this.#nextLimit !== undefined) this.#limitedUntil = now + this.#nextLimit * 1000;
    this.#nextLimit = undefined;
    const seconds = Math.ceil((this.#limitedUntil - now) / 1000);
    if (seconds > 0) throw new Refusal("rate-limited", this.tooManyRequests(seconds));
  }

  protected async serve(request: IncomingMessage, response: ServerResponse) {
    const { method = "", url = "", headers } = request;
    const post = { method, url: new URL(this.origin + url), headers, body: await buffer(request) };
    let reply: Reply;
    try {
      this.#checkTrouble();
      reply = this.accept(post);
      this.outcomes.push("ok");
    } catch (error) {
      reply = error instanceof Refusal ? error.reply : { status: 400, body: { error: String(error) } };
      this.outcomes.push((error as Error).message);
    }
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
    response.end(reply.body && JSON.stringify(reply.body));
  }
}
