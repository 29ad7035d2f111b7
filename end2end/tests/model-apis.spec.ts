// The built-in agent against each model API. The emulations refuse what the services refuse, and that fails a test.

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Gateway } from "../support/gateway.ts";
import { test, type DialectName, type ModelRequest, type ScriptedModel } from "../support/model.ts";
import { expect, expectOneLineError } from "../support/test.ts";
import { doing, done } from "../support/wire.ts";

const APIS: DialectName[] = ["chat completions", "Responses", "Anthropic", "Gemini"];
const DIALECTS: DialectName[] = [...APIS, "DeepSeek", "Mistral", "Gemini on chat completions"];

const SESSION = "release";
const SUMMARY = "So far: a talk about tides.";
const READ_NOTES = ["read", { path: "notes.txt" }] as const;

const chat = (gateway: Gateway, message: string) => gateway.cli(["chat", "--session", SESSION, message]);
const runOf = async (gateway: Gateway) => (await gateway.session(SESSION))?.run;

async function restart(gateway: Gateway) {
  await gateway.stop();
  await gateway.start();
}

function expectReasoningOf(earlier: ModelRequest[], request: ModelRequest) {
  for (const { reasoning } of earlier) if (reasoning) expect(request.context).toContain(reasoning);
}

/** Answers the request for a summary, and returns the request that follows it. */
async function summarise(model: ScriptedModel) {
  const request = await model.next();
  expect(request.tools).toEqual([]);
  request.says(SUMMARY);
  const next = await model.next();
  expect(next.context).toContain(SUMMARY);
  return next;
}

/** Shows that the service still takes the session's history, and returns the request that carried it. */
async function carryOn(gateway: Gateway, model: ScriptedModel) {
  const turn = chat(gateway, "And now?");
  const request = await model.next();
  request.says("All done.");
  expect(await turn.succeeded()).toBe("All done.\n");
  return request;
}

test.beforeEach(({ model }) => writeFile(join(model.workspace, "notes.txt"), "High tide at noon"));

for (const dialect of DIALECTS) {
  test.describe(dialect, () => {
    test.use({ dialect });

    test("two rounds of tools, and a later turn after a restart", async ({ gateway, model }) => {
      const turn = chat(gateway, "When is high tide?");
      const first = await model.next();
      expect(first.effort).toBeUndefined();
      first
        .streams("Looking…")
        .streamsCall("progress_card", { plan: [doing("Lire les marées 🌊")] })
        .calls(...READ_NOTES);

      const second = await model.next();
      expect(second.lastMessage).toContain("High tide at noon");
      expectReasoningOf([first], second);
      expect((await gateway.card(SESSION))?.steps).toEqual([doing("Lire les marées 🌊")]);
      second.calls("progress_card", { plan: [done("Lire les marées 🌊")] });

      const third = await model.next();
      expectReasoningOf([first, second], third);
      third.streams("À midi ").says("🌊");
      expect(await turn.succeeded()).toContain("À midi 🌊");
      expect(turn.stdout).not.toContain("Let me think");

      await restart(gateway);
      const later = await carryOn(gateway, model);
      expect(later.context).toMatch(/When is high tide.*High tide at noon.*À midi 🌊.*And now/);
      if (dialect === "DeepSeek") expectReasoningOf([first, second], later);
    });

    test("a session goes on after a run that failed behind a tool's result", async ({ gateway, model }) => {
      const turn = chat(gateway, "When is high tide?");
      await model.calls(...READ_NOTES);
      (await model.next()).fails("Not today");
      expect((await turn.exited).code).toBe(1);
      expect((await runOf(gateway))?.reason).toContain("Not today");

      await carryOn(gateway, model);
    });

    test("a conversation that the service finds too long is summarised and sent again", async ({ gateway, model }) => {
      await model.fillTranscript(gateway, SESSION, 6);
      const turn = chat(gateway, "One more");
      (await model.next()).isTooLong();

      const again = await summarise(model);
      expect(again.context).not.toContain("Question 1");
      expect(again.lastMessage).toContain("One more");
      again.says("It fits.");
      expect(await turn.succeeded()).toBe("It fits.\n");
    });

    test("a rate limit is waited out", async ({ gateway, model }) => {
      const turn = chat(gateway, "Hello");
      const first = await model.next();
      first.isRateLimited(1);

      const again = await model.next();
      expect(again.context).toBe(first.context);
      again.says("Hello again");
      expect(await turn.succeeded()).toBe("Hello again\n");
    });

    test("the tokens of a run's requests add up in its row", async ({ gateway, model }) => {
      const turn = chat(gateway, "When is high tide?");
      (await model.next()).uses({ input: 1000, cached: 0, output: 50, reasoning: 30 }).calls(...READ_NOTES);
      (await model.next()).uses({ input: 1200, cached: 900, output: 20, reasoning: 5 }).says("At noon.");
      await turn.succeeded();

      const run = await runOf(gateway);
      expect(run?.usage).toEqual({ inputTokens: 2200, outputTokens: 70, cachedTokens: 900 });
      expect(run?.costUsd).toBeUndefined();
    });

    test.describe("with a small context", () => {
      test.use({ agentConfig: "contextTokens = 1000" });

      test("nothing stale is sent after a summary", async ({ gateway, model }) => {
        const turn = chat(gateway, "Tell me about tides. ".repeat(200));
        const before = await model.next();
        before.calls(...READ_NOTES);

        const after = await summarise(model);
        expect(after.lastMessage).toContain("High tide at noon");
        if (dialect === "Anthropic") expect(after.context).not.toContain(before.reasoning);
        // The summary is shown with the card, so a new card changes how the next turn begins.
        after.calls("progress_card", { plan: [done("Read the notes")] });

        const last = await model.next();
        expectReasoningOf([after], last);
        last.says("At noon.");
        await turn.succeeded();

        await restart(gateway);
        expect((await carryOn(gateway, model)).context).toContain(SUMMARY);
      });
    });
  });
}

