import { setTimeout as sleep } from "node:timers/promises";
import { asQuestion, HookedConversation, workingClaude } from "../support/hooks.ts";
import { Pipelines, traced } from "../support/pipelines.ts";
import { test } from "../support/terminal.ts";
import { expect, expectOneLineError } from "../support/test.ts";

const COMMAND = { command: "make test" };
const QUESTION = asQuestion("Which rate?", "Five", "Seven");
/** Longer than the inbox ignores what is typed. */
const READING_MS = 700;

test("the inbox lists every kind of request, oldest first", async ({ gateway }) => {
  expect(await gateway.headway("inbox")).toBe("No request is open.");
  const { id } = await (await workingClaude(gateway)).waits("AskUserQuestion", QUESTION);
  await new Pipelines(gateway).run([traced("draft", { approval: "Post it?" }, "echo High water")]);
  const watched = new HookedConversation(gateway, "codex", ["--text"]);
  await watched.prompts();
  await watched.asks("Bash", { command: "make \u001b[2Ktest" });

  const list = await gateway.headway("inbox");

  expect(list).toContain(`Claude Code asks:\n  Which rate?\n  1. Five\n  2. Seven\nId: ${id}`);
  expect(list).toMatch(/Which rate.*Post it\?.*High water.*make \\u\{1b\}\[2Ktest\nAnswer in its terminal/s);
  expect(JSON.parse(await gateway.headway("inbox", "--json"))).toMatchObject({
    approvals: { length: 2 },
    questions: [{ id }],
  });
});

test("allow, deny and answer reach the hook, once and only from an admin", async ({ gateway }) => {
  const claude = await workingClaude(gateway);
  const first = await claude.waits("Bash", COMMAND);
  const env = { HEADWAY_TOKEN: await gateway.createToken("write") };
  expectOneLineError(await gateway.cli(["inbox", "allow", first.id], { env }).exited, "admin");
  expect(await gateway.headway("inbox", "allow", first.id)).toBe("Sent.");
  expect(await first.decision()).toEqual({ behavior: "allow" });
  await claude.uses("Bash", COMMAND);

  const second = await claude.waits("Bash", COMMAND);
  expectOneLineError(await gateway.cli(["inbox", "allow", first.id]).exited, "Allowed by owner on the command line");
  await gateway.headway("inbox", "deny", second.id, "-m", "Lint first");
  expect(JSON.stringify(await second.decision())).toMatch(/"deny".*Lint first/);

  const third = await claude.waits("AskUserQuestion", QUESTION);
  await gateway.headway("inbox", "answer", third.id, "Six", "percent");
  expect(await third.decision()).toMatchObject({ updatedInput: { answers: { "Which rate?": "Six percent" } } });
});

test("in a terminal it asks, and takes no line that was typed ahead", async ({ gateway, terminal }) => {
  const command = await (await workingClaude(gateway)).waits("Bash", COMMAND);
  const question = await (await workingClaude(gateway)).waits("AskUserQuestion", QUESTION);

  terminal.press("headway inbox\ry\r");
  await terminal.shows("type it again");
  await sleep(READING_MS);
  terminal.press("n\r1\r");
  expect(await command.decision()).toMatchObject({ behavior: "deny" });

  await terminal.shows("Your answer");
  // The reading time starts only after the question is printed, and this shows that it has.
  await terminal.shows("type it again");
  await sleep(READING_MS);
  await terminal.enter("2");
  expect(await question.decision()).toMatchObject({ updatedInput: { answers: { "Which rate?": "Seven" } } });
  expect(await terminal.exitCode()).toBe(0);
});

test("headway chat hands a coding agent a message at its next step", async ({ gateway }) => {
  const claude = await workingClaude(gateway);

  expect(await gateway.headway("chat", "-s", claude.session, "Lint it too")).toBe("Waiting for the agent's next step.");

  expect(await claude.nextOrder()).toContain("Lint it too");
  await expect.poll(() => claude.transcript()).toContain("> Lint it too");
});

test("headway stop ends a coding agent's turn, and says when nothing runs", async ({ gateway }) => {
  const claude = await workingClaude(gateway);
  const dialog = await claude.waits("Bash", COMMAND);

  expect(await gateway.headway("stop", "-s", claude.session)).toMatch(/^Asked .* to stop\.$/);

  expect(await dialog.decision()).toMatchObject({ behavior: "deny", interrupt: true });
  await expect.poll(() => claude.state()).toBe("stopped");
  expectOneLineError(await gateway.cli(["stop", "-s", claude.session]).exited, "nothing runs");
});
