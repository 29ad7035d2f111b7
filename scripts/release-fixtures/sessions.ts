// Tokens, and sessions with their cards, runs, transcripts and dashboards.

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Gateway } from "../../end2end/support/gateway.ts";
import type { Setup, StoreContext } from "../../end2end/support/releases/store.ts";
import { signIn } from "../../end2end/support/releases/surface.ts";
import { doing, done, keyOf, todo } from "../../end2end/support/wire.ts";
import { until } from "./until.ts";

export async function writeTokens(gateway: Gateway): Promise<StoreContext["tokens"]> {
  const create = async (name: string, scope: string, sessions?: string[]) =>
    (await gateway.rpc<{ token: string }>("tokens.create", { name, scope, sessions })).token;
  const tokens = {
    view: await create("wall", "view"),
    read: await create("reader", "read"),
    write: await create("writer", "write"),
    admin: await create("operator", "admin"),
    limited: await create("ci", "write", [keyOf("build"), keyOf("ci-*")]),
    revoked: await create("former", "write"),
  };
  await gateway.rpc("tokens.revoke", { name: "former" });
  // The first sign-in is a milestone.
  await signIn(gateway);
  return tokens;
}

export async function writeSessions(setup: Setup) {
  await writeCards(setup.gateway);
  await writeRuns(setup.gateway);
  await writeConversation(setup);
  await writeSubagent(setup);

  // The gateway stops with this question open.
  await setup.gateway.send("interrupted", "Choose a colour");
  await setup.model.calls("ask_user", { question: "Which colour?", options: ["Red", "Blue"] });
  await until(() => setup.gateway.state("interrupted")).toBe("needs_you");
}

async function writeCards(gateway: Gateway) {
  await gateway.createSession("build", "Nightly build", { plan: [doing("Compile"), todo("Test"), todo("Package")] });
  await gateway.put("build", { markdown: 'A note alone: it\'s "quoted", with a \\, 進捗 and 🚀' });
  await gateway.put("build", {
    markdown: '<progress aria-label="Tests" value="3" max="7"></progress>\n\n**Three** suites pass.',
    plan: [done("Compile"), doing("Test"), todo("Package")],
  });

  await gateway.createSession("cleared", "Cleared card", { plan: [done("Tidy up")] });
  await gateway.put("cleared", {});
  await gateway.createSession("deleted", "Deleted session", { markdown: "Soon gone" });
  await gateway.rpc("sessions.delete", { key: keyOf("deleted") });
  await gateway.rpc("progressCard.report", { sessionKey: "global", agentId: "research", markdown: "Another agent's" });

  const [sessionKey, content] = [keyOf("build"), { kind: "plugin", pluginKind: "session:progress" }];
  await gateway.rpc("board.widget.put", { sessionKey, name: "own", content });
  const other = { title: "Tidying", size: "lg", props: { sessionKey: keyOf("cleared") } };
  await gateway.rpc("board.widget.put", { sessionKey, name: "other", content, ...other });
}

async function writeRuns(gateway: Gateway) {
  await gateway.report("running", "running");
  await gateway.report("waiting", "waiting", "Approve the rollout");
  await gateway.report("failed", "failed", "The disk is full");
  await gateway.report("stopped", "stopped", "No longer needed");
  await gateway.rpc("progressCard.report", { sessionKey: keyOf("finished"), plan: [done("Ship")], final: true });

  // A coding agent in mid-run, with a task list of its own and a refresh request that it has not heard yet.
  const sessionKey = keyOf("claude:hooked");
  const origin = { source: "hook", label: "billing · Claude Code", folder: "/projects/billing" };
  const tasks = [
    { id: "1", text: "Read the invoices", status: "in_progress" },
    { id: "2", text: "Fix the totals", status: "pending" },
  ];
  for (const activity of [{ kind: "prompted" }, { kind: "toolUsed", plan: { kind: "tasks", tasks } }]) {
    await gateway.rpc("runs.observe", { sessionKey, origin, activity });
  }
  await gateway.rpc("progressCard.refresh", { sessionKey, idempotencyKey: "first-refresh" });
}

async function writeConversation({ gateway, model }: Setup) {
  await writeFile(join(model.workspace, "notes.txt"), "Two invoices are overdue.\n");
  await model.fillTranscript(gateway, "audit", 2);
  await gateway.send("audit", "/reset soft");

  const message = { sessionKey: keyOf("audit"), message: "Audit the notes", idempotencyKey: "first-message" };
  await gateway.rpc("chat.send", message);
  (await model.next())
    .streams("I will read them.")
    .streamsCall("progress_card", { plan: [doing("Read the notes")] })
    .streamsCall("read", { path: "notes.txt" })
    .streamsCall("read", { path: "missing.txt" })
    .finish();
  await model.calls("progress_card", { plan: [done("Read the notes")] });
  await model.says("The audit found two.");
  await until(() => gateway.rpc("chat.send", message)).toMatchObject({ status: "ok" });
}

async function writeSubagent({ gateway, model }: Setup) {
  await gateway.send("parent", "Delegate the counting");
  await model.calls("sessions_spawn", { task: "Count the files", label: "Counter" });
  // The two ask at once, in either order.
  const requests = [await model.next(), await model.next()];
  const parent = requests.find(({ context }) => context.includes("Delegate the counting"))!;
  parent.calls("sessions_yield", {});
  await until(async () => (await gateway.session("parent"))?.run?.state).not.toBe("running");
  requests.find((request) => request !== parent)!.says("There is one file.");
  await model.says("The counter found one file.");
  await until(async () => JSON.stringify(await gateway.rpc("chat.history", { sessionKey: keyOf("parent") }))).toContain(
    "The counter found one file.",
  );
}
