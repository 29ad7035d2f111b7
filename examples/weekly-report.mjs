#!/usr/bin/env node
// Adds a report on a repository's last seven days to a Markdown file, once a week, as a Task Flow.
//
//   examples/weekly-report.mjs [REPOSITORY] [FILE]      (by default . and weekly-reports.md)
//
// Kill it or the gateway at any point, and run it again that week: it continues where it was.
// The flow belongs to the session `weekly-report`, unless HEADWAY_SESSION names another.
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/**
 * @typedef {{ total: number, authors: number, latest: string[] }} Commits
 * @typedef {{ commits?: Commits, report?: string }} State
 * @typedef {{ flowId: string, revision: number, status: string, currentStep: string, stateJson: State,
 *   createdAt: number, endedAt?: number, cancelRequestedAt?: number }} Flow
 * @typedef {{ taskId: string, status: string }} Task
 * @typedef {{ name: string, task: string, run: (flow: Flow) => State }} Step
 */

const DAY = 86_400_000;
// The state travels as one command-line argument, so it has to stay small.
const MOST_COMMITS_LISTED = 100;

const repository = resolve(process.argv[2] ?? ".");
const file = resolve(process.argv[3] ?? "weekly-reports.md");
const sessionKey = process.env.HEADWAY_SESSION || "weekly-report";
const headway = spawnSync("headway", ["--version"]).error
  ? fileURLToPath(new URL("../bin/headway", import.meta.url))
  : "headway";

/**
 * A step may have run before a kill kept its result from being stored, so each is safe to repeat.
 * @type {Step[]}
 */
const STEPS = [
  { name: "gather", task: "Read the week's commits", run: gather },
  { name: "generate", task: "Write the report", run: generate },
  { name: "deliver", task: `Add it to ${file}`, run: deliver },
];

function main() {
  // The same key finds the same flow, so nothing has to be remembered between runs.
  const week = Math.floor((Date.now() + 3 * DAY) / (7 * DAY)); // 1970 began three days after a Monday.
  const idempotencyKey = createHash("sha256")
    .update(JSON.stringify([repository, file, week]))
    .digest("hex");
  /** @type {{ flow: Flow }} */
  let { flow } = call("flows.createManaged", {
    sessionKey,
    idempotencyKey,
    controllerId: "examples/weekly-report",
    goal: `Weekly report on ${basename(repository)}`,
    status: "running",
    currentStep: "gather",
    stateJson: {},
  });
  while (!flow.endedAt) flow = advance(flow);
  if (flow.status !== "succeeded") throw new Error(`this week's flow ended as ${flow.status}`);
  console.log(`This week's report is in ${file}`);
}

/**
 * Carries out the current step as a task, and stores its result together with the next step's name.
 * @param {Flow} flow
 * @returns {Flow}
 */
function advance(flow) {
  const index = STEPS.findIndex(({ name }) => name === flow.currentStep);
  const [step, next] = [STEPS[index], STEPS[index + 1]];
  if (!step) throw new Error(`the flow is at the unknown step ${flow.currentStep}`);
  const tryAgain = () => move(flow, "flows.resume", { status: "running" });
  if (flow.status === "blocked" && !flow.cancelRequestedAt) return tryAgain();

  // One task for each revision: a rerun takes up the one that a kill left behind.
  /** @type {{ flow: Flow, task?: Task }} */
  const { flow: current, task } = call("flows.runTask", {
    ...target(flow),
    idempotencyKey: `${flow.flowId}/${flow.revision}`,
    runtime: "cli",
    task: step.task,
    status: "running",
  });
  if (current.cancelRequestedAt) return giveUp(current);
  if (!task) return current;
  if (!["running", "succeeded"].includes(task.status)) return tryAgain();

  let stateJson;
  try {
    stateJson = step.run(flow);
  } catch (error) {
    // Blocked rather than failed, since a failed flow is final and the next run should try again.
    call("tasks.report", { taskId: task.taskId, status: "failed", error: messageOf(error) });
    move(flow, "flows.setWaiting", { blockedTaskId: task.taskId, blockedSummary: messageOf(error) });
    throw error;
  }
  call("tasks.report", { taskId: task.taskId, status: "succeeded" });
  return next
    ? move(flow, "flows.resume", { status: "running", currentStep: next.name, stateJson })
    : move(flow, "flows.finish", { stateJson });
}