for (const dialect of APIS) {
  test.describe(dialect, () => {
    test.use({ dialect });

    test("an empty reply is asked for once more", async ({ gateway, model }) => {
      const turn = chat(gateway, "Hello");
      (await model.next()).finish();
      await model.says("Here I am.");

      expect(await turn.succeeded()).toBe("Here I am.\n");
    });

    test("a second empty reply fails the run with a reason", async ({ gateway, model }) => {
      const turn = chat(gateway, "Hello");
      (await model.next()).finish();
      (await model.next()).finish();

      expect((await turn.exited).code).toBe(1);
      const run = await runOf(gateway);
      expect(run?.state).toBe("failed");
      expect(run?.reason).toMatch(/empty|nothing/i);
      await carryOn(gateway, model);
    });

    for (const ending of ["an error", "no word"]) {
      test(`a stream that ends early with ${ending} fails the run and runs no call`, async ({ gateway, model }) => {
        const turn = chat(gateway, "Hello");
        const reply = (await model.next())
          .streams("Starting.")
          .streamsCall("progress_card", { plan: [doing("Whole")] })
          .streamsHalfCall("progress_card", { plan: [doing("Half")] });
        if (ending === "an error") reply.breaksOff("The service is overloaded");
        else reply.hangsUp();

        expect((await turn.exited).code).toBe(1);
        const run = await runOf(gateway);
        expect(run).toMatchObject({ state: "failed", toolCalls: 0 });
        if (ending === "an error") expect(run?.reason).toContain("The service is overloaded");
        expect(await gateway.card(SESSION)).toBeNull();
        await carryOn(gateway, model);
      });
    }

    for (const modelName of ["qwen3-max", "mistral-medium"]) {
      test.describe(() => {
        test.use({ modelName });

        test(`the name ${modelName} goes out whole`, async ({ gateway, model }) => {
          const request = await carryOn(gateway, model);

          expect([request.model, request.effort]).toEqual([modelName, undefined]);
        });
      });
    }

    test.describe(() => {
      test.use({ agentConfig: 'effort = "high"' });

      test("effort is a setting of the agent", async ({ gateway, model }) => {
        expect((await carryOn(gateway, model)).effort).toBe("high");
      });
    });

    test.describe(() => {
      test.use({
        modelName: "priced",
        agentConfig: '[providers.scripted.prices]\n"priced" = { input = 1, output = 2 }',
      });

      test("a run has a cost where its model has prices", async ({ gateway, model }) => {
        const turn = chat(gateway, "When is high tide?");
        (await model.next()).uses({ input: 200_000, cached: 0, output: 10_000, reasoning: 4000 }).calls(...READ_NOTES);
        (await model.next()).uses({ input: 300_000, cached: 0, output: 5000, reasoning: 0 }).says("At noon.");
        await turn.succeeded();

        expect((await runOf(gateway))?.costUsd).toBeCloseTo(0.53, 6);
      });
    });
  });
}

test.describe("Anthropic", () => {
  test.use({ dialect: "Anthropic" });

  test("each request of a long run is marked for the cache up to its end", async ({ gateway, model }) => {
    const turn = chat(gateway, "When is high tide?");
    // More rounds than a request may have marks.
    for (let round = 1; round <= 6; round += 1) {
      const request = await model.next();
      const marksAll = "cache_control" in (JSON.parse(request.body) as object);
      if (!marksAll) expect(request.lastMessage).toContain('"cache_control":{"type":"ephemeral"');
      if (round < 6) request.calls(...READ_NOTES);
      else request.says("At noon.");
    }

    await turn.succeeded();
  });

  test.describe(() => {
    test.use({ agentConfig: 'effort = "none"' });

    test("a model that must think is asked to think little", async ({ gateway, model }) => {
      const turn = chat(gateway, "Hello");

      expect((await model.refusal()).status).toBe(400);
      const request = await model.next();
      expect(request.effort).toBe("low");
      request.says("Hello");
      await turn.succeeded();
    });
  });
});

test.describe(() => {
  test.use({ agentConfig: "contextTokens = 1000" });

  test("the start of each message stands in for a summary that the model does not give", async ({ gateway, model }) => {
    const turn = chat(gateway, "Tell me about tides. ".repeat(200));
    await model.calls(...READ_NOTES);
    await model.says("");

    const next = await model.next();
    expect(next.context).toContain("User: Tell me about tides.");
    expect(next.context).not.toContain("Tell me about tides. ".repeat(100));
    next.says("At noon.");
    await turn.succeeded();
  });
});

test.describe("Responses", () => {
  test.use({ dialect: "Responses" });

  test("a call whose arguments are no object does not go back as it came", async ({ gateway, model }) => {
    const turn = chat(gateway, "When is high tide?");
    await model.calls("read", ["notes.txt"]);

    const next = await model.next();
    expect(next.context).toContain("unreadable");
    next.says("I could not read it.");
    await turn.succeeded();
  });
});

test.describe("a reasoning model on chat completions", () => {
  test.use({ dialect: "a reasoning model on chat completions" });

  test("the run fails with a reason that names the right API", async ({ gateway, model }) => {
    const turn = chat(gateway, "Hello");

    expect((await model.refusal()).status).toBe(400);
    expectOneLineError(await turn.exited, "responses");
  });
});
