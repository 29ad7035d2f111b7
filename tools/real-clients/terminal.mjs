// One client in one tmux window, driven as a person would.
import { setTimeout as sleep } from "node:timers/promises";
import { childrenOf, kill } from "./processes.mjs";

/** The client did not do what the script expects, so nothing can be said about the product under test. */
export class RigError extends Error {}

export class Terminal {
  firstPrompt;
  #rig;
  #target;
  /** Where the requests of the latest prompt begin. */
  #firstRequest = 0;

  constructor(rig, name) {
    this.#rig = rig;
    this.#target = `=${name}:`;
  }

  get #client() {
    return this.#rig.client;
  }

  screen() {
    return this.#rig.tmux("capture-pane", "-p", "-J", "-t", this.#target);
  }

  /** `what` is a text, or the name of one of the client's screen patterns. */
  async shows(what) {
    const screen = await this.screen();
    return this.#client.screen[what]?.test(screen) ?? screen.includes(what);
  }

  /** Polls until `probe` gives a truthy value, and returns it. The error carries the screen. */
  async until(what, probe, ms = 20_000) {
    for (const deadline = Date.now() + ms; Date.now() < deadline; await sleep(100)) {
      const value = await probe();
      if (value) return value;
    }
    throw Object.assign(new RigError(`timed out waiting for ${what}`), { screen: await this.screen().catch(() => "") });
  }

  sees(what) {
    return this.until(`"${what}" on the screen`, () => this.shows(what));
  }

  /** The model's request for that step since the latest prompt, if it has come. */
  request(scenario, step) {
    return this.#rig.model.requests
      .slice(this.#firstRequest)
      .findLast((r) => r.scenario === scenario && r.step === step);
  }

  reaches(scenario, step = 0) {
    return this.until(`step ${step} of do:${scenario}`, () => this.request(scenario, step));
  }

  async press(...keys) {
    for (const key of keys) {
      // Keys that come at once count as a paste, and a dialog ignores those of its first moments.
      await sleep(400);
      await this.#rig.tmux("send-keys", "-t", this.#target, key);
    }
  }

  async start() {
    const { command, greeting } = this.#client;
    await this.#rig.tmux("send-keys", "-t", this.#target, command, "Enter");
    await this.until(
      `${command} to start`,
      async () => {
        if (greeting?.screen.test(await this.screen())) await this.press(...greeting.keys);
        return this.shows("ready");
      },
      120_000,
    );
  }

  /** Sends a prompt that plays `scenario`, and resolves with its first request to the model. */
  async play(scenario) {
    const prompt = `Please do:${scenario}`;
    this.firstPrompt ??= prompt;
    this.#firstRequest = this.#rig.model.requests.length;
    // After Esc, some clients put the old prompt back into the input.
    await this.#rig.tmux("send-keys", "-t", this.#target, "C-u");
    await sleep(200);
    await this.#rig.tmux("send-keys", "-t", this.#target, "-l", prompt);
    await this.sees(prompt);
    await this.press("Enter");
    return this.reaches(scenario);
  }

  allow() {
    return this.press(...this.#client.keys.allow);
  }
  /** Picks a question's first option. */
  answer() {
    return this.press(...this.#client.keys.answer);
  }
  /** Esc at a dialog. */
  dismiss() {
    return this.press("Escape");
  }
  /** Esc in mid-turn. */
  interrupt() {
    return this.press(...this.#client.keys.interrupt);
  }

  async showsDialog() {
    return (await this.shows("permission")) || this.shows("question");
  }

  /** Allows every dialog on the way to that step, and resolves with how many there were. */
  async allowUpTo(scenario, step) {
    let dialogs = 0;
    await this.until(`step ${step} of do:${scenario}`, async () => {
      if (this.request(scenario, step)) return true;
      if (!(await this.shows("permission"))) return false;
      dialogs++;
      await this.allow();
      await sleep(1000);
    });
    return dialogs;
  }

  /** Lets whatever is under way run out, dismissing its dialogs, until the client waits for a prompt. */
  async settle() {
    let calmSince;
    await this.until("the client to come to rest", async () => {
      this.#rig.model.release();
      const hasDialog = await this.showsDialog();
      if (hasDialog) await this.dismiss().then(() => sleep(1000));
      const isBusy = hasDialog || this.#rig.model.requests.some(({ isOpen }) => isOpen) || (await this.shows("busy"));
      calmSince = isBusy ? undefined : (calmSince ?? Date.now());
      return calmSince && Date.now() - calmSince > 600;
    });
  }

  /** `kill -9` of the client alone: the terminal stays, and hooks and servers are left to notice. */
  async kill() {
    const shell = Number(await this.#rig.tmux("display", "-p", "-t", this.#target, "#{pane_pid}"));
    const pids = childrenOf(shell);
    if (pids.length === 0) throw new RigError("the client is not running");
    // A launcher from npm runs the client as its child, which would work on without it.
    const launched = this.#client.hasLauncher ? pids.flatMap(childrenOf) : [];
    [...pids, ...launched].forEach(kill);
  }

  close() {
    return this.#rig.tmux("kill-session", "-t", this.#target);
  }
}
