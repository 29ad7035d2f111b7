import { expectAccessible } from "../support/accessibility.ts";
import { Jobs } from "../support/jobs.ts";
import { test } from "../support/model.ts";
import { Pipelines } from "../support/pipelines.ts";
import { expect } from "../support/test.ts";
import { bar, dashboardPath, sessionPath } from "../support/ui.ts";
import { doing, done, keyOf, todo } from "../support/wire.ts";

const RICH_NOTE = `${bar("Files checked", 7, 20)}

Ran \`cargo test\`; see [the overview](/).

| Crate | Tests |
|:--|--:|
| store | 128 |

\`\`\`
cargo test --workspace --all-features --no-fail-fast -- --include-ignored --test-threads 1
\`\`\`

- [x] Read the schema
- [ ] Write the migration`;

const LONG_LABEL = "Move the billing service to the new database without any downtime";
const plan = [done("Build"), doing("Test every supported version of the client against it"), todo("Publish")];

const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 320, height: 640 };
const SCREENS = [
  ["light", DESKTOP],
  ["dark", DESKTOP],
  ["light", PHONE],
  ["dark", PHONE],
] as const;

for (const [colorScheme, viewport] of SCREENS) {
  test.describe(`${colorScheme}, ${viewport.width} px wide`, () => {
    // Without motion, contrast is never measured halfway through a transition.
    test.use({ colorScheme, viewport, contextOptions: { reducedMotion: "reduce" } });
    test.slow();

    test("sign-in, the overview, a dashboard and settings", async ({ browserErrors, gateway, page, ui }) => {
      browserErrors.allow(/status of 40[14]/);
      await ui.visit("/");
      await ui.submitToken("not-the-token");
      await expect(page.getByRole("alert")).toContainText(/token/i);
      await expectAccessible(page, "sign-in");

      await ui.submitToken(gateway.token);
      await ui.signedIn();
      await expectAccessible(page, "the empty overview");

      for (const state of ["running", "waiting", "failed", "stopped"]) {
        await gateway.createSession(state, `A ${state} run`);
        await gateway.report(state, "running");
        await gateway.put(state, { plan });
        await gateway.report(state, state, state === "running" ? undefined : "The registry wants a second factor");
      }
      await gateway.createSession("paused", LONG_LABEL, { markdown: RICH_NOTE, plan });
      await gateway.createSession("idle", "No card");
      await gateway.createSession("done", "All steps", { plan: [done("Build")] });
      await expect(ui.overviewRow("All steps")).toHaveAccessibleName(/Done/);
      await expectAccessible(page, "the overview");

      for (const name of ["paused", "waiting", "idle"]) {
        const content = { kind: "plugin", pluginKind: "session:progress", props: { sessionKey: keyOf(name) } };
        await gateway.rpc("board.widget.put", { sessionKey: keyOf("paused"), name, content });
      }
      await ui.visit(dashboardPath("paused"));
      await expect(ui.card).toHaveCount(2);
      await expectAccessible(page, "the dashboard");

      await gateway.createToken("write", "a-session-with-a-rather-long-name");
      await ui.visit("/settings");
      await ui.button("Create link").click();
      const link = await page.getByLabel("Share link").inputValue();
      await expect(page.getByRole("table")).toHaveCount(2);
      await page.getByRole("table").last().scrollIntoViewIfNeeded();
      await expectAccessible(page, "settings");

      await page.goto(link);
      await expect(ui.card).toBeVisible();
      await expectAccessible(page, "a shared card");

      await ui.visit("/no-such-page");
      await expectAccessible(page, "a missing page");
    });

    test("a conversation, Details and outside work", async ({ gateway, model, page, ui }) => {
      await gateway.createSession("release", LONG_LABEL);
      await ui.signIn(sessionPath("release"));
      await expectAccessible(page, "an empty conversation");

      await ui.send("Ship it");
      await model.calls("progress_card", { markdown: bar("Files checked", 2, 20), plan: [doing("Build")] });
      await model.calls("progress_card", { markdown: RICH_NOTE, plan });
      (await model.next()).streams(RICH_NOTE).calls("exec", { command: "cargo publish --workspace --locked" });
      await expect(ui.button("Deny")).toBeVisible();
      await expectAccessible(page, "an approval");

      await ui.button("Deny").click();
      await model.calls("ask_user", { question: "Which channel?", options: ["Stable", LONG_LABEL] });
      await expect(ui.button("Stable")).toBeVisible();
      await expectAccessible(page, "a question");

      await ui.details.click();
      await ui.button("Task progress options").click();
      await expectAccessible(page, "Details with its menu");

      await page.keyboard.press("Escape");
      await ui.sessionDetails.click();
      await ui.cardHeader.click();
      await ui.button("History").click();
      await ui.button("Revision 1").click();
      await expectAccessible(page, "a collapsed card with its history");

      await ui.choose("Session options", "Rename");
      await expectAccessible(page, "a dialog");

      await gateway.report("backup", "running");
      await gateway.put("backup", { markdown: bar("Files checked", 2, 20), plan: [doing("Build")] });
      await gateway.put("backup", { markdown: RICH_NOTE, plan });
      await gateway.report("backup", "failed", "The disk is full");
      await ui.visit(sessionPath("backup"));
      if (viewport === DESKTOP) {
        await ui.sidebarRow(LONG_LABEL).hover();
        await expect(ui.hovercard).toContainText("Agent Notepad");
      }
      await expectAccessible(page, "outside work");
    });

    test("flows, and one in full", async ({ flows, gateway, page, ui }) => {
      await ui.signIn("/flows");
      await expectAccessible(page, "no flows");

      const flow = await flows.create(LONG_LABEL, { currentStep: "migrate", stateJson: { note: RICH_NOTE } });
      await flows.report(await flows.runTask(flow, "Copy the rows"), {
        status: "succeeded",
        terminalSummary: RICH_NOTE,
      });
      await flows.report(await flows.runTask(flow, "Compare"), { status: "failed", error: "checksum".repeat(20) });
      await flows.runTask(flow, LONG_LABEL, { childSessionKey: keyOf("helper") });
      await flows.move(flow, "setWaiting", { blockedTaskId: "gone", waitJson: { kind: "event", name: "approved" } });
      await flows.move(await flows.create("Done"), "finish");
      await gateway.rpc("tasks.create", { sessionKey: keyOf("main"), runtime: "subagent", task: "A mirror" });
      await ui.visit("/flows");
      await expect(page.getByRole("region", { name: "Audit findings" })).toBeVisible();
      await expectAccessible(page, "the flows");

      await ui.visit(`/flows/${flow.flowId}`);
      await expectAccessible(page, "a flow");
      await ui.button("Cancel").click();
      await expectAccessible(page, "the question before a cancel");
    });

    test("schedules, a gate and a blocked step", async ({ gateway, page, ui }) => {
      const [jobs, pipelines] = [new Jobs(gateway), new Pipelines(gateway)];
      await jobs.run(
        await jobs.add(LONG_LABEL, "--cron", "0 7 * * 1-5", "--tz", "America/New_York", "--command", "no-such-command"),
      );
      await ui.signIn("/schedules");
      await expect(page.getByRole("list", { name: "Jobs" })).toContainText("Failed");
      await expectAccessible(page, "the schedules");

      const gate = await pipelines.run([{ id: "draft", run: "cat", stdin: RICH_NOTE, approval: LONG_LABEL }]);
      await ui.visit(`/flows/${gate.flowId}`);
      await expect(ui.approval).toContainText("Read the schema");
      await expectAccessible(page, "a gate");

      const blocked = await pipelines.run([
        { id: "fresh", pipeline: "provenance.check --max-age 1h --on-stale drop", stdin: [{}] },
      ]);
      await ui.visit(`/flows/${blocked.flowId}`);
      await expect(ui.button("Retry")).toBeVisible();
      await expectAccessible(page, "a blocked step");
    });
  });
}
