// Reads every record of a store through every method that reads.

import type { Gateway } from "../../end2end/support/gateway.ts";
import type { Answer } from "../../end2end/support/releases/store.ts";
import { readSurface } from "../../end2end/support/releases/surface.ts";

const READ_METHOD = /^(health|\S+\.(get|list|query|history|runs|status|audit|maintenance))$/;

/** Fields, at any depth, that tell of the moment or the setup of the call and not of the store. */
const PASSING_FIELDS: Record<string, string[]> = {
  health: ["ts", "durationMs"],
  "sessions.list": ["ts"],
  "agents.list": ["workspace"],
  "tasks.audit": ["ageMs"],
  "tasks.maintenance": ["ageMs"],
};

export async function readAnswers(gateway: Gateway) {
  const answers: Answer[] = [];
  const read = async <Payload>(method: string, params: object = {}) => {
    const whole = await gateway.rpc<Payload>(method, params);
    const lasting = JSON.stringify(whole, (name, value: unknown) =>
      PASSING_FIELDS[method]?.includes(name) ? undefined : value,
    );
    answers.push({ method, params, payload: JSON.parse(lasting) as Answer["payload"] });
    return whole;
  };

  for (const method of ["health", "agents.list", "tokens.list", "questions.list", "approvals.list"]) await read(method);
  for (const method of ["flows.query", "tasks.query", "tasks.audit", "tasks.maintenance", "cron.status"]) {
    await read(method);
  }

  const { sessions } = await read<{ sessions: { key: string; agentId: string }[] }>("sessions.list");
  await read("sessions.list", { search: "compile" });
  for (const { key: sessionKey, agentId } of sessions) {
    for (const method of ["progressCard.get", "progressCard.history", "chat.history", "board.get"]) {
      await read(method, { sessionKey, agentId });
    }
  }

  const { flows } = await read<{ flows: { flowId: string; controllerId?: string }[] }>("flows.list");
  for (const { flowId, controllerId } of flows) {
    await read("flows.get", { flowId });
    if (controllerId === "core/pipeline") await read("pipelines.get", { flowId });
  }

  const { tasks } = await read<{ tasks: { taskId: string }[] }>("tasks.list");
  for (const { taskId } of tasks) await read("tasks.get", { taskId });

  const { jobs } = await read<{ jobs: { id: string }[] }>("cron.list", { includeDisabled: true });
  for (const { id } of jobs) {
    await read("cron.get", { id });
    await read("cron.runs", { id });
  }

  const unread = (await readSurface(gateway, "methods")).filter(
    (name) => READ_METHOD.test(name) && !answers.some(({ method }) => method === name),
  );
  if (unread.length > 0) throw new Error(`scripts/release-fixtures/answers.ts does not call ${unread.join(", ")}`);
  return answers;
}
