import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "../support/model.ts";
import { callOf, PageSocket } from "../support/page-socket.ts";
import { expect } from "../support/test.ts";
import { sessionPath } from "../support/ui.ts";
import { doing, done, keyOf } from "../support/wire.ts";

test.beforeEach(({ gateway }) => gateway.createSession("release", "Release"));

test("a reply streams in, with tool calls folded and only a receipt of the card", async ({ model, page, ui }) => {
  await writeFile(join(model.workspace, "VERSION"), "2.0.0-rc1");
  await ui.signIn(sessionPath("release"));

  await ui.messageBox.pressSequentially("Ship it");
  await ui.messageBox.press("Shift+Enter");
  await ui.messageBox.pressSequentially("today");
  await ui.messageBox.press("Enter");
  const request = await model.next();
  expect(request.lastMessage).toContain(String.raw`Ship it\ntoday`);
  await expect(ui.messageBox).toHaveValue("");
  await expect(ui.details).toHaveAccessibleName(/Working/);

  request.calls("read", { path: "VERSION" });
  await model.calls("progress_card", { plan: [done("Compile"), done("Publish")] });
  const reply = (await model.next()).streams("Version **two** ");
  await expect(ui.transcript.getByRole("strong")).toHaveText("two");
  reply.says("is out.");
  await expect(ui.details).toHaveAccessibleName(/Done 2\/2/);

  for (const arrival of ["live", "after a reload"]) {
    await test.step(arrival, async () => {
      await expect(ui.transcript.getByText("Version two is out.")).toHaveCount(1);
      await expect(ui.transcript).toContainText(/Progress card updated.*2\/2/);
      await expect(ui.transcript).not.toContainText("Publish");
      await expect(ui.card).toBeHidden();
      await expect(ui.transcript.getByText("2.0.0-rc1")).toBeHidden();
      await ui.transcript.getByText("VERSION", { exact: true }).click();
      await expect(ui.transcript.getByText("2.0.0-rc1")).toBeVisible();
      await ui.visit(sessionPath("release"));
    });
  }

  await ui.details.click();
  await expect(page.getByRole("term")).toContainText(["Key", "Agent", "Model", "Source", "Run started", "Run ended"]);
  await expect(ui.fact("Model")).toHaveText("scripted/large");
  await expect(ui.fact("Folder")).toHaveText(model.workspace);
});

test("Stop keeps what was written, and a failure gives its cause", async ({ model, ui }) => {
  await ui.signIn(sessionPath("release"));
  await ui.send("Write an essay");
  (await model.next()).streams("It was a dark night");
  await expect(ui.transcript).toContainText("It was a dark night");
  await ui.send("Make it short");
  await expect(ui.transcript).toContainText("Waiting for the agent's next step");

  await ui.button("Stop").click();
  await expect(ui.details).toHaveAccessibleName(/Stopped/);
  await expect(ui.button("Stop")).toBeHidden();
  await expect(ui.transcript).toContainText(/It was a dark night\s*Not finished.*Make it short/);
  await expect(ui.transcript).not.toContainText("Waiting for");

  await ui.send("Try again");
  (await model.next()).fails("Your credit is used up");
  await expect(ui.details).toHaveAccessibleName(/Failed/);
  await expect(ui.transcript).toContainText("Your credit is used up");
});

test("unsent text outlasts a refusal and a session switch", async ({ gateway, model, page, ui }) => {
  await gateway.createSession("website", "Website");
  const socket = await PageSocket.intercept(page);
  await ui.signIn(sessionPath("release"));

  socket.fail(callOf("chat.send"));
  await ui.send("Ship it");
  await expect(page.getByRole("alert")).toHaveText("Not sent. The database is away.");
  await ui.switchTo("Website");
  await expect(ui.messageBox).toHaveValue("");
  await ui.switchTo("Release");
  await expect(ui.messageBox).toHaveValue("Ship it");

  socket.mend();
  await ui.button("Send").click();
  expect((await model.next()).lastMessage).toContain("Ship it");
});

test("questions are answered by choice, in words or not at all", async ({ model, page, ui }) => {
  const question = page.getByRole("group", { name: "Question" });
  await ui.signIn(sessionPath("release"));
  await ui.send("Ship it");

  await model.calls("ask_user", { question: "Which channel?", options: ["Stable", "Beta"] });
  await expect(question).toContainText("Which channel?");
  await expect(ui.details).toHaveAccessibleName(/Needs you/);
  await ui.button("Collapse question").click();
  await expect(ui.messageBox).toBeVisible();
  await ui.button("Show question").click();
  await ui.button("Beta").click();
  let request = await model.next();
  expect(request.lastMessage).toContain("Beta");

  request.calls("ask_user", { question: "Which name?" });
  await expect(question).toContainText("Which name?");
  await ui.visit(sessionPath("release"));
  await question.getByLabel("Your answer").fill("Kestrel");
  await expect(ui.button("Answer")).toBeEnabled();
  await page.keyboard.press("Enter");
  request = await model.next();
  expect(request.lastMessage).toContain("Kestrel");

  request.calls("ask_user", { question: "Anything else?" });
  await expect(question).toContainText("Anything else?");
  await ui.button("Skip").click();
  await model.says("Shipped.");
  await expect(ui.transcript).toContainText("Shipped.");
  await expect(question).toBeHidden();
});

