import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { ErrorCode } from "@modelcontextprotocol/sdk/types.js";
import { GATEWAY_DOWN } from "../support/browser-errors.ts";
import { test, TRANSPORTS } from "../support/mcp.ts";
import { expect } from "../support/test.ts";
import { doing, done } from "../support/wire.ts";

const session = "refactor";
const plan = [done("Read"), doing("Rewrite")];

const CONFIGS_WITHOUT_THE_TOOL = ["updatePlan = false", 'deny = ["progress_*"]'];

const BAD_ARGUMENTS = [
  { args: { plan: [doing("One"), doing("Two")] }, mentions: "at most one in_progress" },
  { args: { markdown: "x".repeat(8193) }, mentions: "8192" },
  { args: { plan: "soon" }, mentions: "plan" },
  { args: { markdown: "Note", sessionKey: "elsewhere" }, mentions: "sessionKey" },
];

const codexThread = (thread: string) => ({ "x-codex-turn-metadata": { session_id: "parent", thread_id: thread } });

for (const transport of TRANSPORTS) {
  test.describe(transport, () => {
    test("progress_card is offered, and takes only a note and a plan", async ({ connectAgent }) => {
      const { tools } = await (await connectAgent(transport, { session })).listTools();

      expect(tools.map(({ name }) => name)).toEqual(["progress_card"]);
      expect(Object.keys(tools[0]?.inputSchema.properties ?? {}).sort()).toEqual(["markdown", "plan"]);
    });

    test("the argument that Gemini CLI adds to every tool is passed over", async ({ connectAgent }) => {
      const agent = await connectAgent(transport, { session });

      expect(await agent.write({ plan, wait_for_previous: true })).toMatchObject({ isError: false });
    });

    test("a plan, a note and a clear each get their receipt", async ({ connectAgent, gateway }) => {
      const agent = await connectAgent(transport, { session });

      expect(await agent.write({ plan })).toEqual({
        isError: false,
        text: "Progress card updated (rev 1, 1/2 done)",
        details: { revision: 1, steps: { completed: 1, total: 2 } },
      });
      expect(await gateway.card(session)).toMatchObject({ steps: plan });
      expect(await gateway.state(session)).toBe("working");

      expect(await agent.write({ markdown: "Blocked on review" })).toEqual({
        isError: false,
        text: "Progress card updated (rev 2)",
        details: { revision: 2, steps: null },
      });
      expect(await agent.write({})).toEqual({
        isError: false,
        text: "Progress card cleared",
        details: { revision: null, steps: null },
      });
      expect(await gateway.card(session)).toBeNull();
    });

    test("half an emoji is written as a replacement character", async ({ connectAgent, gateway }) => {
      const agent = await connectAgent(transport, { session });

      expect(await agent.write({ markdown: "Shipped \ud83d" })).toMatchObject({ isError: false });
      expect(await gateway.card(session)).toMatchObject({ markdown: "Shipped \ufffd" });
    });

    test("bad input is a tool error that names the rule, and the card stays", async ({ connectAgent, gateway }) => {
      const agent = await connectAgent(transport, { session });
      await agent.write({ plan });

      for (const { args, mentions } of BAD_ARGUMENTS) {
        expect(await agent.write(args)).toMatchObject({ isError: true, text: expect.stringContaining(mentions) });
      }
      expect(await gateway.card(session)).toMatchObject({ revision: 1, steps: plan });
    });

    test("an open page shows each write, also after a gateway restart", async ({
      browserErrors,
      connectAgent,
      gateway,
      ui,
    }) => {
      browserErrors.allow(GATEWAY_DOWN);
      const agent = await connectAgent(transport, { session });
      await agent.write({ markdown: "Starting" });
      await ui.openDetails(session);
      const loadedAt = await ui.loadedAt();

      await agent.write({ markdown: "Before the restart" });
      await expect(ui.note).toHaveText("Before the restart");

      await gateway.stop();
      await gateway.start();
      expect(await agent.write({ markdown: "After the restart" })).toMatchObject({ details: { revision: 3 } });
      await expect(ui.note).toHaveText("After the restart");
      expect(await ui.loadedAt()).toBe(loadedAt);
    });

    test("a Codex subagent is refused, and its parent is not", async ({ connectAgent, gateway }) => {
      const agent = await connectAgent(transport, { session });

      expect(await agent.write({ plan }, codexThread("child"))).toMatchObject({
        isError: true,
        text: expect.stringMatching(/subagent/i),
      });
      expect((await gateway.sessions()).filter(({ card }) => card)).toEqual([]);
      expect(await agent.write({ plan }, codexThread("parent"))).toMatchObject({ isError: false });
    });

    for (const setting of CONFIGS_WITHOUT_THE_TOOL) {
      test.describe(setting, () => {
        test.use({ config: `[tools]\n${setting}\n` });

        test("removes the tool", async ({ connectAgent, gateway }) => {
          const agent = await connectAgent(transport, { session });

          expect((await agent.listTools()).tools).toEqual([]);
          await expect(agent.write({ plan })).rejects.toMatchObject({ code: ErrorCode.InvalidParams });
          expect(await gateway.card(session)).toBeNull();
        });
      });
    }
  });
}

test.describe("stdio", () => {
  test("with no session named, each conversation gets one labelled after its folder", async ({
    connectAgent,
    gateway,
  }) => {
    const cwd = join(gateway.folder, "billing-service");
    await mkdir(cwd);

    for (const markdown of ["First conversation", "Second conversation"]) {
      await (await connectAgent("stdio", { cwd })).write({ markdown });
    }

    const labelled = { label: expect.stringContaining("billing-service"), card: { revision: 1 } };
    expect(await gateway.sessions()).toMatchObject([labelled, labelled]);
  });

  test("the server's exit ends its run and ticks nothing", async ({ connectAgent, gateway }) => {
    const agent = await connectAgent("stdio", { session });
    await agent.write({ plan });

    await agent.close();

    await expect.poll(() => gateway.state(session)).toBe("paused");
    expect(await gateway.card(session)).toMatchObject({ steps: plan });
  });

  test("a gateway that is down is a tool error, and the next write recovers", async ({ connectAgent, gateway }) => {
    const agent = await connectAgent("stdio", { session });

    await gateway.stop();
    expect(await agent.write({ plan })).toMatchObject({ isError: true, text: expect.stringMatching(/gateway/i) });

    await gateway.start();
    expect(await agent.write({ plan })).toMatchObject({ details: { revision: 1 } });
  });
});

test.describe("HTTP", () => {
  test("with no session named, the tool error says so", async ({ connectAgent, gateway }) => {
    const agent = await connectAgent("HTTP");

    expect(await agent.write({ plan })).toMatchObject({ isError: true, text: expect.stringContaining("session") });
    expect(await gateway.sessions()).toEqual([]);
  });

  test("a bad token is refused", async ({ connectAgent }) => {
    await expect(connectAgent("HTTP", { session, token: "not-the-token" })).rejects.toMatchObject({ code: 401 });
  });

  test("a token that may only read cannot write", async ({ connectAgent, gateway }) => {
    const token = await gateway.headway("token", "create", "reader", "--scope", "read");
    const agent = await connectAgent("HTTP", { session, token });

    expect(await agent.write({ plan })).toMatchObject({
      isError: true,
      text: expect.stringContaining("operator.write"),
    });
    expect(await gateway.sessions()).toEqual([]);
  });
});
