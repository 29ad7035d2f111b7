// Coding agents that call tools without a pause. The companions are real. The hooks are not, since a thousand
// processes a second would take the machine: what a hook sends is written to the companion's socket from here.
import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { Companion } from "../../end2end/support/companion.ts";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { inRepository } from "../../end2end/support/paths.ts";
import { until } from "./timing.ts";

interface HookEvent {
  hook_event_name: string;
  tool_name?: string;
}

const RECORDED = readFileSync(inRepository("server/companion/tests/recordings/claude.jsonl"), "utf8")
  .trim()
  .split("\n")
  .flatMap((line) => (JSON.parse(line) as { sign?: { hook?: HookEvent } }).sign?.hook ?? []);

function recorded(name: string, tool?: string) {
  const event = RECORDED.find((it) => it.hook_event_name === name && it.tool_name === tool);
  if (!event) throw new Error(`Claude Code's recording has no ${name}`);
  return event;
}

const PROMPT = recorded("UserPromptSubmit");
const [CALL_START, CALL_END] = [recorded("PreToolUse", "Bash"), recorded("PostToolUse", "Bash")];

/** A companion with a state directory of its own, as on another machine. It leaves unless a prompt comes soon. */
export async function startCompanion(gateway: Gateway, number: number) {
  const stateDir = join(gateway.folder, `machine-${number}`);
  const { pid } = gateway.cli(["companion", "--state-dir", stateDir]);
  const socket = join(new Companion(stateDir).folder, "companion.sock");
  await until("the companion listens", () => Promise.resolve(existsSync(socket)));
  return { pid, socket };
}

/** A conversation of Claude Code, whose hooks have `--text`. */
export class Agent {
  constructor(
    private readonly gateway: Gateway,
    private readonly socket: string,
    private readonly number: number,
  ) {}

  prompts() {
    return this.#tell(PROMPT);
  }

  /** Its events count from 0: an even one starts a call, and the next ends it. */
  fires(index: number) {
    const call = Math.floor(index / 2);
    const fields = { tool_use_id: `toolu_${call}`, tool_input: { command: `make step-${call}`, description: "Build" } };
    return index % 2 ? this.#tell({ ...CALL_END, ...fields }, "afterTool") : this.#tell({ ...CALL_START, ...fields });
  }

  /** Ends when the hook would. */
  #tell(event: HookEvent, opening?: string) {
    const [{ url, token, folder }, conversation] = [this.gateway, `busy-${this.number}`];
    const Hook = {
      client: "claude",
      heading: { conversation, folder, opening: opening && { kind: opening }, sources: { status_folder: folder } },
      event: { ...event, session_id: conversation, cwd: folder },
      target: { url, token },
      name: { is_inherited: false },
      sends_text: true,
      has_self_check: false,
    };
    return new Promise<void>((resolve, reject) => {
      const socket = connect(this.socket).on("error", reject);
      socket.on("close", () => reject(new Error("a companion did not answer a hook")));
      socket.once("data", () => {
        resolve();
        socket.destroy();
      });
      socket.write(`${JSON.stringify({ Hook })}\n`);
    });
  }
}

/** Whose row this text is, and how many of its events it has. Only a frame counts the calls that have ended. */
export function readRow(row: string) {
  const numberAt = (pattern: RegExp) => Number(pattern.exec(row)?.[1]);
  const events = 2 * numberAt(/make step-(\d+)/) + 1 || 2 * numberAt(/"toolCalls":(\d+)/);
  return { agent: numberAt(/busy-(\d+)/), events };
}
