import { once } from "node:events";
import { realpath } from "node:fs/promises";
import { mergeTests } from "@playwright/test";
import { chunk, LEAD_SESSION, planUpdate, test as acpTest } from "../support/acp.ts";
import type { Gateway } from "../support/gateway.ts";
import { asTodos } from "../support/hooks.ts";
import { test as mcpTest } from "../support/mcp.ts";
import { headwayBinary } from "../support/paths.ts";
import { Peer } from "../support/peer.ts";
import { DATABASES, expect } from "../support/test.ts";
import { sessionPath } from "../support/ui.ts";
import { doing, done, keyOf } from "../support/wire.ts";

const test = mergeTests(mcpTest, acpTest);

const session = "port";
const sessionKey = keyOf(session);
const plan = [done("Read"), doing("Rewrite")];
const COMMAND = { title: "Clean up", kind: "execute", rawInput: { command: "rm -r build" } };

const transcript = async (gateway: Gateway) => JSON.stringify(await gateway.rpc("chat.history", { sessionKey }));
const reaches = (gateway: Gateway, state: string) => expect.poll(() => gateway.state(session)).toBe(state);
const reason = async (gateway: Gateway) => (await gateway.session(session))?.run?.reason;

test("a hosted agent chats, asks and is stopped in the page", async ({ acp, gateway, page, ui }) => {
  const approval = page.getByRole("group", { name: "Approval" });
  await gateway.createSession(session, "Port");
  await ui.signIn(sessionPath(session));

  await ui.send("Port the parser");
  const turn = await acp.next();
  expect(turn.prompt).toBe("Port the parser");
  turn.says("Looking ").says("**closely**").plans(asTodos(plan));
  await expect(ui.transcript.getByRole("strong")).toHaveText("closely");
  await expect(ui.details).toHaveAccessibleName(/Working 1\/2/);

  for (const [button, kind] of [
    ["Allow", "allow_once"],
    ["Deny", "reject_once"],
  ] as const) {
    const answer = turn.asks(COMMAND);
    await expect(approval).toContainText("rm -r build");
    await expect(ui.details).toHaveAccessibleName(/Needs you/);
    await ui.button(button).click();
    expect(await answer).toBe(kind);
    await expect(approval).toBeHidden();
  }

  turn.calls("Count the files", { path: "src" }, "42 files").says("Halfway there");
  await expect(ui.transcript).toContainText(/Looking closely.*Count the files.*Halfway there/s);
  await ui.button("Stop").click();
  await turn.peer.hears(({ method }) => method === "session/cancel");
  turn.ends("cancelled");
  await expect(ui.details).toHaveAccessibleName(/Stopped/);
  await expect(ui.transcript).toContainText(/Halfway there\s*Not finished/);
});

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test("a message during a turn is the next prompt, to the same process", async ({ acp, gateway }) => {
      await gateway.send(session, "Port the parser");
      const first = await acp.next();
      await gateway.send(session, "And the lexer");
      first.says("Parser ported.").ends();

      const second = await acp.next();
      second.says("Lexer ported.").ends();

      expect(second.prompt).toBe("And the lexer");
      expect(second.peer).toBe(first.peer);
      await reaches(gateway, "idle");
      expect(await transcript(gateway)).toMatch(/Port the parser.*Parser ported.*And the lexer.*Lexer ported/);
    });

    test("a stop cancels an open permission request, and a late plan writes nothing", async ({ acp, gateway }) => {
      await gateway.send(session, "Port the parser");
      const turn = await acp.next();
      const answer = turn.asks(COMMAND);
      await reaches(gateway, "needs_you");

      await gateway.rpc("chat.abort", { sessionKey });
      expect(await answer).toBe("cancelled");
      await turn.peer.hears(({ method }) => method === "session/cancel");
      turn.plans(asTodos(plan)).ends("cancelled");
      expect(await gateway.state(session)).toBe("stopped");

      await gateway.send(session, "Go on");
      const next = await acp.next();
      next.ends();
      expect(next.prompt).toBe("Go on");
      await reaches(gateway, "idle");
      expect(await gateway.card(session)).toBeNull();
    });

    test("an error, a refusal and a crash each fail the run with their reason", async ({ acp, gateway }) => {
      await gateway.send(session, "One");
      (await acp.next()).fails("Please log in");
      await expect.poll(() => reason(gateway)).toContain("Please log in");

      await gateway.send(session, "Two");
      (await acp.next()).ends("refusal");
      await expect.poll(() => reason(gateway)).toContain("refused");

      await gateway.send(session, "Three");
      const turn = (await acp.next()).plans(asTodos(plan));
      await expect.poll(() => gateway.card(session)).toMatchObject({ steps: plan });
      turn.crashes("out of memory");
      await expect.poll(() => reason(gateway)).toMatch(/3.*out of memory/);
      expect(await gateway.state(session)).toBe("failed");

      await gateway.send(session, "Four");
      (await acp.next()).ends();
      await reaches(gateway, "paused");
    });

    test("after a restart the conversation is loaded, and its replay writes nothing", async ({ acp, gateway }) => {
      await gateway.send(session, "Port the parser");
      const first = await acp.next();
      first.plans(asTodos(plan)).ends();
      await reaches(gateway, "paused");
      await Promise.all([once(first.peer.socket, "close"), gateway.stop("SIGKILL")]);
      await gateway.start();
      // More than the gateway would buffer.
      acp.history = Array.from({ length: 300 }, () => [chunk("Replayed"), planUpdate(asTodos([doing("Read")]))]).flat();

      await gateway.send(session, "Go on");
      const second = await acp.next();
      second.says("Going on.").ends();

      expect(second.peer.opening?.method).toBe("session/load");
      await reaches(gateway, "paused");
      expect(await gateway.card(session)).toMatchObject({ revision: 1, steps: plan });
      expect(await transcript(gateway)).toContain("Going on.");
      expect(await transcript(gateway)).not.toContain("Replayed");
    });

    test("it is given our MCP server, whose card outranks its plans", async ({ acp, connectAgent, gateway }) => {
      await gateway.send(session, "Port the parser");
      const turn = await acp.next();
      const { cwd, mcpServers: [server] = [] } = turn.peer.opening?.params ?? {};
      expect(await realpath(cwd!)).toBe(await realpath(acp.workspace));
      expect(server?.command).toBe(await realpath(headwayBinary));

      const env = { HEADWAY_STATE_DIR: "", ...Object.fromEntries(server!.env.map(({ name, value }) => [name, value])) };
      const rawInput = { markdown: "In my own words" };
      await (await connectAgent("stdio", { args: server!.args, env })).write(rawInput);
      turn.plans(asTodos(plan)).ends();

      await reaches(gateway, "idle");
      expect(await gateway.card(session)).toMatchObject({ revision: 1, ...rawInput });
    });

    test("a refresh waits for the turn's end and stays out of the chat", async ({ acp, gateway }) => {
      const refresh = (idempotencyKey: string) => gateway.rpc("progressCard.refresh", { sessionKey, idempotencyKey });
      await gateway.send(session, "Port the parser");
      const turn = (await acp.next()).plans(asTodos(plan));
      await expect.poll(() => gateway.card(session)).not.toBeNull();

      const reader = await Peer.subscribe(gateway);
      await refresh("first");
      turn.ends();
      const status = await acp.next();
      expect(status.prompt).toContain("status only");
      expect(await status.asks(COMMAND)).toBe("reject_once");
      status
        .says("Hidden words")
        .plans(asTodos([done("Read"), done("Rewrite")]))
        .ends();

      await expect.poll(() => reader.heard("progressCard.refreshEnded")).toHaveLength(1);
      expect(await gateway.state(session)).toBe("done");
      await expect(refresh("second")).rejects.toThrow("REFRESH_UNSUPPORTED");
      expect(await transcript(gateway)).not.toMatch(/Hidden words|status only/);
    });

    test("a spawn is an acp task with a mirrored flow, and reports to its parent", async ({
      acp,
      flows,
      gateway,
      model,
    }) => {
      await gateway.rpc("chat.send", { sessionKey: LEAD_SESSION, message: "Delegate", idempotencyKey: "go" });
      await model.calls("sessions_spawn", { task: "Count the files", agentId: "main" });
      await model.calls("sessions_yield", {});

      const turn = await acp.next();
      expect(turn.prompt).toContain("Count the files");
      expect(turn.peer.opening?.params?.mcpServers).toEqual([]);
      expect(await flows.list()).toMatchObject([{ status: "running", tasks: [{ runtime: "acp" }] }]);
      turn.plans(asTodos(plan)).says("There are 42.").ends();

      expect((await model.next()).lastMessage).toContain("There are 42.");
      await expect.poll(() => flows.list()).toMatchObject([{ status: "succeeded", tasks: [{ status: "succeeded" }] }]);
      expect((await gateway.sessions()).filter(({ card }) => card)).toEqual([]);
    });
  });
}

