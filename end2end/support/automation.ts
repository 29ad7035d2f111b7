import { test as base } from "./channels/test.ts";
import { Jobs } from "./jobs.ts";
import { Pipelines } from "./pipelines.ts";
import { Webhook } from "./webhook.ts";

/** Tests of pipelines and schedules, with a scripted model and places to deliver to. */
export const test = base.extend<{ pipelines: Pipelines; jobs: Jobs; webhook: Webhook }>({
  pipelines: ({ gateway }, use) => use(new Pipelines(gateway)),
  jobs: ({ gateway }, use) => use(new Jobs(gateway)),

  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  webhook: async ({}, use) => {
    const webhook = await new Webhook().start();
    await use(webhook);
    webhook.dispose();
  },
});
