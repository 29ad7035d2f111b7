import { readFile } from "node:fs/promises";
import type { Gateway } from "../support/gateway.ts";
import { Jobs } from "../support/jobs.ts";
import { inRepository } from "../support/paths.ts";
import { Peer } from "../support/peer.ts";
import { expect, test } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

/** Appears in the session's label and card, in the flow's goal and in the names of a job and a token. */
const SECRET = "Kestrel";

const STRANGERS = ["none", "wrong", "revoked"] as const;
/** `elsewhere` can write, but only to another session. `limited` can write to this one alone. */
const HOLDERS = ["elsewhere", "view", "read", "limited", "write", "admin", "owner"] as const;
type Kind = (typeof STRANGERS)[number] | (typeof HOLDERS)[number];
const from = (least: (typeof HOLDERS)[number]) => HOLDERS.slice(HOLDERS.indexOf(least));
const EVERYONE = [...STRANGERS, ...HOLDERS];

/** Whether a request with this token got what it came for. */
type Attempt = (gateway: Gateway, token?: string) => Promise<boolean>;

const postForm = (gateway: Gateway, path: string, token = "") =>
  fetch(gateway.url + path, { method: "POST", body: new URLSearchParams({ token }), redirect: "manual" });

/** By token: the cookie that signing in with it gave. */
const cookies = new Map<string, string>();

/** The first release's cookie was the token itself. */
const request =
  (carrier: "bearer" | "cookie" | "old cookie", path: string, sign: string, body?: object): Attempt =>
  async (gateway, token) => {
    const headers = new Headers({ "content-type": "application/json", accept: "application/json, text/event-stream" });
    if (token && carrier === "bearer") headers.set("authorization", `Bearer ${token}`);
    if (token && carrier === "cookie") headers.set("cookie", cookies.get(token)!);
    if (token && carrier === "old cookie") headers.set("cookie", `headway_${gateway.port}=${token}`);
    const response = await fetch(gateway.url + (await filledIn(gateway, path)), {
      headers,
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    expect(response.status).toBeLessThan(500);
    return (await response.text()).includes(sign);
  };

const page = (path: string) => request("cookie", path, SECRET);

async function filledIn(gateway: Gateway, path: string) {
  if (path.includes("{flow}")) {
    const { flows } = await gateway.rpc<{ flows: { flowId: string }[] }>("flows.query");
    return path.replace("{flow}", flows[0]!.flowId);
  }
  if (path.includes("{job}")) {
    const { jobs } = await gateway.rpc<{ jobs: { id: string }[] }>("cron.list");
    return path.replace("{job}", jobs[0]!.id);
  }
  if (path !== "{script}") return path;
  const overview = await fetch(gateway.url, { headers: { cookie: cookies.get(gateway.token)! } });
  return /\/assets\/\w+\/headway\.js/.exec(await overview.text())![0];
}

const post =
  (path: string, isDone: (cookie: string) => boolean): Attempt =>
  async (gateway, token) => {
    const response = await postForm(gateway, path, token);
    return response.status === 303 && isDone(response.headers.get("set-cookie") ?? "");
  };

const socket: Attempt = async (gateway, token) => {
  const peer = await Peer.open(gateway);
  const isServed = (await peer.greet(token)).ok && (await peer.request("progressCard.get", { sessionKey: "job" })).ok;
  peer.close();
  return isServed;
};

const write = { sessionKey: "job", markdown: SECRET };
const mcpWrite = {
  jsonrpc: "2.0",
  id: 1,
  method: "tools/call",
  params: { name: "progress_card", arguments: { markdown: SECRET } },
};

/** Each row starts with the route as the source declares it: a path, a constant, or a page's variant. */
const ROUTES: [declared: string, what: string, attempt: Attempt, served: readonly Kind[]][] = [
  ["/readyz", "readiness", request("bearer", "/readyz", "ready"), EVERYONE],
  ["/favicon.svg", "the icon", request("bearer", "/favicon.svg", "<svg"), EVERYONE],
  ["/favicon.ico", "the icon that no page names", request("bearer", "/favicon.ico", "PNG"), EVERYONE],
  ["/icon-192.png", "the small app icon", request("bearer", "/icon-192.png", "PNG"), EVERYONE],
  ["/icon-512.png", "the large app icon", request("bearer", "/icon-512.png", "PNG"), EVERYONE],
  ["/inter.woff2", "the font", request("bearer", "/inter.woff2", "wOF2"), EVERYONE],
  ["/inter-license.txt", "the font's licence", request("bearer", "/inter-license.txt", "Open Font License"), EVERYONE],
  ["/manifest.webmanifest", "the manifest", request("bearer", "/manifest.webmanifest", "standalone"), EVERYONE],
  ["/service-worker.js", "the worker", request("bearer", "/service-worker.js", "showNotification"), EVERYONE],
  ["/assets/{hash}/{name}", "the script", request("bearer", "{script}", "WebAssembly"), EVERYONE],
  ["SIGN_OUT_PATH", "signing out", post("/sign-out", (cookie) => cookie.includes("Max-Age=0")), EVERYONE],
  ["/metrics", "its own metrics", request("bearer", "/metrics", "headway_sessions"), ["elsewhere", ...from("read")]],
  ["/metrics", "all metrics", request("bearer", "/metrics", "headway_commits_total"), ["read", ...from("write")]],
  ["/metrics", "metrics by cookie", request("cookie", "/metrics", "headway_"), []],
  ["/rpc/{method}", "a card", request("bearer", "/rpc/progressCard.get", SECRET, { sessionKey: "job" }), from("view")],
  [
    "/rpc/{method}",
    "its history",
    request("bearer", "/rpc/progressCard.history", SECRET, { sessionKey: "job" }),
    from("read"),
  ],
  ["/rpc/{method}", "a write", request("bearer", "/rpc/progressCard.put", SECRET, write), from("limited")],
  ["/rpc/{method}", "the tokens", request("bearer", "/rpc/tokens.list", SECRET, {}), from("admin")],
  ["/rpc/{method}", "a write by cookie", request("cookie", "/rpc/progressCard.put", SECRET, write), []],
  ["/rpc/{method}", "a write by an old cookie", request("old cookie", "/rpc/progressCard.put", SECRET, write), []],
  ["/mcp", "an MCP write", request("bearer", "/mcp?session=job", "Progress card updated", mcpWrite), from("limited")],
  ["/mcp", "an MCP write by cookie", request("cookie", "/mcp?session=job", "Progress card updated", mcpWrite), []],
  ["Overview", "the socket", socket, from("view")],
  ["Overview", "signing in", post("/", (cookie) => cookie.includes("=signin_")), HOLDERS],
  ["Overview", "the overview", page("/"), from("view")],
  ["Overview", "the overview by bearer", request("bearer", "/", SECRET), from("view")],
  ["Overview", "the overview by an old cookie", request("old cookie", "/", SECRET), from("view")],
  ["Session", "a session's page", page("/chat/job"), from("view")],
  ["Dashboard", "a dashboard", request("cookie", "/dashboard/job", "Pinned heron"), from("read")],
  ["EmbeddedChat", "the embedded chat", page("/embed/job"), from("view")],
  ["EmbeddedCard", "the embedded card", page("/embed/job?view=card"), from("view")],
  ["EmbeddedCard", "the embedded card by link", request("bearer", "/embed/job?view=card", SECRET), from("view")],
  ["Flows", "the flows", request("cookie", "/flows", `Goal ${SECRET}`), from("read")],
  ["Flow", "a flow", request("cookie", "/flows/{flow}", `Goal ${SECRET}`), from("read")],
  ["Schedules", "the jobs", request("cookie", "/schedules", `Job ${SECRET}`), from("admin")],
  ["Job", "a job", request("cookie", "/schedules/{job}", `Job ${SECRET}`), from("admin")],
  ["Settings", "the tokens' page", request("cookie", "/settings", `Token ${SECRET}`), from("admin")],
  ["Settings", "the tokens' page by bearer", request("bearer", "/settings", `Token ${SECRET}`), from("admin")],
  ["NotFound", "the sessions beside a missing page", page("/nowhere"), from("view")],
];

test("the table has every route and page that the source declares", async () => {
  const source = (path: string) => readFile(inRepository(path), "utf8");
  const routers = (await source("server/gateway/src/api/http/mod.rs")) + (await source("server/src/web/mod.rs"));
  const pages = /pub enum Route \{(.*?)\}/s.exec(await source("app/model/src/viewer/route.rs"))![1]!;
  const files = (await source("server/src/web/assets.rs")).matchAll(/public_file!\("([^"]+)/g);
  const declared = [...routers.matchAll(/\.route\(\s*"?([^",]+)/g), ...files, ...pages.matchAll(/^ {4}(\w+)/gm)].map(
    ([, name]) => name,
  );
  expect(new Set(ROUTES.map(([name]) => name))).toEqual(new Set(declared));
});

