// What a moment can expect besides a state. A check gives nothing if it holds, and otherwise what it read.
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { argumentsOf, runs, startedIn } from "../processes.mjs";

const reading = (name, value) => (value === undefined ? `no ${name}` : `${name} ${JSON.stringify(value)}`);
const mentions = (value, text) => JSON.stringify(value ?? "").includes(text);

const field = (name, isRight) => (view) => {
  const value = name.split(".").reduce((object, key) => object?.[key], view.row);
  return !isRight(value, view) && reading(name, value);
};

export const is = (name, expected) => field(name, (value) => isDeepStrictEqual(value, expected));
export const holds = (name, text) => field(name, (value) => typeof value === "string" && value.includes(text));
export const lists = (name, text) => field(name, (value) => value?.some?.((item) => item.includes?.(text)));
export const lacks = (name) => is(name, undefined);
export const isOneOf = (name, choices) => field(name, (value, view) => choices(view).includes(value));

const openRequests = (kind, isRight) => async (view) => {
  const requests = (await view.ask(`${kind}.list`))[kind];
  if (requests.length !== (isRight ? 1 : 0)) return `${requests.length} ${kind}`;
  return isRight && !isRight(requests[0], view) && reading(kind, requests);
};

export const noRequests = [openRequests("approvals"), openRequests("questions"), lacks("asks")];

export const oneApproval = (shell, isAnswerable = (client) => client.takesOrders) => [
  openRequests(
    "approvals",
    ({ tool, command, canAnswer }, { stage }) =>
      tool && command?.includes(shell) && canAnswer === Boolean(isAnswerable(stage.rig.client)),
  ),
  openRequests("questions"),
  field("asks", Boolean),
];

export const oneQuestion = ({ question, options }) => [
  openRequests(
    "questions",
    (open, { stage }) =>
      open.question === question &&
      isDeepStrictEqual(open.options, options) &&
      open.canAnswer === Boolean(stage.rig.client.takesOrders),
  ),
  openRequests("approvals"),
  holds("asks", question),
];

export const cardIs =
  (plan) =>
  async ({ ask }) => {
    const steps = (await ask("progressCard.get")).card?.steps?.map(({ step, status }) => ({ step, status }));
    return (
      !isDeepStrictEqual(steps, plan) &&
      reading(
        "card",
        steps?.map(({ step, status }) => `${step}: ${status}`),
      )
    );
  };

export const latestJobHas =
  ({ prompt, call, reply }) =>
  async ({ ask }) => {
    const { messages } = await ask("chat.history");
    const [first, ...rest] = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
    if (!mentions(first, prompt)) return "a history without the prompt";
    if (!mentions(rest, call)) return "a history without the tool call";
    return !mentions(rest.at(-1), reply) && "a history without the reply";
  };

export const diffHolds =
  (text) =>
  async ({ ask }) => {
    const { diff } = await ask("sessions.diff", "key");
    return !diff?.includes(text) && reading("diff", diff);
  };

/** No session has appeared in this scene but the conversation's own. */
export async function noOtherSession({ stage, row, keysBefore }) {
  const other = (await stage.rows()).find(({ key }) => key !== row.key && !keysBefore.includes(key));
  return other && `a second session, ${other.key}`;
}

export async function noOtherWorks({ stage, row }) {
  const other = (await stage.rows()).find(({ key, progressState }) => key !== row.key && progressState === "working");
  return other && `${other.key} working too`;
}

/** The job before may still read Done at first. */
export const neverDone = (states) => () =>
  states.includes("working") && states.includes("done", states.indexOf("working")) && "done in between";

export function onlyTheGatewayRuns({ stage: { rig, headway, gateway } }) {
  const left = startedIn(rig.home).filter((pid) => pid !== gateway.pid && runs(pid, headway));
  return left.length > 0 && `${left.length} left running`;
}

export function noHookRuns({ stage: { rig, headway } }) {
  const left = startedIn(rig.home).filter((pid) => runs(pid, headway) && argumentsOf(pid).includes("hook"));
  return left.length > 0 && `${left.length} hooks left running`;
}

export const noDialog = async ({ stage }) => (await stage.terminal.showsDialog()) && "a dialog left on the screen";

export const made =
  (file) =>
  ({ stage: { rig } }) =>
    !rig.has(join(rig.worktree, file)) && "a command that did not run";
export const didNotMake =
  (file) =>
  ({ stage: { rig } }) =>
    rig.has(join(rig.worktree, file)) && "a command that ran";

export const modelWasTold =
  (words) =>
  ({ stage }) =>
    !stage.rig.model.requests.at(-1).body.includes(words) && `a model that was not told "${words}"`;

/** The history since the latest prompt that was typed has that notice, once. */
export const notice =
  (words) =>
  async ({ ask }) => {
    const { messages } = await ask("chat.history");
    const latest = messages.slice(messages.findLastIndex((it) => it.role === "user" && mentions(it, "Please do:")));
    const notices = latest.filter(({ role }) => role === "system");
    return notices.filter((it) => mentions(it, words)).length !== 1 && reading("notices", notices);
  };

const oneMessage =
  (words, isRight) =>
  async ({ ask }) => {
    const { messages } = await ask("chat.history");
    const copies = messages.filter((it) => it.role === "user" && mentions(it, words));
    if (copies.length !== 1) return `${copies.length} copies of the message`;
    const next = messages[messages.indexOf(copies[0]) + 1];
    return !isRight(copies[0], next) && reading("messages", [copies[0], next]);
  };

export const waits = (words) => oneMessage(words, ({ seq }) => seq === undefined);
export const delivered = (words) => [
  oneMessage(words, ({ seq }, next) => seq !== undefined && mentions(next, "Delivered. Sent by owner through the API")),
  modelWasTold(words),
];
