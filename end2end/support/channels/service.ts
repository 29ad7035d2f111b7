import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { text as readText } from "node:stream/consumers";
import { LoopbackServer, Refusal, type Reply } from "../http.ts";

export interface Request {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: Record<string, unknown>;
  /** Aborted when the caller goes away. */
  signal: AbortSignal;
}

export interface Button {
  text: string;
  callback_data?: string;
  url?: string;
}

export interface Content {
  /** What a reader sees once the service has applied its markup. */
  text: string;
  /** The parts of `text` that the markup styles. */
  styled: string[];
  /** The mentions that notify someone. */
  pings: string[];
  /** Where its links lead. */
  links?: string[];
  /** The rows of buttons under the text. */
  keyboard?: Button[][];
}

export interface Message extends Content {
  id: string;
  chat: string;
  thread?: string;
  /** Every text that it has shown, oldest first. */
  versions: string[];
  isDeleted: boolean;
}

export interface Call {
  action: "send" | "edit" | "delete";
  chat: string;
  body: Request["body"];
  at: number;
  /** "ok", "rate-limited", "failed", "hung", or the service's own words for a refusal. */
  outcome: string;
}

/** What the emulators share: a loopback server, the chats' messages, a rate limit, and trouble on demand. */
export abstract class ChatService extends LoopbackServer {
  abstract readonly name: "telegram" | "slack" | "discord";
  /** Replace it to revoke the one that a gateway has. */
  abstract token: string;
  /** The ids of the chats that refuse the bot. Every other chat exists. */
  readonly unknownChats = new Set<string>();

  readonly #calls: Call[] = [];
  readonly #messages: Message[] = [];
  readonly #limitedUntil = new Map<string, number>();
  readonly #nextLimit = new Map<string, number>();
  readonly #failures = new Map<string, number>();
  readonly #losing = new Set<string>();
  #hang?: { over: Promise<void>; end: () => void };

  /** May throw a `Refusal`. */
  protected abstract route(request: Request): Promise<Reply> | Reply;
  protected abstract tooManyRequests(seconds: number): Reply;
  protected abstract chatNotFound(): Refusal;
  /** How many calls a chat takes in how many seconds. */
  protected abstract rates(chat: string): [calls: number, seconds: number][];
  protected abstract messageId(count: number): string;

  /** This service's table in `headway.toml`, with `more` keys. */
  config(more = "") {
    return `\n[channels.${this.name}]\ntoken = "${this.token}"\napiBase = "${this.origin}"\n${more}\n`;
  }

  /** Oldest first. */
  calls(chat: string, action?: Call["action"]) {
    return this.#calls.filter((call) => call.chat === chat && (!action || call.action === action));
  }

  /** Those that the chat holds now, oldest first. */
  messages(chat: string) {
    return this.history(chat).filter(({ isDeleted }) => !isDeleted);
  }

  outcomes(chat: string) {
    return this.calls(chat).map(({ action, outcome }) => `${action} ${outcome}`);
  }

  texts(chat: string) {
    return this.messages(chat).map(({ text }) => text);
  }

  /** Deleted messages too. */
  history(chat: string) {
    return this.#messages.filter((message) => message.chat === chat);
  }

