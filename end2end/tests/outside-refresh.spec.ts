import type { Gateway } from "../support/gateway.ts";
import { HookedConversation } from "../support/hooks.ts";
import { test, TRANSPORTS } from "../support/mcp.ts";
import { DATABASES, expect } from "../support/test.ts";
import { doing, done, keyOf } from "../support/wire.ts";

const plan = [done("Read"), doing("Rewrite")];
const REQUEST = expect.stringContaining("asks for a refresh");

const refresh = (gateway: Gateway, session: string, idempotencyKey: string) =>
  gateway.rpc("progressCard.refresh", { sessionKey: keyOf(session), idempotencyKey });

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    for (const transport of TRANSPORTS) {
      test(`a refresh rides on the next result over ${transport}, once`, async ({ connectAgent, gateway }) => {
        const agent = await connectAgent(transport, { session: "port" });
        await agent.write({ plan });

        await refresh(gateway, "port", "first");

        // Clients show the model either the text or the structured part.
        expect(await agent.callTool({ name: "progress_card", arguments: { plan } })).toMatchObject({
          content: expect.arrayContaining([{ type: "text", text: REQUEST }]),
          structuredContent: { message: REQUEST },
        });
        expect((await agent.write({ plan })).details).not.toHaveProperty("message");
      });
    }

    test("a refresh rides on the next hook of the agent itself, once", async ({ gateway }) => {
      const claude = new HookedConversation(gateway, "claude");
      await claude.prompts();
      await claude.plans(plan);

      await refresh(gateway, claude.session, "first");

      expect(await claude.uses("Read", {}, {}, { agent_id: "a1b2" })).toBeUndefined();
      expect(await claude.uses("Read")).toEqual({
        hookSpecificOutput: { hookEventName: "PostToolUse", additionalContext: REQUEST },
      });
      expect(await claude.uses("Read")).toBeUndefined();
      await claude.plans(plan);
      expect(await claude.card(), "an unchanged plan is an answer too").toMatchObject({ revision: 2 });
    });

    test("a refresh holds up a stop once, and an agent at rest cannot be asked", async ({ gateway }) => {
      const codex = new HookedConversation(gateway, "codex");
      await codex.prompts();
      await codex.plans(plan);

      await refresh(gateway, codex.session, "first");
      // From this event on, the hooks wait for the request however slow the gateway is.
      await codex.starts("Bash", { command: "make" });
      expect(await codex.fires("Stop")).toEqual({ decision: "block", reason: REQUEST });
      expect(await codex.fires("Stop", { stop_hook_active: true })).toBeUndefined();

      await expect(refresh(gateway, codex.session, "first")).rejects.toThrow("PROGRESS_CARD_REFRESH_TERMINAL");
      await expect(refresh(gateway, codex.session, "second")).rejects.toThrow("REFRESH_UNSUPPORTED");
    });
  });
}

test("the page's button reaches a hooked agent", async ({ gateway, ui }) => {
  const claude = new HookedConversation(gateway, "claude");
  await claude.prompts();
  await claude.plans(plan);
  await ui.openDetails(claude.session);
  await expect(ui.messageBox).toHaveCount(0);
  await expect(ui.button("Refresh task progress")).not.toHaveAccessibleDescription(/no agent/);

  await ui.button("Refresh task progress").click();
  await expect.poll(() => claude.uses("Read")).toMatchObject({ hookSpecificOutput: { additionalContext: REQUEST } });
  await expect(ui.card).toContainText("Refreshing…");

  await claude.plans([done("Read"), done("Rewrite")]);
  await expect(ui.card).toContainText("2/2");
  await expect(ui.card).not.toContainText("Refreshing…");
});
