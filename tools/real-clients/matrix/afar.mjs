// Answering, messaging and stopping through the gateway. The scenes have the form of those in moments.mjs.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { argumentsOf, kill, startedIn } from "../processes.mjs";
import { QUESTION } from "../scenarios.mjs";
import * as check from "./checks.mjs";
import { HeadwayError } from "./gateway.mjs";
import { allowBuild, finishBuild, openDialog, pause, playToEnd } from "./steps.mjs";

const FILE = "approved.txt";
const BY = "by owner through the API";

const takesNoOrders = ({ takesOrders }) => !takesOrders && "It cannot be answered, woken or stopped from afar.";

/** Unlike a wait for the client, this one is Headway's fault if it runs out. */
async function eventually(misread, probe) {
  for (const deadline = Date.now() + 10_000; Date.now() < deadline; await sleep(100)) {
    const value = await probe();
    if (value) return value;
  }
  throw new HeadwayError(misread);
}

const listed = (stage, kind, canAnswer = true) =>
  eventually(`no ${kind} with canAnswer ${canAnswer}`, async () => {
    const open = (await stage.gateway.call(`${kind}.list`, { sessionKey: (await stage.row())?.key }))[kind];
    return open.find((request) => request.canAnswer === canAnswer);
  });

/** Both resolve once the terminal shows the dialog and Headway lists its request. */
async function openApproval(stage, { scenario = "touch", canAnswer } = {}) {
  await openDialog(stage.terminal, scenario, "permission");
  return (stage.request = await listed(stage, "approvals", canAnswer));
}

async function openQuestion(stage) {
  await openDialog(stage.terminal, "ask", "question");
  return listed(stage, "questions");
}

const resolve = ({ gateway, request }, decision, message) =>
  gateway.call("approvals.resolve", { id: request.id, decision, message });

const rowThat = (stage, can) =>
  eventually(`a row without ${can}`, async () => {
    const row = await stage.row();
    return row?.[can] && row;
  });

const sendTo = ({ gateway }, { key }, message) =>
  gateway.call("chat.send", { sessionKey: key, message, idempotencyKey: randomUUID() });
const send = async (stage, message) => sendTo(stage, await rowThat(stage, "canMessage"), message);

async function stop(stage) {
  const { key } = await rowThat(stage, "canStop");
  const { aborted } = await stage.gateway.call("chat.abort", { sessionKey: key });
  if (!aborted) throw new HeadwayError("nothing to stop");
}

async function refused(call, words = "") {
  const refusal = await call.then(
    () => undefined,
    (error) => error.cause,
  );
  if (refusal === undefined) throw new HeadwayError("no refusal");
  if (!refusal.includes(words)) throw new HeadwayError("another refusal", { cause: refusal });
}

const goesOn =
  (scenario) =>
  ({ stage }) =>
    !stage.terminal.request(scenario, 1) && "a turn that did not go on";

const isAtRest = async ({ stage: { terminal, rig } }) =>
  (rig.model.requests.some(({ isOpen }) => isOpen) || (await terminal.shows("busy"))) && "a client that works on";

/** The call names every option once more, so the chosen one is the one that the request gained most often. */
const modelWasGiven =
  (option) =>
  ({ stage: { terminal } }) => {
    const count = (step, text) => terminal.request("ask", step).body.split(text).length;
    const gain = (text) => count(1, text) - count(0, text);
    const chosen = QUESTION.options.find((it) => QUESTION.options.some((other) => gain(it) > gain(other)));
    return chosen !== option && `a model that was given ${chosen ?? "no option"}`;
  };

const closed = [check.noDialog, ...check.noRequests];
const allowed = [check.made(FILE), goesOn("touch"), ...closed, check.notice(`Allowed ${BY}`)];

