import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { Refusal, type Reply } from "../http.ts";
import { ChatService, scalar, type Button, type Content, type Message, type Request } from "./service.ts";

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

export interface Press {
  data: string;
  at: number;
  /** Set once the bot has answered. Its `text` is empty if it only stopped the button's spinner. */
  answer?: { text: string; isAlert: boolean };
}

const BOT = { id: 7001, is_bot: true, first_name: "Headway", username: "headway_bot" };
/** Undocumented; bot authors have measured it. */
const ANSWER_WITHIN_MS = 15_000;

const ok = (result: unknown): Reply => ({ status: 200, body: { ok: true, result } });
const refusal = (status: number, description: string) =>
  new Refusal(description, { status, body: { ok: false, error_code: status, description } });
const badRequest = (words: string) => refusal(400, `Bad Request: ${words}`);
/** TDLib's `find_entities`: links are found outside code, and an `@` in one mentions no one. */
const LINK = /https?:\/\/[\w.-]+\.[a-z]{2,}(?:\/\S*[\w/])?|[\w.]+@[\w.-]+\.[a-z]{2,}/g;
const mentions = (text: string) => text.replace(LINK, " ").match(/(?<!\w)@\w{4,}/g) ?? [];
const now = () => Math.floor(Date.now() / 1000);
const user = (id: number) => ({ id, is_bot: false, first_name: "Ada" });

/** The Bot API. Native checkboxes read as ☑ and ☐. */
export class Telegram extends ChatService {
  readonly deletedTopics = new Set<string>();
  readonly name = "telegram";
  token = "7001:telegram-secret";
  /** The `offset` of each `getUpdates`. */
  readonly offsets: number[] = [];
  hasWebhook = false;
  /** The new id of each group that has become a supergroup. */
  readonly upgraded = new Map<string, number>();

  #updates: { update_id: number }[] = [];
  /** The last `allowed_updates`. Empty means every kind. */
  #allowed: unknown[] = [];
  readonly #presses = new Map<string, Press>();
  #lastUpdate = 500;
  /** As `chat:id`, the threads that are only replies to a message. */
  readonly #replyThreads = new Set<string>();
  readonly #news = new EventEmitter();
  readonly #sources = new WeakMap<Message, string>();

