import { Refusal } from "../http.ts";
import { ChatService, scalar, type Content, type Request } from "./service.ts";

const refusal = (status: number, code: number, message: string) =>
  new Refusal(message, { status, body: { code, message } });

/** `APIMessage` in discord-api-types. */
const posted = (id: string, chat: string, { content, flags }: Request["body"]) => ({
  status: 200,
  body: { id, channel_id: chat, type: 0, author: { id: "42", bot: true }, content, flags, embeds: [] },
});

/** The rules of discord-markdown-parser. The first that matches at a place wins, so a URL keeps its backslashes. */
const MARKUP = new RegExp(
  [
    /\\(?<escaped>[^\w\s]|_)/,
    /<(?<bracketed>[^: >]+:\/[^ >]+)>/,
    /(?<url>https?:\/\/[^\s<]+[^<.,:;"')\]\s])/,
    /(?<mark>\*\*|__|~~|\|\||[*_`])(?<span>.+?)\k<mark>/,
    /^ *(?:#{1,3}|-#|>|-) (?<line>.+)/,
    /\[(?<label>.+?)\]\(<?http.+?\)/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gm",
);

/** The HTTP API. */
export class Discord extends ChatService {
  readonly name = "discord";
  token = "discord.bot.secret";
  /** The ids of the threads that have been quiet for too long. */
  readonly archived = new Set<string>();

  protected route(request: Request) {
    const { method, path, headers, body } = request;
    // API reference, "User Agent": Cloudflare may block any other form.
    if (!/^DiscordBot \(.+, .+\)/.test(headers["user-agent"] ?? ""))
      throw refusal(403, 40333, "internal network error");
    if (headers.authorization !== `Bot ${this.token}`) throw refusal(401, 0, "401: Unauthorized");
    if (method === "GET" && path === "/users/@me") return { status: 200, body: { id: "42", bot: true } };
    const [, chat, id] = /^\/channels\/(\d+)\/messages(?:\/(\d+))?$/.exec(path) ?? [];
    if (!chat) throw refusal(404, 0, "404: Not Found");
    const find = () => this.find(chat, id, refusal(404, 10008, "Unknown Message"));
    if (method === "POST" && !id) {
      return this.attend("send", chat, request, () => {
        const { id } = this.add(chat, read(body));
        this.archived.delete(chat);
        return posted(id, chat, body);
      });
    }
    if (method === "PATCH" && id) {
      return this.attend("edit", chat, request, () => {
        // Docs, "Threads": an archived one takes no edit, and a new message opens it again.
        if (this.archived.has(chat)) throw refusal(400, 50083, "Thread is archived");
        this.change(find(), read(body));
        return posted(id, chat, body);
      });
    }
    if (method === "DELETE" && id) {
      return this.attend("delete", chat, request, () => {
        find().isDeleted = true;
        return { status: 204 };
      });
    }
    throw refusal(405, 0, "405: Method Not Allowed");
  }

  /** Docs, "Rate Limits": the body has fractions of a second, the header whole ones. */
  protected tooManyRequests(seconds: number) {
    const headers = {
      "retry-after": String(Math.ceil(seconds)),
      "x-ratelimit-scope": "user",
      "x-ratelimit-remaining": "0",
      "x-ratelimit-reset-after": String(seconds),
    };
    return {
      status: 429,
      headers,
      body: { message: "You are being rate limited.", retry_after: seconds, global: false },
    };
  }

  protected chatNotFound() {
    return refusal(404, 10003, "Unknown Channel");
  }

  protected rates(): [number, number][] {
    return [[5, 5]];
  }

  protected messageId(count: number) {
    return String(1_300_000_000_000_000_000n + BigInt(count));
  }
}

function read(body: Request["body"]): Content {
  const source = scalar(body.content) ?? "";
  if (!source.trim()) throw refusal(400, 50006, "Cannot send an empty message");
  if ([...source].length > 2000) throw refusal(400, 50035, "Invalid Form Body");
  const styled: string[] = [];
  const links: string[] = [];
  const text = source.replace(MARKUP, (...match: unknown[]) => {
    const { escaped, bracketed, url, span, line, label } = match.at(-1) as Record<string, string | undefined>;
    if (escaped) return escaped;
    const shown = bracketed ?? url ?? span ?? line ?? label ?? "";
    ((bracketed ?? url) ? links : styled).push(shown);
    return shown;
  });
  const { parse } = (body.allowed_mentions ?? { parse: ["everyone", "users", "roles"] }) as { parse?: string[] };
  const kinds = Object.entries({ everyone: /@everyone|@here/g, users: /<@!?\d+>/g, roles: /<@&\d+>/g });
  return {
    text,
    styled,
    links,
    pings: kinds.flatMap(([kind, mention]) => (parse?.includes(kind) && source.match(mention)) || []),
  };
}
