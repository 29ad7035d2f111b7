#!/usr/bin/env node
// Black-box conformance cases for the handshake, progressCard.* and sessions.reset.
// Usage: node [--experimental-websocket] conformance.mjs ws://127.0.0.1:PORT TOKEN
// Use a throwaway gateway with the agents `main` and `research`: the cases leave sessions behind.
import { INVALID, NO_CARD, card, including, positive, refused, runCases, steps, text } from "./case-runner.mjs";

const recent = (ms) => Number.isInteger(ms) && Math.abs(Date.now() - ms) < 120_000;
const missingScope = (scope) =>
  refused("FORBIDDEN", { code: "MISSING_SCOPE", missingScope: scope, requiredScopes: [scope] });
const oneStep = (step) => [{ step, status: "pending" }];
const pending = (count) => steps(...Array(count).fill("pending"));
const NOTE = { markdown: "note" };
const DONE = { plan: steps("completed", "completed") };
const CLEAR = {};

const handshake = [
  ["the server speaks first, with a challenge", async (t) => (await t.open()).challenge, { nonce: text, ts: recent }],
  [
    "hello-ok has every required field",
    async (t) => (await t.connect({ scopes: ["operator.read"] })).hello,
    {
      type: "hello-ok",
      protocol: 4,
      server: { version: text, connId: text },
      snapshot: { presence: Array.isArray, health: {}, stateVersion: {}, uptimeMs: Number.isInteger },
      auth: { role: "operator", scopes: ["operator.read"] },
      policy: { maxPayload: positive, maxBufferedBytes: positive, tickIntervalMs: positive },
    },
  ],
  [
    "hello-ok advertises progress cards",
    async (t) => (await t.connect()).hello.features,
    {
      methods: including("progressCard.get", "progressCard.put", "progressCard.refresh", "sessions.reset"),
      events: including("progressCard.changed", "tick"),
      capabilities: including("progress-card-agent-scope-v1"),
    },
  ],
  [
    "the CLI's connect params are accepted without a device",
    async (t) =>
      (
        await t.connect({
          client: {
            id: "cli",
            version: "2026.9.6",
            platform: "linux",
            deviceFamily: "Linux",
            mode: "cli",
            instanceId: "i",
          },
          caps: [],
          scopes: ["operator.write"],
        })
      ).hello.auth,
    { scopes: ["operator.write"] },
  ],
  [
    "a wrong token is refused, close 1008",
    (t) => t.rejectedHandshake({ auth: { token: "not-the-token" } }),
    [refused("INVALID_REQUEST", { code: "AUTH_TOKEN_MISMATCH" }), 1008],
  ],
  [
    "an old protocol is refused, close 1002",
    (t) => t.rejectedHandshake({ minProtocol: 3, maxProtocol: 3 }),
    [refused("INVALID_REQUEST", { code: "PROTOCOL_MISMATCH", expectedProtocol: 4 }), 1002],
  ],
  [
    "a first request other than connect is refused, close 1008",
    async (t) => {
      const client = await t.open();
      const response = await client.request("health", {});
      return [response, response.ok ? "still open" : (await client.closed()).code];
    },
    [INVALID, 1008],
  ],
  [
    "an unknown method is refused and the connection lives on",
    async (t) => [await t.request("no.such.method", {}), await t.request("health", {})],
    [INVALID, { ok: true, payload: { ok: true } }],
  ],
  [
    "get needs operator.read",
    async (t) => (await t.connect({ scopes: [] })).request("progressCard.get", { sessionKey: t.key }),
    missingScope("operator.read"),
  ],
  [
    "put needs operator.write",
    async (t) => (await t.connect({ scopes: ["operator.read"] })).request("progressCard.put", { sessionKey: t.key }),
    missingScope("operator.write"),
  ],
];

