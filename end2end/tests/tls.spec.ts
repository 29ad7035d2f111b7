import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "../support/automation.ts";
import type { Gateway } from "../support/gateway.ts";
import { RARELY } from "../support/jobs.ts";
import { expect, expectOneLineError } from "../support/test.ts";
import { tlsInFrontOf } from "../support/tls.ts";

test.use({ moreConfig: 'cron.webhookAllowHosts = ["127.0.0.1"]' });

async function restartTrusting(gateway: Gateway, certificate: string) {
  await gateway.stop();
  await gateway.start("0", ["env", `SSL_CERT_FILE=${certificate}`]);
}

test("a command reaches a gateway behind TLS, and only with a trusted certificate", async ({ gateway }) => {
  const { url, certificate } = await tlsInFrontOf(gateway.url, gateway.folder);
  const health = (env: Record<string, string>) =>
    gateway.cli(["call", "health", "--url", url], { env: { HEADWAY_TOKEN: gateway.token, ...env } });

  expectOneLineError(await health({}).exited, "certificate");
  expect(JSON.parse(await health({ SSL_CERT_FILE: certificate }).succeeded())).toMatchObject({ ok: true });
});

test("a result reaches a webhook over TLS", async ({ gateway, jobs, webhook }) => {
  const { url, certificate } = await tlsInFrontOf(webhook.url, gateway.folder);
  await restartTrusting(gateway, certificate);
  await jobs.run(await jobs.add("Hook", ...RARELY, "--command", "echo All well", "--webhook", url));

  expect(webhook.texts).toEqual(["All well"]);
});

test("the agent reaches its model over TLS", async ({ gateway, model }) => {
  const plainUrl = /baseUrl = "(.+)"/.exec(model.config)![1]!;
  const { url, certificate } = await tlsInFrontOf(plainUrl, gateway.folder);
  const config = join(gateway.stateDir, "headway.toml");
  await writeFile(config, (await readFile(config, "utf8")).replace(plainUrl, url));
  await restartTrusting(gateway, certificate);
  const chat = gateway.cli(["chat", "--session", "main", "Hello"]);
  await model.says("Hello over TLS");

  expect(await chat.succeeded()).toContain("Hello over TLS");
});
