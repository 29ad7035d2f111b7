import { RARELY } from "../support/jobs.ts";
import { test } from "../support/automation.ts";
import { expect } from "../support/test.ts";

/** C1's CSI and OSC, a right-to-left override, and an isolate with its end. */
const CONTROLS = "\u009b\u009d\u202e\u2066\u2069";

test("printed JSON escapes the controls in a step's output, and keeps their value", async ({
  gateway,
  jobs,
  pipelines,
}) => {
  const text = `é${CONTROLS}漢`;
  await pipelines.write(text, "text");
  const file = await pipelines.write([{ id: "show", run: "cat text" }]);
  const run = await gateway.headway("pipeline", "run", file);
  const { flowId, output } = JSON.parse(run) as { flowId: string; output: string[] };
  expect(output).toEqual([text]);
  const job = await jobs.add("Show", ...RARELY, "--command", `cat ${pipelines.path("text")}`);

  for (const json of [
    run,
    await gateway.headway("call", "pipelines.get", "--params", JSON.stringify({ flowId })),
    await gateway.headway("tasks", "list", "--json"),
    await gateway.headway("cron", "run", job.id, "--wait"),
  ]) {
    expect(json).toMatch(/é.*漢/);
    expect([...CONTROLS].filter((control) => json.includes(control))).toEqual([]);
  }
});
