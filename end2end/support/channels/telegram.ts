import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { ChatService, Refusal, scalar, type Content, type Message, type Reply, type Request } from "./service.ts";

const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"' };
const TAGS = [
  "a",
  "b",
  "blockquote",
  "code",
  "del",
  "em",
  "i",
  "ins",
  "pre",
  "s",
  "strike",
  "strong",
  "tg-spoiler",
  "u",
];

interface Block {
  type: string;
  text?: string;
  items?: { blocks: Block[]; has_checkbox?: boolean; is_checked?: boolean }[];
}

export interface Said {
  /** The user's id. */
  from: number;
  /** A group's id is negative. Without one it is the user's private chat. */
  chat?: string;
  topic?: number;
}

const ok = (result: unknown): Reply => ({ status: 200, body: { ok: true, result } });
const refusal = (status: number, description: string) =>
  new Refusal(description, { status, body: { ok: false, error_code: status, description } });
const badRequest = (words: string) => refusal(400, `Bad Request: ${words}`);
const mentions = (text: string) => text.match(/(?<!\w)@\w{4,}/g) ?? [];

/** The Bot API. Native checkboxes read as ☑ and ☐. */
export class Telegram extends ChatService {
  readonly name = "telegram";
  token = "7001:telegram-secret";
  /** The `offset` of each `getUpdates`. */
  readonly offsets: number[] = [];
  hasWebhook = false;

  #updates: { update_id: number; message: object }[] = [];
  #lastUpdate = 500;
  readonly #news = new EventEmitter();
  readonly #sources = new WeakMap<Message, string>();

  /** A user writes to the bot: a text, or the fields of another kind of message. Returns the update's id. */
  say({ from, chat = String(from), topic }: Said, content: string | object) {
    const kind = chat.startsWith("-")
      ? { type: "supergroup", title: "Team", is_forum: topic !== undefined }
      : { type: "private", first_name: "Ada" };
    const message = {
      message_id: 100_000 + this.#lastUpdate,
      date: Math.floor(Date.now() / 1000),
      from: { id: from, is_bot: false, first_name: "Ada" },
      chat: { id: Number(chat), ...kind },
      ...(topic !== undefined && { message_thread_id: topic, is_topic_message: true }),
      ...(typeof content === "string" ? { text: content } : content),
    };
    this.#updates.push({ update_id: ++this.#lastUpdate, message });
    this.#news.emit("update");
    return this.#lastUpdate;
  }

  /** Whether a poll has confirmed every update. */
  get isRead() {
    return this.#updates.length === 0;
  }

