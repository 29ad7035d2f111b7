import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** A loopback server that keeps the JSON that is posted to it. */
export class Webhook {
  readonly bodies: { text: string }[] = [];
  readonly #server = createServer((request, response) => {
    json(request).then(
      (body) => {
        this.bodies.push(body as { text: string });
        response.end();
      },
      () => response.destroy(),
    );
  });

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return this;
  }

  get url() {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/hook`;
  }

  get texts() {
    return this.bodies.map(({ text }) => text);
  }

  dispose() {
    this.#server.close().closeAllConnections();
  }
}
