// The four model APIs, as far as the clients need them.
// `read` gives a request's tool names and its turns: {isModel} or {text}, where text leaves out tool results.
// `write` answers with `text`, or with `calls` as [name, input] pairs, through `send` (one event) or `json` (the whole body).
import { randomUUID } from "node:crypto";

const newId = (prefix) => `${prefix}_${randomUUID().replaceAll("-", "").slice(0, 16)}`;
const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n");
const turn = (isModel, content) => (isModel ? { isModel } : { text: textOf(content) });

const anthropicMessages = {
  path: /\/messages/,
  read: ({ tools = [], messages }) => ({
    tools: tools.map(({ name }) => name),
    turns: messages.map(({ role, content }) => turn(role === "assistant", content)),
  }),
  write({ text, calls }, { body, send, json }) {
    const blocks = calls?.map(([name, input]) => ({ type: "tool_use", id: newId("toolu"), name, input })) ?? [
      { type: "text", text },
    ];
    const usage = { input_tokens: 1200, output_tokens: 40 };
    const message = { id: newId("msg"), type: "message", role: "assistant", model: body.model, content: [], usage };
    const stop_reason = calls ? "tool_use" : "end_turn";
    if (!body.stream) return json({ ...message, content: blocks, stop_reason });
    send({ type: "message_start", message });
    for (const [index, block] of blocks.entries()) {
      const delta = calls
        ? { type: "input_json_delta", partial_json: JSON.stringify(block.input) }
        : { type: "text_delta", text };
      send({
        type: "content_block_start",
        index,
        content_block: { ...block, ...(calls ? { input: {} } : { text: "" }) },
      });
      send({ type: "content_block_delta", index, delta });
      send({ type: "content_block_stop", index });
    }
    send({ type: "message_delta", delta: { stop_reason }, usage });
    send({ type: "message_stop" });
  },
};

const openaiResponses = {
  path: /\/responses/,
  read: ({ tools = [], input }) => ({
    // A tool in a namespace is named "namespace/tool" here.
    tools: [...tools, ...input.flatMap((item) => item.tools ?? [])].flatMap(
      (tool) => tool.tools?.map(({ name }) => `${tool.name}/${name}`) ?? [tool.name ?? tool.type],
    ),
    turns: input.map(({ role, type, content }) => turn(role === "assistant" || type === "function_call", content)),
  }),
  write({ text, calls }, { send }) {
    const id = newId("resp");
    const items = calls?.map(([path, input]) => {
      const [name, namespace] = path.split("/").reverse();
      return { type: "function_call", call_id: newId("call"), name, namespace, arguments: JSON.stringify(input) };
    }) ?? [{ type: "message", role: "assistant", id: newId("msg"), content: [{ type: "output_text", text }] }];
    send({ type: "response.created", response: { id } });
    for (const item of items) send({ type: "response.output_item.done", item });
    send({
      type: "response.completed",
      response: { id, usage: { input_tokens: 1200, output_tokens: 40, total_tokens: 1240 } },
    });
  },
};

const openaiChat = {
  path: /\/chat\/completions/,
  read: ({ tools = [], messages }) => ({
    tools: tools.map((tool) => tool.function.name),
    turns: messages
      .filter(({ role }) => role !== "tool")
      .map(({ role, content }) => turn(role === "assistant", content)),
  }),
  write({ text, calls }, { body, send }) {
    const head = { id: newId("chat"), object: "chat.completion.chunk", created: 1, model: body.model };
    const tool_calls = calls?.map(([name, input], index) => ({
      index,
      id: newId("call"),
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
    const usage = { prompt_tokens: 1200, completion_tokens: 40, total_tokens: 1240 };
    send({
      ...head,
      choices: [{ index: 0, delta: { role: "assistant", content: text, tool_calls }, finish_reason: null }],
    });
    send({ ...head, choices: [{ index: 0, delta: {}, finish_reason: calls ? "tool_calls" : "stop" }], usage });
    send("[DONE]");
  },
};

const gemini = {
  path: /generateContent/i,
  read: ({ tools = [], contents }) => ({
    tools: tools.flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name),
    turns: contents.map(({ role, parts }) => turn(role === "model", parts)),
  }),
  write({ text, calls }, { url, send, json }) {
    const parts = calls?.map(([name, args]) => ({ functionCall: { name, args } })) ?? [{ text }];
    (url.includes("stream") ? send : json)({
      candidates: [{ index: 0, finishReason: "STOP", content: { role: "model", parts } }],
      usageMetadata: { promptTokenCount: 1200, candidatesTokenCount: 40, totalTokenCount: 1240 },
    });
  },
};

export const APIS = [anthropicMessages, openaiResponses, openaiChat, gemini];
