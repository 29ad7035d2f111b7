import { spawn } from "node:child_process";
import { once } from "node:events";
import { HookedConversation, Terminal } from "../support/hooks.ts";
import { test } from "../support/mcp.ts";
import { headwayBinary } from "../support/paths.ts";
import { DATABASES, expect } from "../support/test.ts";
import { doing, done, keyOf, todo } from "../support/wire.ts";

const plan = [done("Read"), doing("Rewrite"), todo("Test")];
const SUBAGENT = { agent_id: "a1b2", agent_type: "Explore" };

/** Each event, and the state in which it leaves a session that was at work on `plan`. */
const EVENTS = {
  claude: [
    ["PermissionRequest", { tool_name: "Bash" }, "needs_you"],
    ["Notification", { notification_type: "permission_prompt" }, "needs_you"],
    ["Notification", { notification_type: "elicitation_dialog" }, "needs_you"],
    ["Notification", { notification_type: "auth_success" }, "working"],
    ["Notification", { notification_type: "idle_prompt" }, "paused"],
    ["Stop", {}, "paused"],
    ["StopFailure", { error: "rate_limit" }, "failed"],
    ["Interrupt", { source: "user", reason: "permission_denied" }, "stopped"],
    ["SessionEnd", { reason: "prompt_input_exit" }, "stopped"],
  ],
  codex: [
    ["PreToolUse", { tool_name: "request_user_input" }, "needs_you"],
    ["PermissionRequest", { tool_name: "Bash" }, "needs_you"],
    ["Stop", {}, "paused"],
    ["Interrupt", {}, "stopped"],
    ["SessionEnd", { reason: "other" }, "stopped"],
  ],
} as const;

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    for (const client of ["claude", "codex"] as const) {
      test(`each event of ${client} gives its state, and ticks nothing`, async ({ gateway }) => {
        const conversation = new HookedConversation(gateway, client);
        await conversation.fires("SessionStart", { source: "startup" });
        expect(await gateway.session(conversation.session)).toMatchObject({
          label: `billing · ${client === "claude" ? "Claude Code" : "Codex"}`,
          progressState: "idle",
        });

        for (const [event, fields, state] of EVENTS[client]) {
          await conversation.prompts();
          await conversation.plans(plan);
          expect(await conversation.state()).toBe("working");
          expect(await conversation.fires(event, fields)).toBeUndefined();
          expect(await conversation.state(), `${event} ${JSON.stringify(fields)}`).toBe(state);
          expect((await conversation.card())?.steps).toEqual(plan);
        }
      });
    }

    test("a wait names the tool but not its input, and ends with the next tool call", async ({ gateway }) => {
      const claude = new HookedConversation(gateway, "claude");
      const run = async () => (await gateway.session(claude.session))?.run;
      await claude.prompts();

      await claude.fires("PermissionRequest", {
        tool_name: "Bash",
        tool_input: { command: "login --password hunter2" },
      });
      await claude.fires("Notification", { notification_type: "permission_prompt" });
      expect(await run()).toMatchObject({ state: "waiting", reason: "Asks to use Bash" });

      await claude.uses("Bash");
      await claude.fires("PostToolUseFailure", { tool_name: "Read", error: "No such file" });
      expect(await run()).toMatchObject({ state: "running", toolCalls: 2 });
    });

    test("a turn's end is Done, unless that very job left its card unfinished", async ({ gateway }) => {
      const claude = new HookedConversation(gateway, "claude");
      await claude.prompts();
      await claude.fires("Stop");
      expect(await claude.state()).toBe("done");

      await claude.prompts();
      await claude.plans(plan);
      await claude.fires("Stop");
      expect(await claude.state()).toBe("paused");

      await claude.prompts();
      expect(await claude.row()).toMatchObject({ progressState: "working", card: { revision: 1, isEarlier: true } });
      await claude.fires("Stop");
      expect(await claude.row()).toMatchObject({ progressState: "done", card: { revision: 1, isEarlier: true } });
    });

    test("finished work stays Done when the client quits", async ({ gateway }) => {
      const codex = new HookedConversation(gateway, "codex");
      await codex.prompts();
      await codex.uses("update_plan", { explanation: "All green", plan: [done("Test")] });
      await codex.fires("Stop");
      await codex.fires("SessionEnd");

      expect(await codex.state()).toBe("done");
      expect(await codex.card()).toMatchObject({ markdown: "All green" });
    });

    test("the Task tools build the card piece by piece, across a restart", async ({ gateway }) => {
      const claude = new HookedConversation(gateway, "claude");
      const steps = async () => (await claude.card())?.steps;
      const update = (input: object, success = true) => claude.uses("TaskUpdate", input, { success });
      await claude.prompts();
      for (const [id, subject] of Object.entries({ 1: "Read", 2: "Write", 3: "Test" })) {
        await claude.uses("TaskCreate", { subject, description: "In full" }, { task: { id, subject } });
      }
      expect(await steps()).toEqual([todo("Read"), todo("Write"), todo("Test")]);

      await gateway.stop();
      await gateway.start();
      // Until the companion has got through again, a hook may warn that the gateway is away.
      await claude.delivered();
      await update({ taskId: "1", status: "completed" });
      await update({ taskId: "2", status: "in_progress", subject: "Rewrite" });
      await update({ taskId: "3", status: "completed" }, false);
      await update({ taskId: "9", status: "completed" });
      expect(await steps()).toEqual(plan);

      await update({ taskId: "3", status: "deleted" });
      expect(await steps()).toEqual([done("Read"), doing("Rewrite")]);

      await claude.uses("TaskList", {}, { tasks: [{ id: "7", subject: "Ship", status: "pending", blockedBy: [] }] });
      expect(await steps()).toEqual([todo("Ship")]);
    });

    test("progress_card silences the client's own plan until the next prompt", async ({ connectAgent, gateway }) => {
      const claude = new HookedConversation(gateway, "claude");
      const server = await connectAgent("stdio", { env: { CLAUDE_CODE_SESSION_ID: claude.id } });
      await claude.prompts();

      await server.write({ markdown: "In my own words" });
      await claude.plans(plan);
      expect(await claude.card()).toMatchObject({ revision: 1, markdown: "In my own words" });

      await claude.fires("Stop");
      await claude.prompts();
      await claude.plans(plan);
      expect(await claude.card()).toMatchObject({ revision: 2, steps: plan });
      expect(await gateway.sessions()).toHaveLength(1);
    });

    test("the card is handed back after compaction, and only then", async ({ gateway }) => {
      const claude = new HookedConversation(gateway, "claude");
      expect(await claude.fires("SessionStart", { source: "compact" })).toBeUndefined();
      await claude.plans(plan);

      expect(await claude.fires("SessionStart", { source: "resume" })).toBeUndefined();
      expect(await claude.fires("SessionStart", { source: "compact" })).toEqual({
        hookSpecificOutput: {
          hookEventName: "SessionStart",
          additionalContext: expect.stringContaining(JSON.stringify(plan)),
        },
      });
      expect(await claude.state()).toBe("working");
    });

    test("a clear empties the old card, and the MCP server follows", async ({ connectAgent, gateway }) => {
      const [before, after] = [new HookedConversation(gateway, "claude"), new HookedConversation(gateway, "claude")];
      const server = await connectAgent("stdio", { env: { CLAUDE_CODE_SESSION_ID: before.id } });
      await before.fires("SessionStart", { source: "startup" });
      await server.write({ plan });

      // Clients start their hooks through a shell. Write access is enough.
      const env = { HEADWAY_TOKEN: await gateway.createToken("write") };
      const input = after.input("SessionStart", { source: "clear" });
      await gateway.spawn("sh", ["-c", '"$0" hook claude; true', headwayBinary], { env, input }).succeeded();
      await Promise.all([before.delivered(), after.delivered()]);
      await server.write({ markdown: "A new task" });

      expect(await before.card()).toBeNull();
      expect(await before.state()).not.toBe("working");
      expect(await after.card()).toMatchObject({ markdown: "A new task" });
    });

    test("a subagent keeps the session alive, and never writes its card", async ({ gateway }) => {
      const claude = new HookedConversation(gateway, "claude");
      await claude.prompts();
      await claude.plans(plan);

      await claude.fires("PermissionRequest", { tool_name: "Bash", ...SUBAGENT });
      expect(await claude.state()).toBe("needs_you");
      await claude.plans([done("The subagent's own")], SUBAGENT);
      await claude.fires("Stop", SUBAGENT);
      expect(await claude.state()).toBe("working");
      expect(await claude.card()).toMatchObject({ revision: 1 });

      await claude.fires("PermissionRequest", { tool_name: "Edit" });
      await claude.uses("Read", {}, {}, SUBAGENT);
      expect(await claude.state()).toBe("needs_you");

      const call = { tool_name: "mcp__headway__progress_card" };
      expect(await claude.fires("PreToolUse", { ...call, ...SUBAGENT })).toMatchObject({
        hookSpecificOutput: { permissionDecision: "deny" },
      });
      expect(await claude.fires("PreToolUse", { ...call, agent_type: "reviewer" })).toBeUndefined();
    });

    test("the self-check comes once, and only for a checklist that this run left open", async ({ gateway }) => {
      const claude = new HookedConversation(gateway, "claude", ["--self-check"]);
      await claude.prompts();
      await claude.plans(plan);

      const check = await claude.fires("Stop");
      expect(check).toEqual({ decision: "block", reason: expect.stringContaining("open steps") });
      expect(check?.reason).not.toContain("NO_REPLY");
      expect(await claude.state()).toBe("working");
      expect(await claude.fires("Stop", { stop_hook_active: true })).toBeUndefined();
      expect(await claude.state()).toBe("paused");

      await claude.prompts();
      expect(await claude.fires("Stop"), "an earlier run's card").toBeUndefined();

      await claude.prompts();
      await claude.plans(plan);
      expect(await claude.fires("Stop", { background_tasks: [{ id: "1" }] }), "a hand-off").toBeUndefined();

      await claude.prompts();
      await claude.plans(plan);
      expect(await claude.fires("Stop"), "saved again").toMatchObject({ decision: "block" });

      await claude.prompts();
      await claude.plans([done("Read")]);
      expect(await claude.fires("Stop"), "nothing open").toBeUndefined();
    });
  });
}

