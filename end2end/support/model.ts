import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import type { Gateway } from "./gateway.ts";
import { test as base } from "./test.ts";
import { keyOf } from "./wire.ts";

/** A request from the gateway, which waits until the test replies. */
export class ModelRequest {
  #calls = 0;

  constructor(
    private readonly body: { messages: unknown[] },
    private readonly response: ServerResponse,
  ) {}

  /** The newest message that the model was given, as JSON. */
  get lastMessage() {
    return JSON.stringify(this.body.messages.at(-1));
  }

  /** Every message that the model was given, as JSON. */
  get context() {
    return JSON.stringify(this.body.messages);
  }

  says(text: string) {
    this.streams(text).finish();
  }

  calls(tool: string, args: object) {
    this.streamsCall(tool, args).finish();
  }

  /** Status 400 is not retried. */
  fails(message: string, status = 400) {
    this.response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error: { message } }));
  }

  /** Sends some text and holds the reply open until `finish`. */
  streams(text: string) {
    return this.#send({ content: text });
  }

  streamsCall(name: string, args: object) {
    const call = { index: this.#calls++, id: randomUUID(), function: { name, arguments: JSON.stringify(args) } };
    return this.#send({ tool_calls: [call] });
  }

  finish() {
    this.#send({}, this.#calls > 0 ? "tool_calls" : "stop");
    this.response.end("data: [DONE]\n\n");
  }

  #send(delta: object, finishReason: string | null = null) {
    if (!this.response.headersSent) this.response.writeHead(200, { "content-type": "text/event-stream" });
    this.response.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason: finishReason }] })}\n\n`);
    return this;
  }
}

/** An OpenAI-compatible model server on loopback, whose every reply a test dictates. */
export class ScriptedModel {
  readonly #requests: ModelRequest[] = [];
  readonly #server = createServer((request, response) => {
    // `headway doctor` only looks whether anything answers.
    if (request.method !== "POST") return void response.end();
    readText(request).then(
      (body) => {
        this.#requests.push(new ModelRequest(JSON.parse(body) as { messages: unknown[] }, response));
        this.#server.emit("asked");
      },
      () => response.destroy(),
    );
  });

  private constructor(
    /** An empty folder for the agent's file tools and commands. */
    readonly workspace: string,
  ) {}

  static async start() {
    const model = new ScriptedModel(await mkdtemp(join(tmpdir(), "headway-workspace-")));
    await once(model.#server.listen(0, "127.0.0.1"), "listening");
    return model;
  }

  /** The part of `headway.toml` that gives the agent `main` this model and workspace. */
  get config() {
    return `
      [providers.scripted]
      api = "openai"
      baseUrl = "http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1/"

      [agents.main]
      model = "scripted/large"
      workspace = ${JSON.stringify(this.workspace)}
    `;
  }

  /** Waits for the oldest request that has not been taken yet. */
  async next(): Promise<ModelRequest> {
    for (;;) {
      const request = this.#requests.shift();
      if (request) return request;
      await once(this.#server, "asked");
    }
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
    this.#server.close().closeAllConnections();
    await rm(this.workspace, { recursive: true });
  }
}

/** Tests whose gateway talks to `model`. `moreConfig` goes at the top of its `headway.toml`. */
export const test = base.extend<{ model: ScriptedModel; moreConfig: string }>({
  moreConfig: ["", { option: true }],

  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  model: async ({}, use) => {
    const model = await ScriptedModel.start();
    await use(model);
    await model.dispose();
  },

  config: ({ model, moreConfig }, use) => use(`${moreConfig}\n${model.config}`),
});
