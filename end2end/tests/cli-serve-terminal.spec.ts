import { test } from "../support/terminal.ts";
import { expect } from "../support/test.ts";

test("a gateway whose log goes to a file still stops when its terminal closes", async ({ gateway, terminal }) => {
  await gateway.stop();
  await terminal.enter(`headway serve --port ${gateway.port} 2> log`);
  await terminal.shows("Sign in:");

  await terminal.close();

  await expect(() => expect(fetch(`${gateway.url}/readyz`)).rejects.toThrow()).toPass({ timeout: 20_000 });
});
