import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { mergeTests } from "@playwright/test";
import { expectChat } from "../support/channels/chats.ts";
import { test as withChannels } from "../support/channels/test.ts";
import { Flows } from "../support/flows.ts";
import { TAKEOVER, test as withGateways } from "../support/operating.ts";
import { Peer } from "../support/peer.ts";
import { expect } from "../support/test.ts";
import { doing, keyOf } from "../support/wire.ts";

const ADA = 1001;
const FOLLOWER = "2002";

const test = mergeTests(withGateways, withChannels);
test.use({ database: "PostgreSQL", telegramConfig: `allowFrom = [${ADA}]` });
test.slow();

const linesOf = async (file: string) => (await readFile(file, "utf8").catch(() => "")).split("\n").slice(0, -1);

test("the work of a gateway that is killed in mid-run ends or is taken over, and the other's goes on", async ({
  flows,
  gateway,
  model,
  other,
  startLoad,
}) => {
  const survivors = new Flows(other);
  const flow = await flows.create("Long");
  await flows.runTask(flow, "On the one that dies", { command: ["sleep", "600"] });
  await survivors.runTask(flow, "On the one that lives", { command: ["sleep", "600"] });
  // The step hangs on the gateway that dies, which it knows by its home folder.
  const file = join(other.folder, "job.lobster");
  const run = `echo "$HOME" >> attempts.txt; [ "$HOME" = '${other.folder}' ] || sleep 600`;
  await writeFile(file, JSON.stringify({ steps: [{ id: "work", idempotent: true, run }] }));
  const { flowId } = await gateway.rpc<{ flowId: string }>("pipelines.run", { file, wait: false });
  const attempts = () => linesOf(join(other.folder, "attempts.txt"));
  await expect.poll(attempts).toEqual([gateway.folder]);
  await gateway.send("doomed", "Work");
  (await model.next()).streams("Half a ");
  await other.send("spared", "Work");
  const spared = await model.next();
  const [lost, kept] = [await startLoad(gateway), await startLoad(other)];

  await gateway.stop("SIGKILL");
  await kept.advances();
  await Promise.all([lost.expectNothingLost(other), kept.expectNothingLost()]);
  expect(kept.failures).toBe(0);

  await expect.poll(() => other.session("doomed"), TAKEOVER).toMatchObject({ hasActiveRun: false });
  const statuses = Object.fromEntries((await survivors.get(flow)).tasks.map(({ task, status }) => [task, status]));
  expect(statuses).toEqual({ "On the one that dies": "lost", "On the one that lives": "running" });
  await expect
    .poll(() => other.rpc("flows.get", { flowId }), TAKEOVER)
    .toMatchObject({ flow: { status: "succeeded" } });
  expect(await attempts()).toEqual([gateway.folder, other.folder]);
  spared.says("Finished.");
  await expect.poll(() => other.session("spared")).toMatchObject({ status: "done" });
  await other.send("doomed", "Once more");
  expect((await model.next()).lastMessage).toContain("Once more");
});

test("a timer wakes its flow once, also after the gateway that set it is killed", async ({ flows, gateway, other }) => {
  const reader = await Peer.subscribe(other);
  const wakes = () => reader.heard<{ flow: { flowId: string; wake?: object } }>("flow").filter(({ flow }) => flow.wake);
  const setTimers = async (ms: number) => {
    const waitJson = { kind: "timer", at: Date.now() + ms };
    const set = async () => (await flows.move(await flows.create("Wake me"), "setWaiting", { waitJson })).flowId;
    return Promise.all(Array.from({ length: 10 }, set));
  };

  const contested = await setTimers(1500);
  await expect.poll(wakes).toHaveLength(contested.length);
  const orphaned = await setTimers(1500);
  await gateway.stop("SIGKILL");

  await expect
    .poll(
      () =>
        wakes()
          .map(({ flow }) => flow.flowId)
          .sort(),
      TAKEOVER,
    )
    .toEqual([...contested, ...orphaned].sort());
});

for (const signal of ["SIGKILL", "SIGTERM"] as const) {
  test(`one gateway runs a schedule's slots, and the other after a ${signal}`, async ({ gateway, other }) => {
    // Each gateway has a home folder of its own.
    const log = join(other.folder, "slots.txt");
    const runners = () => linesOf(log);
    const added = Date.now();
    await other.rpc("cron.add", {
      name: "Tick",
      schedule: { kind: "every", everyMs: 1000 },
      payload: { kind: "command", command: `echo "$HOME" >> '${log}'` },
    });

    await expect.poll(async () => (await runners()).length).toBeGreaterThanOrEqual(3);
    expect((await runners()).length).toBeLessThanOrEqual(Math.ceil((Date.now() - added) / 1000));
    expect(new Set(await runners())).toEqual(new Set([gateway.folder]));

    await gateway.stop(signal);
    await expect.poll(runners, TAKEOVER).toContain(other.folder);
  });
}

test("one gateway edits a draft and polls Telegram, and the other goes on after a kill", async ({
  gateway,
  model,
  other,
  telegram,
}) => {
  const converse = async (question: string, answer: string) => {
    telegram.say({ from: ADA }, question);
    const request = await model.next();
    expect(request.lastMessage).toContain(question);
    request.says(answer);
    await expect.poll(() => telegram.texts(String(ADA))).toContain(answer);
  };
  const expectDraftToFollow = async (step: string) => {
    await other.put("job", { plan: [doing(step)] });
    await expect.poll(() => telegram.texts(FOLLOWER), TAKEOVER).toEqual([expect.stringContaining(step)]);
  };
  await other.createSession("job", "Job");
  await other.rpc("channels.follow", { sessionKey: keyOf("job"), channel: "telegram", to: FOLLOWER });
  await expectDraftToFollow("Compile");
  await expectDraftToFollow("Test");
  await converse("First question", "First answer");
  // Telegram refuses one of two pollers, which would show here.
  expect(await other.rpc("health")).toMatchObject({ channels: { telegram: { ok: true } } });
  // A kill between a send and the note of it may repeat the message; a later edit shows that the note was made.
  await expectDraftToFollow("Package");

  await gateway.stop("SIGKILL");

  await expectDraftToFollow("Publish");
  await converse("Second question", "Second answer");
  expect(telegram.calls(FOLLOWER, "send")).toHaveLength(1);
  // A slow run gets a draft, which is deleted only after the answer.
  await expectChat(telegram, String(ADA), "First answer", "Second answer");
});