/**
 * A cancel completes once no task is active, and only this worker can say that its task has stopped.
 * @param {Flow} flow
 * @returns {never}
 */
function giveUp({ flowId }) {
  for (const { taskId } of call("flows.get", { flowId }).tasks) call("tasks.report", { taskId, status: "cancelled" });
  throw new Error("this week's flow ended as cancelled");
}

/** @param {Flow} flow */
function gather({ createdAt }) {
  const range = [
    `--since=${new Date(createdAt - 7 * DAY).toISOString()}`,
    `--until=${new Date(createdAt).toISOString()}`,
  ];
  const log = run("git", ["-C", repository, "log", "--no-merges", "--format=%aN%x00%<(120,trunc)%s", ...range]);
  const commits = log
    .split("\n")
    .filter(Boolean)
    .map((line) => line.trimEnd().split("\0"));
  const latest = commits.slice(0, MOST_COMMITS_LISTED).map(([author, subject]) => `${subject} (${author})`);
  return { commits: { total: commits.length, authors: new Set(commits.map(([author]) => author)).size, latest } };
}

/** @param {Flow} flow */
function generate({ createdAt, stateJson: { commits } }) {
  if (!commits) throw new Error("the flow holds no commits");
  const heading = `## ${basename(repository)}, the week to ${new Date(createdAt).toISOString().slice(0, 10)}`;
  const lines = commits.latest.map((commit) => `- ${commit}\n`).join("");
  return { report: `${heading}\n\nCommits: ${commits.total}. Authors: ${commits.authors}.\n\n${lines}` };
}

/**
 * The mark and the report arrive in one rename, so the file itself says whether this was done.
 * @param {Flow} flow
 */
function deliver({ flowId, stateJson }) {
  const mark = `<!-- flow ${flowId} -->`;
  const earlier = existsSync(file) ? readFileSync(file, "utf8") : "";
  if (!earlier.includes(mark)) {
    writeFileSync(`${file}.new`, `${earlier}${mark}\n${stateJson.report}\n`, { flush: true });
    renameSync(`${file}.new`, file);
  }
  return stateJson;
}

/**
 * A refusal carries the flow as it now is, which is where the work goes on from.
 * @param {Flow} flow
 * @param {string} method
 * @param {object} params
 * @returns {Flow}
 */
function move(flow, method, params) {
  const { flow: moved, current, code } = call(method, { ...target(flow), ...params });
  if (!moved && !current) throw new Error(`${method} answered ${code}`);
  return moved ?? current;
}

/** @param {Flow} flow */
function target({ flowId, revision }) {
  return { sessionKey, flowId, expectedRevision: revision };
}

/**
 * @param {string} method
 * @param {object} params
 */
function call(method, params) {
  return JSON.parse(run(headway, ["call", method, "--params", JSON.stringify(params)]));
}

/**
 * @param {string} program
 * @param {string[]} args
 */
function run(program, args) {
  return execFileSync(program, args, { encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
}

/** @param {any} error */
function messageOf(error) {
  return String(error.stderr || error.message).trim();
}

try {
  if (process.argv.length > 4 || process.argv[2]?.startsWith("-"))
    throw new Error("the arguments are [REPOSITORY] [FILE]");
  if (headway !== "headway" && !existsSync(headway)) throw new Error("headway is not on PATH; run scripts/start first");
  main();
} catch (error) {
  console.error(`weekly-report: ${messageOf(error)}`);
  process.exitCode = 1;
}
