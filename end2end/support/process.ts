import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";

export interface Outcome {
  /** As a shell reports it: 128 plus the signal's number if one ended the process. */
  code: number;
  stdout: string;
  stderr: string;
}

export interface ProcessOptions {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  input?: string;
}

/** A child process whose output can be read while it runs. */
export class Process {
  stdout = "";
  stderr = "";
  readonly exited: Promise<Outcome>;
  readonly #child: ChildProcessWithoutNullStreams;

  constructor(command: string, args: string[], { input, ...options }: ProcessOptions = {}) {
    this.#child = spawn(command, args, options);
    this.#child.stdout.setEncoding("utf8").on("data", (text: string) => (this.stdout += text));
    this.#child.stderr.setEncoding("utf8").on("data", (text: string) => (this.stderr += text));
    this.#child.stdin.end(input);
    this.exited = once(this.#child, "close").then(() => {
      const { exitCode, signalCode } = this.#child;
      const code = signalCode ? 128 + constants.signals[signalCode] : Number(exitCode);
      return { code, stdout: this.stdout, stderr: this.stderr };
    });
  }

  get pid() {
    return this.#child.pid;
  }

  /** Waits for `pattern` on stdout and returns its first group, or else the whole match. */
  async printed(pattern: RegExp): Promise<string> {
    for (;;) {
      const match = pattern.exec(this.stdout);
      if (match) return match[1] ?? match[0];
      const next = await Promise.race([once(this.#child.stdout, "data"), this.exited]);
      if ("code" in next) throw new Error(`exited with ${next.code} before printing ${pattern}\n${next.stderr}`);
    }
  }

  /** Waits for the end and returns stdout; any exit code but 0 is thrown. */
  async succeeded(): Promise<string> {
    const { code, stdout, stderr } = await this.exited;
    if (code !== 0) throw new Error(`${this.#child.spawnargs.join(" ")} exited with ${code}\n${stdout}${stderr}`);
    return stdout;
  }

  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<Outcome> {
    this.#child.kill(signal);
    return this.exited;
  }
}
