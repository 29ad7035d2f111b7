import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "../support/automation.ts";
import type { Gateway } from "../support/gateway.ts";
import { expect } from "../support/test.ts";
import { doing } from "../support/wire.ts";

const FILES = {
  "gated.lobster": [{ id: "draft", run: 'echo "$LOBSTER_ARG_WHO"', approval: "Post it?" }],
  "pasting.lobster": [{ id: "greet", run: "echo Hello ${who}" }],
  "unlisted.lobster": [{ id: "greet", run: "echo Hello stranger" }],
};

test.use({ moreConfig: 'tools.lobster.allow = ["gated.lobster", "pasting.lobster"]' });

test.beforeEach(async ({ gateway, model }) => {
  for (const [file, steps] of Object.entries(FILES))
    await writeFile(join(model.workspace, file), JSON.stringify({ steps }));
  await gateway.send("main", "Run it.");
});

async function decide(gateway: Gateway, decision: "allow" | "deny") {
  const open = async () => (await gateway.rpc<{ approvals: { id: string }[] }>("approvals.list")).approvals;
  await expect.poll(open).toHaveLength(1);
  await gateway.rpc("approvals.resolve", { id: (await open())[0]!.id, decision });
}

test("a listed file runs at once, and leaves the card to the agent and the gate to a person", async ({
  flows,
  gateway,
  model,
  pipelines,
}) => {
  await model.calls("progress_card", { plan: [doing("The agent's own step")] });
  await model.calls("lobster", { file: "gated.lobster", args: { who: "Dana" } });
  const afterwards = await model.next();

  const gate = await pipelines.get((await flows.list())[0]!);
  expect(afterwards.lastMessage).toMatch(/needs_approval.*Dana/);
  expect(afterwards.lastMessage).not.toContain(gate.requiresApproval!.resumeToken);
  expect(afterwards.lastMessage).not.toContain(gate.requiresApproval!.approvalId);
  afterwards.says("It waits for you.");
  await expect.poll(() => gateway.state("main")).toBe("needs_you");

  expect((await pipelines.answer(gate, "yes")).status).toBe("ok");
  expect((await gateway.card("main"))?.steps).toEqual([doing("The agent's own step")]);
});

test("an unlisted file, or an argument that is pasted into shell text, needs approval", async ({
  flows,
  gateway,
  model,
}) => {
  await model.calls("lobster", { file: "unlisted.lobster" });
  await decide(gateway, "deny");
  await model.calls("lobster", { file: "pasting.lobster", args: { who: "Dana" } });
  await decide(gateway, "allow");

  expect((await model.next()).lastMessage).toContain("Hello Dana");
  expect(await flows.list()).toMatchObject([{ goal: "pasting" }]);
});
