import { mergeTests } from "@playwright/test";
import { LEAD_SESSION, test as acpTest, type ScriptedAgent } from "../support/acp.ts";
import type { Gateway } from "../support/gateway.ts";
import { asTodos, HookedConversation } from "../support/hooks.ts";
import { test as mcpTest, TRANSPORTS } from "../support/mcp.ts";
import { DATABASES, expect } from "../support/test.ts";
import { doing, done, todo, type Card } from "../support/wire.ts";

const test = mergeTests(mcpTest, acpTest);

const contentOf = (card: Card | null) => ({ markdown: card?.markdown, steps: card?.steps });

/** The card that `plan` gives in each form that cannot be refused. */
async function nativeCards(gateway: Gateway, acp: ScriptedAgent, plan: { step: string; status: string }[]) {
  const cards = new Map<string, Card | null>();
  for (const client of ["claude", "codex"] as const) {
    const conversation = new HookedConversation(gateway, client);
    await conversation.plans(plan);
    cards.set(client, await conversation.card());
  }

  const claude = new HookedConversation(gateway, "claude");
  await claude.uses(
    "TaskList",
    {},
    { tasks: plan.map(({ step, status }, id) => ({ id: `${id}`, subject: step, status })) },
  );
  cards.set("TaskList", await claude.card());

  await gateway.send("plan", "Go");
  (await acp.next()).plans(asTodos(plan)).ends();
  await gateway.send("todowrite", "Go");
  (await acp.next()).calls("todowrite", { todos: asTodos(plan) }).ends();
  for (const session of ["plan", "todowrite"]) {
    await expect.poll(() => gateway.state(session)).toBe("paused");
    cards.set(`ACP ${session}`, await gateway.card(session));
  }
  return cards;
}

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test("one plan gives one card, whichever way it comes", async ({ acp, connectAgent, gateway, model }) => {
      const plan = [done("Read `Vec<String>`"), doing("Rewrite\u202e 请求 👩‍💻"), todo("Test *all* of it")];
      const cards = await nativeCards(gateway, acp, plan);
      for (const transport of TRANSPORTS) {
        const session = transport.toLowerCase();
        await (await connectAgent(transport, { session })).write({ plan });
        cards.set(transport, await gateway.card(session));
      }
      await gateway.rpc("chat.send", { sessionKey: LEAD_SESSION, message: "Go", idempotencyKey: "go" });
      await model.calls("progress_card", { plan });
      await model.next();
      cards.set("built-in", (await gateway.rpc<{ card: Card }>("progressCard.get", { sessionKey: LEAD_SESSION })).card);

      for (const [way, card] of cards) {
        expect(contentOf(card), way).toEqual({ steps: plan.with(1, doing("Rewrite 请求 👩‍💻")) });
      }
    });

    test("a plan beyond the limits is fitted, and the note says how", async ({ acp, gateway }) => {
      const rest = Array.from({ length: 54 }, (_, index) => todo(`Port module ${index + 1}`));
      const start = [
        done("Read"),
        { step: "Ask legal", status: "cancelled" },
        doing("Parser"),
        doing("Lexer"),
        doing("Docs"),
      ];

      const cards = await nativeCards(gateway, acp, [...start, todo("长".repeat(200)), ...rest]);

      for (const [way, card] of cards) {
        expect(contentOf(card), way).toEqual({
          steps: [
            done("Read"),
            doing("Parser"),
            todo("Lexer"),
            todo("Docs"),
            todo(`${"长".repeat(169)}…`),
            ...rest.slice(0, 45),
          ],
          markdown: expect.stringMatching(
            /in progress: Lexer; Docs.*Cancelled: Ask legal.*9 more left out.*1 of 59.*cut in 1/s,
          ),
        });
      }
    });
  });
}

test("a long plan whose first 50 steps are completed does not read as Done", async ({ gateway }) => {
  const codex = new HookedConversation(gateway, "codex");

  await codex.plans([...Array.from({ length: 59 }, (_, index) => done(`Port module ${index}`)), doing("Release")]);
  await codex.fires("Stop");

  expect(await codex.state()).toBe("paused");
  expect((await codex.card())?.steps?.at(-1)).toEqual(doing("Release"));
});
