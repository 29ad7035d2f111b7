import { ChatService, Refusal, scalar, type Content, type Request } from "./service.ts";

const refusal = (status: number, code: number, message: string) =>
  new Refusal(message, { status, body: { code, message } });

/** The HTTP API. */
export class Discord extends ChatService {
  readonly name = "discord";
  token = "discord.bot.secret";

  protected route(request: Request) {
    const { method, path, headers, body } = request;
    if (headers.authorization !== `Bot ${this.token}`) throw refusal(401, 0, "401: Unauthorized");
    if (method === "GET" && path === "/users/@me") return { status: 200, body: { id: "42", bot: true } };
    const [, chat, id] = /^\/channels\/(\d+)\/messages(?:\/(\d+))?$/.exec(path) ?? [];
    if (!chat) throw refusal(404, 0, "404: Not Found");
    const find = () => this.find(chat, id, refusal(404, 10008, "Unknown Message"));
    if (method === "POST" && !id) {
      return this.attend("send", chat, request, () => ({ status: 200, body: { id: this.add(chat, read(body)).id } }));
    }
    if (method === "PATCH" && id) {
      return this.attend("edit", chat, request, () => {
        this.change(find(), read(body));
        return { status: 200, body: { id } };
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

  protected tooManyRequests(seconds: number) {
    const headers = {
      "retry-after": String(Math.ceil(seconds)),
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
  const markup = /\\([^\w\s]|_)|(\*\*|__|~~|\|\||[*_`])(.+?)\2|^(?:#{1,3}|-#|>|-) (.+)|\[(.+?)\]\(http.+?\)/gm;
  const text = source.replace(
    markup,
    (_, escaped?: string, __?: string, span?: string, line?: string, label?: string) => {
      if (escaped) return escaped;
      styled.push(span ?? line ?? label ?? "");
      return styled.at(-1) ?? "";
    },
  );
  const { parse } = (body.allowed_mentions ?? { parse: ["everyone", "users", "roles"] }) as { parse?: string[] };
  const kinds = Object.entries({ everyone: /@everyone|@here/g, users: /<@!?\d+>/g, roles: /<@&\d+>/g });
  return {
    text,
    styled,
    pings: kinds.flatMap(([kind, mention]) => (parse?.includes(kind) && source.match(mention)) || []),
  };
}
