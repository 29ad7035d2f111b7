import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { readFiles } from "../support/files.ts";
import { Gateway, type GatewayOptions } from "../support/gateway.ts";
import { asTodos, AT_WORST_SLOW, HookedConversation, Terminal } from "../support/hooks.ts";
import { headwayBinary } from "../support/paths.ts";
import { expect, test } from "../support/test.ts";
import { doing, done, keyOf } from "../support/wire.ts";

const plan = [done("Read"), doing("Rewrite")];

const inTerminal = (gateway: Gateway, terminal?: Terminal) =>
  new HookedConversation(gateway, "claude", ["--text"], { terminal });

async function withGateway(options: GatewayOptions, use: (gateway: Gateway) => Promise<void>) {
  const gateway = await Gateway.create(options);
  try {
    await gateway.start();
    await use(gateway);
  } finally {
    await gateway.dispose();
  }
}

test("twenty first hooks at once start one companion, and lose no event", async ({ gateway }) => {
  const conversations = Array.from({ length: 20 }, () => inTerminal(gateway));

  await Promise.all(conversations.map((claude, index) => claude.prompts(`Task ${index}`)));

  for (const [index, claude] of conversations.entries()) expect(await claude.transcript()).toEqual([`> Task ${index}`]);
  await expect.poll(() => gateway.companion.pids()).toHaveLength(1);
});

test("after the companion is killed, the next hook goes on with the same run", async ({ gateway }) => {
  const claude = inTerminal(gateway);
  await claude.prompts();
  await claude.starts("Bash", { command: "make" });
  const { id } = (await claude.row())!.run!;

  await gateway.companion.stop("SIGKILL");
  await claude.uses("Bash", { command: "make" });
  await claude.replies("Built.");

  expect((await claude.row())?.run).toMatchObject({ id, state: "done", toolCalls: 1 });
  expect(await claude.transcript()).toEqual(["> Fix the invoices", "Bash: make", "Built."]);
});

test.describe("a job that is done while the gateway is down", () => {
  async function workAlone(gateway: Gateway) {
    const claude = inTerminal(gateway);
    await gateway.stop();
    await claude.hook("UserPromptSubmit", { prompt: "Fix the invoices" });
    await claude.hook("PostToolUse", { tool_name: "TodoWrite", tool_input: { todos: asTodos(plan) } });
    await claude.hook("Stop", { last_assistant_message: "Half done." });
    return claude;
  }

  async function expectArrival(claude: HookedConversation) {
    await expect.poll(() => claude.state()).toBe("paused");
    expect(await claude.card()).toMatchObject({ revision: 1, steps: plan });
    expect(await claude.transcript()).toEqual(["> Fix the invoices", "TodoWrite: ", "Half done."]);
  }

  test("arrives with no new hook", async ({ gateway }) => {
    const claude = await workAlone(gateway);

    await gateway.start();

    await expectArrival(claude);
  });

  test("arrives with no new hook, also if the companion has left", async ({ gateway }) => {
    const claude = await workAlone(gateway);
    await gateway.companion.stop();

    await gateway.start();

    await expectArrival(claude);
  });

  test("arrives once, however often the companion is killed", async ({ gateway }) => {
    const claude = await workAlone(gateway);
    await gateway.companion.stop("SIGKILL");
    await gateway.start();
    await inTerminal(gateway).prompts();
    await expectArrival(claude);

    await gateway.companion.stop("SIGKILL");
    await inTerminal(gateway).prompts();
    await claude.delivered();

    await expectArrival(claude);
  });
});

test("a killed client reads Stopped, its request closes, and the companion leaves after the last", async ({
  gateway,
}) => {
  const [first, last] = [new Terminal(gateway), new Terminal(gateway)];
  const [asking, working] = [inTerminal(gateway, first), inTerminal(gateway, last)];
  await asking.prompts();
  await asking.asks("Bash", { command: "make" });
  await working.prompts();

  await first.client.stop("SIGKILL");
  await expect.poll(() => asking.state()).toBe("stopped");
  expect(await asking.requests("approvals")).toEqual([]);
  expect(await working.state()).toBe("working");

  await last.client.stop("SIGHUP");
  await expect.poll(() => working.state()).toBe("stopped");
  await expect.poll(() => gateway.companion.pids(), { timeout: 30_000 }).toEqual([]);
  expect(JSON.stringify(await readFiles(gateway.companion.folder))).not.toContain("invoices");
});

test("a session that is deleted in mid-job comes back with the next event", async ({ gateway }) => {
  const claude = inTerminal(gateway);
  await claude.prompts();
  await gateway.rpc("sessions.delete", { key: keyOf(claude.session) });

  await claude.asks("Bash", { command: "make" });

  expect(await claude.row()).toMatchObject({ client: "claude", progressState: "needs_you" });
});

test("a client that exits takes its reply's question along", async ({ gateway }) => {
  const terminal = new Terminal(gateway);
  const claude = inTerminal(gateway, terminal);
  await claude.prompts();
  await claude.replies("Shall I push?");
  await expect.poll(() => claude.state()).toBe("needs_you");

  await terminal.client.stop();

  await expect.poll(() => claude.row()).toMatchObject({ progressState: "done", lastReply: "Shall I push?" });
});

test("it leaves when its state directory is deleted", async ({ gateway }) => {
  await inTerminal(gateway).prompts();
  await gateway.stop();

  await rm(gateway.stateDir, { recursive: true, maxRetries: 5 });

  await expect.poll(() => gateway.companion.pids()).toEqual([]);
  expect(await readdir(gateway.folder)).toEqual([]);
});

