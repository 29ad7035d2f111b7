import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Gateway } from "./gateway.ts";
import { headwayBinary } from "./paths.ts";
import { test as base, expect } from "./test.ts";

export const CTRL = { C: "\x03", D: "\x04", Z: "\x1a", BACKSLASH: "\x1c" };
const PROMPT = "ready> ";

/** An interactive bash on a pseudo-terminal of util-linux's `script`. Its `headway run` reports to the session `job`. */
export class PseudoTerminal {
  #unread = "";
  #device = "";
  readonly #script: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<unknown>;

  private constructor(private readonly gateway: Gateway) {
    const { folder, env } = gateway;
    const shell = `exec env PS1='${PROMPT}' HISTFILE= bash --norc --noediting`;
    this.#script = spawn("script", ["--quiet", "--command", shell, "/dev/null"], {
      cwd: folder,
      env: { ...env, PATH: `${dirname(headwayBinary)}:${env.PATH}`, TERM: "xterm", HEADWAY_SESSION: "job" },
    });
    this.#script.stdout.setEncoding("utf8").on("data", (text: string) => (this.#unread += text));
    this.#closed = once(this.#script, "close");
  }

  static async open(gateway: Gateway) {
    const terminal = new PseudoTerminal(gateway);
    await terminal.prompt();
    terminal.#device = (await terminal.run("ulimit -c 0; tty")).trim();
    await terminal.resize(24, 80);
    return terminal;
  }

  press(keys: string) {
    this.#script.stdin.write(keys);
  }

  /** Types a line, and reads past its echo. */
  async enter(line: string) {
    this.press(`${line}\r`);
    await this.shows(`${line}\r\n`);
  }

  /** Waits for `text`, and returns what came between the last thing that was waited for and it. */
  async shows(text: string) {
    await expect.poll(() => this.#unread, { intervals: [20] }).toContain(text);
    const at = this.#unread.indexOf(text);
    const before = this.#unread.slice(0, at);
    this.#unread = this.#unread.slice(at + text.length);
    return before;
  }

  prompt() {
    return this.shows(PROMPT);
  }

  /** Returns what the line printed, as the terminal got it. */
  async run(line: string) {
    await this.enter(line);
    return this.prompt();
  }

  /** Waits for the prompt. */
  async exitCode() {
    await this.prompt();
    return Number(await this.run("echo $?"));
  }

  /** Saves a bash script in the shell's folder. */
  async save(name: string, script: string) {
    await writeFile(join(this.gateway.folder, name), `#!/usr/bin/env bash\n${script}\n`, { mode: 0o755 });
  }

  /** Starts a script as `./job`, which `line` names. */
  async start(script: string, line = "headway run -- ./job") {
    await this.save("job", script);
    await this.enter(line);
  }

  async resize(rows: number, columns: number) {
    await this.#stty("rows", String(rows), "columns", String(columns));
  }

  modes() {
    return this.#stty("--save");
  }

  /** As when its window is closed. */
  async close() {
    this.#script.kill("SIGKILL");
    await this.#closed;
  }

  #stty(...settings: string[]) {
    return this.gateway.spawn("stty", ["--file", this.#device, ...settings]).succeeded();
  }
}

export const test = base.extend<{ terminal: PseudoTerminal }>({
  terminal: async ({ gateway }, use) => {
    base.skip(process.platform !== "linux", "the pseudo-terminal comes from util-linux");
    const terminal = await PseudoTerminal.open(gateway);
    await use(terminal);
    await terminal.close();
  },
});
