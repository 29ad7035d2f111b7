import { once } from "node:events";
import WebSocket from "ws";
import type { Gateway } from "./gateway.ts";

export interface Response<Payload = unknown> {
  ok: boolean;
  payload: Payload;
  error?: { code: string; message: string };
}

type Frame = ({ type: "res"; id: string } & Response) | { type: "event"; event: string; payload: unknown };

/** A client on the gateway's WebSocket, which may also behave badly. */
export class Peer {
  /** Replace it to keep no events. */
  onEvent = (event: string, payload: unknown) => void this.#events.push({ event, payload });
  /** The close code. */
  readonly closed: Promise<number>;
  readonly #events: { event: string; payload: unknown }[] = [];
  readonly #waiting = new Map<string, (response: Response) => void>();
  #requests = 0;

  private constructor(readonly socket: WebSocket) {
    this.closed = new Promise((resolve) => socket.on("close", resolve));
    socket.on("error", () => socket.terminate());
    socket.on("close", (code) => {
      const error = { code: "CLOSED", message: `the socket closed with ${code}` };
      for (const resolve of this.#waiting.values()) resolve({ ok: false, payload: undefined, error });
    });
    socket.on("message", (data: Buffer) => {
      const frame = JSON.parse(data.toString()) as Frame;
      if (frame.type === "event") return this.onEvent(frame.event, frame.payload);
      this.#waiting.get(frame.id)?.(frame);
      this.#waiting.delete(frame.id);
    });
  }

  /** Sends nothing yet. */
  static async open({ url }: Pick<Gateway, "url">, headers?: Record<string, string>) {
    const peer = new Peer(new WebSocket(url.replace("http", "ws"), { headers }));
    await once(peer.socket, "open");
    return peer;
  }

  static async connect(gateway: Pick<Gateway, "url" | "token">, token = gateway.token) {
    const peer = await Peer.open(gateway);
    const { error } = await peer.greet(token);
    if (error) throw new Error(`connect was refused: ${error.message}`);
    return peer;
  }

  /** Connects, and asks for the events of sessions, flows and tasks too. */
  static async subscribe(gateway: Pick<Gateway, "url" | "token">, token?: string) {
    const peer = await Peer.connect(gateway, token);
    await peer.rpc("sessions.subscribe");
    return peer;
  }

  greet(token?: string, signInKeys?: string[]) {
    return this.request("connect", {
      minProtocol: 4,
      maxProtocol: 4,
      client: { id: "headway-tests", version: "1.0.0", platform: "node", mode: "test" },
      scopes: ["operator.read", "operator.write", "operator.admin"],
      auth: token === undefined && !signInKeys ? undefined : { token, signInKeys },
    });
  }

  /** `params` can be JSON text, for what `JSON.stringify` cannot make. */
  request(method: string, params: object | string = {}) {
    const id = String((this.#requests += 1));
    const text = typeof params === "string" ? params : JSON.stringify(params);
    this.socket.send(`{"type":"req","id":"${id}","method":"${method}","params":${text}}`);
    return new Promise<Response>((resolve) => this.#waiting.set(id, resolve));
  }

  /** Returns the payload; a refusal is thrown. */
  async rpc<Payload>(method: string, params: object = {}) {
    const { payload, error } = await this.request(method, params);
    if (error) throw new Error(`${method} answered ${error.code}: ${error.message}`);
    return payload as Payload;
  }

  /** The payloads so far, oldest first. */
  heard<Payload>(name: string) {
    return this.#events.filter(({ event }) => event === name).map(({ payload }) => payload as Payload);
  }

  close() {
    this.socket.terminate();
  }
}
