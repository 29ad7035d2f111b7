// Today's binary on the stores that releases wrote. scripts/release-fixtures shows what is in them.

import { expectChat } from "../support/channels/chats.ts";
import { startAt } from "../support/fake-clock.ts";
import { Jobs } from "../support/jobs.ts";
import { Peer } from "../support/peer.ts";
import { Pipelines } from "../support/pipelines.ts";
import { readJson, Release } from "../support/releases/release.ts";
import {
  CHATS,
  openStore,
  WAIT_MS,
  withSetup,
  type Answer,
  type Setup,
  type StoreContext,
} from "../support/releases/store.ts";
import { DATABASES, expect, test as base } from "../support/test.ts";
import { doing, done, keyOf, todo } from "../support/wire.ts";

interface Fixtures {
  version: string;
  setup: Setup;
  stored: StoreContext;
  pipelines: Pipelines;
  jobs: Jobs;
  /** Restarts the gateway this long after the release stopped. */
  restartAfter: (milliseconds: number) => Promise<void>;
}

const test = base.extend<Fixtures>({
  version: ["", { option: true }],

  setup: ({ databaseUrl }, use) => withSetup(databaseUrl, use),

  stored: [
    async ({ version, setup, databaseUrl }, use, testInfo) => {
      await use(await openStore(new Release(version), setup, databaseUrl));
      if (testInfo.status !== testInfo.expectedStatus) {
        await testInfo.attach("gateway log", { body: setup.gateway.server.stderr });
      }
    },
    { auto: true },
  ],

  gateway: ({ setup }, use) => use(setup.gateway),
  pipelines: ({ gateway }, use) => use(new Pipelines(gateway)),
  jobs: ({ gateway }, use) => use(new Jobs(gateway)),

  restartAfter: ({ gateway, stored }, use) =>
    use(async (milliseconds) => {
      await gateway.stop();
      await startAt(gateway, stored.stoppedAt + milliseconds);
    }),
});

