// What is played, and what Headway must read then.
//
// A scene is a run of moments, each going on from the one before. It starts at the prompt of an open terminal, or with
// none if it has `start: "closed"`, or in a HOME where the client has never run if it has `start: "fresh"`.
// A fresh one may have `connectFlags`. With `closes`, its terminal is of no use afterwards.
// A moment's `reach` brings the client there, and may resolve with further parts of the expectation, which is `state`,
// `checks` and `withinMs`. `unless` gives the reason why a client has no such scene or moment.
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { BRANCH, PROJECT } from "../rig.mjs";
import { planAt, QUESTION, TITLE } from "../scenarios.mjs";
import * as check from "./checks.mjs";
import { statesDuring } from "./observe.mjs";
import { allowBuild, finishBuild, openDialog, pause, playToEnd } from "./steps.mjs";

const reply = (text) => check.holds("lastReply", text);

const think = async ({ terminal }) => void (await terminal.play("think"));
const settle = ({ terminal }) => terminal.settle();

/** Some clients end the turn at Esc, and others tell the model and go on. */
async function dismiss(terminal, scenario) {
  await terminal.dismiss();
  await terminal.until("the dialog to close", async () => !(await terminal.showsDialog()));
  await pause();
  const goesOn = () => terminal.request(scenario, 1)?.isOpen;
  await terminal.until("the client to go on or stop", async () => goesOn() || !(await terminal.shows("busy")));
  return { state: goesOn() ? "working" : "stopped" };
}

/** Ends the client in mid-turn. Only a daemon can work on, and then a false Stopped needs time to show. */
const cutOff = (end) => async (stage) => {
  const { terminal, rig } = stage;
  const request = await terminal.play("think");
  await pause();
  await end(stage);
  if (rig.client.hasDaemon) await sleep(5000);
  return { state: rig.client.hasDaemon && request.isOpen ? "working" : "stopped" };
};

const withoutDaemon = ({ hasDaemon }) => !hasDaemon && "Each terminal has its own process, and no daemon works for it.";