test("every route serves the kinds of token that it should, and no other", async ({ gateway }) => {
  await gateway.createSession("job", SECRET, { markdown: SECRET });
  await gateway.rpc("flows.createManaged", { sessionKey: "job", controllerId: "tests", goal: `Goal ${SECRET}` });
  await new Jobs(gateway).add(`Job ${SECRET}`, "--every", "1h", "--command", "true");
  const content = { kind: "plugin", pluginKind: "session:progress" };
  await gateway.rpc("board.widget.put", { sessionKey: "job", name: "own", title: "Pinned heron", content });
  const create = async (name: string, scope: string, session?: string) =>
    (await gateway.rpc<{ token: string }>("tokens.create", { name, scope, sessions: session && [keyOf(session)] }))
      .token;
  const tokens: Record<Kind, string | undefined> = {
    none: undefined,
    wrong: "hw_wrong",
    revoked: await create("revoked", "admin"),
    elsewhere: await create("elsewhere", "write", "other"),
    view: await create("view", "view"),
    read: await create("read", "read"),
    limited: await create("limited", "write", "job"),
    write: await create("write", "write"),
    admin: await create(`Token ${SECRET}`, "admin"),
    owner: gateway.token,
  };
  for (const token of Object.values(tokens).filter((token) => token !== undefined)) {
    const cookie = (await postForm(gateway, "/", token)).headers.get("set-cookie")?.split(";")[0];
    cookies.set(token, cookie ?? `headway_${gateway.port}=signin_wrong`);
  }
  await gateway.rpc("tokens.revoke", { name: "revoked" });

  // All at once, since each refusal of a bad token is delayed.
  await Promise.all(
    ROUTES.map(async ([, what, attempt, expected]) => {
      const outcomes = await Promise.all(EVERYONE.map((kind) => attempt(gateway, tokens[kind])));
      expect
        .soft(
          EVERYONE.filter((_, index) => outcomes[index]),
          what,
        )
        .toEqual(expected);
    }),
  );
});
