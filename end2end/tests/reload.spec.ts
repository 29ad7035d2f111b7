import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expectChat } from "../support/channels/chats.ts";
import { test } from "../support/channels/test.ts";
import type { Gateway } from "../support/gateway.ts";
import { expect, expectOneLineError } from "../support/test.ts";

async function edit(gateway: Gateway, change: (text: string) => string) {
  const file = join(gateway.stateDir, "headway.toml");
  await writeFile(file, change(await readFile(file, "utf8")));
}

test("a run ends on the model that it began with, and the next has the new one", async ({ gateway, model }) => {
  const turn = gateway.cli(["chat", "Look around"]);
  const first = await model.next();
  await edit(gateway, (text) =>
    text.replace("providers.scripted", "providers.new").replace("scripted/large", "new/huge"),
  );
  expect(await gateway.headway("reload")).toMatch(/applied: agents, providers\.$/);

  first.calls("list", {});
  const second = await model.next();
  second.says("Nothing here");
  expect([second.model, await turn.succeeded()]).toEqual(["large", expect.stringContaining("Nothing here")]);
  gateway.cli(["chat", "Again"]);
  expect((await model.next()).model).toBe("huge");
});

test("a bad file is refused by name, and the old settings stay", async ({ gateway, model }) => {
  await edit(gateway, (text) => `tools.denny = []\n${text.replace("scripted/large", "scripted/huge")}`);

  expectOneLineError(await gateway.cli(["reload"]).exited, "headway.toml: tools.denny, line 1");
  gateway.cli(["chat", "Hello"]);
  expect((await model.next()).model).toBe("large");
});

test("what needs a restart is named until there has been one", async ({ gateway }) => {
  await edit(
    gateway,
    (text) => `gateway.allowedOrigins = ["https://status.example.org"]\ntools.deny = ["exec"]\n${text}`,
  );

  expect(await gateway.headway("reload")).toMatch(/applied: tools\. These need a restart: gateway\.$/);
  expect(await gateway.headway("reload")).toMatch(/nothing new\. These need a restart: gateway\.$/);
  expect((await fetch(`${gateway.url}/`, { headers: { origin: "https://status.example.org" } })).status).toBe(403);
});

test("SIGHUP admits a Telegram user, and a reload shuts them out again", async ({ gateway, model, telegram }) => {
  await edit(gateway, (text) =>
    text.replace("[channels.telegram]", '[channels.telegram]\nallowFrom = [1]\nstreaming.mode = "off"'),
  );
  process.kill(gateway.server.pid!, "SIGHUP");
  telegram.say({ from: 1 }, "Hello");
  await model.says("Hello, Ada");
  await expectChat(telegram, "1", "Hello, Ada");

  await edit(gateway, (text) => text.replace("allowFrom = [1]", "allowFrom = [2]"));
  await gateway.headway("reload");
  telegram.say({ from: 1 }, "Still there?");
  telegram.say({ from: 2 }, "My turn");
  expect((await model.next()).context).toMatch(/^(?!.*Still there).*My turn/s);
});

test.describe(() => {
  test.use({ agentConfig: "[providers.scripted.prices]\nlarge = { input = 10, output = 100, cachedInput = 1 }" });

  test("a session's page has the tokens and the cost of its run", async ({ gateway, model, ui }) => {
    const turn = gateway.cli(["chat", "--session", "tides", "Hello"]);
    (await model.next()).uses({ input: 52_000, cached: 2000, output: 300, reasoning: 0 }).says("Hello");
    await turn.succeeded();

    await ui.signIn("/chat/agent:main:tides");
    await ui.details.click();
    await expect(ui.fact("Tokens")).toHaveText("52,000 in (2,000 cached), 300 out");
    await expect(ui.fact("Cost")).toHaveText("$0.53");
  });
});
