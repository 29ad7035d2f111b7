import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

export interface Reply {
  status: number;
  body?: object;
  headers?: Record<string, string>;
}

export class Refusal extends Error {
  constructor(
    words: string,
    readonly reply: Reply,
  ) {
    super(words);
  }
}

/** An HTTP server on a free loopback port. */
export abstract class LoopbackServer {
  readonly #server = createServer((request, response) => {
    this.serve(request, response).catch(() => response.destroy());
  });

  /** If it throws, the connection is cut. */
  protected abstract serve(request: IncomingMessage, response: ServerResponse): Promise<void>;

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return this;
  }

  get origin() {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  dispose() {
    this.#server.close().closeAllConnections();
  }
}