  /** A user writes to the bot: a text, or the fields of another kind of message. Returns the update's id. */
  say({ from, chat = String(from), topic }: Said, content: string | object) {
    const where = place(chat, topic);
    // What is written in a topic counts as a reply to the message that opened it.
    const opening = { message_id: topic, date: now(), ...where, forum_topic_created: { name: "Topic" } };
    return this.#announce("message", {
      message_id: 100_000 + this.#lastUpdate,
      date: now(),
      from: user(from),
      ...where,
      ...(topic !== undefined && { reply_to_message: opening }),
      ...(typeof content === "string" ? { text: content } : content),
    });
  }

  /** A user replies to a message of the bot, in its chat and topic. Returns the update's id. */
  reply(from: number, message: Message, text: string) {
    const [chat, topic] = [message.chat, topicOf(message)];
    // Outside a topic, as in a forum's General one, a supergroup's replies form a thread that is no topic.
    if (topic === undefined) this.#replyThreads.add(`${chat}:${message.id}`);
    const thread = chat.startsWith("-") && { message_thread_id: topic ?? Number(message.id) };
    return this.say({ from, chat, topic }, { text, reply_to_message: quote(message), ...thread });
  }

  /** The Bot API's `getUpdates`: an update made before `allowed_updates` was set comes whatever its kind. */
  leftOver(kind: string, content: object) {
    this.#updates.push({ update_id: ++this.#lastUpdate, [kind]: content });
    this.#news.emit("update");
  }

  /** The labels of the buttons that the message has now. */
  buttons({ keyboard = [] }: Message) {
    return keyboard.flat().map(({ text }) => text);
  }

  /** What the button sends, for a test to `forge` a press that comes late. */
  dataOf({ keyboard = [] }: Message, label: string) {
    const data = keyboard.flat().find(({ text }) => text === label)?.callback_data;
    if (data === undefined) throw new Error(`The message has no "${label}" button to press.`);
    return data;
  }

  press(from: number, message: Message, label: string) {
    return this.forge(from, message, this.dataOf(message, label));
  }

  /** The Bot API warns that a press may carry data that no button of its message has. */
  forge(from: number, message: Message, data: string) {
    const id = `4382${this.#lastUpdate}`;
    const press: Press = { data, at: Date.now() };
    this.#presses.set(id, press);
    const query = { id, from: user(from), message: quote(message), chat_instance: `9${message.chat}`, data };
    this.#announce("callback_query", query);
    return press;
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
        return ok(BOT);
      case "getUpdates":
        return this.#poll(request);
      case "sendMessage":
      case "sendRichMessage":
        return this.attend("send", chat, request, () => {
          this.#checkPlace(chat, scalar(body.message_thread_id));
          const content = method === "sendMessage" ? readText(body) : readRich(body);
          const message = this.add(chat, { ...content, keyboard: readKeyboard(body) }, scalar(body.message_thread_id));
          this.#sources.set(message, source);
          return ok({ message_id: Number(message.id) });
        });
      case "editMessageText":
        return this.attend("edit", chat, request, () => {
          const content = body.rich_message ? readRich(body) : readText(body);
          const message = this.find(chat, body.message_id, badRequest("message to edit not found"));
          const keyboard = readKeyboard(body);
          if (this.#sources.get(message) === source && isDeepStrictEqual(message.keyboard, keyboard)) {
            throw badRequest("message is not modified");
          }
          this.#sources.set(message, source);
          this.change(message, { ...content, keyboard });
          return ok({ message_id: Number(message.id) });
        });
      case "editMessageReplyMarkup":
        return this.attend("edit", chat, request, () => {
          const message = this.find(chat, body.message_id, badRequest("message to edit not found"));
          const keyboard = readKeyboard(body);
          if (isDeepStrictEqual(message.keyboard, keyboard)) throw badRequest("message is not modified");
          message.keyboard = keyboard;
          return ok({ message_id: Number(message.id) });
        });
      case "answerCallbackQuery":
        return this.#answer(body);
      case "deleteMessage":
        return this.attend("delete", chat, request, () => {
          this.find(chat, body.message_id, badRequest("message to delete not found")).isDeleted = true;
          return ok(true);
        });
      default:
        throw refusal(404, "Not Found");
    }
  }

  /** The Bot API's `ResponseParameters`. */
  protected tooManyRequests(seconds: number) {
    const parameters = { retry_after: Math.ceil(seconds) };
    const description = `Too Many Requests: retry after ${parameters.retry_after}`;
    return { status: 429, body: { ok: false, error_code: 429, description, parameters } };
  }

  protected chatNotFound() {
    return badRequest("chat not found");
  }

  /** The Bots FAQ, "My bot is hitting limits". */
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

  /** The Bot API's `getUpdates`: `allowed_updates` decides when an update is made, not when it is fetched. */
  #announce(kind: "message" | "callback_query", content: object) {
    const update = { update_id: ++this.#lastUpdate, [kind]: content };
    if (this.#allowed.length === 0 || this.#allowed.includes(kind)) {
      this.#updates.push(update);
      this.#news.emit("update");
    }
    return update.update_id;
  }

  #checkPlace(chat: string, thread: string | undefined) {
    const newId = this.upgraded.get(chat);
    if (newId) {
      // The Bot API's `ResponseParameters`.
      const { message, reply } = badRequest("group chat was upgraded to a supergroup chat");
      throw new Refusal(message, { ...reply, body: { ...reply.body, parameters: { migrate_to_chat_id: newId } } });
    }
    // The tracker of telegram-bot-api: neither the General topic's id nor a thread of replies can be named.
    const isNoTopic = thread === "1" || this.#replyThreads.has(`${chat}:${thread}`);
    if (isNoTopic || this.deletedTopics.has(thread ?? "")) throw badRequest("message thread not found");
  }

  #answer(body: Request["body"]) {
    const press = this.#presses.get(scalar(body.callback_query_id) ?? "");
    if (!press || press.answer || Date.now() - press.at > ANSWER_WITHIN_MS) {
      throw badRequest("query is too old and response timeout expired or query ID is invalid");
    }
    const text = scalar(body.text) ?? "";
    // The Bot API's `answerCallbackQuery`.
    if (text.length > 200) throw badRequest("MESSAGE_TOO_LONG");
    press.answer = { text, isAlert: body.show_alert === true };
    return ok(true);
  }

  async #poll({ body, signal }: Request) {
    if (this.hasWebhook) throw refusal(409, "Conflict: can't use getUpdates method while webhook is active");
    const offset = Number(body.offset ?? 0);
    this.offsets.push(offset);
    if (Array.isArray(body.allowed_updates)) this.#allowed = body.allowed_updates;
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