test("Codex's MCP calls go to the conversation that they name", async ({ connectAgent, gateway }) => {
  const server = await connectAgent("stdio");

  for (const markdown of ["First", "Second"]) {
    const codex = new HookedConversation(gateway, "codex");
    await codex.prompts();
    await server.write({ markdown }, { "x-codex-turn-metadata": { session_id: codex.id, thread_id: codex.id } });
    expect(await codex.card()).toMatchObject({ markdown });
  }
  expect(await gateway.sessions()).toHaveLength(2);
});

test("a clear in another terminal leaves this conversation alone", async ({ connectAgent, gateway }) => {
  const ours = new HookedConversation(gateway, "claude");
  const theirs = new HookedConversation(gateway, "claude", [], { terminal: new Terminal(gateway) });
  const server = await connectAgent("stdio", { env: { CLAUDE_CODE_SESSION_ID: ours.id } });
  await ours.prompts();
  await ours.plans(plan);

  await theirs.fires("SessionStart", { source: "clear" });
  expect(await theirs.state()).toBe("idle");

  await server.write({ markdown: "Still here" });
  expect(await ours.card()).toMatchObject({ revision: 2, markdown: "Still here" });
});

test("a clear spares the other terminals of Codex's shared server", async ({ gateway }) => {
  const terminal = new Terminal(gateway, {}, "app-server");
  const busy = new HookedConversation(gateway, "codex", [], { terminal });
  const cleared = new HookedConversation(gateway, "codex", [], { terminal });
  await busy.prompts();
  await busy.plans(plan);

  await cleared.fires("SessionStart", { source: "clear" });
  await busy.delivered();

  expect(await busy.card()).toMatchObject({ steps: plan });
  expect(await busy.state()).toBe("working");
});

