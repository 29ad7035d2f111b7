// Finds the environment variables that a binary reads, and those that it gives to commands.

import { isDeepStrictEqual } from "node:util";
import type { Task } from "../flows.ts";
import type { Gateway } from "../gateway.ts";
import { Pipelines } from "../pipelines.ts";
import { keyOf } from "../wire.ts";
import { readHelps } from "./command-line.ts";

/** Variables that no help names, each with a command whose outcome it changes. */
const UNLISTED = {
  HEADWAY_TOKEN: ["call", "tokens.list"],
  HEADWAY_HOSTED: ["hook", "claude"],
  CLAUDE_CONFIG_DIR: ["connect", "claude", "--dry-run"],
  CODEX_HOME: ["connect", "codex", "--dry-run"],
  GEMINI_CLI_HOME: ["connect", "gemini", "--dry-run"],
  XDG_CONFIG_HOME: ["connect", "opencode", "--dry-run"],
};

const ownNames = (printedEnvironment: string) => printedEnvironment.match(/^(HEADWAY|LOBSTER)_\w+(?==)/gm) ?? [];

async function readByCommands(gateway: Gateway) {
  const helps = [...(await readHelps(gateway)).values()].join("\n");
  const names: string[] = [...(helps.match(/(?<=\[env:\s+)\w+/g) ?? [])];
  for (const [name, args] of Object.entries(UNLISTED)) {
    const without = await gateway.cli(args).exited;
    const withIt = await gateway.cli(args, { env: { [name]: `${gateway.folder}/elsewhere` } }).exited;
    if (!isDeepStrictEqual(without, withIt)) names.push(name);
  }
  return names;
}

async function readBySteps(gateway: Gateway) {
  // `echo` as the shell prints the command, where a real one would run it.
  const { output } = await new Pipelines(gateway).run([{ id: "a", run: "true", env: { LOBSTER_SHELL: "/bin/echo" } }]);
  return String(output?.[0]).includes("true") ? ["LOBSTER_SHELL"] : [];
}

async function givenToSteps(gateway: Gateway) {
  const { output } = await new Pipelines(gateway).run([{ id: "a", run: "env" }], "--args-json", '{"name": 1}');
  return ownNames(String(output?.[0]));
}

async function givenToTasks(gateway: Gateway) {
  const params = { sessionKey: keyOf("jobs"), runtime: "cli", task: "Print the environment", command: ["env"] };
  const lookup = (await gateway.rpc<{ task: Task }>("tasks.create", params)).task.taskId;
  for (;;) {
    const { tasks } = await gateway.rpc<{ tasks: { endedAt?: number; terminalSummary?: string }[] }>("tasks.query", {
      lookup,
    });
    if (tasks[0]!.endedAt) return ownNames(tasks[0]!.terminalSummary ?? "");
  }
}

export async function readEnvironment(gateway: Gateway) {
  const read = [...(await readByCommands(gateway)), ...(await readBySteps(gateway))];
  const given = [...(await givenToSteps(gateway)), ...(await givenToTasks(gateway))];
  return [
    ...read.map((name) => `reads ${name}`),
    ...given.filter((name) => !(name in gateway.env)).map((name) => `sets ${name}`),
  ];
}
