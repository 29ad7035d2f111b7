import { expectChat, inEach } from "../support/channels/chats.ts";
import { test } from "../support/channels/test.ts";
import type { Flow, Flows } from "../support/flows.ts";
import { DATABASES, expect } from "../support/test.ts";

async function startTask(flows: Flows, requesterOrigin: object, notifyPolicy?: string) {
  const flow = await flows.create("Report", { requesterOrigin, notifyPolicy });
  return { flow, task: await flows.runTask(flow, "Gather") };
}

const expectDelivery = (flows: Flows, flow: Flow, deliveryStatus: string) =>
  expect.poll(async () => (await flows.get(flow)).tasks).toMatchObject([{ status: "succeeded", deliveryStatus }]);

test("each policy sends its notices to the requester's chat", async ({ flows, services }) => {
  await inEach(services, async (service) => {
    const channel = service.name;
    const silent = await startTask(flows, { channel, to: "1" }, "silent");
    const doneOnly = await startTask(flows, { channel, to: "1" });
    const talkative = await startTask(flows, { channel, to: "2" }, "state_changes");

    for (const { task } of [silent, doneOnly, talkative]) {
      await flows.report(task, { progressSummary: "Halfway" });
      await flows.report(task, { status: "succeeded", terminalSummary: "12 commits for @everyone" });
    }

    await expectDelivery(flows, silent.flow, "not_applicable");
    await inEach([doneOnly, talkative], ({ flow }) => expectDelivery(flows, flow, "delivered"));
    await expectChat(service, "1", 'Task "Gather" succeeded: 12 commits for @everyone');
    await expectChat(service, "2", /running: Halfway$/, /succeeded: 12 commits/);
    expect(service.messages("1")[0]?.pings).toEqual([]);
  });
});

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });
    // On PostgreSQL the channels may wait for a killed gateway's lease.
    test.slow();

    test("a refused notice fails the delivery and not the task, and can be retried", async ({
      gateway,
      flows,
      telegram,
    }) => {
      telegram.unknownChats.add("1");
      const { flow, task } = await startTask(flows, { channel: "telegram", to: "1", threadId: 7 });
      await flows.report(task, { status: "succeeded" });
      await expectDelivery(flows, flow, "failed");

      telegram.unknownChats.clear();
      await gateway.rpc("tasks.retry", { taskIds: [task.taskId] });

      await expectDelivery(flows, flow, "delivered");
      expect(telegram.messages("1")).toMatchObject([{ text: 'Task "Gather" succeeded', thread: "7" }]);
    });

    test("a notice that is still unsent at a kill is sent after it", async ({ gateway, flows, slack }) => {
      slack.hang();
      const { flow, task } = await startTask(flows, { channel: "slack", to: "channel:C1" });
      await flows.report(task, { status: "succeeded" });
      await expect.poll(() => slack.outcomes("C1")).toEqual(["send hung"]);
      await expectDelivery(flows, flow, "pending");

      await gateway.stop("SIGKILL");
      slack.recover();
      await gateway.start();

      await expectChat(slack, "C1", /succeeded/);
      await expectDelivery(flows, flow, "delivered");
    });
  });
}
