// Tells Headway what opencode is doing, and with --control takes its orders.
// `headway connect opencode` writes this file, and replaces it.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const HOOK = ["headway", "hook", "opencode"];
const PASSED_ON = /^(permission\.replied|question\.|todo\.updated|session\.(idle|error))/;
const NEEDS_LISTENER = /^(session\.created|chat\.message|session\.idle|\w+\.asked)$/;
const PATIENCE_MS = 2000;

/** @typedef {Record<string, any>} Fields */

/**
 * Resolves with what the hook printed. A failure is never opencode's concern.
 * @param {Fields} event
 * @returns {Promise<string>}
 */
function runHook(event) {
  return new Promise((resolve) => {
    const [program = "", ...args] = HOOK;
    const hook = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"], timeout: PATIENCE_MS });
    let printed = "";
    hook.stdout.setEncoding("utf8").on("data", (text) => (printed += text));
    hook.on("error", () => resolve("")).on("close", () => resolve(printed));
    hook.stdin.on("error", () => {}).end(JSON.stringify(event));
  });
}

/**
 * Resolves with why it failed, if it did. Of several posts the first decides, and the rest tidy up.
 * @param {Fields} client
 * @param {string} id
 * @param {{ prompt?: string, posts?: Fields[] }} order
 */
async function obey(client, id, { prompt, posts = [] }) {
  const answers = [];
  if (prompt) {
    // Without its agent, a session that only plans would start to build.
    const { agent } = (await client.session.get({ path: { id } })).data;
    const body = { agent, parts: [{ type: "text", text: prompt }] };
    answers.push(await client.session.promptAsync({ path: { id }, body }));
  }
  for (const post of posts) answers.push(await client._client.post(post));
  const { ok, status } = answers[0].response;
  if (!ok) return status === 404 ? "it was answered in its terminal, or has ended" : `opencode answers ${status}`;
}

/** @param {{ client: Fields, directory: string }} context */
export const Headway = async ({ client, directory }) => {
  /** @type {Map<string, string>} */
  const parents = new Map();
  /** @type {Map<string, string>} */
  const titles = new Map();
  /** @type {Map<string, string>} Where a command runs, by its call. Its request does not say. */
  const workdirs = new Map();
  /** @type {Map<string, import("node:child_process").ChildProcess>} */
  const listeners = new Map();
  let queue = Promise.resolve("");
  let isListening = HOOK.includes("--control");

  /**
   * Keeps a hook waiting that prints the orders for a conversation.
   * @param {string} session
   */
  function listen(session) {
    if (!isListening || listeners.has(session)) return;
    const [program = "", ...args] = HOOK;
    const hook = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] });
    const forget = () => listeners.delete(session);
    listeners.set(session, hook.on("error", forget).on("close", forget));
    const event = { hook_event_name: "listen", session_id: session, cwd: directory, pid: process.pid };
    hook.stdin.on("error", () => {}).end(JSON.stringify(event));
    createInterface({ input: hook.stdout }).on("line", async (line) => {
      const order = JSON.parse(line);
      const failure = await obey(client, session, order).catch(String);
      // A message's receipt is the prompt that it causes.
      if (failure || !order.prompt) tell("order.ended", session, { order: order.order, failure });
    });
  }

  /**
   * Events go one at a time, so that they arrive in order.
   * @param {string} name
   * @param {string | undefined} session
   * @param {Fields} fields
   */
  function tell(name, session, fields) {
    if (!session) return queue;
    let root = session;
    for (let parent; (parent = parents.get(root));) root = parent;
    const agent_id = root === session ? undefined : session;
    const event = { ...fields, hook_event_name: name, session_id: root, agent_id, cwd: directory, pid: process.pid };
    queue = queue.then(() => runHook(event)).catch(() => "");
    if (NEEDS_LISTENER.test(name)) queue.then(() => listen(root)).catch(() => {});
    return queue;
  }

  /** @param {{ event: { type: string, properties: Fields } }} input */
  async function event({ event: { type, properties } }) {
    const { info, part, sessionID } = properties;
    if (type === "permission.asked") {
      const workdir = workdirs.get(properties.tool?.callID);
      tell(type, sessionID, { ...properties, metadata: { ...properties.metadata, workdir } });
    } else if (PASSED_ON.test(type)) {
      tell(type, sessionID, properties);
    } else if (type === "session.deleted") {
      tell(type, info.id, {});
    } else if (type === "session.created" || type === "session.updated") {
      if (info.parentID) parents.set(info.id, info.parentID);
      else if (titles.get(info.id) !== info.title) tell(type, info.id, { title: info.title });
      titles.set(info.id, info.title);
    } else if (type === "message.part.updated" && part.type === "text" && part.time?.end && !part.synthetic) {
      tell("text.ended", part.sessionID, { text: part.text });
    } else if (type === "message.part.updated" && part.type === "tool" && part.state.status === "error") {
      tell("tool.failed", part.sessionID, { tool: part.tool, callID: part.callID, args: part.state.input });
    }
  }

  return {
    event,
    "chat.message": async (/** @type {Fields} */ input, /** @type {{ parts: Fields[] }} */ { parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      tell("chat.message", input.sessionID, { prompt: typed.map((part) => part.text).join("\n") });
    },
    "tool.execute.before": async (/** @type {Fields} */ input, /** @type {Fields} */ { args }) => {
      if (args?.workdir) workdirs.set(input.callID, args.workdir);
      const told = tell("tool.execute.before", input.sessionID, { ...input, args });
      // Headway's MCP server learns from this event which conversation the card belongs to.
      if (input.tool.endsWith("progress_card")) await told;
    },
    "tool.execute.after": async (/** @type {Fields} */ input, /** @type {Fields | undefined} */ result) => {
      workdirs.delete(input.callID);
      const printed = await tell("tool.execute.after", input.sessionID, input);
      if (printed && typeof result?.output === "string") result.output += `\n\n${JSON.parse(printed).words}`;
    },
    dispose: async () => {
      isListening = false;
      listeners.forEach((hook) => hook.kill());
      await queue;
    },
  };
};
