import { expect, expectOneLineError, test } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

test("call prints the method's payload", async ({ gateway }) => {
  await gateway.createSession("build", "Build");
  const params = JSON.stringify({ sessionKey: keyOf("build"), markdown: "Note" });

  const payload: unknown = JSON.parse(await gateway.headway("call", "progressCard.put", "--params", params));

  expect(payload).toMatchObject({ card: { revision: 1, markdown: "Note" } });
});

test("call reports a refusal in one line", async ({ gateway }) => {
  expectOneLineError(await gateway.cli(["call", "no.such.method"]).exited, "unknown method: no.such.method");
  expectOneLineError(await gateway.cli(["call", "progressCard.get"]).exited, "sessionKey");
});

for (const scheme of ["http", "ws"]) {
  test(`HEADWAY_URL (${scheme}) and HEADWAY_TOKEN reach a gateway without its state directory`, async ({ gateway }) => {
    const env = {
      HEADWAY_STATE_DIR: undefined,
      HEADWAY_URL: gateway.url.replace("http", scheme),
      HEADWAY_TOKEN: gateway.token,
    };

    expect(JSON.parse(await gateway.cli(["call", "health"], { env }).succeeded())).toMatchObject({ ok: true });
  });
}
