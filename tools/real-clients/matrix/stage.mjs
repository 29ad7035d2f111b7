// A rig whose client is connected to a gateway, and the conversation that the moments are about.
import { Rig } from "../rig.mjs";
import { Gateway, HeadwayError } from "./gateway.mjs";

export class Stage {
  terminal;
  /** The conversation's session, once Headway has shown one. */
  #key;
  /** The sessions from before the conversation began. */
  #older = new Set();

  static async start({ name, headway }, recorder, connectFlags = []) {
    const rig = await Rig.start(name);
    const stage = Object.assign(new Stage(), { rig, headway, recorder, gateway: new Gateway(rig, headway) });
    try {
      await stage.gateway.start();
      await rig.run(headway, ["connect", name, ...connectFlags]).catch(({ stderr }) => {
        throw new HeadwayError("an error from connect", { cause: stderr });
      });
    } catch (error) {
      await stage.stop();
      throw error;
    }
    return stage;
  }

  async rows() {
    return (await this.gateway.call("sessions.list")).sessions;
  }

  /** The conversation's row: that of the first session of this client to appear since it began. */
  async row() {
    const rows = await this.rows();
    const prefix = `agent:main:${this.rig.name}:`;
    this.#key ??= rows.find(({ key }) => key.startsWith(prefix) && !this.#older.has(key))?.key;
    return rows.find(({ key }) => key === this.#key);
  }

  /** Comes before the client starts anew. */
  async beginConversation() {
    await this.recorder?.listen(this.rig);
    this.#older = new Set((await this.rows()).map(({ key }) => key));
    this.#key = undefined;
  }

  async open(env) {
    await this.beginConversation();
    this.terminal = await this.rig.open(env);
  }

  async close() {
    const { terminal } = this;
    this.terminal = undefined;
    await terminal?.close();
  }

  /** Undoes what a scene left open, so that the next one starts at a prompt and with the script's change still to make. */
  async tidy() {
    const { rig } = this;
    await this.gateway.start();
    if (rig.has("started")) rig.write("finish", "");
    rig.model.release();
    await this.terminal?.settle().catch(() => this.close());
    await rig.run("rm", ["-f", "started", "finish"]);
    await rig.run("git", ["restore", "."], { cwd: rig.worktree });
    await rig.run("git", ["clean", "--force"], { cwd: rig.worktree });
  }

  async stop() {
    await this.gateway.stop();
    this.rig.stop();
  }
}