  /** The messages of every chat, for another emulator to `restore`. */
  save() {
    return structuredClone(this.#messages);
  }

  restore(messages: Message[]) {
    this.#messages.push(...structuredClone(messages));
  }

  /** As a member of the chat would. */
  deleteMessages(chat: string) {
    for (const message of this.messages(chat)) message.isDeleted = true;
  }

  /** The chat's next call gets a 429, as does any other until `seconds` have passed since. */
  rateLimit(chat: string, seconds: number) {
    this.#nextLimit.set(chat, seconds);
  }

  /** The chat's next calls get a 502. */
  fail(chat: string, times = Infinity) {
    this.#failures.set(chat, times);
  }

  /** The chat's next call takes effect, and yet gets a 502. */
  loseAnswer(chat: string) {
    this.#losing.add(chat);
  }

  /** No call for any chat is answered until `recover`, which answers them with a 502. */
  hang() {
    let end = () => {};
    this.#hang = { over: new Promise((resolve) => (end = resolve)), end };
  }

  recover() {
    this.#failures.clear();
    this.#hang?.end();
    this.#hang = undefined;
  }

  /** Records a call for a chat, and lets `act` answer it unless trouble or a limit comes first. */
  protected async attend(action: Call["action"], chat: string, { body }: Request, act: () => Reply): Promise<Reply> {
    const [wait, failures] = [this.#wait(chat), this.#failures.get(chat) ?? 0];
    const call: Call = { action, chat, body, at: Date.now(), outcome: this.#hang ? "hung" : "failed" };
    this.#calls.push(call);
    if (this.#hang) return this.#hang.over.then(() => ({ status: 502 }));
    if (failures > 0) {
      this.#failures.set(chat, failures - 1);
      return { status: 502 };
    }
    try {
      if (wait > 0) throw new Refusal("rate-limited", this.tooManyRequests(wait / 1000));
      if (this.unknownChats.has(chat)) throw this.chatNotFound();
      call.outcome = "ok";
      const reply = act();
      return this.#losing.delete(chat) ? { status: 502 } : reply;
    } catch (error) {
      call.outcome = (error as Error).message;
      throw error;
    }
  }

  protected add(chat: string, content: Content, thread?: string) {
    const id = this.messageId(this.#messages.length + 1);
    const message: Message = { id, chat, thread, ...content, versions: [content.text], isDeleted: false };
    this.#messages.push(message);
    return message;
  }

  protected change(message: Message, content: Content) {
    Object.assign(message, content).versions.push(content.text);
  }

  protected find(chat: string, id: unknown, missing: Refusal) {
    const message = this.messages(chat).find((message) => message.id === String(id));
    if (!message) throw missing;
    return message;
  }

  /** The milliseconds until the chat takes a call. */
  #wait(chat: string) {
    const [now, ordered] = [Date.now(), this.#nextLimit.get(chat)];
    if (ordered !== undefined) this.#limitedUntil.set(chat, now + ordered * 1000);
    this.#nextLimit.delete(chat);
    const taken = this.calls(chat).filter(({ outcome }) => outcome === "ok");
    const ends = this.rates(chat).map(([calls, seconds]) => (taken.at(-calls)?.at ?? 0) + seconds * 1000);
    return Math.max(this.#limitedUntil.get(chat) ?? 0, ...ends) - now;
  }

  protected async serve(request: IncomingMessage, response: ServerResponse) {
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    let reply: Reply;
    try {
      const { method = "", url: path = "", headers } = request;
      const sent = await readText(request);
      // All three document that a body is read as JSON only if its type says so.
      const isJson = sent && headers["content-type"]?.startsWith("application/json");
      const body = (isJson ? JSON.parse(sent) : {}) as Request["body"];
      reply = await this.route({ method, path, headers, body, signal: gone.signal });
    } catch (error) {
      reply = error instanceof Refusal ? error.reply : { status: 400, body: { error: String(error) } };
    }
    // A 502 is the page of a proxy in front of the service, not JSON.
    const [type, text] =
      reply.status === 502
        ? ["text/html", "<h1>502 Bad Gateway</h1>"]
        : ["application/json", JSON.stringify(reply.body)];
    response.writeHead(reply.status, { "content-type": type, ...reply.headers });
    if (reply.status === 204) return void response.end();
    // HTTP/1.1 lets a chunk end anywhere, also inside a character.
    const bytes = Buffer.from(text);
    const cut = bytes.findIndex((byte) => byte > 127) + 1 || bytes.length >> 1;
    response.write(bytes.subarray(0, cut), () => response.end(bytes.subarray(cut)));
  }
}

/** A field that a service takes as a string or as a number. */
export function scalar(value: unknown) {
  return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
}
