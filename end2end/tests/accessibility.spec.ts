import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "@playwright/test";
import { expect, test } from "../support/test.ts";
import { doing, done, keyOf, todo } from "../support/wire.ts";

const WCAG_A_AND_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];

const RICH_NOTE = `<progress aria-label="Files checked · 7/20" value="7" max="20"></progress>

Ran \`cargo test\`; see [the overview](/).

| Crate | Tests |
|:--|--:|
| store | 128 |

- [x] Read the schema
- [ ] Write the migration`;

async function expectAccessible(page: Page) {
  const { violations } = await new AxeBuilder({ page }).withTags(WCAG_A_AND_AA).analyze();
  const problems = violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`),
  );
  expect(problems).toEqual([]);
  await expect(page.getByRole("main")).toHaveCount(1);
}

for (const colorScheme of ["light", "dark"] as const) {
  test.describe(colorScheme, () => {
    // Without motion, contrast is never measured halfway through a transition.
    test.use({ colorScheme, contextOptions: { reducedMotion: "reduce" } });

    test("the sign-in page, with its error", async ({ browserErrors, page, ui }) => {
      browserErrors.allow(/status of 401/);
      await ui.visit("/");
      await ui.submitToken("not-the-token");
      await expect(page.getByRole("alert")).toContainText(/token/i);
      await expectAccessible(page);
    });

    test("the overview, empty and then with every state", async ({ gateway, page, ui }) => {
      await ui.signIn();
      await expectAccessible(page);

      const plan = [done("Build"), doing("Test")];
      for (const state of ["running", "waiting", "failed", "stopped"]) {
        await gateway.createSession(state, `A ${state} run`, { plan });
        await gateway.rpc("runs.report", { sessionKey: keyOf(state), runId: state, state: "running" });
        await gateway.rpc("runs.report", { sessionKey: keyOf(state), runId: state, state });
      }
      await gateway.createSession("paused", "Open steps", { markdown: RICH_NOTE, plan });
      await gateway.createSession("idle", "No card");
      await gateway.createSession("done", "All steps", { plan: [done("Build")] });
      await expect(ui.overviewRow("All steps")).toHaveAccessibleName(/Done/);
      await expectAccessible(page);
    });

    test("a session's page with Details open", async ({ gateway, page, ui }) => {
      const plan = [done("Build"), doing("Test"), todo("Publish")];
      await gateway.createSession("release", "Release", { markdown: RICH_NOTE, plan });
      await ui.openDetails("release");
      await expect(ui.note).toBeVisible();
      await expectAccessible(page);

      await ui.sessionDetails.click();
      await ui.cardHeader.click();
      await expect(ui.note).toBeHidden();
      await expectAccessible(page);
    });
  });
}
