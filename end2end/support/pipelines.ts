import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Flows } from "./flows.ts";
import type { Gateway } from "./gateway.ts";
import type { Process } from "./process.ts";

export interface Envelope {
  ok: boolean;
  flowId: string;
  status?: string;
  output?: unknown[];
  requiresApproval?: {
    prompt: string;
    items: unknown[];
    preview?: string;
    resumeToken: string;
    approvalId: string;
  } | null;
  requiresInput?: { prompt: string; subject?: unknown; resumeToken: string; approvalId: string } | null;
  error?: { type: string; message: string };
}

/** An envelope, and the exit code of the command that printed it. */
export type Printed = Envelope & { code: number };

/** A step that leaves its id in the trail, and then runs `more`. */
export const traced = (id: string, keys: object = {}, more = ":") => ({
  id,
  run: `echo ${id} >> trail; ${more}`,
  ...keys,
});

/** Shell text that lasts until the test calls `release`. */
export const HOLD = "until [ -e released ]; do sleep 0.05; done";

/** `headway pipeline`, with its files in the gateway's folder, where steps run too. */
export class Pipelines {
  constructor(private readonly gateway: Gateway) {}

  /** A list is the steps of the workflow `demo`; text is written as it is. */
  async write(workflow: object[] | object | string, file = "demo.lobster") {
    const whole = Array.isArray(workflow) ? { name: "demo", steps: workflow } : workflow;
    await writeFile(this.path(file), typeof whole === "string" ? whole : JSON.stringify(whole));
    return file;
  }

  async run(workflow: object[] | object | string, ...flags: string[]) {
    return printed(this.gateway.cli(["pipeline", "run", await this.write(workflow), ...flags]));
  }

  /** Returns while the first step runs. */
  async start(steps: object[]) {
    return this.gateway.rpc<Envelope>("pipelines.run", { file: this.path(await this.write(steps)), wait: false });
  }

  answer({ requiresApproval }: Envelope, answer: "yes" | "no", token?: string) {
    const args = ["pipeline", "resume", "--token", requiresApproval!.resumeToken, "--approve", answer];
    return printed(this.gateway.cli(args, { env: token ? { HEADWAY_TOKEN: token } : {} }));
  }

  respond({ requiresInput }: Envelope, response: unknown) {
    const args = ["--token", requiresInput!.resumeToken, "--response-json", JSON.stringify(response)];
    return printed(this.gateway.cli(["pipeline", "resume", ...args]));
  }

  retry({ flowId }: Envelope) {
    return printed(this.gateway.cli(["pipeline", "resume", "--flow", flowId, "--retry"]));
  }

  get({ flowId }: Pick<Envelope, "flowId">) {
    return this.gateway.rpc<Envelope>("pipelines.get", { flowId });
  }

  flow(run: Pick<Envelope, "flowId">) {
    return new Flows(this.gateway).get(run);
  }

  release() {
    return writeFile(this.path("released"), "");
  }

  /** The lines that steps have left in `file`. */
  async trail(file = "trail") {
    return (await readFile(this.path(file), "utf8").catch(() => "")).split("\n").slice(0, -1);
  }

  path(file: string) {
    return join(this.gateway.folder, file);
  }
}

export async function printed(command: Process): Promise<Printed> {
  const { code, stdout } = await command.exited;
  return { ...(JSON.parse(stdout) as Envelope), code };
}
