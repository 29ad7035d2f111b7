// A scripted model on loopback, for one client.
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readAll } from "node:stream/consumers";
import { APIS } from "./apis.mjs";
import { SCENARIOS, TITLE } from "./scenarios.mjs";

/** The scenario that the latest prompt names, and how many of its steps the model has already played. */
function position(turns) {
  let [scenario, step] = [undefined, 0];
  for (const { isModel, text = "" } of turns) {
    const named = [...text.matchAll(/\bdo:(\w+)/g)].map((match) => match[1]).findLast((name) => name in SCENARIOS);
    if (named) [scenario, step] = [named, 0];
    else if (isModel) step++;
  }
  return { scenario, step };
}

export class Model {
  /** Each request of a conversation: `{scenario, step, body, isOpen}`. It is open until answered, or until the client hangs up. */
  requests = [];
  #client;
  #held = [];
  #server = createServer((request, response) =>
    this.#answer(request, response).catch((error) => {
      console.error(`the scripted model failed: ${error.stack}`);
      response.destroy();
    }),
  );

  static async start(client) {
    const model = new Model();
    model.#client = client;
    await once(model.#server.listen(0, "127.0.0.1"), "listening");
    model.url = `http://127.0.0.1:${model.#server.address().port}`;
    return model;
  }

  /** Answers every request that a `hold` step keeps waiting. */
  release() {
    for (const resume of this.#held.splice(0)) resume();
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #answer(request, response) {
    const { url } = request;
    const raw = await readAll(request);
    const json = (value, status = 200) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    const send = (event) => {
      if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
      if (event.type) response.write(`event: ${event.type}\n`);
      response.write(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
    };
    if (/count_?tokens/i.test(url)) return json({ input_tokens: 1200, totalTokens: 1200 });
    const api = APIS.find(({ path }) => path.test(url));
    if (!api || !raw) return json({}, 404);

    const body = JSON.parse(raw);
    const { tools, turns } = api.read(body);
    // Requests for a title or for routing come without tools.
    const step = tools.length > 0 ? await this.#nextStep(turns, raw, response) : { say: this.#client.aside(TITLE) };
    if (step.error)
      return json({ type: "error", error: { code: 400, type: "invalid_request_error", message: step.error } }, 400);
    api.write(step.say ? { text: step.say } : { calls: this.#calls(step, tools, body) }, { url, body, send, json });
    response.end();
  }

  async #nextStep(turns, body, response) {
    const record = { ...position(turns), body, isOpen: true };
    this.requests.push(record);
    response.on("close", () => (record.isOpen = false));
    const step = SCENARIOS[record.scenario]?.[record.step] ?? { say: "Noted." };
    if (step.hold) await new Promise((resume) => this.#held.push(resume));
    return step;
  }

  #calls(step, tools, body) {
    // Clients put their own prefixes and namespaces before a tool's name.
    const named = (name) => tools.find((tool) => tool === name) ?? tools.find((tool) => tool.endsWith(name)) ?? name;
    const kind = Object.keys(this.#client.tools).find((key) => key in step);
    const calls = step.card ? [["progress_card", { plan: step.card }]] : this.#client.tools[kind](step, body);
    return calls.map(([name, input]) => [named(name), input]);
  }
}
