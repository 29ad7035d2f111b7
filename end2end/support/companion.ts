import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

/** The process that the first hook of a state directory leaves behind. */
export class Companion {
  readonly folder: string;

  constructor(private readonly stateDir: string) {
    this.folder = join(stateDir, "conversations");
  }

  /** More than one runs only for a moment, after hooks that came together. */
  async pids() {
    const { stdout } = await promisify(execFile)("ps", ["-Aww", "-o", "pid=,args="], { maxBuffer: Infinity });
    const own = stdout.split("\n").filter((line) => line.endsWith(` companion --state-dir ${this.stateDir}`));
    return own.map((line) => Number.parseInt(line));
  }

  async stop(signal: NodeJS.Signals = "SIGTERM") {
    if (!existsSync(this.folder)) return;
    for (let pids; (pids = await this.pids()).length > 0; await sleep(10)) {
      try {
        for (const pid of pids) process.kill(pid, signal);
      } catch {
        // It has just left by itself.
      }
    }
  }

  /** Waits until the gateway has a conversation's news, by asking what an MCP server asks before it writes a card. */
  async delivered(conversation: string) {
    for (;;) {
      const socket = connect(join(this.folder, "companion.sock"));
      socket.write(`${JSON.stringify({ Card: { conversation } })}\n`);
      const { warning } = JSON.parse(await text(socket)) as { warning: string | null };
      if (!warning) return;
      if (!warning.includes("does not answer")) throw new Error(`the companion said: ${warning}`);
      await sleep(50);
    }
  }
}