test("a state directory may have a path too long for a socket", () =>
  withGateway({ stateName: "long ".repeat(30) + "name" }, async (gateway) => {
    const claude = inTerminal(gateway);

    expect((await claude.hook("UserPromptSubmit")).stderr).toMatch(AT_WORST_SLOW);

    await expect.poll(() => claude.state()).toBe("working");
  }));

test("its socket and files are their user's alone", async ({ gateway }) => {
  const { folder } = gateway.companion;
  await inTerminal(gateway).prompts();
  // A save's temporary file could go between the listing and the look. A kill leaves the socket.
  await gateway.companion.stop("SIGKILL");

  for (const name of [".", ...(await readdir(folder))]) {
    const entry = await stat(join(folder, name));
    expect.soft((entry.mode & 0o777).toString(8), name).toBe(entry.isDirectory() ? "700" : "600");
  }
});

test("it keeps no token in its files, and no secret of a client's in its environment", async ({ gateway }) => {
  test.skip(process.platform !== "linux", "it reads /proc");
  const env = { HEADWAY_TOKEN: await gateway.createToken("write"), ANTHROPIC_API_KEY: "the-secret-key" };
  await inTerminal(gateway, new Terminal(gateway, env)).prompts();

  await expect.poll(() => gateway.companion.pids()).toHaveLength(1);
  const [pid] = await gateway.companion.pids();
  const environment = await readFile(`/proc/${pid}/environ`, "utf8");
  await gateway.companion.stop();
  const files = JSON.stringify(await readFiles(gateway.companion.folder));

  expect(environment).toContain("HOME=");
  for (const secret of [...Object.values(env), gateway.token]) expect(environment + files).not.toContain(secret);
});

test("it holds none of the pipes of the hook that started it", async ({ gateway }) => {
  const input = inTerminal(gateway).input("UserPromptSubmit");

  await gateway.spawn("sh", ["-c", '"$0" hook claude 3>&1 9>&2', headwayBinary], { input }).succeeded();

  await expect.poll(() => gateway.companion.pids()).toHaveLength(1);
});

test("a terminal's variables move its own conversation, and no other", ({ gateway }) =>
  withGateway({}, async (other) => {
    const named = inTerminal(gateway, new Terminal(gateway, { HEADWAY_SESSION: "billing" }));
    const remote = inTerminal(gateway, new Terminal(gateway, { HEADWAY_URL: other.url, HEADWAY_TOKEN: other.token }));
    const plain = inTerminal(gateway, new Terminal(gateway));

    for (const claude of [named, remote, plain]) await claude.prompts();
    await named.replies("Named.");
    await remote.replies("Remote.");
    await plain.replies("Plain.");

    const replies = async (of: Gateway) =>
      Object.fromEntries((await of.sessions()).map((it) => [it.key, it.lastReply]));
    expect(await replies(gateway)).toEqual({ [keyOf("billing")]: "Named.", [keyOf(plain.session)]: "Plain." });
    expect(await replies(other)).toEqual({ [keyOf(remote.session)]: "Remote." });
  }));

test("a terminal's limited token is not used for another's conversation after a restart", async ({ gateway }) => {
  const withToken = (HEADWAY_TOKEN: string, env = {}) =>
    inTerminal(gateway, new Terminal(gateway, { HEADWAY_TOKEN, ...env }));
  const limited = withToken(await gateway.createToken("write", "ci"), { HEADWAY_SESSION: "ci" });
  const claude = withToken(gateway.token);
  await gateway.stop();
  await claude.hook("UserPromptSubmit", { prompt: "Fix the invoices" });
  await gateway.companion.stop();
  await gateway.start();

  await limited.prompts();
  await limited.replies("Green.");
  await claude.replies("Fixed.");

  expect(await claude.transcript()).toEqual(["> Fix the invoices", "Fixed."]);
});

test("a tool's result of 50 MB does not lose its event", async ({ gateway }) => {
  const claude = inTerminal(gateway);
  await claude.prompts();
  await claude.asks("Bash", { command: "cat dump.sql" });

  await claude.uses("Bash", { command: "cat dump.sql" }, { stdout: "x".repeat(50_000_000) });

  expect(await claude.row()).toMatchObject({ progressState: "working", run: { toolCalls: 1 } });
});

test("Cursor is followed through its own events", async ({ gateway }) => {
  const cursor = new HookedConversation(gateway, "cursor", ["--text"]);
  const prompts = (prompt: string) => cursor.fires("beforeSubmitPrompt", { prompt, attachments: [] });
  await cursor.fires("sessionStart", { session_id: cursor.id, is_background_agent: false });

  expect(await prompts("Fix the invoices")).toEqual({ continue: true });
  expect(await cursor.row()).toMatchObject({ client: "cursor", progressState: "working" });
  await cursor.fires("postToolUse", { tool_name: "Shell", tool_input: { command: "make" }, tool_use_id: "1" });
  await cursor.fires("afterAgentResponse", { text: "Fixed." });
  expect(await cursor.fires("stop", { status: "completed", loop_count: 0 })).toEqual({});
  expect(await cursor.state()).toBe("done");
  expect(await cursor.transcript()).toEqual(["> Fix the invoices", "Shell: make", "Fixed."]);

  for (const [status, state] of Object.entries({ aborted: "stopped", error: "failed" })) {
    await prompts("Again");
    await cursor.fires("stop", { status });
    expect(await cursor.state()).toBe(state);
  }
});

test("Claude Code's hooks, which Cursor runs too, make no second session", async ({ gateway }) => {
  const cursor = new HookedConversation(gateway, "cursor");
  const input = cursor.input("UserPromptSubmit", { session_id: cursor.id });

  expect(await gateway.cli(["hook", "claude"], { input }).exited).toEqual({ code: 0, stdout: "", stderr: "" });
  await cursor.fires("beforeSubmitPrompt");

  expect(await gateway.sessions()).toMatchObject([{ client: "cursor" }]);
});
