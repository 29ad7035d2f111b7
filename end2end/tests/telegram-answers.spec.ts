import { addRule, test } from "../support/alerts/test.ts";
import { expectChat } from "../support/channels/chats.ts";
import type { Press, Telegram } from "../support/channels/telegram.ts";
import type { Gateway } from "../support/gateway.ts";
import { asQuestion, workingClaude } from "../support/hooks.ts";
import { expect } from "../support/test.ts";

const [ADA, STRANGER] = [1, 2];
const COMMAND = { command: "make test" };

test.use({ telegramConfig: `allowFrom = [${ADA}]` });

/** Claude Code waits in a dialog, and Ada has the alert. */
async function alerted(gateway: Gateway, telegram: Telegram, tool: string, input: object, canAnswer = true) {
  await addRule(gateway, "telegram", "1", { canAnswer, on: ["needs_you"] });
  const claude = await workingClaude(gateway);
  const dialog = await claude.waits(tool, input);
  await expectChat(telegram, "1", /Needs you/);
  // The chat has a message a moment before the gateway has stored which one that is.
  const [rule] = (await gateway.rpc<{ alerts: { id: string }[] }>("alerts.list")).alerts;
  await gateway.rpc("alerts.test", { id: rule!.id });
  return { claude, dialog, alert: telegram.messages("1")[0]! };
}

const expectAnswer = (press: Press, text: string) => expect.poll(() => press.answer?.text).toContain(text);
const expectLast = (telegram: Telegram, text: string) => expect.poll(() => telegram.texts("1").at(-1)).toContain(text);

test("Allow reaches the waiting hook, once", async ({ gateway, telegram }) => {
  const { claude, dialog, alert } = await alerted(gateway, telegram, "Bash", COMMAND);
  expect(telegram.buttons(alert)).toEqual(["Allow", "Deny"]);
  const allow = telegram.dataOf(alert, "Allow");

  await expectAnswer(telegram.press(ADA, alert, "Allow"), "Sent: Allow");

  expect(await dialog.decision()).toEqual({ behavior: "allow" });
  await expect.poll(() => alert.text).toMatch(/^Allowed by owner on Telegram \(user 1\)\..*make test/s);
  expect(telegram.buttons(alert)).toEqual([]);

  await claude.uses("Bash", COMMAND);
  const again = await claude.waits("Bash", COMMAND);
  await expectAnswer(telegram.forge(ADA, alert, allow), "Allowed by owner");
  expect(await claude.requests("approvals")).toMatchObject([{ id: again.id }]);
});

test("a question has its options as buttons", async ({ gateway, telegram }) => {
  const question = asQuestion("Which rate?", "Five", "Seven");
  const { dialog, alert } = await alerted(gateway, telegram, "AskUserQuestion", question);
  expect(telegram.buttons(alert)).toEqual(["Five", "Seven"]);

  telegram.press(ADA, alert, "Seven");

  expect(await dialog.decision()).toMatchObject({ updatedInput: { answers: { "Which rate?": "Seven" } } });
});

test("a stranger's press or reply, and data of no button, do nothing", async ({ gateway, telegram }) => {
  const { dialog, alert } = await alerted(gateway, telegram, "Bash", COMMAND);

  telegram.reply(STRANGER, alert, "/stop");
  await expectAnswer(telegram.press(STRANGER, alert, "Allow"), "allowFrom");
  for (const data of ["0", `${dialog.id.slice(0, 32)}:0`, `${telegram.dataOf(alert, "Deny")}0`]) {
    await expectAnswer(telegram.forge(ADA, alert, data), "no longer works");
  }

  telegram.press(ADA, alert, "Deny");
  expect(await dialog.decision()).toEqual({ behavior: "deny", message: "The user denied this, so it was not run." });
});

test("a rule without canAnswer has no buttons, and takes no reply", async ({ gateway, telegram }) => {
  const { claude, alert } = await alerted(gateway, telegram, "Bash", COMMAND, false);
  expect(telegram.buttons(alert)).toEqual([]);

  await expectAnswer(telegram.forge(ADA, alert, "0"), "take no answers");
  telegram.reply(ADA, alert, "/stop");

  await expectLast(telegram, "take no answers");
  expect(await claude.requests("approvals")).toHaveLength(1);
});

test("a request too long to show can only be denied", async ({ gateway, telegram }) => {
  const { alert } = await alerted(gateway, telegram, "Bash", { command: `echo ${"a ".repeat(2000)}; make clean` });

  expect(alert.text).toContain("Too long to show whole");
  expect(telegram.buttons(alert)).toEqual(["Deny"]);
});

test("the buttons go once the terminal has answered", async ({ gateway, telegram }) => {
  const { claude, alert } = await alerted(gateway, telegram, "Bash", COMMAND);

  await claude.uses("Bash", COMMAND);

  await expect.poll(() => alert.text).toMatch(/^Answered in its terminal\./);
  expect(telegram.buttons(alert)).toEqual([]);
});

test("a reply is a message to that agent, and /stop stops it", async ({ gateway, telegram }) => {
  const { claude, alert } = await alerted(gateway, telegram, "Bash", COMMAND);
  await claude.uses("Bash", COMMAND);

  telegram.reply(ADA, alert, "Lint it too");
  await expectLast(telegram, "Sent.");
  expect(await claude.nextOrder()).toContain("Lint it too");

  telegram.reply(ADA, alert, "/stop");
  await expectLast(telegram, "Asked it to stop.");
  expect(await claude.nextOrder()).toContain('"continue":false');
  expect(await gateway.sessions()).toHaveLength(1);
});