  protected route(request: Request) {
    const [, token, method] = /^\/bot([^/]*)\/(\w+)$/.exec(request.path) ?? [];
    // Quoting the path, as a proxy may, lets a test see whether the token gets any further.
    if (token !== this.token) throw refusal(401, `Unauthorized: ${request.path}`);
    const { body } = request;
    const chat = scalar(body.chat_id) ?? "";
    const source = JSON.stringify(body.rich_message ?? body.text);
    switch (method) {
      case "getMe":
        return ok({ id: 7001, is_bot: true, first_name: "Headway", username: "headway_bot" });
      case "getUpdates":
        return this.#poll(request);
      case "sendMessage":
      case "sendRichMessage":
        return this.attend("send", chat, request, () => {
          const content = method === "sendMessage" ? readText(body) : readRich(body);
          const message = this.add(chat, content, scalar(body.message_thread_id));
          this.#sources.set(message, source);
          return ok({ message_id: Number(message.id) });
        });
      case "editMessageText":
        return this.attend("edit", chat, request, () => {
          const content = body.rich_message ? readRich(body) : readText(body);
          const message = this.find(chat, body.message_id, badRequest("message to edit not found"));
          if (this.#sources.get(message) === source) throw badRequest("message is not modified");
          this.#sources.set(message, source);
          this.change(message, content);
          return ok({ message_id: Number(message.id) });
        });
      case "deleteMessage":
        return this.attend("delete", chat, request, () => {
          this.find(chat, body.message_id, badRequest("message to delete not found")).isDeleted = true;
          return ok(true);
        });
      default:
        throw refusal(404, "Not Found");
    }
  }

  protected tooManyRequests(seconds: number) {
    const parameters = { retry_after: Math.ceil(seconds) };
    const description = `Too Many Requests: retry after ${parameters.retry_after}`;
    return { status: 429, body: { ok: false, error_code: 429, description, parameters } };
  }

  protected chatNotFound() {
    return badRequest("chat not found");
  }

  protected rates(chat: string): [number, number][] {
    return chat.startsWith("-")
      ? [
          [1, 1],
          [20, 60],
        ]
      : [[1, 1]];
  }

  protected messageId(count: number) {
    return String(count);
  }

  async #poll({ body, signal }: Request) {
    if (this.hasWebhook) throw refusal(409, "Conflict: can't use getUpdates method while webhook is active");
    const offset = Number(body.offset ?? 0);
    this.offsets.push(offset);
    this.#updates = this.#updates.filter(({ update_id }) => update_id >= offset);
    this.#news.emit("update", "another poll");
    if (this.isRead) {
      const timeUp = sleep(Number(body.timeout ?? 0) * 1000, [], { signal });
      const news: unknown[] = await Promise.race([once(this.#news, "update", { signal }), timeUp]);
      if (news.length > 0) throw refusal(409, "Conflict: terminated by other getUpdates request");
    }
    return ok(this.#updates.slice(0, 100));
  }
}

function readText(body: Request["body"]): Content {
  const source = scalar(body.text) ?? "";
  const content = body.parse_mode === "HTML" ? readHtml(source) : { text: source, styled: [], pings: mentions(source) };
  if (!content.text.trim()) throw badRequest("message text is empty");
  if (content.text.length > 4096) throw badRequest("message is too long");
  return content;
}

function readHtml(html: string) {
  const content: Content = { text: "", styled: [], pings: [] };
  const open: { tag: string; start: number }[] = [];
  for (const [token, slash, tag] of html.matchAll(/<(\/?)([\w-]+)[^<>]*>|&\w+;|[<>&]|[^<>&]+/g)) {
    if (tag === undefined) {
      const text = /^[<>&]/.test(token) ? ENTITIES[token] : token;
      if (text === undefined) throw badRequest(`can't parse entities: unexpected ${token}`);
      if (!open.some(({ tag }) => tag === "code" || tag === "pre")) content.pings.push(...mentions(text));
      content.text += text;
    } else if (slash) {
      const last = open.pop();
      if (last?.tag !== tag) throw badRequest("can't parse entities: unmatched end tag");
      content.styled.push(content.text.slice(last.start));
    } else {
      if (!TAGS.includes(tag)) throw badRequest(`can't parse entities: unsupported start tag "${tag}"`);
      open.push({ tag, start: content.text.length });
    }
  }
  if (open.length > 0) throw badRequest("can't parse entities: can't find end tag");
  return content;
}

function readRich(body: Request["body"]): Content {
  const rich = (body.rich_message ?? {}) as { blocks?: Block[]; skip_entity_detection?: boolean };
  let count = 0;
  const lines = (blocks: Block[], depth: number): string[] =>
    blocks.flatMap(({ type, text, items }) => {
      count += 1 + (items?.length ?? 0);
      if (depth > 16 || count > 500) throw badRequest("rich message is too complex");
      if (type === "paragraph" && text) return text;
      if (type !== "list" || !items?.length) throw badRequest("can't parse rich block");
      return items.map((item) => {
        const box = item.is_checked ? "☑" : "☐";
        return `${item.has_checkbox ? box : "•"} ${lines(item.blocks, depth + 1).join(" ")}`;
      });
    });
  const text = lines(rich.blocks ?? [], 1).join("\n");
  if (!text.trim()) throw badRequest("rich message is empty");
  if (text.length > 32_768) throw badRequest("rich message is too long");
  return { text, styled: [], pings: rich.skip_entity_detection ? [] : mentions(text) };
}
