// Lobster and Headway behind one interface, each with its own copy of a case's files.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { Process } from "../../end2end/support/process.ts";
import type { Case } from "./cases.ts";

interface Request {
  resumeToken?: string;
  approvalId?: string;
}

export interface Envelope {
  ok: boolean;
  flowId?: string;
  status?: string;
  requiresApproval?: (Request & { prompt: string; preview?: string; items?: unknown[] }) | null;
  requiresInput?: (Request & { responseSchema: unknown; subject?: { text?: unknown } | null }) | null;
  error?: { type: string; message: string };
}

export interface Engine {
  run: () => Promise<Envelope>;
  resume: (token: string, answer: string[]) => Promise<Envelope>;
}

const PATIENCE_MS = 30_000;
/** Those that steps name as their cwd. */
const FOLDERS = ["east", "west"];

export async function lobster(gateway: Gateway, example: Case): Promise<Engine> {
  const program = process.env.LOBSTER_BIN;
  if (!program) throw new Error("LOBSTER_BIN is not set. Run this through scripts/compare-lobster.");
  const cwd = await unpack(gateway, example, "lobster");
  const env = {
    PATH: gateway.env.PATH,
    HOME: gateway.env.HOME,
    TZ: "UTC",
    LOBSTER_STATE_DIR: join(cwd, "..", "state"),
    LOBSTER_APPROVAL_APPROVED_BY: "owner",
  };
  const call = (...args: string[]) => envelopeOf(new Process(process.execPath, [program, ...args], { cwd, env }));
  return {
    run: () => call("run", "--mode", "tool", "--file", example.main, ...argumentsOf(example)),
    resume: (token, answer) => call("resume", "--token", token, ...answer),
  };
}

export async function headway(gateway: Gateway, example: Case): Promise<Engine> {
  const cwd = await unpack(gateway, example, "headway");
  const call = (...args: string[]) => envelopeOf(gateway.cli(["pipeline", ...args], { cwd }));
  return {
    run: () => call("run", example.main, ...argumentsOf(example)),
    resume: (token, answer) => call("resume", "--token", token, ...answer),
  };
}

const argumentsOf = ({ argsJson }: Case) => (argsJson ? ["--args-json", argsJson] : []);

/** Steps print the name of their folder, so it is the same for both engines. */
async function unpack(gateway: Gateway, { seed, files }: Case, engine: string) {
  const root = join(gateway.folder, `${engine}-${seed}`, "work");
  for (const folder of FOLDERS) await mkdir(join(root, folder), { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), text);
  }
  return root;
}

async function envelopeOf(command: Process) {
  const timer = setTimeout(() => void command.stop("SIGKILL"), PATIENCE_MS);
  const { code, stdout, stderr } = await command.exited.finally(() => clearTimeout(timer));
  try {
    return JSON.parse(stdout) as Envelope;
  } catch {
    return { ok: false, error: { type: "no_envelope", message: `exit code ${code}: ${stdout}${stderr}` } };
  }
}
