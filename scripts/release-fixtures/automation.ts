// Pipelines at a gate and in mid-retry, and jobs with their log.

import { Jobs, type Job } from "../../end2end/support/jobs.ts";
import { Pipelines, type Envelope } from "../../end2end/support/pipelines.ts";
import { CHATS, WAIT_MS, type Setup, type StoreContext } from "../../end2end/support/releases/store.ts";
import { until } from "./until.ts";

/** A stored folder has to exist wherever the tests run. Commands find the test's own folder as `$HOME`. */
const cwd = "/";

const step = (id: string, run: string, keys: object = {}) => ({
  id,
  run: `echo ${id} >> "$HOME/trail"; ${run}`,
  ...keys,
});

export async function writeAutomation({ gateway, model }: Setup): Promise<Pick<StoreContext, "pipelines" | "jobs">> {
  const [pipelines, jobs] = [new Pipelines(gateway), new Jobs(gateway)];
  const write = async (name: string, steps: object[]) =>
    pipelines.path(await pipelines.write({ name, args: { harbour: {} }, steps }, `${name}.lobster`));
  const run = async (name: string, steps: object[], wait: boolean) =>
    gateway.rpc<Envelope>("pipelines.run", { file: await write(name, steps), args: { harbour: "Keelung" }, cwd, wait });

  const gate = await run(
    "gate",
    [
      step("read", `echo '{"height": 3}'`),
      step("unneeded", ":", { when: "$read.json.height > 5" }),
      step("draft", "cat", { stdin: "$read.json", approval: "Post this bulletin?" }),
      step("post", 'echo "$LOBSTER_ARG_HARBOUR $(cat)"', { stdin: "$draft.json.height", when: "$draft.approved" }),
    ],
    true,
  );

  const delays = { max: 2, delay_ms: WAIT_MS, max_delay_ms: WAIT_MS };
  const retry = await run(
    "retry",
    [
      step("prepare", "echo prepared"),
      step("flaky", '[ -e "$HOME/released" ]', { retry: delays }),
      step("finish", "cat", { stdin: "$prepare.stdout" }),
    ],
    false,
  );
  await until(async () => (await pipelines.flow(retry)).status).toBe("waiting");
  await run("done", [step("only", "echo done")], true);

  const add = (name: string, schedule: object, payload: object, more: object = {}) =>
    gateway.rpc<Job>("cron.add", { name, schedule, payload, ...more });
  const command = (text: string) => ({ kind: "command", command: text, cwd });
  const rarely = { kind: "cron", expr: "0 7 1 7 *", tz: "America/New_York" };
  const at = new Date((await gateway.rpc<{ ts: number }>("health")).ts + WAIT_MS).toISOString();

  const recurring = await add("Recurring", { kind: "every", everyMs: WAIT_MS }, command("echo ticked"));
  await jobs.run(recurring);
  const once = await add("Once", { kind: "at", at }, command("echo The kettle is on"), {
    delivery: { mode: "announce", channel: "telegram", to: CHATS.announcements },
  });
  const failureAlert = { channel: "telegram", to: CHATS.notices, after: 5, cooldownMs: 60_000 };
  await jobs.run(await add("Failing", rarely, command("echo broken >&2; exit 3"), { failureAlert }));
  await add("Disabled", rarely, { ...command("true"), timeoutSeconds: 30 }, { enabled: false, failureAlert: false });

  const brief = await add(
    "Brief",
    rarely,
    { kind: "agentTurn", message: "Any news?" },
    { sessionTarget: "session:brief" },
  );
  await Promise.all([jobs.run(brief), model.says("No news.")]);

  const file = await write("scheduled", [step("ask", ":", { approval: true }), step("publish", "echo published")]);
  const gated = await add("Gated", rarely, { kind: "pipeline", file, cwd });
  const scheduled = await pipelines.get(await jobs.run(gated));

  return { pipelines: { gate, retry, scheduled }, jobs: { recurring, once, gated } };
}