const writing = [
  ["a new session has no card", (t) => t.get(), NO_CARD],
  [
    "put returns revision 1, with plan renamed to steps",
    async (t) => {
      const { card } = (await t.put({ ...NOTE, plan: steps("completed", "in_progress", "pending") })).payload;
      return { ...card, sessionKey: card.sessionKey === t.key };
    },
    {
      sessionKey: true,
      revision: 1,
      updatedAt: recent,
      ...NOTE,
      steps: steps("completed", "in_progress", "pending"),
      plan: undefined,
    },
  ],
  [
    "get returns what put stored",
    async (t) => (await t.put({ ...NOTE, ...DONE }), t.get()),
    card({ revision: 1, ...NOTE, steps: DONE.plan }),
  ],
  [
    "put replaces the whole card",
    async (t) => [await t.puts({ ...NOTE, ...DONE }, NOTE), await t.put(DONE)],
    [card({ revision: 2, ...NOTE, steps: undefined }), card({ revision: 3, markdown: undefined, steps: DONE.plan })],
  ],
  ["an identical write still takes a revision", (t) => t.puts(NOTE, NOTE), card({ revision: 2 })],
  [
    "text is stored untrimmed",
    (t) => t.put({ markdown: "  a\n", plan: oneStep(" b ") }),
    card({ markdown: "  a\n", steps: oneStep(" b ") }),
  ],
  [
    "invisible and bidi-override characters are stripped",
    (t) => t.put({ markdown: "a\u200b\u200e\u202e\u2060\ufeff\u{e0041}b", plan: oneStep("c\u202a\u200fd") }),
    card({ markdown: "ab", steps: oneStep("cd") }),
  ],
  [
    "ZWJ and ZWNJ between Latin letters are stripped too",
    (t) => t.put({ markdown: "a\u200cb\u200dc" }),
    card({ markdown: "abc" }),
  ],
];

const limits = [
  [
    "markdown may hold 8192 bytes, not 8193",
    async (t) => [await t.put({ markdown: "é".repeat(4096) }), await t.put({ markdown: "é".repeat(4096) + "x" })],
    [card({ markdown: "é".repeat(4096) }), INVALID],
  ],
  [
    "a step may hold 512 bytes, not 513",
    async (t) => [
      await t.put({ plan: oneStep("é".repeat(256)) }),
      await t.put({ plan: oneStep("é".repeat(256) + "x") }),
    ],
    [card({ revision: 1 }), INVALID],
  ],
  [
    "a plan may hold 50 steps, not 51",
    async (t) => [await t.put({ plan: pending(50) }), await t.put({ plan: pending(51) })],
    [card({ steps: pending(50) }), INVALID],
  ],
  ["two in_progress steps are refused", (t) => t.put({ plan: steps("in_progress", "in_progress") }), INVALID],
  ["a blank step is refused", (t) => t.put({ plan: oneStep("  ") }), INVALID],
  ["an unknown status is refused", (t) => t.put({ plan: steps("done") }), INVALID],
  ["an unknown field is refused", (t) => t.put({ ...NOTE, title: "x" }), INVALID],
  ["sessionKey is required", (t) => t.request("progressCard.get", {}), INVALID],
];

const clearing = [
  ["an empty put clears", async (t) => [await t.puts(NOTE, CLEAR), await t.get()], [NO_CARD, NO_CARD]],
  ["blank markdown with an empty plan clears", (t) => t.puts(NOTE, { markdown: " \n", plan: [] }), NO_CARD],
  ["a clear takes a revision", (t) => t.puts(NOTE, CLEAR, NOTE), card({ revision: 3 })],
  ["expectedRevision clears a finished plan", (t) => t.puts(DONE, { expectedRevision: 1 }), NO_CARD],
  [
    "a stale expectedRevision keeps the card",
    (t) => t.puts(DONE, DONE, { expectedRevision: 1 }),
    card({ revision: 2 }),
  ],
  ["expectedRevision with content is refused", (t) => t.puts(DONE, { ...NOTE, expectedRevision: 1 }), INVALID],
];

