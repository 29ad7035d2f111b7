import { test as base, expect } from "@playwright/test";
import { BrowserErrors } from "./browser-errors.ts";
import { Flows } from "./flows.ts";
import { Gateway } from "./gateway.ts";
import { withFreshDatabase } from "./postgres.ts";
import type { Outcome } from "./process.ts";
import { Ui } from "./ui.ts";

export { expect };

export const DATABASES = ["SQLite", "PostgreSQL"] as const;

interface Fixtures {
  /** The text of the gateway's `headway.toml`; set it with `test.use`. */
  config: string | undefined;
  database: (typeof DATABASES)[number];
  databaseUrl: string | undefined;
  gateway: Gateway;
  flows: Flows;
  browserErrors: BrowserErrors;
  ui: Ui;
}

export const test = base.extend<Fixtures>({
  config: [undefined, { option: true }],
  database: ["SQLite", { option: true }],

  databaseUrl: async ({ database }, use) => {
    if (database === "SQLite") return use(undefined);
    const serverUrl = process.env.HEADWAY_TEST_DATABASE_URL ?? "";
    base.skip(!serverUrl, "HEADWAY_TEST_DATABASE_URL names no PostgreSQL server; scripts/test starts one");
    await withFreshDatabase(serverUrl, use);
  },

  gateway: async ({ config, databaseUrl }, use, testInfo) => {
    const gateway = await Gateway.create({ config, databaseUrl });
    try {
      await gateway.start();
      await use(gateway);
      if (testInfo.status !== testInfo.expectedStatus) {
        await testInfo.attach("gateway log", { body: gateway.server.stderr });
      }
    } finally {
      await gateway.dispose();
    }
  },

  flows: async ({ gateway }, use) => {
    await use(new Flows(gateway));
  },

  // Depending on the gateway makes the check come before that stops, which pages would log as errors.
  browserErrors: async ({ context, gateway }, use) => {
    const errors = new BrowserErrors();
    await errors.watch(context);
    await use(errors);
    expect(errors.unexpected, `errors in the pages of ${gateway.url}`).toEqual([]);
  },

  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- Naming the fixture turns its check on.
  ui: async ({ page, gateway, browserErrors }, use) => {
    await use(new Ui(page, gateway));
  },
});

/** A failed command explains itself in exactly one line, which mentions `subject`. */
export function expectOneLineError({ code, stderr }: Outcome, subject: string) {
  expect(stderr).toMatch(/^headway: .+\n$/);
  expect(stderr).toContain(subject);
  expect(code).toBe(1);
}
