// One file with every sign that a client gave, and between them what its session must read.
import { spawn } from "node:child_process";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HeadwayError } from "./gateway.mjs";

export class Recorder {
  #file;
  #headway;
  #listening = new WeakSet();

  constructor({ name, headway, recordDir }) {
    this.#file = join(recordDir, `${name}.jsonl`);
    this.#headway = headway;
    mkdirSync(recordDir, { recursive: true });
    writeFileSync(this.#file, "");
  }

  /** Comes before a client starts, whose hooks would start a companion that records nothing. */
  async listen(rig) {
    if (this.#listening.has(rig)) return;
    const options = { env: rig.env, cwd: rig.home, stdio: ["ignore", "ignore", "inherit"] };
    const companion = spawn(this.#headway, ["companion", "--record", this.#file], options);
    this.#listening.add(rig);
    companion.on("exit", () => this.#listening.delete(rig));
    await sleep(1000);
    if (!this.#listening.has(rig)) throw new HeadwayError("a companion that does not record");
  }

  expect(moment, { key, progressState }) {
    const expect = { moment, session: key.replace(/^agent:main:/, ""), state: progressState };
    appendFileSync(this.#file, `${JSON.stringify({ expect })}\n`);
  }
}
