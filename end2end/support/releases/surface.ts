// Asks a running binary for the names that other people's scripts and files depend on.

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Gateway } from "../gateway.ts";
import { Peer } from "../peer.ts";
import { readCommands } from "./command-line.ts";
import { readEnvironment } from "./environment.ts";

/** A binary cannot list its routes, so a new one is added here. */
const ROUTES = [
  "GET /",
  "GET /chat/build",
  "GET /dashboard/build",
  "GET /embed/build",
  "GET /embed/build?view=card",
  "GET /flows",
  "GET /flows/some-id",
  "GET /settings",
  "GET /favicon.svg",
  "GET /readyz",
  "GET /metrics",
  "POST /",
  "POST /sign-out",
  "POST /rpc/health",
  "POST /mcp",
];

const UNKNOWN = "no-such-name";

/** The names that a refusal of `UNKNOWN` offers in its place. */
function offeredNames(refusal: string) {
  return /unknown (?:field|variant) .*? expected (.*)/.exec(refusal)?.[1]!.match(/(?<=`)\w+(?=`)/g) ?? [];
}

async function withPeer<T>(gateway: Gateway, use: (peer: Peer, features: Features) => Promise<T> | T) {
  const peer = await Peer.open(gateway);
  try {
    return await use(peer, ((await peer.greet(gateway.token)).payload as { features: Features }).features);
  } finally {
    peer.close();
  }
}

type Features = Record<"methods" | "events" | "capabilities", string[]>;

/** Each method that is both announced and served, alone and with each of its params. */
function readMethods(gateway: Gateway) {
  return withPeer(gateway, async (peer, { methods }) => {
    const found: string[] = [];
    for (const method of methods) {
      const refusal = (await peer.request(method, { [UNKNOWN]: true })).error?.message ?? "";
      if (refusal.startsWith("unknown method")) continue;
      found.push(method, ...offeredNames(refusal).map((param) => `${method} ${param}`));
    }
    return found;
  });
}

/** Posts the sign-in form, as a browser does. */
export function signIn({ url, token }: Gateway) {
  return fetch(url, { method: "POST", body: new URLSearchParams({ token }), redirect: "manual" });
}

/** Each route with the status and media type of its answer, since an unknown path gets a page too. */
async function readRoutes(gateway: Gateway) {
  const signedIn = await signIn(gateway);
  const headers = {
    cookie: signedIn.headers.get("set-cookie")?.split(";")[0] ?? "",
    authorization: `Bearer ${gateway.token}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream, */*",
  };
  const clientInfo = { name: "headway-tests", version: "1.0.0" };
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo };
  const initialize = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params });
  const found: string[] = [];
  for (const route of ROUTES) {
    const [method, path] = route.split(" ");
    const request = { method, headers, body: path === "/mcp" ? initialize : undefined, redirect: "manual" } as const;
    const response = route === "POST /" ? signedIn : await fetch(`${gateway.url}${path}`, request);
    await response.body?.cancel();
    found.push(`${route} ${response.status} ${response.headers.get("content-type")?.split(";")[0] ?? ""}`.trim());
  }
  return found;
}

async function readMetrics({ url, token }: Gateway) {
  const response = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${token}` } });
  // Samples, and not their TYPE lines, since those are what a query names.
  return (await response.text()).match(/^\w+/gm) ?? [];
}

/** Walks down `headway.toml` by what `serve` says of a key that no table has. NAME is a name of the user's choice. */
async function readConfigKeys(gateway: Gateway, table: string[] = []): Promise<string[]> {
  const file = join(gateway.folder, "probe.toml");
  await writeFile(file, `${[...table, UNKNOWN].join(".")} = 1`);
  // Were the file accepted, the running gateway's port would still keep this one from serving.
  const { stderr } = await gateway.cli(["serve", "--config", file, "--port", gateway.port]).exited;
  const takesAnyName = stderr.includes(`.${UNKNOWN},`) && stderr.includes("invalid type: integer");
  const keys: string[] = [];
  for (const name of takesAnyName ? ["NAME"] : offeredNames(stderr)) {
    keys.push([...table, name].join("."), ...(await readConfigKeys(gateway, [...table, name])));
  }
  return keys;
}

const READERS = {
  methods: readMethods,
  events: (gateway: Gateway) => withPeer(gateway, (_, { events }) => events),
  capabilities: (gateway: Gateway) => withPeer(gateway, (_, { capabilities }) => capabilities),
  routes: readRoutes,
  commands: readCommands,
  environment: readEnvironment,
  metrics: readMetrics,
  config: (gateway: Gateway) => readConfigKeys(gateway),
};

type Part = keyof typeof READERS;
export type Surface = Record<Part, string[]>;
export const PARTS = Object.keys(READERS) as Part[];

export async function readSurface(gateway: Gateway, part: Part) {
  return [...new Set(await READERS[part](gateway))].sort();
}
