import type { Gateway } from "./gateway.ts";

export interface Job {
  id: string;
  name: string;
  enabled: boolean;
  status: string;
  schedule: object;
  state: { nextRunAtMs?: number; lastRunAtMs?: number; consecutiveErrors?: number };
}

export interface JobRun {
  runId: string;
  ts: number;
  runAtMs: number;
  status: string;
  completionStatus: string;
  summary?: string;
  error?: string;
  flowId: string;
}

/** A schedule whose slot no test lives to see. */
export const RARELY = ["--every", "300d"];

export const toSlack = (chat: string) => ["--announce", "--channel", "slack", "--to", `channel:${chat}`];

/** `headway cron`. */
export class Jobs {
  constructor(private readonly gateway: Gateway) {}

  async cron<Answer = Job>(...args: string[]) {
    return JSON.parse(await this.gateway.headway("cron", ...args)) as Answer;
  }

  add(name: string, ...flags: string[]) {
    return this.cron("add", "--name", name, ...flags);
  }

  /** Runs it now, and returns its log entry with the command's exit code. */
  async run({ id }: Job) {
    const { code, stdout } = await this.gateway.cli(["cron", "run", id, "--wait"]).exited;
    return { ...(JSON.parse(stdout) as { run: JobRun }).run, code };
  }

  get({ id }: Job) {
    return this.gateway.rpc<Job>("cron.get", { id });
  }

  /** Disabled ones too. */
  async names() {
    return (await this.gateway.rpc<{ jobs: Job[] }>("cron.list", { includeDisabled: true })).jobs.map(
      ({ name }) => name,
    );
  }

  /** Newest first. */
  async runs({ id }: Job) {
    return (await this.gateway.rpc<{ entries: JobRun[] }>("cron.runs", { id })).entries;
  }
}
