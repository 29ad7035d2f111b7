import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Gateway } from "./gateway.ts";
import { headwayBinary, inRepository } from "./paths.ts";
import { keyOf, type SessionRow } from "./wire.ts";

export interface ScriptRow extends SessionRow {
  title?: string;
  activity?: string;
  card?: { revision: number; bar?: { label: string; value: number; max: number } } | null;
}

/** What real tools printed. */
const RECORDINGS = inRepository("server/companion/tests/output");
const FUNCTIONS = `
  headway() { "$HEADWAY" "$@"; }
  wait_for() { until [ -e "$1" ]; do sleep 0.05; done; }
`;

/** Shell scripts under `headway run`, in the session `job`. One waits at `wait_for NAME` until `release(NAME)`. */
export class Scripts {
  constructor(private readonly gateway: Gateway) {}

  start(script: string, ...flags: string[]) {
    return this.gateway.cli(["run", "--session", "job", ...flags, "--", "sh", "-c", FUNCTIONS + script], {
      env: { HEADWAY: headwayBinary, RECORDINGS },
    });
  }

  /** Prints a recording to the end of the line that has `upTo`, and the rest after `release("rest")`. */
  async replay(recording: string, upTo: string) {
    const bytes = await readFile(join(RECORDINGS, recording), "latin1");
    if (!bytes.includes(upTo)) throw new Error(`${recording} does not have ${upTo}`);
    const at = bytes.indexOf(upTo);
    const length = at + bytes.slice(at).search(/[\r\n]/);
    const file = `"$RECORDINGS/${recording}"`;
    return this.start(`head -c ${length} ${file}; wait_for rest; tail -c +${length + 1} ${file}`);
  }

  /** Runs a line of bash that has `headway run` in it. */
  shell(line: string) {
    return this.gateway.spawn("bash", ["--norc", "-c", `headway() { "$HEADWAY" "$@"; }; ${line}`], {
      env: { HEADWAY: headwayBinary, HEADWAY_SESSION: "job" },
    });
  }

  release(name: string) {
    return writeFile(join(this.gateway.folder, name), "");
  }

  row(): Promise<ScriptRow | undefined> {
    return this.gateway.session("job");
  }

  async bar() {
    return (await this.row())?.card?.bar;
  }

  output() {
    return this.gateway.rpc<{ stdout: string; stderr: string }>("sessions.output", { key: keyOf("job") });
  }
}
