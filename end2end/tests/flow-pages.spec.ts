import { GATEWAY_DOWN } from "../support/browser-errors.ts";
import { Flows, type Flow } from "../support/flows.ts";
import { expect, test } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

const pathOf = ({ flowId }: Flow) => `/flows/${flowId}`;

test("the list follows a flow from its creation to its end", async ({ flows, page, ui }) => {
  await ui.signIn();
  await page.getByRole("link", { name: "Flows" }).click();
  await expect(page.getByRole("main")).toContainText("No flows yet");

  const flow = await flows.create("Release", { currentStep: "build" });
  const row = page.getByRole("row", { name: "Release" });
  await expect(row).toContainText(/build.*Queued.*0 active\/0 total/);

  const task = await flows.runTask(flow, "Build");
  await expect(row).toContainText("1 active/1 total");

  await flows.report(task, { status: "succeeded" });
  await flows.move(flow, "finish");
  await expect(row).toContainText(/Succeeded.*0 active\/1 total/);
});

test("the filter keeps one status, and lets go of a flow that leaves it", async ({ flows, page, ui }) => {
  await flows.create("Not started");
  const parked = await flows.move(await flows.create("Parked"), "setWaiting");
  await ui.signIn("/flows");
  await expect(page.getByRole("rowheader")).toHaveText(["Parked", "Not started"]);

  await page.getByRole("combobox", { name: "Status" }).selectOption("Waiting");
  await expect(page.getByRole("rowheader")).toHaveText(["Parked"]);

  await flows.move(parked, "resume");
  await expect(page.getByRole("main")).toContainText("No flow has this status");
});

test("older flows are a page away", async ({ flows, page, ui }) => {
  await flows.create("The first");
  await Promise.all(Array.from({ length: 100 }, () => flows.create("A later one")));
  await ui.signIn("/flows");

  await ui.button("Older").click();
  await expect(page.getByRole("rowheader")).toHaveText(["The first"]);
  await ui.button("Newest").click();
  await expect(page.getByRole("rowheader")).toHaveCount(100);
});

test("an audit finding leads to its flow", async ({ flows, page, ui }) => {
  await flows.move(await flows.create("Stuck"), "setWaiting", { blockedTaskId: "gone", blockedSummary: "No input" });
  await ui.signIn("/flows");

  const findings = page.getByRole("region", { name: "Audit findings" });
  await expect(findings).toContainText("blocked_task_missing");
  await findings.getByRole("link", { name: "Stuck" }).click();

  await expect(ui.fact("Blocker")).toHaveText("No input");
});

test("a flow's page follows its tasks, wait and state, across a restart", async ({
  browserErrors,
  flows,
  gateway,
  page,
  ui,
}) => {
  browserErrors.allow(GATEWAY_DOWN);
  const flow = await flows.create("Release");
  await ui.signIn(pathOf(flow));

  await flows.report(await flows.runTask(flow, "Build"), { status: "failed", error: "Out of disk" });
  await flows.report(await flows.runTask(flow, "Build again"), { progressSummary: "Linking" });
  const tasks = page.getByRole("region", { name: "Tasks" }).getByRole("listitem");
  await expect(tasks).toHaveText([/Failed.*Build.*Out of disk/, /Running.*Build again.*Linking/]);

  await flows.move(flow, "setWaiting", {
    waitJson: { kind: "event", name: "approved" },
    stateJson: { tag: "<b>v2</b>" },
  });
  await expect(ui.fact("Waits for")).toHaveText('The signal "approved"');
  await expect(page.getByRole("region", { name: "State" })).toContainText('"tag": "<b>v2</b>"');

  await gateway.stop("SIGKILL");
  await gateway.start();
  await flows.signal(flow, "approved");
  await expect(ui.fact("Woken by")).toHaveText("approved");
  await expect(ui.fact("Waits for")).toBeHidden();
});

test("Cancel asks first, and the flow is cancelling until its worker stops", async ({ flows, page, ui }) => {
  const flow = await flows.create("Release", { status: "running" });
  const task = await flows.runTask(flow, "Build");
  await ui.signIn(pathOf(flow));
  const head = page.locator(".page-head");

  await ui.button("Cancel").click();
  await ui.button("Keep it").click();
  expect(await flows.report(task)).toMatchObject({ cancelRequested: false });

  await ui.button("Cancel").click();
  await ui.button("Cancel the flow").click();
  await expect(head).toContainText("Running, cancelling");
  await expect(ui.notice("still active")).toBeVisible();

  await flows.report(task, { status: "cancelled" });
  await expect(head).toContainText("Cancelled");
  await expect(ui.button("Cancel")).toBeHidden();
});

test("a reader of one session sees only its flows, and cannot cancel", async ({ flows, gateway, page, ui }) => {
  const frames: string[] = [];
  page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => frames.push(String(payload))));
  const others = new Flows(gateway, keyOf("merger"));
  const [own, other] = [await flows.create("Release"), await others.create("Confidential")];
  await ui.signIn("/flows", await gateway.createToken("read", "jobs"));

  await others.move(other, "setWaiting", { blockedTaskId: "gone" });
  await flows.move(own, "setWaiting");
  await expect(page.getByRole("row", { name: "Release" })).toContainText("Waiting");
  await page.getByRole("link", { name: "Release" }).click();
  await expect(ui.fact("Id")).toHaveText(own.flowId);
  await expect(ui.button("Cancel")).toBeHidden();

  await ui.visit(pathOf(other));
  await expect(page.getByRole("main")).toContainText("There is no such flow");
  expect(frames.join()).toContain("Release");
  expect(frames.join() + (await page.content())).not.toContain("Confidential");
});

test("a session's details lead to its flows", async ({ flows, gateway, ui }) => {
  await gateway.createSession("jobs", "Jobs");
  await ui.openDetails("jobs");

  const flow = await flows.create("Release");
  await ui.fact("Flows").getByRole("link", { name: "Release" }).click();

  await expect(ui.fact("Id")).toHaveText(flow.flowId);
});
