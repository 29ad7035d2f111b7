import type { Page } from "@playwright/test";
import { expectAccessible } from "../support/accessibility.ts";
import { HookedConversation } from "../support/hooks.ts";
import { Repository } from "../support/repository.ts";
import { expect, test } from "../support/test.ts";
import { sessionPath, Ui } from "../support/ui.ts";
import { doing, done } from "../support/wire.ts";

const TITLE = "Fix the invoices";
const FILES = { "tax.py": "rate = 5\n" };

const request = (page: Page, name: "Approval" | "Question") => page.getByRole("group", { name, exact: true });
const changes = (page: Page) => page.getByRole("region", { name: "Changes" });

test("a row says who works where, and follows the job to its end", async ({ gateway, ui }) => {
  const repository = await Repository.create(gateway, FILES);
  await ui.signIn();
  const claude = await repository.startJob();
  const row = ui.overviewRow(TITLE);
  await expect(row).toContainText("Claude Code billing main");

  await claude.starts("Bash", { command: "make test" });
  await expect(row).toContainText(/Working.*Bash: make test/);

  await claude.asks("Bash", { command: "make test" });
  await expect(row).toContainText(/Needs you.*make test/);

  await repository.write({ "tax.py": "rate = 7\nround = 2\n" });
  await claude.replies("The rate is **7** now.");
  await expect(row).toContainText(/Done.*The rate is 7 now\..*1 file, \+2 −1/);
});

test("a session's page has the request, the conversation and the changes", async ({ gateway, page, ui }) => {
  const repository = await Repository.create(gateway, FILES);
  const claude = await repository.startJob();
  const edit = { file_path: `${repository.path}/tax.py`, old_string: "rate = 5", new_string: "rate = 7" };
  await ui.signIn(sessionPath(claude.session));
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(TITLE);

  await claude.asks("Edit", edit);
  await expect(request(page, "Approval")).toContainText(/Edit tax\.py.*-rate = 5.*\+rate = 7.*Answer in its terminal/s);
  await expect(request(page, "Approval").getByRole("button")).toHaveCount(0);

  await repository.write({ "tax.py": "rate = 7\n" });
  await claude.uses("Edit", edit);
  await claude.replies("Raised the rate.");
  await expect(request(page, "Approval")).toHaveCount(0);
  await expect(ui.transcript).toContainText(/Fix the invoices.*Edit.*tax\.py.*Raised the rate\./s);
  await expect(changes(page)).toContainText(/1 file, \+1 −1.*-rate = 5.*\+rate = 7/s);

  await claude.prompts("Now the totals");
  await expect(ui.transcript).toContainText("Now the totals");
  await expect(changes(page)).toHaveCount(0);
});

test("a changed line that looks like a diff's heading is shown as a change", async ({ gateway, page, ui }) => {
  const repository = await Repository.create(gateway, { "schema.sql": "-- the old comment\n" });
  const claude = await repository.startJob();
  await repository.write({ "schema.sql": "++ count\n" });
  await claude.replies("Fixed.");

  await ui.signIn(sessionPath(claude.session));

  await expect(changes(page).locator(".removed")).toHaveText("--- the old comment");
  await expect(changes(page).locator(".added")).toHaveText("+++ count");
});

test("without text, the page says what kind of answer is needed", async ({ gateway, page, ui }) => {
  const claude = new HookedConversation(gateway, "claude");
  await claude.prompts();
  await claude.asks("Bash", { command: "make test" });

  await ui.signIn(sessionPath(claude.session));

  await expect(page.getByRole("heading", { level: 1 })).toHaveText("billing · Claude Code");
  await expect(page.getByRole("main")).toContainText("Asks to use Bash");
});

test("a viewer sees the state and the place, and no words", async ({ gateway, page, ui }) => {
  const claude = await (await Repository.create(gateway, FILES)).startJob();
  await ui.signIn("/", await gateway.createToken("view"));

  await claude.asks("Bash", { command: "make test" });
  await expect(ui.overviewRow("billing · Claude Code")).toContainText(/main.*Needs you/);
  await ui.overviewRow("billing · Claude Code").click();

  await expect(ui.details).toHaveAccessibleName(/Needs you/);
  expect(await page.content()).not.toMatch(/invoices|make test/);
});