test("a subagent that outlives its parent's turn ends its own run", async ({ gateway }) => {
  const codex = new HookedConversation(gateway, "codex");
  await codex.prompts();
  await codex.fires("SubagentStop", SUBAGENT);
  expect(await codex.state()).toBe("working");
  await codex.fires("Stop");

  await codex.uses("Bash", {}, {}, SUBAGENT);
  expect(await codex.state()).toBe("working");
  await codex.fires("SubagentStop", SUBAGENT);

  expect(await codex.state()).toBe("done");
});

test("a failure gives the client's own words", async ({ gateway }) => {
  const claude = new HookedConversation(gateway, "claude");

  await claude.fires("StopFailure", { error: "unknown", last_assistant_message: "API Error: 400 No credit" });

  expect((await gateway.session(claude.session))?.run?.reason).toContain("No credit");
});

test("no field can lose its event", async ({ gateway }) => {
  const claude = new HookedConversation(gateway, "claude");
  const awkward = {
    "half an emoji": { tool_response: { stdout: "Done \ud83d" } },
    "a NUL": { tool_input: { command: "a\0b" } },
    "deep nesting": { tool_response: JSON.parse("[".repeat(1000) + "]".repeat(1000)) as unknown },
    "a large result": { tool_response: "x".repeat(5_000_000) },
    "fields of other types": { source: { kind: "new" }, reason: 7, stop_hook_active: null, cwd: [] },
  };
  for (const [name, fields] of Object.entries(awkward)) {
    await claude.fires("PermissionRequest", { tool_name: "Bash" });
    await claude.fires("PostToolUse", { tool_name: "Bash", ...fields });
    expect(await claude.state(), name).toBe("working");
  }

  await claude.plans([doing("Ship \ud83d")]);
  expect((await claude.card())?.steps).toEqual([doing("Ship \ufffd")]);
});

