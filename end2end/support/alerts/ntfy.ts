import { isUtf8 } from "node:buffer";
import { randomBytes } from "node:crypto";
import { Refusal } from "../http.ts";
import { AlertService, type Post } from "./service.ts";

// ntfy's `DefaultDisallowedTopics`.
const RESERVED = ["account", "app", "docs", "file", "login", "metrics", "settings", "signup", "static", "v1"];
// ntfy's guide to publishing, "Message priority".
const PRIORITIES = new Map(Object.entries({ min: 1, low: 2, default: 3, high: 4, max: 5, urgent: 5 }));
// The defaults of `visitor-request-limit-burst` and `-replenish`.
const BURST = 60;
const REPLENISH_MS = 5000;

export interface Published {
  topic: string;
  message: string;
  title?: string;
  click?: string;
  priority: number;
  tags: string[];
}

/** An ntfy code begins with its HTTP status. */
function refusal(code: number, error: string) {
  const status = Math.floor(code / 100);
  return new Refusal(error, { status, body: { code, http: status, error } });
}

/** An ntfy server without attachments. */
export class Ntfy extends AlertService {
  readonly #published: Published[] = [];
  readonly #authorizations = new Map<string, string>();
  /** When the visitor has its whole burst again. */
  #replenishedAt = 0;

  url(topic: string) {
    return `${this.origin}/${topic}`;
  }

  /** Makes the topic need an access token, and gives a URL that carries it. */
  protect(topic: string, token = "tk_ntfysecret") {
    this.#authorizations.set(topic, `Bearer ${token}`);
    return `${this.url(topic)}?auth=${Buffer.from(`Bearer ${token}`).toString("base64url")}`;
  }

  /** Oldest first. */
  messages(topic: string) {
    return this.#published.filter((message) => message.topic === topic);
  }

  texts(topic: string) {
    return this.messages(topic).map(({ message }) => message);
  }

  protected accept(post: Post) {
    // A name outside the pattern, or a slash after it, matches none of the server's routes.
    const topic = /^\/([\w-]{1,64})$/.exec(post.url.pathname)?.[1];
    if (!topic || !["POST", "PUT"].includes(post.method)) throw refusal(40401, "page not found");
    if (RESERVED.includes(topic)) throw refusal(40010, "invalid request: topic name is disallowed");
    this.#takeTurn();
    this.#authorize(topic, post);
    const published = { topic, ...readMessage(post) };
    this.#published.push(published);
    const [id, time] = [randomBytes(6).toString("hex"), Math.floor(Date.now() / 1000)];
    return { status: 200, body: { id, time, event: "message", ...published } };
  }

  /** It does not say how long to wait. */
  protected tooManyRequests() {
    return refusal(42901, "limit reached: too many requests").reply;
  }

  #takeTurn() {
    const now = Date.now();
    const replenishedAt = Math.max(this.#replenishedAt, now) + REPLENISH_MS;
    if (replenishedAt - now > BURST * REPLENISH_MS) throw new Refusal("rate-limited", this.tooManyRequests());
    this.#replenishedAt = replenishedAt;
  }

  /** The guide's "Authentication": `auth` is the header's value in base64. */
  #authorize(topic: string, { url, headers }: Post) {
    const [needed, auth] = [this.#authorizations.get(topic), url.searchParams.get("auth")];
    const given = auth ? Buffer.from(auth, "base64url").toString() : headers.authorization;
    if (!needed || given === needed) return;
    throw given ? refusal(40101, "unauthorized") : refusal(40301, "forbidden");
  }
}

function readMessage({ url, headers, body }: Post) {
  const parameter = (name: string) =>
    String(headers[`x-${name}`] ?? headers[name] ?? url.searchParams.get(name) ?? "").trim() || undefined;
  const [title, click, level = "default"] = ["title", "click", "priority"].map(parameter);
  const tags = (parameter("tags") ?? "").split(",").flatMap((tag) => tag.trim() || []);
  const priority = /^[1-5]$/.test(level) ? Number(level) : PRIORITIES.get(level.toLowerCase());
  if (!priority) throw refusal(40007, "invalid priority parameter");
  // The notes of release 2.28.
  if (Buffer.byteLength(title ?? "") > 1024) throw refusal(40057, "invalid request: title is too large");
  if (Buffer.byteLength(tags.join("")) > 512) throw refusal(40058, "invalid request: tags are too large");
  // The server's `handlePublishBody` makes a file of a body that reaches the limit or is not text.
  if (body.length >= 4096 || !isUtf8(body)) throw refusal(40014, "invalid request: attachments not allowed");
  return { message: body.toString().trim() || "triggered", title, click, priority, tags };
}