test("a card from an earlier job is marked, until this job writes one", async ({ gateway, ui }) => {
  const claude = new HookedConversation(gateway, "claude", ["--text"]);
  await claude.prompts();
  await claude.plans([done("Read"), doing("Rewrite")]);
  await claude.replies("Half done.");
  await ui.openDetails(claude.session);
  await expect(ui.card).toContainText("Rewrite");
  await expect(ui.card).not.toContainText("From an earlier job");

  await claude.prompts("Now the totals");
  await expect(ui.card).toContainText("From an earlier job");

  await claude.plans([doing("Add up")]);
  await expect(ui.card).toContainText("Add up");
  await expect(ui.card).not.toContainText("From an earlier job");
});

test("a reply's question can be dismissed, but not by a reader", async ({ browser, gateway, page, ui }) => {
  const claude = new HookedConversation(gateway, "claude", ["--text"]);
  await claude.prompts();
  await claude.replies("I found two. Should I drop one?");
  const reader = new Ui(await browser.newPage(), gateway);
  await reader.signIn(sessionPath(claude.session), await gateway.createToken("read"));
  await expect(request(reader.page, "Question")).toContainText("Should I drop one?");
  await expect(reader.button("Dismiss")).toHaveCount(0);
  await ui.signIn(sessionPath(claude.session));

  await ui.button("Dismiss", request(page, "Question")).click();

  await expect(ui.details).toHaveAccessibleName(/Done/);
  await expect(request(reader.page, "Question")).toHaveCount(0);
  await reader.page.close();
});

test("markup in a prompt, a request, a reply or a diff stays text", async ({ gateway, page, ui }) => {
  const markup = '</script></title><img src="x" id="injected">';
  const repository = await Repository.create(gateway, FILES);
  const claude = await repository.startJob({ prompt: markup });
  await repository.write({ "page.html": markup });
  await claude.replies(`I wrote ${markup}`);
  await expect.poll(() => claude.row()).toHaveProperty("changes");
  await claude.asks("Bash", { command: markup });

  await ui.signIn(sessionPath(claude.session));
  await page.reload();

  for (const part of [page.getByRole("heading", { level: 1 }), request(page, "Approval"), changes(page)]) {
    await expect(part).toContainText(markup);
  }
  await expect(page.locator("[id$=injected], img[src=x]")).toHaveCount(0);
});

for (const [colorScheme, viewport] of [
  ["light", { width: 1280, height: 800 }],
  ["dark", { width: 320, height: 640 }],
] as const) {
  test.describe(`${colorScheme}, ${viewport.width} px wide`, () => {
    test.use({ colorScheme, viewport, contextOptions: { reducedMotion: "reduce" } });
    test.slow();

    test("the row, the changes and the requests are accessible, and fit", async ({ gateway, page, ui }) => {
      const long = "a_very_long_name_".repeat(12);
      const repository = await Repository.create(gateway, FILES);
      await repository.git("switch", "--create", long);
      const claude = await repository.startJob({ prompt: `${TITLE} ${long}` });
      await repository.write({ "tax.py": `${long}\n` });
      await claude.uses("Bash", { command: long });
      await claude.replies(`Renamed it to ${long}.`);

      await ui.signIn();
      await expect(ui.overviewRow(TITLE)).toContainText("1 file");
      await expectAccessible(page, "the overview");

      await ui.overviewRow(TITLE).click();
      await expect(changes(page)).toBeVisible();
      await expectAccessible(page, "the changes");

      await claude.asks("Edit", { file_path: long, old_string: "rate", new_string: `${long}\n`.repeat(200) });
      const questions = [1, 2, 3, 4].map((number) => ({ question: `Is ${number} right?`, options: [long, "No"] }));
      await claude.asks("AskUserQuestion", { questions });
      await expect(request(page, "Question")).toHaveCount(4);
      await expectAccessible(page, "the requests");
      for (const hint of await page.getByText("Answer in its terminal").all()) {
        await hint.scrollIntoViewIfNeeded();
        await expect(hint).toBeInViewport();
      }
      await expect(page.getByRole("heading", { level: 1 })).toBeInViewport();
    });
  });
}
