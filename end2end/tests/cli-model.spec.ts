import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Gateway } from "../support/gateway.ts";
import { test as withModel, type ScriptedModel } from "../support/model.ts";
import { API_KEY } from "../support/models/dialect.ts";
import { expect, expectOneLineError } from "../support/test.ts";

const WRITTEN = '\ufeff# My settings\r\n[agents.main] # the only one\r\nworkspace = "/tmp"\r\n';

// The model runs, and the gateway does not know of it yet.
const test = withModel.extend({ config: WRITTEN });

const settings = (gateway: Gateway) => readFile(join(gateway.stateDir, "headway.toml"), "utf8");

async function passTrial(model: ScriptedModel) {
  await model.calls("report_progress", { note: "ready" });
  await model.says("Done");
}

test("a running Ollama is found, tried and written down, and the gateway uses it at once", async ({
  gateway,
  model,
}) => {
  const added = gateway.cli(["model", "add"], { env: { OLLAMA_HOST: new URL(model.baseUrl).host } });
  await passTrial(model);

  expect(await added.succeeded()).toMatch(/ollama at .* has:\n +1\. large\n.*applied: agents, providers/s);
  expect(await settings(gateway)).toContain(`${WRITTEN}model = "ollama/large"\r\n`);
  const chat = gateway.cli(["chat", "Hello"]);
  await model.says("Hello there");
  expect(await chat.succeeded()).toBe("Hello there\n");
});

test("a model that calls no tool is refused with its words, and nothing is written", async ({ gateway, model }) => {
  const added = gateway.cli(["model", "add", "--base-url", model.baseUrl]);
  await model.says("I am ready");

  expect(await added.exited).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/called no tool.*I am ready/),
  });
  expect(await settings(gateway)).toBe(WRITTEN);
});

test("a key that is missing, or is given in place of its variable, is named without being printed", async ({
  gateway,
  model,
}) => {
  const add = (...flags: string[]) =>
    gateway.cli(["model", "add", "openai", "--base-url", model.baseUrl, ...flags]).exited;

  expectOneLineError(await add(), "OPENAI_API_KEY is not set");
  expect((await add("--key-env", "sk-secret")).stderr).toMatch(/^(?!.*sk-secret).*name of a variable/);
});

for (const [provider, dialect] of [
  ["openai", "Responses"],
  ["anthropic", "Anthropic"],
  ["gemini", "Gemini"],
  ["deepseek", "DeepSeek"],
] as const) {
  test.describe(dialect, () => {
    test.use({ dialect });

    test("a provider's name brings its API, and only the key's variable is written", async ({ gateway, model }) => {
      const args = ["model", "add", provider, "--base-url", model.baseUrl, "--key-env", "MY_KEY", "--agent", "other"];
      const added = gateway.cli(args, { env: { MY_KEY: API_KEY } });
      await passTrial(model);

      expect((await added.exited).stderr).toMatch(/MY_KEY is not set.*needs a restart/);
      expect(await settings(gateway)).toMatch(/defaultAgent = "main".*apiKeyEnv = "MY_KEY"/s);
      expect(await settings(gateway)).not.toContain(API_KEY);
    });
  });
}

test("a provider's key does not follow it to another address", async ({ gateway, model }) => {
  const env = { WORK_KEY: "sk-work" };
  const added = gateway.cli(["model", "add", "work", "--base-url", model.baseUrl, "--key-env", "WORK_KEY"], { env });
  await passTrial(model);
  await added.exited;

  const moved = gateway.cli(["model", "add", "work", "--base-url", gateway.url], { env });

  expectOneLineError(await moved.exited, "Name the key for the new address");
});
