import { expectChat } from "../support/channels/chats.ts";
import { test } from "../support/channels/test.ts";
import { DATABASES, expect } from "../support/test.ts";
import { doing, keyOf } from "../support/wire.ts";

const ADA = { from: 1 };

test("with no one admitted, Telegram's messages are left unread", async ({ gateway, telegram }) => {
  telegram.say(ADA, "Hello");
  await gateway.headway("follow", "-s", "build", "--channel", "telegram", "--to", "2");
  await gateway.createSession("build", "Build", { markdown: "The channels are running" });
  await expectChat(telegram, "2", /running/);

  expect(telegram.offsets).toEqual([]);
  expect(await gateway.sessions()).toHaveLength(1);
});

test.describe("with one user admitted", () => {
  test.use({ telegramConfig: 'allowFrom = [1]\nstreaming.mode = "off"' });

  test("a stranger's message starts nothing, even in the user's group", async ({ gateway, telegram, model }) => {
    telegram.say({ from: 2 }, "Let me in");
    telegram.say({ from: 2, chat: "-100" }, "@headway_bot Let me in");
    telegram.say({ ...ADA, chat: "-100" }, "Hello");

    const request = await model.next();
    expect(request.lastMessage).toContain("Hello");
    request.says("Hello, Ada");

    await expectChat(telegram, "-100", "Hello, Ada");
    expect(await gateway.sessions()).toMatchObject([{ key: keyOf("telegram:-100"), label: "Telegram · Team" }]);
    expect(telegram.calls("2")).toEqual([]);
  });

  test("each topic is a session of its own, and is answered in place", async ({ gateway, telegram, model }) => {
    for (const topic of [7, 8]) {
      telegram.say({ ...ADA, chat: "-100", topic }, "Which topic is this?");
      await model.says(`Topic ${topic}`);
      // Two sessions' answers have no order of their own.
      await expect.poll(() => telegram.texts("-100")).toContain(`Topic ${topic}`);
    }

    await expect
      .poll(() => telegram.messages("-100"))
      .toMatchObject([
        { text: "Topic 7", thread: "7" },
        { text: "Topic 8", thread: "8" },
      ]);
    const keys = (await gateway.sessions()).map(({ key }) => key).sort();
    expect(keys).toEqual([keyOf("telegram:-100:topic:7"), keyOf("telegram:-100:topic:8")]);
  });

  test("a reply in a forum's General topic is answered there, in the same session", async ({
    gateway,
    telegram,
    model,
  }) => {
    telegram.say({ ...ADA, chat: "-100" }, "Hello");
    await model.says("Hello, Ada");
    await expectChat(telegram, "-100", "Hello, Ada");

    telegram.reply(ADA.from, telegram.messages("-100")[0]!, "Once more");
    await model.says("Hello again");

    await expectChat(telegram, "-100", "Hello, Ada", "Hello again");
    expect(await gateway.sessions()).toMatchObject([{ key: keyOf("telegram:-100") }]);
  });

  test("updates of other kinds are passed over, and unknown fields do no harm", async ({
    gateway,
    telegram,
    model,
  }) => {
    const sent = { from: { id: 1 }, chat: { id: 1, type: "private" } };
    telegram.leftOver("edited_message", { ...sent, message_id: 9, text: "Edited" });
    telegram.leftOver("kind_of_tomorrow", sent);
    telegram.say(ADA, { new_chat_title: "Team" });
    telegram.say(ADA, { text: "你好", field_of_tomorrow: {} });

    const request = await model.next();
    expect(request.lastMessage).toContain("你好");
    request.says("Hello, Ada");

    await expectChat(telegram, "1", "Hello, Ada");
    expect(JSON.stringify(await gateway.rpc("chat.history", { sessionKey: keyOf("telegram:1") }))).not.toContain(
      "Edited",
    );
  });

  test("each question is a message, which the next one answers", async ({ gateway, telegram, model }) => {
    telegram.say(ADA, "Deploy");
    const reply = await model.next();
    reply
      .streamsCall("ask_user", { question: "Where to?", options: ["staging", "production"] })
      .calls("ask_user", { question: "When?" });
    await expectChat(telegram, "1", /Where to\?.*staging.*production/s);

    telegram.say(ADA, "staging");
    await expectChat(telegram, "1", /Where to\?/, /When\?/);
    telegram.say(ADA, "At noon");

    expect((await model.next()).lastMessage).toContain("At noon");
    expect(await gateway.state("telegram:1")).toBe("working");
  });

  test("/stop and /reset act, with or without the bot's name, but not with another's", async ({
    gateway,
    telegram,
    model,
  }) => {
    telegram.say(ADA, "Work");
    await model.calls("progress_card", { plan: [doing("Work")] });
    await model.next();

    telegram.say(ADA, "/reset@another_bot");
    telegram.say(ADA, "/stop");
    await expectChat(telegram, "1", "Stopped.");
    expect(await gateway.state("telegram:1")).toBe("stopped");

    telegram.say(ADA, "/reset@headway_bot");
    await expectChat(telegram, "1", "Stopped.", "Session reset.");
    expect(await gateway.card("telegram:1")).toBeNull();
  });

  test("a photo and a failed run are answered, and what is said in the web UI is not", async ({
    gateway,
    telegram,
    model,
  }) => {
    telegram.say(ADA, { photo: [{ file_id: "1" }] });
    await expectChat(telegram, "1", "I can only read text.");
    telegram.say(ADA, "Hello");
    (await model.next()).fails("No such model");
    await expectChat(telegram, "1", /only read/, /^Failed: .*No such model/);

    await model.fillTranscript(gateway, "telegram:1", 2, () => "For the browser");
    telegram.say(ADA, "Hello again");
    await model.says("For the chat");

    await expectChat(telegram, "1", /only read/, /^Failed/, "For the chat");
  });
});

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database, telegramConfig: "allowFrom = [1]" });
    // On PostgreSQL the channels may wait for a killed gateway's lease.
    test.slow();

    test("after SIGKILL polling goes on from the stored offset, and the run's draft is removed", async ({
      gateway,
      telegram,
      model,
    }) => {
      const update = telegram.say(ADA, "First");
      await expectChat(telegram, "1", "Working");
      // An edit proves that the message's id was stored.
      await model.calls("progress_card", { plan: [doing("Work")] });
      await model.next();
      await expectChat(telegram, "1", /0\/1 complete/);

      await gateway.stop("SIGKILL");
      const polls = telegram.offsets.length;
      await gateway.start();

      await expectChat(telegram, "1", /^Failed: The gateway/);
      expect(telegram.offsets[polls]).toBe(update + 1);
      telegram.say(ADA, "Second");
      const request = await model.next();
      expect(request.lastMessage).toContain("Second");
      request.says("Here again");
      await expectChat(telegram, "1", /^Failed/, "Here again");
    });
  });
}
