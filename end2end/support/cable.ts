import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";

/** A link to the test's own PostgreSQL. Cut, it goes silent as a network does: neither end is told. */
export class Cable {
  #isCut = false;
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer((near) => {
    const far = connect(Number(this.target.port || 5432), this.target.hostname);
    this.#carry(near, far);
    this.#carry(far, near);
  });

  private constructor(
    private readonly target: URL,
    private readonly delayMs: number,
  ) {}

  static async to(databaseUrl: string, delayMs = 0) {
    const cable = new Cable(new URL(databaseUrl), delayMs);
    await once(cable.#server.listen(0, "127.0.0.1"), "listening");
    return cable;
  }

  get url() {
    const url = new URL(this.target);
    url.host = `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    return url.href;
  }

  cut() {
    this.#isCut = true;
  }

  /** The connections from before have lost data, so they end. */
  mend() {
    for (const socket of this.#sockets) socket.destroy();
    this.#sockets.clear();
    this.#isCut = false;
  }

  dispose() {
    this.#server.close();
    this.mend();
  }

  #carry(from: Socket, to: Socket) {
    this.#sockets.add(from.setNoDelay());
    const pass = (deliver: () => void) => {
      if (this.#isCut) return;
      if (this.delayMs > 0) setTimeout(deliver, this.delayMs);
      else deliver();
    };
    from.on("data", (data) => pass(() => to.write(data)));
    from.on("close", () => pass(() => to.end()));
    from.on("error", () => from.destroy());
  }
}
