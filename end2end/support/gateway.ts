import { randomUUID } from "node:crypto";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Companion } from "./companion.ts";
import { headwayBinary, inRepository } from "./paths.ts";
import { Process, type ProcessOptions } from "./process.ts";
import { keyOf, type Card, type CardContent, type SessionRow } from "./wire.ts";

export interface GatewayOptions {
  /** The text of `headway.toml`. */
  config?: string;
  databaseUrl?: string;
  /** The name of the state directory. */
  stateName?: string;
}

/** A real `headway serve` in a temporary folder, and the ways to reach it. Sessions go by bare name. */
export class Gateway {
  url = "";
  token = "";
  readonly stateDir: string;
  readonly companion: Companion;
  #server?: Process;
  readonly #processes: Process[] = [];

  private constructor(
    /** Holds the state directory, and any file that a test needs. */
    readonly folder: string,
    private readonly databaseUrl: string | undefined,
    stateName: string,
  ) {
    this.stateDir = join(folder, stateName);
    this.companion = new Companion(this.stateDir);
  }

  /** Prepares the state directory; `start` serves it. */
  static async create({ config, databaseUrl, stateName = "state" }: GatewayOptions = {}) {
    const gateway = new Gateway(await mkdtemp(join(tmpdir(), "headway-")), databaseUrl, stateName);
    if (config !== undefined) {
      await mkdir(gateway.stateDir);
      await writeFile(join(gateway.stateDir, "headway.toml"), config);
    }
    return gateway;
  }

  get server(): Process {
    if (!this.#server) throw new Error("the gateway has not been started");
    return this.#server;
  }

  get port() {
    return new URL(this.url).port;
  }

  /** Serves on a free port the first time, and on that same port after a `stop`. A `launcher` must exec its arguments. */
  async start(port = this.url ? this.port : "0", launcher: string[] = []) {
    const database = this.databaseUrl ? ["--database-url", this.databaseUrl] : [];
    const [command, ...args] = [
      ...launcher,
      headwayBinary,
      "serve",
      "--port",
      port,
      "--state-dir",
      this.stateDir,
      ...database,
    ];
    this.#server = this.spawn(command!, args);
    this.url = await this.#server.printed(/^Headway is listening on (\S+)\n/m);
    this.token = await this.#server.printed(/^Sign in: \S+#token=(\S+)\n/m);
  }

  stop(signal?: NodeJS.Signals) {
    return this.server.stop(signal);
  }

  async dispose() {
    await Promise.allSettled(this.#processes.map((child) => child.stop()));
    await this.companion.stop();
    // A Git that the companion started may still be writing.
    await rm(this.folder, { recursive: true, maxRetries: 5 });
  }

  /** Starts a program that finds this gateway, and no other, through its state directory. */
  spawn(command: string, args: string[], { env, ...options }: ProcessOptions = {}) {
    const child = new Process(command, args, { cwd: this.folder, ...options, env: { ...this.env, ...env } });
    this.#processes.push(child);
    return child;
  }

  get env() {
    return { PATH: process.env.PATH ?? "", HOME: this.folder, HEADWAY_STATE_DIR: this.stateDir };
  }

  cli(args: string[], options?: ProcessOptions) {
    return this.spawn(headwayBinary, args, options);
  }

  /** Runs a command that must succeed, and returns its output without the final newline. */
  async headway(...args: string[]) {
    return (await this.cli(args).succeeded()).trimEnd();
  }

  /** Runs one of the protocol drivers in tools/ against this gateway. */
  drive(tool: "conformance" | "load") {
    const args = [inRepository(`tools/${tool}.mjs`), this.url.replace("http", "ws"), this.token];
    return this.spawn(process.execPath, ["--experimental-websocket", ...args]);
  }

  /** Calls a method over HTTP as the owner and returns its payload; a refusal is thrown. */
  async rpc<Payload>(method: string, params: object = {}): Promise<Payload> {
    const response = await fetch(`${this.url}/rpc/${method}`, {
      method: "POST",
      headers: { authorization: `Bearer ${this.token}`, "content-type": "application/json" },
      body: JSON.stringify(params),
    });
    const body = await response.text();
    if (!response.ok) throw new Error(`${method} answered ${response.status}: ${body}`);
    return (JSON.parse(body) as { payload: Payload }).payload;
  }

  async createSession(name: string, label: string, content?: CardContent) {
    await this.rpc("sessions.create", { key: keyOf(name), label });
    if (content) await this.put(name, content);
  }

  async put(name: string, content: CardContent) {
    return (await this.rpc<{ card: Card | null }>("progressCard.put", { sessionKey: keyOf(name), ...content })).card;
  }

  /** Sends the built-in agent a message. */
  async send(name: string, message: string) {
    await this.rpc("chat.send", { sessionKey: keyOf(name), message, idempotencyKey: randomUUID() });
  }

  /** Reports the state of work that runs elsewhere. */
  async report(name: string, state: string, reason?: string) {
    await this.rpc("runs.report", { sessionKey: keyOf(name), runId: "outside", state, reason });
  }

  /** The token is named after its scope, and limited to `sessions` if there are any. */
  async createToken(scope: "view" | "read" | "write", ...sessions: string[]) {
    const params = { name: scope, scope, sessions: sessions.length > 0 ? sessions.map(keyOf) : undefined };
    return (await this.rpc<{ token: string }>("tokens.create", params)).token;
  }

  async card(name: string) {
    return (await this.rpc<{ card: Card | null }>("progressCard.get", { sessionKey: keyOf(name) })).card;
  }

  /** Newest first. */
  async history(name: string) {
    return (await this.rpc<{ revisions: Card[] }>("progressCard.history", { sessionKey: keyOf(name) })).revisions;
  }

  async sessions() {
    return (await this.rpc<{ sessions: SessionRow[] }>("sessions.list")).sessions;
  }

  async session(name: string) {
    return (await this.sessions()).find(({ key }) => key === keyOf(name));
  }

  async state(name: string) {
    return (await this.session(name))?.progressState;
  }
}
