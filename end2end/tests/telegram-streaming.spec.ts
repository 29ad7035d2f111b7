import { expectChat } from "../support/channels/chats.ts";
import { test } from "../support/channels/test.ts";
import { expect } from "../support/test.ts";
import { doing, done, todo } from "../support/wire.ts";

const UNDER_WAY = { plan: [done("Read"), doing("Fix"), todo("Test")] };
const FINISHED = { plan: [done("Fix")] };
const CHECKLIST = "1/3 complete\n[x] Read\n[ ] Fix (in progress)\n[ ] Test";

function inMode(mode: string, define: () => void) {
  test.describe(mode, () => {
    test.use({ telegramConfig: `allowFrom = [1]\nstreaming.mode = "${mode}"` });
    test.beforeEach(async ({ gateway, telegram }) => {
      telegram.say({ from: 1 }, "Fix the bug");
      await expect.poll(() => gateway.state("telegram:1")).toBe("working");
    });
    define();
  });
}

inMode("progress", () => {
  test("one draft follows the run, and gives way to the answer", async ({ telegram, model }) => {
    await expectChat(telegram, "1", "Working");
    await model.calls("progress_card", UNDER_WAY);
    await expectChat(telegram, "1", CHECKLIST);

    await model.calls("progress_card", FINISHED);
    await model.says("Fixed a<b");

    await expectChat(telegram, "1", "Fixed a<b");
    expect(telegram.history("1")).toMatchObject([{ isDeleted: true }, { versions: ["Fixed a<b"] }]);
  });

  test("a failed write keeps the plan and leaks nothing; a clear deletes the draft", async ({ telegram, model }) => {
    await model.calls("progress_card", UNDER_WAY);
    await expectChat(telegram, "1", CHECKLIST);

    await model.calls("progress_card", { plan: [{ step: "Secret", status: "unheard_of" }] });
    await expectChat(telegram, "1", `${CHECKLIST}\nThe last progress update failed`);

    await model.calls("progress_card", {});
    await expectChat(telegram, "1");

    await model.calls("progress_card", { markdown: "**Waiting** for review" });
    await expectChat(telegram, "1", "Waiting for review");
  });
});

inMode("partial", () => {
  test("the draft holds the checklist and the answer so far, and becomes the answer", async ({ telegram, model }) => {
    await model.calls("progress_card", FINISHED);
    const reply = (await model.next()).streams("It was");
    await expectChat(telegram, "1", "1/1 complete\n[x] Fix\nIt was");

    reply.says(" a typo.");

    await expectChat(telegram, "1", "It was a typo.");
    expect(telegram.history("1")).toHaveLength(1);
  });

  test("a clear removes the checklist and keeps the text", async ({ gateway, telegram, model }) => {
    await model.calls("progress_card", UNDER_WAY);
    (await model.next()).streams("It was");
    await expectChat(telegram, "1", `${CHECKLIST}\nIt was`);

    await gateway.put("telegram:1", {});

    await expectChat(telegram, "1", "It was");
  });
});

inMode("block", () => {
  test("the draft grows by whole blocks, and a long answer goes on in a new message", async ({ telegram, model }) => {
    const block = `${"word ".repeat(50)}end.`;
    await model.calls("progress_card", FINISHED);
    const reply = (await model.next()).streams(`${block} Unfinished`);
    await expectChat(telegram, "1", `1/1 complete\n[x] Fix\n${block}`);

    reply.says(" more".repeat(1000));

    await expectChat(telegram, "1", /^word.* more$/, /^more/);
    expect(telegram.texts("1").join(" ")).toBe(`${block} Unfinished${" more".repeat(1000)}`);
    expect(telegram.history("1")).toHaveLength(2);
  });
});

inMode("off", () => {
  test("only the answer is sent, though a follow still gets its draft", async ({ gateway, telegram, model }) => {
    await gateway.headway("follow", "-s", "telegram:1", "--channel", "telegram", "--to", "2");
    // Three paced calls for the follow outlast the delay before a run's draft.
    for (const markdown of ["First", "Second", "Third"]) {
      await model.calls("progress_card", { markdown });
      await expectChat(telegram, "2", new RegExp(markdown));
    }

    await model.says("Fixed");

    await expectChat(telegram, "1", "Fixed");
    expect(telegram.outcomes("1")).toEqual(["send ok"]);
  });
});
