import { randomUUID } from "node:crypto";
import { LEAD_SESSION, test, type Turn } from "../support/acp.ts";
import type { Gateway } from "../support/gateway.ts";
import { expect } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

const session = "port";
const input = { markdown: "In my own words" };

function announce(turn: Turn, call: object) {
  const toolCallId = randomUUID();
  turn.sends({ sessionUpdate: "tool_call", toolCallId, status: "pending", ...call });
  return toolCallId;
}

const codexCall = (server: string, tool: string) => ({
  title: `${server}: ${tool}`,
  kind: "execute",
  rawInput: { server, tool, arguments: input },
  _meta: { is_mcp_tool_call: true },
});

/** How each asks for an MCP tool, in claude-agent-acp 0.117, codex-acp 2.13, Gemini CLI 0.72 and opencode 1.19. */
const AGENTS = {
  Claude(turn: Turn, server: string, tool: string, source = "dynamic") {
    const name = `mcp__${server}__${tool}`;
    const call = { name, title: `${server}: ${tool}`, kind: "other", rawInput: input };
    const toolCallId = announce(turn, { ...call, _meta: { claudeCode: { toolName: name } } });
    return turn.asks({
      toolCallId,
      ...call,
      _meta: { claudeCode: { toolName: name, mcpServer: { name: server, source } } },
    });
  },
  Codex(turn: Turn, server: string, tool: string) {
    const toolCallId = announce(turn, codexCall(server, tool));
    return turn.asks({ toolCallId, kind: "execute", status: "pending" }, { is_mcp_tool_approval: true });
  },
  // The title is the tool's argument `command`, if it has one.
  Gemini(turn: Turn, server: string, tool: string, title = `${tool} (${server} MCP Server)`) {
    const call = {
      title,
      kind: "other",
      content: [{ type: "content", content: { type: "text", text: input.markdown } }],
    };
    const _meta = { "gemini-cli": { mcp: { server_name: server, tool_name: tool } } };
    return turn.asks({ toolCallId: announce(turn, call), ...call, _meta });
  },
  OpenCode(turn: Turn, server: string, tool: string) {
    const call = { title: `${server}_${tool}`, kind: "other" };
    return turn.asks({ toolCallId: announce(turn, { ...call, rawInput: input }), ...call, rawInput: {} });
  },
};

/** The outcome is "asked" once the request waits for a person. */
async function expectOutcome(gateway: Gateway, answer: Promise<string | undefined>, expected: string) {
  let chosen: string | undefined;
  void answer.then((kind) => (chosen = kind));
  const isAsked = async () => (await gateway.sessions()).some((row) => row.progressState === "needs_you");
  await expect.poll(async () => chosen ?? ((await isAsked()) && "asked")).toBe(expected);
}

for (const [name, asks] of Object.entries(AGENTS)) {
  test(`${name} writes its card without asking`, async ({ acp, gateway }) => {
    acp.name = name;
    await gateway.send(session, "Port the parser");

    await expectOutcome(gateway, asks(await acp.next(), "headway", "progress_card"), "allow_once");
  });

  test(`${name} asks for another server's tool of that name, and shows its input`, async ({ acp, gateway }) => {
    acp.name = name;
    await gateway.send(session, "Port the parser");

    await expectOutcome(gateway, asks(await acp.next(), "other", "progress_card"), "asked");

    expect(JSON.stringify(await gateway.rpc("approvals.list"))).toContain(input.markdown);
  });
}

const title = "headway_progress_card";
const LOOKALIKES: [what: string, agent: string, asks: (turn: Turn) => Promise<string | undefined>][] = [
  [
    "a command with its title",
    "OpenCode",
    (turn) => turn.asks({ title, kind: "execute", rawInput: { command: title } }),
  ],
  ["a search with its title", "OpenCode", (turn) => turn.asks({ title, kind: "other", rawInput: { query: title } })],
  ["an unknown agent's call with its title", "scripted", (turn) => AGENTS.OpenCode(turn, "headway", "progress_card")],
  ["an MCP tool whose argument is its title", "Gemini", (turn) => AGENTS.Gemini(turn, "shell", "run", title)],
  ["a project's server with our name", "Claude", (turn) => AGENTS.Claude(turn, "headway", "progress_card", "project")],
  ["another tool of a server with our name", "Codex", (turn) => AGENTS.Codex(turn, "headway", "run")],
  [
    "a call whose input names the tool",
    "Codex",
    (turn) => turn.asks({ ...codexCall("headway", "progress_card"), _meta: undefined }, { is_mcp_tool_approval: true }),
  ],
];

for (const [what, name, asks] of LOOKALIKES) {
  test(`${what} is not taken for the card's tool`, async ({ acp, gateway }) => {
    acp.name = name;
    await gateway.send(session, "Port the parser");

    await expectOutcome(gateway, asks(await acp.next()), "asked");
  });
}

test("a subagent was given no server, so none of its calls goes unasked", async ({ acp, gateway, model }) => {
  acp.name = "OpenCode";
  await gateway.rpc("chat.send", { sessionKey: LEAD_SESSION, message: "Delegate", idempotencyKey: "go" });
  await model.calls("sessions_spawn", { task: "Count the files", agentId: "main" });
  await model.calls("sessions_yield", {});

  void AGENTS.OpenCode(await acp.next(), "headway", "progress_card");

  await expect.poll(async () => JSON.stringify(await gateway.rpc("approvals.list"))).toContain(title);
});

test("Codex's card write is recorded with its receipt", async ({ acp, gateway }) => {
  const [call, text] = [codexCall("headway", "progress_card"), "Progress card updated (rev 1)"];
  await gateway.send(session, "Port the parser");
  const turn = await acp.next();

  const rawOutput = { result: { content: [{ type: "text", text }] }, error: null };
  turn
    .sends({ sessionUpdate: "tool_call_update", toolCallId: announce(turn, call), status: "completed", rawOutput })
    .ends();

  await expect.poll(() => gateway.state(session)).toBe("idle");
  const history = JSON.stringify(await gateway.rpc("chat.history", { sessionKey: keyOf(session) }));
  expect(history).toContain(text);
  expect(history).not.toContain(call.title);
});
