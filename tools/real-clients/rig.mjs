// One real coding client, offline: a throwaway HOME with a repository, a scripted model, and terminals.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { CLIENTS, MODULES } from "./clients/index.mjs";
import { Model } from "./model.mjs";
import { killStartedIn } from "./processes.mjs";
import { BUILD_SCRIPT } from "./scenarios.mjs";
import { RigError, Terminal } from "./terminal.mjs";

export const PROJECT = "billing";
export const BRANCH = "fix-rounding";

// Exit handlers do not run when a signal ends the process.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(1));

export class Rig {
  #terminals = 0;
  #stopAtExit = () => this.stop();

  static async start(name) {
    // Whatever their settings say, the clients try to reach their makers and package registries.
    if (String(Object.keys(networkInterfaces())) !== "lo") {
      throw new RigError("needs a network with only loopback, which scripts/real-clients makes");
    }
    const client = CLIENTS[name];
    const bin = join(MODULES, ".bin");
    if (!existsSync(join(bin, client.command))) throw new RigError(`${name} is not installed in REAL_CLIENTS_DIR`);

    const home = realpathSync(mkdtempSync(join(tmpdir(), "rig-")));
    const model = await Model.start(client);
    // Nothing else is inherited, so no real key or setting reaches a client.
    const env = {
      HOME: home,
      PATH: `${bin}:${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
      SHELL: "/bin/bash",
      LANG: "C.UTF-8",
      ...client.env(model.url, home),
    };
    const [repository, worktree] = [join(home, PROJECT), join(home, "worktree")];
    const rig = Object.assign(new Rig(), { name, client, home, model, env, repository, worktree });
    process.on("exit", rig.#stopAtExit);
    for (const [path, content] of Object.entries(client.files(model.url, [repository, worktree])))
      rig.write(path, content);
    await rig.#makeRepository();
    return rig;
  }

  /** Writes a text, or a value as JSON. The path starts at HOME. */
  write(path, content) {
    const file = resolve(this.home, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  }

  has(path) {
    return existsSync(resolve(this.home, path));
  }

  /** Runs a program as the rig's user, and resolves with its output. It rejects if the program fails or overstays. */
  async run(program, args, { cwd = this.home } = {}) {
    const running = promisify(execFile)(program, args, { env: this.env, cwd, timeout: 60_000, killSignal: "SIGKILL" });
    running.child.stdin.on("error", () => {}).end();
    return (await running).stdout;
  }

  tmux(...args) {
    return this.run("tmux", ["-u", "-f", "/dev/null", "-S", join(this.home, "tmux.sock"), ...args]);
  }

  /** Starts the client in a new terminal, and waits for its prompt. */
  async open(env = {}) {
    const name = `terminal${++this.#terminals}`;
    const variables = Object.entries(env).flatMap(([key, value]) => ["-e", `${key}=${value}`]);
    await this.tmux(
      "new-session",
      "-d",
      "-s",
      name,
      "-x",
      "130",
      "-y",
      "50",
      "-c",
      this.worktree,
      ...variables,
      "bash",
      "--norc",
    );
    const terminal = new Terminal(this, name);
    await terminal.start();
    return terminal;
  }

  /** Plays a scenario in the client's print mode, and resolves with what it printed. */
  print(scenario) {
    return this.run(this.client.command, [...this.client.printArgs, `do:${scenario}`], { cwd: this.worktree });
  }

  stop() {
    process.off("exit", this.#stopAtExit);
    killStartedIn(this.home);
    this.model.stop();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  async #makeRepository() {
    this.write(".gitconfig", "[user]\nname = Tester\nemail = tester@example.test\n");
    this.write(join(PROJECT, "invoice.py"), "def total(x): return x\n");
    this.write(join(PROJECT, "build.sh"), BUILD_SCRIPT);
    const git = (...args) => this.run("git", args, { cwd: this.repository });
    await git("init", "--initial-branch", "main");
    await git("add", ".");
    await git("commit", "--message", "Start");
    await git("worktree", "add", "-b", BRANCH, this.worktree);
  }
}
