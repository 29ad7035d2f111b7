import { Client } from "pg";
import { expect, test } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

const parseLines = (text: string) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line) as unknown);

test.describe(() => {
  test.use({ database: "PostgreSQL" });

  test("a line of the JSON log says which request it belongs to, and holds no token", async ({
    gateway,
    databaseUrl,
  }) => {
    await gateway.stop();
    await gateway.start("0", ["sh", "-c", 'exec "$@" --log-format json', "sh"]);
    await gateway.createSession("build", "Build");
    const database = new Client(databaseUrl);
    await database.connect();
    await database.query("ALTER TABLE card_revisions RENAME TO away").finally(() => database.end());

    await expect(gateway.rpc("progressCard.put", { sessionKey: keyOf("build"), markdown: "a" })).rejects.toThrow("503");

    const { stderr } = await gateway.stop();
    expect(parseLines(stderr)).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ level: "INFO", message: "listening", url: gateway.url }),
        expect.objectContaining({
          level: "ERROR",
          message: expect.stringContaining("card_revisions"),
          spans: [{ name: "request", id: 2, method: "progressCard.put", token: "owner" }],
        }),
      ]),
    );
    expect(stderr).not.toContain(gateway.token);
  });
});

test("an error that ends the program is a line of the JSON log too", async ({ gateway }) => {
  const second = gateway.cli(["serve", "--port", gateway.port, "--state-dir", "other", "--log-format", "json"]);

  const { code, stderr } = await second.exited;
  expect(parseLines(stderr)).toMatchObject([{ level: "ERROR", message: expect.stringContaining(gateway.port) }]);
  expect(code).toBe(1);
});
