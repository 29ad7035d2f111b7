import { hostname } from "node:os";
import { readFiles } from "../support/files.ts";
import type { Gateway } from "../support/gateway.ts";
import { HookedConversation, Terminal } from "../support/hooks.ts";
import { Peer } from "../support/peer.ts";
import { Repository } from "../support/repository.ts";
import { DATABASES, expect, test } from "../support/test.ts";
import { dashboardPath, sessionPath } from "../support/ui.ts";
import { doing, keyOf, type SessionRow } from "../support/wire.ts";

const KINDS = ["title", "prompt", "command", "request", "reply", "question", "shell", "diff"];
const privateKinds = (text: string) => KINDS.filter((kind) => text.includes(`private-${kind}`));

const withText = (gateway: Gateway) => new HookedConversation(gateway, "claude", ["--text"]);

/** A whole job in which each kind of text is marked. Returns all that `token` could read of it at any moment. */
async function overhear(gateway: Gateway, flags: string[], token: string) {
  const peer = await Peer.subscribe(gateway, token);
  const signIn = await fetch(gateway.url, { method: "POST", body: new URLSearchParams({ token }), redirect: "manual" });
  const cookie = signIn.headers.get("set-cookie")!.split(";")[0]!;
  const heard: unknown[] = [];
  peer.onEvent = (event, payload) => void heard.push(event, payload);
  const repository = await Repository.create(gateway);
  const claude = await repository.startJob({ flags, prompt: "private-prompt" });
  const key = keyOf(claude.session);
  const hits: SessionRow[] = [];
  const look = async () => {
    for (const method of ["chat.history", "progressCard.get", "progressCard.history"]) {
      heard.push(await peer.request(method, { sessionKey: key }));
    }
    for (const method of ["sessions.list", "approvals.list", "questions.list"]) heard.push(await peer.request(method));
    heard.push(await peer.request("sessions.diff", { key }));
    hits.push(...(await peer.rpc<{ sessions: SessionRow[] }>("sessions.list", { search: "private-" })).sessions);
    const embed = `/embed/${encodeURIComponent(key)}`;
    for (const path of ["/", sessionPath(claude.session), dashboardPath(claude.session), embed, `${embed}?view=card`]) {
      const page = await (await fetch(gateway.url + path, { headers: { cookie } })).text();
      expect(page, path).toContain(claude.id);
      heard.push(page);
    }
  };

  await claude.fires("UserPromptSubmit", { prompt: "private-prompt", session_title: "private-title" });
  await claude.plans([doing("Rewrite")]);
  await claude.starts("Bash", { command: "private-command" });
  await claude.asks("Write", { file_path: "notes.txt", content: "private-request" });
  await look();
  await repository.write({ "notes.txt": "private-diff\n" });
  await claude.fires("Stop", {
    last_assistant_message: "private-reply. Shall I private-question?",
    background_tasks: [{ id: "1", type: "shell", status: "running", command: "private-shell" }],
  });
  await expect.poll(() => claude.state()).toBe("needs_you");
  if (flags.includes("--text")) await expect.poll(() => claude.row()).toHaveProperty("changes");
  await look();
  peer.close();

  const text = JSON.stringify(heard);
  expect(text).toMatch(/"sessions\.changed"/);
  return { kinds: privateKinds(text), isFound: hits.length > 0 };
}

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test("a read token gets all that --text sends", async ({ gateway }) => {
      const token = await gateway.createToken("read");

      expect(await overhear(gateway, ["--text"], token)).toEqual({ kinds: KINDS, isFound: true });
    });

    test("a view token gets none of it", async ({ gateway }) => {
      const token = await gateway.createToken("view");

      expect(await overhear(gateway, ["--text"], token)).toEqual({ kinds: [], isFound: false });
    });

    test("a row says who works where, on what, and what came of it", async ({ gateway }) => {
      const claude = withText(gateway);
      await claude.prompts("Fix the invoices\nof March");
      await claude.starts("Edit", { file_path: "/projects/billing/total.py" });
      await expect
        .poll(() => claude.row())
        .toMatchObject({
          client: "claude",
          title: "Fix the invoices of March",
          displayName: "Fix the invoices of March",
          project: "billing",
          host: hostname(),
          activity: "Edit: total.py",
        });

      const reply = `Fixed\0 \ud83d ${"长".repeat(500)}`;
      await claude.replies(reply);
      const row = await claude.row();
      expect(row).not.toHaveProperty("activity");
      expect(row?.lastReply).toMatch(/^Fixed.*长…$/);
      expect(Buffer.byteLength(row!.lastReply!)).toBeLessThanOrEqual(400);

      await claude.prompts("Thanks");
      expect(await claude.row()).toMatchObject({ title: "Fix the invoices of March" });
      expect(await claude.row()).not.toHaveProperty("lastReply");
      expect(await claude.transcript()).toEqual([
        "> Fix the invoices\nof March",
        "Edit: total.py",
        expect.stringContaining("长".repeat(500)),
        "> Thanks",
      ]);
    });
  });
}

test("without --text, none of it reaches the gateway", async ({ gateway }) => {
  expect(await overhear(gateway, [], gateway.token)).toEqual({ kinds: [], isFound: false });

  await gateway.companion.stop();
  const files = Object.entries(await readFiles(gateway.stateDir)).filter(([name]) => name.startsWith("headway.db"));
  expect(privateKinds(JSON.stringify(files) + gateway.server.stderr)).toEqual([]);
});