test("a renamed conversation keeps its name", async ({ gateway }) => {
  const claude = new HookedConversation(gateway, "claude");
  await claude.prompts();
  await gateway.rpc("sessions.patch", { key: keyOf(claude.session), label: "Invoices" });

  await claude.prompts();

  expect(await gateway.session(claude.session)).toMatchObject({ label: "Invoices" });
});

test.describe("a hook never stands in its agent's way", () => {
  const harmless = { code: 0, stdout: "", stderr: expect.stringMatching(/^headway: .+\n$/) };

  test("with the gateway hanging, or down", async ({ gateway }) => {
    const input = new HookedConversation(gateway, "claude").input("UserPromptSubmit");
    const hook = () => gateway.cli(["hook", "claude"], { input }).exited;

    process.kill(gateway.server.pid!, "SIGSTOP");
    const whileHanging = await hook();
    await gateway.stop("SIGKILL");

    expect(whileHanging).toEqual(harmless);
    expect(await hook()).toEqual(harmless);
  });

  test("with input that is no event", async ({ gateway }) => {
    for (const input of ["", "not JSON", "[]", '{"hook_event_name": "UserPromptSubmit"}', '{"session_id": 7}']) {
      expect(await gateway.cli(["hook", "claude"], { input }).exited, input).toEqual(harmless);
    }
    expect(await gateway.sessions()).toEqual([]);
  });

  test("with input that never ends", async ({ gateway }) => {
    const hook = spawn(headwayBinary, ["hook", "claude"], { env: gateway.env });

    expect(await once(hook, "exit")).toEqual([0, null]);
  });

  test("with a flag that it does not know", async ({ gateway }) => {
    expect(await gateway.cli(["hook", "claude", "--from-a-later-version"]).exited).toMatchObject({
      code: 0,
      stdout: "",
    });
  });
});