const addressing = [
  [
    "an unknown session reads as empty and refuses content",
    async (t) => [await t.put({ sessionKey: `${t.key}-x`, ...NOTE }), await t.get({ sessionKey: `${t.key}-x` })],
    [{ ok: false, error: { code: text } }, NO_CARD],
  ],
  ["an unknown agentId is refused", (t) => t.get({ sessionKey: "global", agentId: "nobody" }), INVALID],
  [
    "an agentId that conflicts with the key is refused",
    async (t) => [await t.get({ agentId: "research" }), await t.put({ agentId: "research", ...NOTE })],
    [INVALID, INVALID],
  ],
  [
    "bare main resolves through agentId",
    async (t) => {
      await t.create({ key: "agent:research:main" });
      return t.put({ sessionKey: "main", agentId: "research", ...NOTE });
    },
    card({ sessionKey: "agent:research:main" }),
  ],
  [
    "global is shown under an agent-qualified key",
    async (t) => {
      await t.create({ key: "global", agentId: "research" });
      return t.put({ sessionKey: "global", agentId: "research", ...NOTE });
    },
    card({ sessionKey: "agent:research:global" }),
  ],
];

const lifecycle = [
  [
    "writes and clears are announced to other connections",
    (t) => t.changesDuring(() => t.puts(NOTE, DONE, CLEAR)),
    [1, 2, null],
  ],
  [
    "refresh needs an existing card",
    (t) => t.request("progressCard.refresh", { sessionKey: t.key, idempotencyKey: "k" }),
    INVALID,
  ],
  [
    "refresh needs an idempotencyKey",
    async (t) => (await t.put(NOTE), t.request("progressCard.refresh", { sessionKey: t.key })),
    INVALID,
  ],
  [
    "reset clears the card and takes a revision",
    async (t) => [await t.put(NOTE), await t.reset(), await t.get(), await t.put(NOTE)],
    [card({ revision: 1 }), { ok: true, payload: { ok: true, key: text } }, NO_CARD, card({ revision: 3 })],
  ],
  ["reset announces the clear", (t) => t.changesDuring(async () => (await t.put(NOTE), t.reset())), [1, null]],
  [
    "reset needs operator.admin",
    async (t) => (await t.connect({ scopes: ["operator.write"] })).request("sessions.reset", { key: t.key }),
    missingScope("operator.admin"),
  ],
];

// Where Headway departs from OpenClaw 2026.9.6, which fails these and passes all the others.
const FAMILY = "\u{1f468}\u200d\u{1f469}\u200d\u{1f467}";
const PERSIAN = "\u0645\u06cc\u200c\u0631\u0648\u0645";
const headway = [
  [
    "isolates and control characters are stripped",
    (t) => t.put({ markdown: "a\u2066\u2069\u061c\u0000\u001bb" }),
    card({ markdown: "ab" }),
  ],
  [
    "joiners stay where they join",
    (t) => t.put({ markdown: FAMILY, plan: oneStep(PERSIAN) }),
    card({ markdown: FAMILY, steps: oneStep(PERSIAN) }),
  ],
  [
    "expectedRevision clears an unfinished plan",
    (t) => t.puts({ plan: steps("completed", "pending") }, { expectedRevision: 1 }),
    NO_CARD,
  ],
  [
    "firstRevision identifies the card's lifetime",
    async (t) => [await t.puts(NOTE, DONE), await t.puts(CLEAR, NOTE)],
    [card({ firstRevision: 1, createdAt: recent }), card({ firstRevision: 4 })],
  ],
  [
    "a write to an unknown session names the cause",
    (t) => t.put({ sessionKey: `${t.key}-x`, ...NOTE }),
    refused("INVALID_REQUEST", { code: "SESSION_NOT_FOUND" }),
  ],
  [
    "deleting a session announces the clear",
    (t) => t.changesDuring(async () => (await t.put(NOTE), t.request("sessions.delete", { key: t.key }))),
    [1, null],
  ],
  [
    "history lists revisions, newest first",
    async (t) => (await t.puts(NOTE, CLEAR, DONE), t.request("progressCard.history", { sessionKey: t.key })),
    {
      payload: {
        revisions: [
          { revision: 3, steps: DONE.plan },
          { revision: 2, cleared: true },
          { revision: 1, ...NOTE },
        ],
      },
    },
  ],
];

await runCases([...handshake, ...writing, ...limits, ...clearing, ...addressing, ...lifecycle, ...headway]);