test("a name that the user gave wins over the client's title", async ({ gateway }) => {
  const prompt = { prompt: "Fix the invoices", session_title: "Invoice totals" };
  const claude = withText(gateway);
  await claude.fires("UserPromptSubmit", prompt);
  expect(await claude.row()).toMatchObject({ displayName: "Invoice totals" });

  await gateway.rpc("sessions.patch", { key: keyOf(claude.session), label: "March" });
  await claude.fires("UserPromptSubmit", { ...prompt, session_title: "Tax rates" });
  expect(await claude.row()).toMatchObject({ displayName: "March", title: "Tax rates" });

  const terminal = new Terminal(gateway, { HEADWAY_SESSION: "april" });
  await new HookedConversation(gateway, "claude", ["--text"], { terminal }).fires("UserPromptSubmit", prompt);
  expect(await gateway.session("april")).toMatchObject({ displayName: "april", title: "Invoice totals" });
});

test("a conversation that began without text gets its title once it sends one", async ({ gateway }) => {
  const claude = new HookedConversation(gateway, "claude");
  await claude.prompts("Unsent");
  await claude.replies("Unsent");

  const input = claude.input("UserPromptSubmit", { prompt: "Fix the invoices" });
  await gateway.cli(["hook", "claude", "--text"], { input }).succeeded();

  await expect.poll(() => claude.row()).toMatchObject({ displayName: "Fix the invoices" });
  expect(await claude.transcript()).toEqual(["> Fix the invoices"]);
});

test.describe("requests", () => {
  const APPROVALS = {
    Bash: [{ command: "rm -r build &&\n  make" }, { command: "rm -r build &&\n  make" }],
    Edit: [
      { file_path: "/projects/billing/tax.py", old_string: "rate = 5", new_string: "rate = 7\nround = 2" },
      { command: "Edit tax.py", detail: "-rate = 5\n+rate = 7\n+round = 2\n" },
    ],
    ExitPlanMode: [{ plan: "# Plan\n\nRead, then write" }, { detail: "# Plan\n\nRead, then write" }],
    mcp__jira__close: [{ ticket: "BILL-7" }, { detail: expect.stringContaining("BILL-7") }],
  } as const;

  for (const [tool, [input, shown]] of Object.entries(APPROVALS)) {
    test(`an approval of ${tool} says what is asked, until the tool has run`, async ({ gateway }) => {
      const claude = withText(gateway);
      await claude.prompts();

      await claude.asks(tool, input);
      expect(await claude.requests("approvals")).toMatchObject([{ tool, canAnswer: false, ...shown }]);
      expect(await claude.row()).toMatchObject({ progressState: "needs_you", asks: expect.stringMatching(/^.+$/) });

      await claude.uses(tool, input);
      expect(await claude.requests("approvals")).toEqual([]);
      expect(await claude.row()).not.toHaveProperty("asks");
    });
  }

  test("an MCP tool's approval has its whole input, whatever the fields are called", async ({ gateway }) => {
    for (const field of ["command", "content", "plan"]) {
      const claude = withText(gateway);

      await claude.asks("mcp__servers__apply", { server: "production", [field]: "restart" });

      expect.soft(JSON.stringify(await claude.requests("approvals")), field).toContain("production");
    }
  });

  test("several questions in one dialog are several questions", async ({ gateway }) => {
    const claude = withText(gateway);
    const options = (...labels: string[]) => labels.map((label) => ({ label, description: "In full" }));

    await claude.asks("AskUserQuestion", {
      questions: [
        { question: "Which database?", options: options("SQLite", "PostgreSQL") },
        { question: "Which checks?", options: options("Lint", "Test"), multiSelect: true },
      ],
    });

    expect(await claude.requests("questions")).toMatchObject([
      { question: "Which database?", options: ["SQLite", "PostgreSQL"], canAnswer: false },
      { question: "Which checks?", options: ["Lint", "Test"], canAnswer: false, multiple: true },
    ]);
    expect(await claude.row()).toMatchObject({ asks: expect.stringContaining("Which database?") });
  });

  test("a dialog can be answered only in its terminal", async ({ gateway }) => {
    const claude = withText(gateway);
    await claude.asks("Bash", { command: "make" });
    await claude.asks("AskUserQuestion", { questions: [{ question: "Which database?" }] });
    const [[approval], [question]] = [await claude.requests("approvals"), await claude.requests("questions")];

    for (const decision of ["allow", "deny"]) {
      await expect(gateway.rpc("approvals.resolve", { id: approval!.id, decision })).rejects.toThrow("terminal");
    }
    for (const answer of ["SQLite", undefined]) {
      await expect(gateway.rpc("questions.answer", { id: question!.id, answer })).rejects.toThrow("terminal");
    }

    expect([await claude.requests("approvals"), await claude.requests("questions")]).toEqual([[approval], [question]]);
  });

  test("a reply's question stays dismissed when the job is reported again", async ({ gateway }) => {
    const claude = withText(gateway);
    await claude.prompts();
    await claude.replies("I found two. Should I drop one?");
    await expect.poll(() => claude.requests("questions")).toMatchObject([{ question: "Should I drop one?" }]);
    const { id } = (await claude.requests("questions"))[0]!;
    await expect(gateway.rpc("questions.answer", { id, answer: "Yes" })).rejects.toThrow("terminal");

    await gateway.rpc("questions.answer", { id });
    expect(await claude.state()).toBe("done");

    await claude.fires("SessionStart", { source: "compact" });
    expect(await claude.state()).toBe("done");
    expect(await claude.requests("questions")).toEqual([]);
    await expect(gateway.rpc("questions.answer", { id })).rejects.toThrow("no open question");
  });
});
