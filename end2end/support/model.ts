import { randomUUID } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Gateway } from "./gateway.ts";
import { anthropic } from "./models/anthropic.ts";
import { chatCompletions, deepSeek, geminiCompatible, mistral, reasoningModel } from "./models/chat-completions.ts";
import { API_KEY } from "./models/dialect.ts";
import { gemini } from "./models/gemini.ts";
import { responses } from "./models/responses.ts";
import { ModelServer } from "./models/server.ts";
import { test as base } from "./test.ts";
import { keyOf } from "./wire.ts";

export type { ModelRequest } from "./models/server.ts";

const DIALECTS = {
  "chat completions": chatCompletions,
  "a reasoning model on chat completions": reasoningModel,
  DeepSeek: deepSeek,
  Mistral: mistral,
  "Gemini on chat completions": geminiCompatible,
  Responses: responses,
  Anthropic: anthropic,
  Gemini: gemini,
};

export type DialectName = keyof typeof DIALECTS;

/** A strict model service whose every reply a test dictates. A refusal that the test does not take fails it. */
export class ScriptedModel {
  private constructor(
    private readonly server: ModelServer,
    /** An empty folder for the agent's file tools and commands. */
    readonly workspace: string,
  ) {}

  static async start(dialect: DialectName = "chat completions", name = DIALECTS[dialect].model) {
    const server = await new ModelServer(DIALECTS[dialect], name).start();
    return new ScriptedModel(server, await mkdtemp(join(tmpdir(), "headway-workspace-")));
  }

  get baseUrl() {
    return this.server.baseUrl;
  }

  /** The part of `headway.toml` that gives the agent `main` this model and workspace. */
  get config() {
    const { dialect, model } = this.server;
    return `
      [providers.scripted]
      api = "${dialect.api}"
      baseUrl = "${this.baseUrl}"
      ${dialect.authorize ? `apiKey = "${API_KEY}"` : ""}

      [agents.main]
      model = "scripted/${model}"
      workspace = ${JSON.stringify(this.workspace)}
    `;
  }

  /** Waits for the oldest request that has not been taken yet. */
  next() {
    return this.server.next();
  }

  /** Waits for a refusal that the test expects. */
  refusal() {
    return this.server.refusal();
  }

  async says(text: string) {
    (await this.next()).says(text);
  }

  async calls(tool: string, args: object) {
    (await this.next()).calls(tool, args);
  }

  /** Adds `count` messages to a session: "Question 1", "Answer 1", "Question 2" and so on. */
  async fillTranscript(gateway: Gateway, name: string, count: number, answer = (turn: number) => `Answer ${turn}`) {
    for (let turn = 1; turn <= count / 2; turn += 1) {
      const params = { sessionKey: keyOf(name), message: `Question ${turn}`, idempotencyKey: randomUUID() };
      const send = async () => (await gateway.rpc<{ status: string }>("chat.send", params)).status;
      await send();
      await this.says(answer(turn));
      // Repeating a message's key only asks whether it has been dealt with.
      while ((await send()) !== "ok");
    }
  }

  async dispose() {
    try {
      this.server.dispose();
    } finally {
      await rm(this.workspace, { recursive: true });
    }
  }
}

interface Fixtures {
  model: ScriptedModel;
  dialect: DialectName;
  /** In place of the dialect's usual model. */
  modelName: string | undefined;
  /** Goes at the top of `headway.toml`. */
  moreConfig: string;
  /** Goes at the end of `headway.toml`, which is inside `[agents.main]`. */
  agentConfig: string;
}

/** Tests whose gateway talks to `model`. */
export const test = base.extend<Fixtures>({
  dialect: ["chat completions", { option: true }],
  modelName: [undefined, { option: true }],
  moreConfig: ["", { option: true }],
  agentConfig: ["", { option: true }],

  model: async ({ dialect, modelName }, use) => {
    const model = await ScriptedModel.start(dialect, modelName);
    await use(model);
    await model.dispose();
  },

  config: ({ model, moreConfig, agentConfig }, use) => use(`${moreConfig}\n${model.config}\n${agentConfig}`),
});
