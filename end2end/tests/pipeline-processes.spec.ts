import { readFile } from "node:fs/promises";
import { test } from "../support/automation.ts";
import type { Pipelines } from "../support/pipelines.ts";
import { expect } from "../support/test.ts";

/** Ways in which a step's child leaves the process group. Each gets its name as an argument. */
const ESCAPES = {
  timeout: "timeout 600 sh job.sh timeout",
  setsid: "setsid sh job.sh setsid",
  monitor: "bash -c 'set -m; sh job.sh monitor & wait'",
  orphan: "(setsid sh job.sh orphan &)",
  bare: "env -i setsid sh job.sh bare",
};
const NAMES = Object.keys(ESCAPES).sort();

/** Starts a step with a child for each way, and returns once all of them run. */
async function startChildren(pipelines: Pipelines, onTerm: string, keys: object = {}) {
  // A child that survives ends with the test's folder.
  const job = `trap '${onTerm}' TERM; echo $$ >> pids; while [ -e job.sh ]; do sleep 0.2; done`;
  await pipelines.write(job, "job.sh");
  const run = await pipelines.start([{ id: "spread", run: `${Object.values(ESCAPES).join(" & ")} & wait`, ...keys }]);
  await expect.poll(() => pipelines.trail("pids")).toHaveLength(NAMES.length);
  return run;
}

async function survivors(pipelines: Pipelines) {
  // That of a zombie is empty.
  const commandLine = (pid: string) => readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "");
  const lines = await Promise.all((await pipelines.trail("pids")).map(commandLine));
  return lines.flatMap((line) => /job\.sh\0(\w+)/.exec(line)?.[1] ?? []).sort();
}

const CLEAN_UP = "sleep 0.3; echo $1 >> cleaned; exit";
const cleaned = async (pipelines: Pipelines) => [...new Set(await pipelines.trail("cleaned"))].sort();

test.skip(process.platform !== "linux", "Children outside the process group are found through /proc");

test("a cancel ends children that left the process group, after their traps", async ({ flows, pipelines }) => {
  const run = await startChildren(pipelines, CLEAN_UP);
  expect(await survivors(pipelines)).toEqual(NAMES);

  await flows.cancel((await flows.list())[0]!);

  await expect.poll(() => pipelines.get(run)).toMatchObject({ status: "cancelled" });
  await expect.poll(() => survivors(pipelines)).toEqual([]);
  expect(await cleaned(pipelines)).toEqual(NAMES);
});

test("timeout_ms ends them, even if they ignore TERM", async ({ pipelines }) => {
  const run = await startChildren(pipelines, "", { timeout_ms: 3000 });

  await expect.poll(() => pipelines.get(run), { timeout: 20_000 }).toMatchObject({ ok: false });
  await expect.poll(() => survivors(pipelines)).toEqual([]);
});

test("a kill of the gateway ends them, even if they ignore TERM", async ({ gateway, pipelines }) => {
  await startChildren(pipelines, "");

  await gateway.stop("SIGKILL");

  await expect.poll(() => survivors(pipelines)).toEqual([]);
});

for (const [kind, print] of Object.entries({
  "are silent": ":",
  print: "echo Cleaning; echo up >&2",
  "print more than a pipe holds": 'printf "%0100000d" 0',
})) {
  test(`a clean stop waits for traps that ${kind}`, async ({ gateway, pipelines }) => {
    await startChildren(pipelines, `${print}; ${CLEAN_UP}`);

    expect(await gateway.stop()).toMatchObject({ code: 0 });

    expect(await cleaned(pipelines)).toEqual(NAMES);
    await expect.poll(() => survivors(pipelines)).toEqual([]);
  });
}