export const SCENES = [
  { moments: [{ name: "A prompt is sent", reach: think, state: "working" }] },
  {
    moments: [
      { name: "The turn ends with a reply", reach: playToEnd("hello"), state: "done", checks: [reply("Hello there.")] },
      {
        name: "The row tells the conversation apart",
        checks: [
          ({ row }) => !row && "no session",
          check.isOneOf("client", ({ stage }) => [stage.rig.name]),
          check.isOneOf("title", ({ stage }) => [TITLE, stage.terminal.firstPrompt]),
          check.is("project", PROJECT),
          check.is("branch", BRANCH),
          check.isOneOf("host", () => [hostname(), hostname().split(".")[0]]),
        ],
      },
    ],
  },
  {
    moments: [
      {
        name: "A permission dialog is open",
        reach: ({ terminal }) => openDialog(terminal, "touch", "permission"),
        state: "needs_you",
        checks: check.oneApproval("touch approved.txt"),
      },
      {
        name: "Esc at a permission dialog",
        reach: ({ terminal }) => dismiss(terminal, "touch"),
        checks: check.noRequests,
      },
    ],
  },
  {
    moments: [
      {
        name: "A question dialog is open",
        reach: ({ terminal }) => openDialog(terminal, "ask", "question"),
        state: "needs_you",
        checks: check.oneQuestion(QUESTION),
      },
      {
        name: "The question is answered",
        async reach({ terminal }) {
          await terminal.answer();
          await terminal.reaches("ask", 1);
        },
        state: "working",
        checks: check.noRequests,
      },
    ],
  },
  {
    moments: [
      {
        name: "Esc at a question dialog",
        async reach({ terminal }) {
          await openDialog(terminal, "ask", "question");
          await pause();
          return dismiss(terminal, "ask");
        },
        checks: check.noRequests,
      },
    ],
  },
  {
    moments: [
      {
        name: "A long command is allowed",
        async reach(stage) {
          await stage.terminal.play("build");
          stage.rig.model.release();
          await stage.terminal.sees("permission");
          await pause();
          await allowBuild(stage);
        },
        state: "working",
        checks: check.noRequests,
      },
      { name: "The row names the running command", state: "working", checks: [check.holds("activity", "sh build.sh")] },
      {
        name: "The job's changes are counted and shown",
        reach: finishBuild,
        state: "done",
        checks: [check.is("changes", { files: 1, insertions: 2, deletions: 1 }), check.diffHolds("round(x, 2)")],
      },
      {
        name: "The history has the whole job",
        state: "done",
        checks: [check.latestJobHas({ prompt: "do:build", call: "sh build.sh", reply: "The build passed." })],
      },
    ],
  },
  {
    moments: [
      {
        name: "Esc in mid-turn",
        async reach({ terminal }) {
          const request = await terminal.play("think");
          await pause();
          await terminal.interrupt();
          await terminal.until("the client to hang up", () => !request.isOpen);
        },
        state: "stopped",
      },
    ],
  },
  {
    moments: [
      {
        name: "The model's API fails",
        reach: playToEnd("fail"),
        state: "failed",
        checks: [check.holds("run.reason", "Scripted refusal")],
      },
    ],
  },
  {
    moments: [
      {
        name: "The reply ends in a question",
        reach: playToEnd("wonder"),
        state: "needs_you",
        checks: [check.holds("asks", "Should I drop the legacy table?")],
      },
      { name: "The next prompt ends that question", reach: think, state: "working", checks: check.noRequests },
    ],
  },
  {
    moments: [
      {
        name: "The client's own plan changes",
        async reach({ terminal }) {
          await terminal.play("plan");
          await terminal.reaches("plan", 2);
        },
        state: "working",
        checks: [check.cardIs(planAt(1))],
      },
      {
        name: "The turn ends with its plan unfinished",
        reach: settle,
        state: "paused",
        checks: [reply("Two steps are left for tomorrow.")],
      },
    ],
  },
  {
    moments: [
      {
        name: "A card needs no dialog and lands in its conversation",
        async reach({ terminal }) {
          await terminal.play("offer");
          const dialogs = await terminal.allowUpTo("offer", 1);
          return dialogs > 0 ? { checks: [() => "a dialog"], withinMs: 0 } : {};
        },
        checks: [({ row }) => !row && "no session", check.noOtherSession, check.cardIs(planAt(3))],
      },
      { name: "A finished plan ends in an offer", reach: settle, state: "done", checks: check.noRequests },
      {
        name: "A finished card gives way to the next job",
        reach: think,
        state: "working",
        checks: [check.is("card.isEarlier", true)],
      },
    ],
  },
  {
    moments: [
      {
        name: "A subagent writes a card",
        async reach({ terminal }) {
          await terminal.play("parentcard");
          await terminal.allowUpTo("childcard", 1);
        },
        state: "working",
        checks: [check.cardIs(planAt(2)), check.noOtherSession],
      },
    ],
  },
  {
    unless: ({ waitsForSubagents }) => waitsForSubagents && "Its turn does not end before its subagents do.",
    moments: [
      {
        name: "The turn ends while a subagent works",
        async reach(stage) {
          const { terminal } = stage;
          await terminal.play("delegate");
          const states = await statesDuring(stage, async () => {
            await terminal.reaches("think");
            await terminal.sees("Handed the audit over.");
            await sleep(2000);
          });
          return { checks: [check.neverDone(states), check.noOtherSession] };
        },
        state: "working",
      },
      { name: "The last subagent ends", reach: settle, state: "done" },
    ],
  },
  {
    moments: [
      {
        name: "One of two waiting subagents is allowed",
        async reach({ terminal }) {
          await openDialog(terminal, "fanout", "permission");
          await terminal.reaches("left");
          await terminal.reaches("right");
          await pause();
          await terminal.allow();
          await terminal.until(
            "a subagent to go on",
            () => terminal.request("left", 1) ?? terminal.request("right", 1),
          );
          await terminal.sees("permission");
          const shell = terminal.request("left", 1) ? "touch right.txt" : "touch left.txt";
          return { checks: check.oneApproval(shell, (client) => client.takesOrders && !client.hidesSubagentDialogs) };
        },
        state: "needs_you",
      },
      {
        name: "The other subagent is allowed too",
        async reach({ terminal }) {
          await terminal.allow();
          await terminal.reaches("left", 1);
          await terminal.reaches("right", 1);
        },
        state: "working",
        checks: check.noRequests,
      },
    ],
  },
  {
    unless: ({ waitsForShells }) => waitsForShells && "It runs no shell in the background.",
    moments: [
      {
        name: "The turn ends with a shell in the background",
        async reach(stage) {
          await openDialog(stage.terminal, "serve", "permission");
          await allowBuild(stage);
          await stage.terminal.sees("The build goes on behind.");
        },
        state: "done",
        checks: [check.lists("background", "sh build.sh")],
      },
    ],
  },
  {
    moments: [
      {
        name: "A dialog opens while the gateway is down",
        async reach({ rig, terminal, gateway }) {
          await terminal.play("build");
          await pause();
          await gateway.stop();
          rig.model.release();
          await terminal.sees("permission");
          await pause();
          await gateway.start();
        },
        withinMs: 10_000,
        state: "needs_you",
        checks: check.oneApproval("sh build.sh"),
      },
      {
        name: "The turn ends while the gateway is down",
        async reach(stage) {
          await stage.gateway.stop();
          await allowBuild(stage);
          await finishBuild(stage);
          await stage.gateway.start();
        },
        withinMs: 10_000,
        state: "done",
        checks: [reply("The build passed."), ...check.noRequests],
      },
    ],
  },
  {
    closes: true,
    moments: [
      { name: "The client is killed in mid-turn", reach: cutOff(({ terminal }) => terminal.kill()), withinMs: 10_000 },
      {
        name: "Its daemon finishes the turn",
        unless: withoutDaemon,
        reach: ({ rig }) => rig.model.release(),
        state: "done",
        checks: [reply("Thought it through.")],
      },
    ],
  },
  {
    moments: [
      { name: "The terminal is closed in mid-turn", reach: cutOff((stage) => stage.close()), withinMs: 10_000 },
    ],
  },
  {
    start: "closed",
    moments: [
      {
        name: "Print mode ends as usual",
        async reach(stage) {
          await stage.beginConversation();
          const printed = await stage.rig.print("hello").catch((error) => error.message);
          return { checks: [() => printed.trim() !== "Hello there." && `the output ${JSON.stringify(printed)}`] };
        },
        state: "done",
      },
      {
        name: "No process outlives the last client by a minute",
        unless: ({ command }) =>
          command !== "claude" && "It takes a minute and is the same for all, so one client plays it.",
        withinMs: 65_000,
        checks: [check.onlyTheGatewayRuns],
      },
    ],
  },
  {
    start: "fresh",
    unless: withoutDaemon,
    moments: [
      {
        name: "One terminal's variable leaves another alone",
        async reach(stage) {
          await stage.open({ HEADWAY_SESSION: "first" });
          await playToEnd("hello")(stage);
          await pause();
          await stage.open();
          await think(stage);
        },
        state: "working",
        checks: [check.noOtherWorks],
      },
    ],
  },
];