for (const release of Release.all()) {
  for (const database of DATABASES) {
    test.describe(`release ${release.version} on ${database}`, () => {
      test.use({ version: release.version, database });

      test("every record reads back whole", async ({ gateway }) => {
        for (const { method, params, payload } of await readJson<Answer[]>(release.answersFile(database))) {
          const answer = await gateway.rpc<{ approvals?: { flowId?: string }[] }>(method, params);
          // The first release kept its gates out of the approvals.
          if (release.version === "1") answer.approvals &&= answer.approvals.filter(({ flowId }) => !flowId);
          // An object may have gained fields at any depth; a list must have the same items in the same order.
          expect.soft(answer, `${method} ${JSON.stringify(params)}`).toMatchObject(payload);
        }
      });

      test("tokens keep their scope and their sessions", async ({ gateway, stored: { tokens } }) => {
        for (const level of ["view", "read", "write", "admin"] as const) {
          expect((await (await Peer.open(gateway)).greet(tokens[level])).payload).toMatchObject({ auth: { level } });
        }
        expect((await (await Peer.open(gateway)).greet(tokens.revoked)).error).toMatchObject({
          details: { code: "AUTH_TOKEN_MISMATCH" },
        });

        const limited = await Peer.connect(gateway, tokens.limited);
        const write = (name: string) =>
          limited.request("progressCard.report", { sessionKey: keyOf(name), markdown: "Written" });
        expect(await write("ci-7")).toMatchObject({ ok: true });
        expect(await write("deploy")).toMatchObject({ error: { code: "FORBIDDEN" } });
      });

      test("idempotency keys are recognised", async ({ gateway, flows, stored }) => {
        const message = { sessionKey: keyOf("audit"), message: "Audit the notes", idempotencyKey: "first-message" };
        expect(await gateway.rpc("chat.send", message)).toMatchObject({ status: "ok" });

        const { flowId } = stored.flows.signalled;
        expect(await flows.create("Signalled early", { idempotencyKey: "first-flow" })).toMatchObject({ flowId });

        const task = {
          sessionKey: keyOf("jobs"),
          runtime: "acp",
          task: "Work elsewhere",
          idempotencyKey: "first-task",
        };
        expect(await gateway.rpc("tasks.create", task)).toMatchObject({
          task: { taskId: stored.tasks.outside.taskId },
        });
      });

      test("cards go on from their revisions, also after a clear", async ({ gateway }) => {
        expect(await gateway.put("build", { markdown: "Next" })).toMatchObject({ revision: 4, firstRevision: 1 });
        expect(await gateway.put("cleared", { markdown: "Anew" })).toMatchObject({ revision: 3, firstRevision: 3 });
      });

      test("a conversation goes on with what the model knew", async ({ gateway, setup: { model } }) => {
        await gateway.send("audit", "And now?");

        const { context } = await model.next();
        expect(context).toMatch(/Audit the notes.*notes\.txt.*Two invoices are overdue.*The audit found two.*And now/);
        expect(context, "what came before the reset").not.toContain("Question 1");
        expect(context, "the reminder, which needs an earlier sign-in").toContain(
          "The user follows your work on a progress card",
        );
      });

      test("a coding agent's run goes on with its task list, and hears of the refresh", async ({ gateway }) => {
        const observe = (plan?: object) =>
          gateway.rpc<{ message?: string }>("runs.observe", {
            sessionKey: keyOf("claude:hooked"),
            activity: { kind: "toolUsed", plan },
          });
        expect((await observe()).message).toContain("progress_card");

        await observe({ kind: "update", id: "1", status: "completed" });
        expect((await gateway.card("claude:hooked"))?.steps).toEqual([
          done("Read the invoices"),
          todo("Fix the totals"),
        ]);
      });

      test("timers, timeouts and leases end at their time", async ({ gateway, flows, stored, restartAfter }) => {
        const { timer, timeout } = stored.flows;
        expect(await flows.get(timer)).toMatchObject({ status: "waiting" });
        expect((await gateway.session("running"))?.run).toMatchObject({ state: "running" });
        await restartAfter(WAIT_MS);

        await expect.poll(() => flows.get(timer)).toMatchObject({ status: "queued", wake: { reason: "timer" } });
        await expect.poll(() => flows.get(timeout)).toMatchObject({ status: "queued", wake: { reason: "timeout" } });
        await expect.poll(() => gateway.session("running")).toMatchObject({ run: { state: "lost" } });
        expect(await gateway.state("waiting")).toBe("needs_you");
        for (const flow of [timer, timeout]) {
          const finished = await flows.move(await flows.get(flow), "finish");
          expect(finished).toMatchObject({ status: "succeeded", stateJson: flow.stateJson });
        }
      });

      test("a signal wakes the flow that waited for it", async ({
        flows,
        stored: {
          flows: { event },
        },
      }) => {
        await flows.signal(event, "approved", { payload: "yes" });

        const woken = await flows.get(event);
        expect(woken).toMatchObject({ status: "queued", wake: { reason: "event", payload: "yes" } });
        expect(await flows.move(woken, "finish")).toMatchObject({ status: "succeeded" });
      });

      test("a signal that came early meets one wait", async ({
        flows,
        stored: {
          flows: { signalled },
        },
      }) => {
        const wait = async () => {
          await flows.move(await flows.get(signalled), "setWaiting", { waitJson: { kind: "event", name: "ready" } });
          return flows.get(signalled);
        };
        expect(await wait()).toMatchObject({ status: "queued", wake: { payload: { rows: 12 } } });

        await flows.signal(signalled, "ready", { idempotencyKey: "first-signal" });
        expect(await wait()).toMatchObject({ status: "waiting" });
      });

      test("a task's end wakes its flow and tells its chat", async ({ flows, stored, setup: { telegram } }) => {
        await flows.report(stored.tasks.awaited, { status: "succeeded" });

        const woken = await flows.get(stored.flows.tasks);
        expect(woken).toMatchObject({ status: "queued", wake: { reason: "tasks" } });
        expect(await flows.move(woken, "finish")).toMatchObject({ status: "succeeded" });
        await expectChat(telegram, CHATS.notices, /Gather/, /Summarise/);
      });

      test("a task's end completes a cancel, and moves a mirror", async ({ flows, stored }) => {
        expect(await flows.report(stored.tasks.cancelling)).toMatchObject({ cancelRequested: true });
        await flows.report(stored.tasks.cancelling, { status: "cancelled" });
        expect(await flows.get(stored.flows.cancelling)).toMatchObject({ status: "cancelled" });

        await flows.report(stored.tasks.outside, { status: "succeeded" });
        expect((await flows.list()).find(({ goal }) => goal === "Work elsewhere")).toMatchObject({
          status: "succeeded",
        });
      });

      test("a gate opens with its token, and only the rest runs", async ({ pipelines, stored }) => {
        expect(await pipelines.answer(stored.pipelines.gate, "yes")).toMatchObject({
          status: "ok",
          output: ["Keelung 3\n"],
        });
        expect(await pipelines.trail()).toEqual(["post"]);
      });

      test("a gate is among the approvals, and opens as one", async ({ gateway, pipelines, stored }) => {
        const { flowId, requiresApproval } = stored.pipelines.gate;
        const { approvalId: id, prompt: command } = requiresApproval!;
        await expect
          .poll(async () => (await gateway.rpc<{ approvals: object[] }>("approvals.list")).approvals)
          .toContainEqual(expect.objectContaining({ id, flowId, command, canAnswer: true }));

        await gateway.rpc("approvals.resolve", { id, decision: "allow" });
        await expect.poll(() => pipelines.trail()).toEqual(["post"]);
      });

      test("a step is tried again after its delay", async ({ pipelines, stored, restartAfter }) => {
        await pipelines.release();
        expect(await pipelines.flow(stored.pipelines.retry)).toMatchObject({ status: "waiting" });
        await restartAfter(WAIT_MS);

        await expect
          .poll(() => pipelines.get(stored.pipelines.retry))
          .toMatchObject({ status: "ok", output: ["prepared\n"] });
        expect(await pipelines.trail()).toEqual(["flaky", "finish"]);
      });

      test("jobs run at their next time", async ({ jobs, stored, restartAfter, setup: { telegram } }) => {
        const { recurring, once } = stored.jobs;
        await restartAfter(WAIT_MS);

        const ticked = { status: "ok", summary: "ticked" };
        await expect.poll(() => jobs.runs(recurring)).toMatchObject([ticked, ticked]);
        expect((await jobs.get(recurring)).state.nextRunAtMs).toBe(recurring.state.nextRunAtMs! + WAIT_MS);
        await expectChat(telegram, CHATS.announcements, /The kettle is on/);
        await expect.poll(() => jobs.runs(once)).toMatchObject([{ completionStatus: "succeeded" }]);
      });

      test("a job's log follows its pipeline past the gate", async ({ jobs, pipelines, stored }) => {
        await pipelines.answer(stored.pipelines.scheduled, "yes");

        await expect.poll(() => jobs.runs(stored.jobs.gated)).toMatchObject([{ completionStatus: "succeeded" }]);
        expect(await pipelines.trail()).toEqual(["publish"]);
      });

      test("drafts are edited, and neither they nor alerts are sent again", async ({
        gateway,
        setup: { telegram },
      }) => {
        await gateway.put("build", { plan: [doing("Publish")] });
        await gateway.put("deploy", { plan: [doing("Roll back")] });

        await expectChat(telegram, CHATS.follow, /Publish/);
        await expectChat(telegram, CHATS.alerted, /Roll back/, /Approve the deploy/);
        expect([...telegram.calls(CHATS.follow, "send"), ...telegram.calls(CHATS.alerted, "send")]).toEqual([]);
      });

      test("the unsent message is delivered", async ({ gateway, setup: { telegram } }) => {
        telegram.recover();

        await expectChat(telegram, CHATS.unreachable, /The tape is missing/);
        await expect.poll(() => gateway.rpc("health")).toMatchObject({ channels: { telegram: { ok: true } } });
      });

      test("a Telegram conversation repeats nothing", async ({ setup: { model, telegram } }) => {
        const user = { from: Number(CHATS.conversation) };
        // A new emulator numbers its updates from the start, so the first is the one that the release took.
        telegram.say(user, "Taken before");
        telegram.say(user, "Still there?");

        const request = await model.next();
        expect(request.context).toMatch(/I am here.*Still there/);
        expect(request.context).not.toContain("Taken before");
        request.says("Still here.");
        await expectChat(telegram, CHATS.conversation, "I am here.", "Still here.");
      });

      test("the sweep deletes what has ended, and keeps what is open", async ({
        gateway,
        flows,
        stored,
        restartAfter,
      }) => {
        await restartAfter(8 * 24 * 3_600_000);
        await gateway.rpc("tasks.maintenance", { apply: true });

        const ids = (await flows.list()).map(({ flowId }) => flowId);
        expect(ids).not.toContain(stored.flows.finished.flowId);
        expect(ids).toEqual(expect.arrayContaining([stored.flows.event.flowId, stored.pipelines.gate.flowId]));
      });
    });
  }
}