test("the transcript shows only a receipt of a hosted agent's card", async ({ acp, gateway, ui }) => {
  await gateway.send(session, "Port the parser");
  (await acp.next()).calls("headway_progress_card", { plan }, "Progress card updated (rev 1, 1/2 done)").ends();

  await ui.signIn(sessionPath(session));

  await expect(ui.transcript).toContainText(/Progress card updated.*1\/2/);
  await expect(ui.transcript).not.toContainText("Rewrite");
});

test("Codex is made to take our MCP server, although its config names one alike", async ({ acp, gateway }) => {
  await gateway.send(session, "Port the parser");

  expect((await acp.next()).peer.heard[0]).toEqual({ skipsKnownServers: false });
});

test("a line that is no JSON and a method that the host lacks do not end the turn", async ({ acp, gateway }) => {
  await gateway.send(session, "Port the parser");
  const turn = await acp.next();

  turn.peer.socket.write("Loaded cached credentials.\n");
  turn.peer.send({ id: "ask", method: "_scripted/ask", params: {} });
  expect(await turn.peer.hears(({ id }) => id === "ask")).toMatchObject({ error: { code: -32601 } });
  turn.says("解析器 ported.").ends();

  await reaches(gateway, "idle");
  expect(await transcript(gateway)).toContain("解析器 ported.");
});

test("an agent that cannot continue a conversation starts afresh, and the chat says so", async ({ acp, gateway }) => {
  acp.capabilities = {};
  await gateway.send(session, "Port the parser");
  (await acp.next()).crashes("out of memory");
  await reaches(gateway, "failed");

  await gateway.send(session, "Go on");

  expect((await acp.next()).peer.opening?.method).toBe("session/new");
  expect(await transcript(gateway)).toContain("started afresh");
});

test.describe("a command that does not exist", () => {
  test.use({ config: '[agents.main]\nacp.command = ["no-such-agent"]\n' });

  test("fails the run, and names the key to check", async ({ gateway }) => {
    await gateway.send(session, "Hello");

    await expect.poll(() => reason(gateway)).toMatch(/no-such-agent.*acp\.command/);
  });
});
