// A real gateway in a rig's HOME. The rig's network is its own, so the default port is free.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const ADDRESS = "http://127.0.0.1:18790";

/** Headway refused or failed at something that a moment needs. */
export class HeadwayError extends Error {}

export class Gateway {
  #rig;
  #headway;
  #process;

  constructor(rig, headway) {
    this.#rig = rig;
    this.#headway = headway;
  }

  get pid() {
    return this.#process.pid;
  }

  get #isRunning() {
    return this.#process?.exitCode === null && this.#process.signalCode === null;
  }

  async start() {
    if (this.#isRunning) return;
    const { env, home } = this.#rig;
    this.#process = spawn(this.#headway, ["serve"], { env, cwd: home, stdio: ["ignore", "ignore", "pipe"] });
    let log = "";
    this.#process.stderr.on("data", (chunk) => (log += chunk));
    for (const deadline = Date.now() + 30_000; this.#isRunning && Date.now() < deadline; await sleep(100)) {
      if (await this.call("health").catch(() => false)) return;
    }
    throw new HeadwayError("a gateway that does not start", { cause: log });
  }

  async stop(signal) {
    if (!this.#isRunning) return;
    this.#process.kill(signal);
    await once(this.#process, "exit");
  }

  async call(method, params = {}) {
    const token = readFileSync(join(this.#rig.home, ".headway/owner.token"), "utf8").trim();
    const request = {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(params),
      signal: AbortSignal.timeout(10_000),
    };
    const { ok, payload, error } = await fetch(`${ADDRESS}/rpc/${method}`, request)
      .then((response) => response.json())
      .catch((error) => ({ error }));
    if (!ok) throw new HeadwayError(`an error from ${method}`, { cause: error.message });
    return payload;
  }
}
