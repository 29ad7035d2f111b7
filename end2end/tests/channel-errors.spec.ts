import { expectChat, follow, inEach } from "../support/channels/chats.ts";
import { test } from "../support/channels/test.ts";
import type { Gateway } from "../support/gateway.ts";
import { DATABASES, expect } from "../support/test.ts";

async function health(gateway: Gateway) {
  return (await gateway.rpc<{ channels: Record<string, { ok: boolean; lastError?: string }> }>("health")).channels;
}

const lastError = (gateway: Gateway, name: string) =>
  expect.poll(async () => (await health(gateway))[name]?.lastError ?? "");

// Without the scripted model, which doctor would examine too.
test.use({ config: ({ services }, use) => use(services.map((service) => service.config()).join("")) });
test.beforeEach(({ gateway }) => gateway.createSession("build", "build"));

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test("an outage shows in health and doctor until it is over", async ({ gateway, services, databaseUrl }) => {
      const doctor = () => gateway.headway("doctor", ...(databaseUrl ? ["--database-url", databaseUrl] : []));
      await gateway.put("build", { markdown: "First" });
      await inEach(services, async (service) => {
        service.fail("1");
        await follow(gateway, "build", service, "1");
        await lastError(gateway, service.name).toContain("502");
      });
      expect((await doctor()).match(/^warn +channel .*502/gm)).toHaveLength(3);

      await inEach(services, async (service) => {
        service.recover();
        await expectChat(service, "1", /First$/);
      });

      await expect
        .poll(() => health(gateway))
        .toEqual({ telegram: { ok: true }, slack: { ok: true }, discord: { ok: true } });
      expect((await doctor()).match(/^ok +channel /gm)).toHaveLength(3);
    });
  });
}

test("a token appears in no log or error, whether it is refused or its service is down", async ({
  gateway,
  services,
}) => {
  const said: string[] = [];
  const examine = async (markdown: string, trouble: RegExp) => {
    await gateway.put("build", { markdown });
    await inEach(services, ({ name }) => lastError(gateway, name).toMatch(trouble));
    const { code, stdout, stderr } = await gateway.cli(["doctor"]).exited;
    expect(stdout.match(/^error +channel /gm)).toHaveLength(3);
    expect(code).toBe(1);
    said.push(stdout, stderr, JSON.stringify(await health(gateway)));
  };
  const tokens = services.map(({ token }) => token);
  await inEach(services, (service) => follow(gateway, "build", service, "1"));

  for (const service of services) service.token = "another";
  await examine("First", /Unauthorized|invalid_auth/);
  for (const service of services) service.dispose();
  await examine("Second", /cannot be reached/);

  const { stdout, stderr } = await gateway.stop();
  expect(stderr).toContain("Unauthorized");
  for (const token of tokens) expect([...said, stdout, stderr].join()).not.toContain(token.slice(-12));
});

test("a Telegram group that has become a supergroup is named by its new id", async ({ gateway, telegram }) => {
  telegram.upgraded.set("-5", -1005);
  await gateway.put("build", { markdown: "First" });

  await follow(gateway, "build", telegram, "-5");

  await lastError(gateway, "telegram").toContain("-1005");
});

test.describe("with users to listen to", () => {
  test.use({ config: ({ telegram }, use) => use(telegram.config("allowFrom = [1]")) });

  test("a webhook that keeps Telegram's messages away is named", async ({ gateway, telegram }) => {
    await expect.poll(() => telegram.offsets).not.toEqual([]);
    telegram.hasWebhook = true;
    telegram.say({ from: 2 }, "This ends the poll under way");
    await lastError(gateway, "telegram").toContain("webhook");

    telegram.hasWebhook = false;
    telegram.say({ from: 2 }, "So does this");

    await lastError(gateway, "telegram").toBe("");
  });
});