function place(chat: string, topic: number | undefined) {
  const kind = chat.startsWith("-")
    ? { type: "supergroup", title: "Team", is_forum: topic !== undefined }
    : { type: "private", first_name: "Ada" };
  return {
    chat: { id: Number(chat), ...kind },
    ...(topic !== undefined && { message_thread_id: topic, is_topic_message: true }),
  };
}

function topicOf({ thread }: Message) {
  return thread === undefined ? undefined : Number(thread);
}

/** A message of the bot as an update holds it: without its markup. */
function quote(message: Message) {
  const { id, chat, text, keyboard } = message;
  return {
    message_id: Number(id),
    date: now(),
    from: BOT,
    ...place(chat, topicOf(message)),
    text,
    ...(keyboard && { reply_markup: { inline_keyboard: keyboard } }),
  };
}

function readKeyboard({ reply_markup: markup }: Request["body"]) {
  if (markup === undefined) return undefined;
  if (typeof markup !== "object" || !markup) throw badRequest("object expected as reply markup");
  const { inline_keyboard: rows = [] } = markup as { inline_keyboard?: unknown };
  if (!Array.isArray(rows) || !rows.every(Array.isArray))
    throw badRequest("inline_keyboard must be an Array of Arrays");
  const keyboard = rows as Button[][];
  const buttons = keyboard.flat();
  // The Bot API states no counts; these are the ones that bot libraries keep to.
  if (buttons.length > 100 || keyboard.some((row) => row.length > 8)) throw badRequest("reply markup is too long");
  buttons.forEach(checkButton);
  return buttons.length > 0 ? keyboard : undefined;
}

/** The Bot API's `InlineKeyboardButton`. */
function checkButton({ text, callback_data: data, url }: Button) {
  if (typeof text !== "string" || !text.trim()) throw badRequest("can't parse inline keyboard button: text is empty");
  if ((data === undefined) === (url === undefined)) {
    throw badRequest("can't parse inline keyboard button: exactly one action is needed");
  }
  if (data !== undefined && (typeof data !== "string" || !data || Buffer.byteLength(data) > 64)) {
    throw badRequest("BUTTON_DATA_INVALID");
  }
  // Bot authors report this for a host without a dot, such as localhost.
  if (url !== undefined && !/^(https?:\/\/[^/:.]+\.|tg:\/\/)/.test(url)) throw badRequest("BUTTON_URL_INVALID");
}

function readText(body: Request["body"]): Content {
  const source = scalar(body.text) ?? "";
  const content = body.parse_mode === "HTML" ? readHtml(source) : { text: source, styled: [], pings: mentions(source) };
  if (!content.text.trim()) throw badRequest("message text is empty");
  if (content.text.length > 4096) throw badRequest("message is too long");
  return content;
}

function readHtml(html: string) {
  const content = { text: "", styled: [] as string[], pings: [] as string[], links: [] as string[] };
  const open: { tag: string; start: number }[] = [];
  for (const [token, slash, tag] of html.matchAll(/<(\/?)([\w-]+)[^<>]*>|&\w+;|[<>&]|[^<>&]+/g)) {
    if (tag === undefined) {
      const text = /^[<>&]/.test(token) ? ENTITIES[token] : token;
      if (text === undefined) throw badRequest(`can't parse entities: unexpected ${token}`);
      if (!open.some(({ tag }) => tag === "code" || tag === "pre")) {
        content.pings.push(...mentions(text));
        content.links.push(...(text.match(LINK) ?? []));
      }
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
