import { Refusal, type Reply } from "../http.ts";
import { ChatService, scalar, type Content, type Request } from "./service.ts";

const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

interface Block {
  type: string;
  text?: { type: "plain_text" | "mrkdwn"; text: string };
}

const ok = (fields: object): Reply => ({ status: 200, body: { ok: true, ...fields } });
const refusal = (error: string) => new Refusal(error, { status: 200, body: { ok: false, error } });

/** The Web API. A message to the user `U1` lands in the channel `D1`, as a direct message does. */
export class Slack extends ChatService {
  readonly name = "slack";
  token = "xoxb-slack-secret";

  /** The errors of the next calls of `chat.postMessage`. Its reference lists passing ones that come with a 200. */
  readonly postErrors: string[] = [];

  readonly #blocks = new Map<string, unknown>();

  protected async route(request: Request) {
    const reply = await this.#call(request);
    // Each method's reference, "Warnings": a success may carry one.
    if (reply.body && request.headers["content-type"] === "application/json") {
      Object.assign(reply.body, { warning: "missing_charset", response_metadata: { warnings: ["missing_charset"] } });
    }
    return reply;
  }

  #call(request: Request) {
    const { path, headers, body } = request;
    if (headers.authorization !== `Bearer ${this.token}`) throw refusal("invalid_auth");
    const named = scalar(body.channel) ?? "";
    switch (path) {
      case "/auth.test":
        return ok({ user_id: "U0BOT" });
      case "/chat.postMessage": {
        const channel = named.replace(/^U/, "D");
        return this.attend("send", channel, request, () => {
          const error = this.postErrors.shift();
          if (error) throw refusal(error);
          const { id } = this.add(channel, read(body, body.mrkdwn !== false), scalar(body.thread_ts));
          this.#blocks.set(id, body.blocks);
          return ok({ channel, ts: id });
        });
      }
      case "/chat.update":
        return this.attend("edit", named, request, () => {
          const message = this.find(named, body.ts, refusal("message_not_found"));
          if (Buffer.byteLength(scalar(body.text) ?? "") > 4000) throw refusal("msg_too_long");
          const blocks = body.blocks ?? this.#blocks.get(message.id);
          // This method has no `mrkdwn` argument, so its text is always markup.
          this.change(message, read({ ...body, blocks }, true));
          this.#blocks.set(message.id, blocks);
          return ok({ channel: named, ts: message.id });
        });
      case "/chat.delete":
        return this.attend("delete", named, request, () => {
          this.find(named, body.ts, refusal("message_not_found")).isDeleted = true;
          return ok({ channel: named, ts: body.ts });
        });
      default:
        throw refusal("unknown_method");
    }
  }

  /** Docs, "Rate limits": only the header says how long. */
  protected tooManyRequests(seconds: number) {
    return {
      status: 429,
      headers: { "retry-after": String(Math.ceil(seconds)) },
      body: { ok: false, error: "ratelimited" },
    };
  }

  protected chatNotFound() {
    return refusal("channel_not_found");
  }

  protected rates(): [number, number][] {
    return [[1, 1]];
  }

  protected messageId(count: number) {
    return `1700000000.${String(count).padStart(6, "0")}`;
  }
}

/** Blocks are shown in place of the text, which then only serves notifications. */
function read(body: Request["body"], isMarkup: boolean): Content {
  const [text, blocks] = [scalar(body.text) ?? "", (body.blocks ?? []) as Block[]];
  if (!text && blocks.length === 0) throw refusal("no_text");
  const linksNames = body.link_names === true || body.parse === "full";
  const fallback = readText(text, isMarkup, linksNames);
  if (blocks.length === 0) return fallback;
  // Block Kit reference: 50 blocks in a message, and 1 to 3,000 characters in a section.
  if (blocks.length > 50) throw refusal("invalid_blocks");
  const parts = blocks.map(({ type, text }) => {
    if (type !== "section" || !text?.text || [...text.text].length > 3000) throw refusal("invalid_blocks");
    return text.type === "mrkdwn"
      ? readText(text.text, true, true)
      : { text: unescaped(text.text), styled: [], pings: [] };
  });
  return {
    text: parts.map(({ text }) => text).join("\n"),
    styled: parts.flatMap(({ styled }) => styled),
    pings: [fallback, ...parts].flatMap(({ pings }) => pings),
  };
}

function readText(source: string, isMarkup: boolean, linksNames: boolean): Content {
  const pings = [...(source.match(/<[!@][^>]+>/g) ?? []), ...((linksNames && source.match(/(?<![\w<])@\w+/g)) || [])];
  const styled: string[] = [];
  const style = (_: string, __: string, words: string) => (styled.push(words), words);
  const text = isMarkup ? source.replace(/(?<!\w)([*_~`])(\S(?:.*?\S)??)\1(?!\w)/g, style) : source;
  return { text: unescaped(text), styled, pings };
}

function unescaped(text: string) {
  return text.replace(/&\w+;/g, (entity) => ENTITIES[entity] ?? entity);
}
