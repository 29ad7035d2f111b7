import { test } from "../support/model.ts";
import { callOf, PageSocket } from "../support/page-socket.ts";
import { expect } from "../support/test.ts";

const REFRESH = "Refresh task progress";

test("a refresh is pending until a newer card is saved, and leaves no message", async ({ gateway, model, ui }) => {
  await gateway.createSession("release", "Release", { markdown: "Old news" });
  await ui.openDetails("release");
  await ui.cardHeader.click();

  await ui.button(REFRESH).click();
  const request = await model.next();
  await expect(ui.card).toContainText("Refreshing…");
  await expect(ui.button(REFRESH)).toBeDisabled();
  await expect(ui.note).toHaveText("Old news");

  request.calls("progress_card", { markdown: "Fresh news" });
  await expect(ui.note).toHaveText("Fresh news");
  await expect(ui.card).not.toContainText("Refreshing…");
  await expect(ui.button(REFRESH)).toBeEnabled();
  await expect(ui.transcript).toContainText("No messages yet");
});

test("Retry repeats a request that may still be open, and replaces one that has ended", async ({
  gateway,
  model,
  page,
  ui,
}) => {
  await gateway.createSession("release", "Release", { markdown: "Old news" });
  const socket = await PageSocket.intercept(page);
  await ui.openDetails("release");
  const keys = () => socket.paramsOf("progressCard.refresh").map(({ idempotencyKey }) => idempotencyKey);

  socket.fail(callOf("progressCard.refresh"));
  await ui.button(REFRESH).click();
  await expect(ui.card).toContainText("The database is away.");
  socket.mend();
  await ui.button("Retry").click();
  const request = await model.next();

  await ui.skipMinutes(2);
  await expect(ui.card).toContainText("No update from the agent yet.");
  await ui.button("Retry").click();
  await socket.answered("progressCard.refresh", 2);
  const [first] = keys();
  expect(keys()).toEqual([first, first, first]);

  request.says("Nothing has changed.");
  await expect(ui.card).toContainText("The agent did not update the card.");
  await expect(ui.note).toHaveText("Old news");
  await ui.button("Retry").click();
  await model.calls("progress_card", { markdown: "Fresh news" });
  await expect(ui.note).toHaveText("Fresh news");
  expect(keys().at(-1)).not.toBe(first);
});

test("where there is no agent to ask, the control says so", async ({ gateway, ui }) => {
  await gateway.headway("card", "set", "--session", "backup", "--doing", "Copy");
  await ui.openDetails("backup");
  await expect(ui.button(REFRESH)).toHaveAccessibleDescription(/no agent that could be asked/);

  await ui.button(REFRESH).click();

  await expect(ui.card).toContainText(/outside/);
  await expect(ui.button("Retry")).toHaveCount(0);
});