test("a command waits for an admin to allow or deny it", async ({ gateway, model, page, ui }) => {
  const approval = page.getByRole("group", { name: "Approval" });
  await ui.signIn(sessionPath("release"), await gateway.createToken("write"));
  await ui.send("Do the sums");
  await model.calls("exec", { command: "echo sum-$((20 + 22))" });
  await expect(approval).toContainText("An admin can answer this.");
  await expect(approval.getByRole("button")).toHaveCount(0);

  await ui.visit("/");
  await ui.signIn(sessionPath("release"));
  await expect(approval).toContainText("echo sum-$((20 + 22))");
  await ui.button("Allow").click();
  const request = await model.next();
  expect(request.lastMessage).toContain("sum-42");

  request.calls("exec", { command: "echo sum-$((1 + 1))" });
  await expect(approval).toContainText("1 + 1");
  await ui.button("Deny").click();
  expect((await model.next()).lastMessage).toMatch(/denied/i);
  await expect(approval).toBeHidden();
});

test("an answered approval stays away while the next one is being read", async ({ gateway, model, page, ui }) => {
  const approval = page.getByRole("group", { name: "Approval" });
  const socket = await PageSocket.intercept(page);
  await ui.signIn(sessionPath("release"));
  await ui.send("Do the sums");
  await model.calls("exec", { command: "echo first" });
  await expect(approval).toContainText("echo first");

  // The page reads one list at a time, so holding this one keeps the first command in its hands.
  const lists = socket.holdAnswers(callOf("approvals.list"));
  await gateway.createSession("other", "Other");
  await gateway.send("other", "Ask too, which makes the page read its list again");
  await model.calls("exec", { command: "echo other" });
  await lists.reached();
  await ui.button("Allow").click();
  const request = await model.next();
  await expect(ui.details).toHaveAccessibleName(/Working/);
  request.calls("exec", { command: "echo second" });
  await expect(ui.details).toHaveAccessibleName(/Needs you/);
  await expect(approval).toBeHidden();

  lists.release();
  await expect(approval).toContainText("echo second");
});

test("the transcript follows its end until the reader leaves, and Latest returns", async ({
  gateway,
  model,
  page,
  ui,
}) => {
  const message = (text: string) => ui.transcript.getByText(text, { exact: true });
  await model.fillTranscript(gateway, "release", 70);
  const socket = await PageSocket.intercept(page);
  await ui.signIn(sessionPath("release"));
  await expect(message("Answer 35")).toBeInViewport();
  await expect(message("Question 1")).toHaveCount(0);

  // An unfinished reply reaches only a page that is connected, which its first read shows.
  await socket.answered("chat.history");
  await gateway.send("release", "Go on");
  const reply = (await model.next()).streams(`${"A line\n\n".repeat(30)}Halfway\n\n`);
  await expect(message("Halfway")).toBeInViewport();
  await expect(ui.button("Latest")).toBeHidden();

  await ui.transcript.hover();
  await page.mouse.wheel(0, -100_000);
  await expect(message("Question 1")).toBeAttached();
  reply.says("The end");
  await expect(message("The end")).toBeAttached();
  await expect(message("Question 6")).toBeInViewport();

  await ui.button("Latest").click();
  await expect(message("The end")).toBeInViewport();
  await expect(ui.button("Latest")).toBeHidden();
});

test("a card warns after 20 tool calls without a write, until the next one", async ({ model, ui }) => {
  await ui.openDetails("release");
  await ui.send("Ship it");
  await model.calls("progress_card", { plan: [doing("Compile")] });
  for (let call = 0; call < 20; call += 1) await model.calls("list", { path: "." });
  await expect(ui.card).toContainText(/No update for .* 20 tool calls/);

  await model.calls("progress_card", { plan: [done("Compile"), doing("Publish")] });
  await expect(ui.card).toContainText("Publish");
  await expect(ui.card).not.toContainText("No update");
});

test("a subagent is listed in Session details, and links back to its parent", async ({ model, page, ui }) => {
  await ui.openDetails("release");
  await ui.send("Ship it");
  await model.calls("sessions_spawn", { task: "Check the licences", label: "Licences" });
  await expect(ui.fact("Subagents")).toHaveText("Licences Working");

  await ui.transcript.getByRole("link", { name: "Open the subagent" }).click();

  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Licences");
  await expect(ui.transcript).toContainText("Check the licences");
  await ui.details.click();
  await expect(ui.fact("Parent")).toContainText("Release");
});

test("a link to a session has a hovercard, and leads there without a reload", async ({ gateway, model, page, ui }) => {
  await gateway.createSession("website", "Website", { plan: [done("Draft"), doing("Review")] });
  await ui.signIn(sessionPath("release"));
  const loadedAt = await ui.loadedAt();
  await ui.send("What else is going on?");
  await model.says(`See [the other session](/chat/${keyOf("website")}).`);
  const link = ui.transcript.getByRole("link", { name: "the other session" });
  // The link is drawn anew when the run ends, and Stop is also hidden before it begins.
  await expect(link).toBeVisible();
  await expect(ui.button("Stop")).toBeHidden();

  await link.hover();
  await expect(ui.hovercard).toContainText("Review 1/2");

  await link.click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Website");
  expect(await ui.loadedAt()).toBe(loadedAt);
});
