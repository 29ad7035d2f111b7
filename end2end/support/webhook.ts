import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { LoopbackServer } from "./http.ts";

/** A loopback server that keeps the JSON that is posted to it. */
export class Webhook extends LoopbackServer {
  readonly bodies: { text: string }[] = [];

  get url() {
    return `${this.origin}/hook`;
  }

  get texts() {
    return this.bodies.map(({ text }) => text);
  }

  protected async serve(request: IncomingMessage, response: ServerResponse) {
    this.bodies.push((await json(request)) as { text: string });
    response.end();
  }
}