export const SCENES_FROM_AFAR = [
  {
    unless: takesNoOrders,
    moments: [
      {
        name: "A command is allowed from afar",
        async reach(stage) {
          await openApproval(stage);
          await resolve(stage, "allow");
        },
        state: "working",
        checks: allowed,
      },
      {
        name: "A repeated answer from afar is refused",
        reach: (stage) => refused(resolve(stage, "allow"), `Allowed ${BY}`),
        state: "working",
        checks: allowed,
      },
    ],
  },
  {
    unless: takesNoOrders,
    moments: [
      {
        name: "A command is denied from afar, with words",
        async reach(stage) {
          await openApproval(stage);
          await resolve(stage, "deny", "Use the other file");
        },
        state: "working",
        checks: [
          check.didNotMake(FILE),
          check.modelWasTold("Use the other file"),
          ...closed,
          check.notice(`Denied ${BY}`),
        ],
      },
    ],
  },
  {
    unless: takesNoOrders,
    moments: [
      {
        name: "An answer from afar comes after the terminal's",
        async reach(stage) {
          await openApproval(stage);
          await stage.terminal.allow();
          await stage.terminal.reaches("touch", 1);
          await eventually("a request that stays open", async () => !(await stage.row()).asks);
          await refused(resolve(stage, "deny", "Too late"), "Answered in its terminal.");
        },
        state: "working",
        checks: [check.made(FILE), ...closed],
      },
    ],
  },
  {
    unless: takesNoOrders,
    moments: [
      {
        name: "A question is answered from afar",
        async reach(stage) {
          const { id } = await openQuestion(stage);
          await stage.gateway.call("questions.answer", { id, answer: "SQLite" });
        },
        state: "working",
        checks: [goesOn("ask"), modelWasGiven("SQLite"), ...closed, check.notice(BY)],
      },
    ],
  },
  {
    unless: takesNoOrders,
    moments: [
      {
        name: "A question is skipped from afar",
        async reach(stage) {
          const { id } = await openQuestion(stage);
          await stage.gateway.call("questions.answer", { id });
        },
        state: "working",
        checks: [goesOn("ask"), modelWasGiven(undefined), ...closed, check.notice(BY)],
      },
    ],
  },
  {
    unless: (client) =>
      takesNoOrders(client) || (client.hidesSubagentDialogs && "A hook that waits would hide a subagent's dialog."),
    moments: [
      {
        name: "A subagent's command is allowed from afar",
        async reach(stage) {
          await openApproval(stage, { scenario: "handover" });
          await resolve(stage, "allow");
        },
        state: "working",
        checks: [
          check.made("left.txt"),
          goesOn("left"),
          ...check.noRequests,
          (view) => !view.stage.rig.client.keepsSubagentDialogs && check.noDialog(view),
        ],
      },
    ],
  },
  {
    unless: takesNoOrders,
    moments: [
      {
        name: "A request can be answered from afar after the gateway is killed",
        async reach(stage) {
          const { id } = await openApproval(stage);
          await stage.gateway.stop("SIGKILL");
          await pause();
          await stage.gateway.start();
          const isBack = async () => (await listed(stage, "approvals")).id === id;
          return { checks: [check.didNotMake(FILE), async () => !(await isBack()) && "another request"] };
        },
        state: "needs_you",
      },
      {
        name: "That request is allowed from afar",
        reach: (stage) => resolve(stage, "allow"),
        state: "working",
        checks: allowed,
      },
    ],
  },
  {
    moments: [
      {
        name: "A message from afar waits for a command",
        async reach(stage) {
          await stage.terminal.play("build");
          stage.rig.model.release();
          await stage.terminal.sees("permission");
          await pause();
          await allowBuild(stage);
          await send(stage, "Mind the cents");
          return { checks: stage.rig.client.queuesMessages ? [] : [check.waits("Mind the cents")] };
        },
        state: "working",
      },
      {
        name: "That message from afar arrives",
        reach: finishBuild,
        state: "done",
        checks: check.delivered("Mind the cents"),
      },
    ],
  },
  {
    moments: [
      {
        name: "A message from afar comes during the last reply",
        async reach(stage) {
          await stage.terminal.play("think");
          await send(stage, "Mind the taxes");
          await pause();
          await stage.terminal.settle();
        },
        state: "done",
        checks: check.delivered("Mind the taxes"),
      },
    ],
  },
  {
    unless: takesNoOrders,
    moments: [
      {
        name: "A message from afar wakes an idle agent",
        async reach(stage) {
          await playToEnd("hello")(stage);
          await eventually("a turn that goes on", async () => (await stage.row())?.progressState === "done");
          await send(stage, "Wake up and do:wonder");
        },
        state: "needs_you",
        checks: check.delivered("Wake up and do:wonder"),
      },
      {
        name: "A reply's question is answered from afar",
        async reach(stage) {
          const { id } = await listed(stage, "questions");
          await stage.gateway.call("questions.answer", { id, answer: "Keep it and do:think" });
        },
        state: "working",
        checks: [...check.delivered("Keep it and do:think"), ...check.noRequests],
      },
    ],
  },
  {
    unless: takesNoOrders,
    moments: [
      {
        name: "A turn is stopped from afar",
        async reach(stage) {
          await stage.terminal.play("build");
          await stop(stage);
          if (stage.rig.client.stopsAtToolCalls) await pause().then(() => stage.rig.model.release());
        },
        state: "stopped",
        checks: [isAtRest, ...closed, check.notice(`Asked to stop ${BY}`)],
      },
    ],
  },
  {
    unless: takesNoOrders,
    moments: [
      {
        name: "A turn is stopped from afar at a dialog",
        async reach(stage) {
          await openApproval(stage);
          await stop(stage);
        },
        state: "stopped",
        checks: [isAtRest, check.didNotMake(FILE), ...closed],
      },
    ],
  },
  {
    unless: takesNoOrders,
    closes: true,
    moments: [
      {
        name: "An answer from afar comes after the client is killed",
        async reach(stage) {
          await openApproval(stage);
          await stage.terminal.kill();
          // A daemon would keep the dialog open for the next terminal.
          startedIn(stage.rig.home)
            .filter((pid) => argumentsOf(pid).includes("app-server"))
            .forEach(kill);
          await pause();
          await refused(resolve(stage, "allow"));
        },
        withinMs: 10_000,
        state: "stopped",
        checks: [check.didNotMake(FILE), ...check.noRequests, check.noHookRuns],
      },
    ],
  },
  {
    start: "closed",
    moments: [
      {
        name: "Print mode waits for no answer from afar",
        async reach(stage) {
          await stage.beginConversation();
          // Some clients fail when nobody can be asked. Only one that overstays is killed.
          const { killed } = await stage.rig.print("attempt").catch((error) => error);
          return {
            checks: [
              () => killed && "a client that waits",
              check.didNotMake(FILE),
              ...check.noRequests,
              check.noHookRuns,
            ],
          };
        },
      },
    ],
  },
  {
    start: "fresh",
    connectFlags: ["--watch-only"],
    moments: [
      {
        name: "With --watch-only, nothing is taken from afar",
        async reach(stage) {
          await stage.open();
          await openApproval(stage, { canAnswer: false });
          const row = await stage.row();
          await refused(resolve(stage, "allow"), "only in its agent's terminal");
          await refused(sendTo(stage, row, "Mind the dates"), "takes no message");
          const { aborted } = await stage.gateway.call("chat.abort", { sessionKey: row.key });
          if (aborted) throw new HeadwayError("a stop that was taken");
        },
        state: "needs_you",
        checks: [
          check.didNotMake(FILE),
          ({ row }) => (row.canMessage || row.canStop) && "a row that offers orders",
          async ({ stage }) => !(await stage.terminal.showsDialog()) && "a dialog that has closed",
        ],
      },
    ],
  },
];
