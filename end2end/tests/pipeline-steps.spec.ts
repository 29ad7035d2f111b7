import { mkdir } from "node:fs/promises";
import { test } from "../support/automation.ts";
import { headwayBinary } from "../support/paths.ts";
import { HOLD, traced } from "../support/pipelines.ts";
import { expect } from "../support/test.ts";
import { doing, done, keyOf, todo } from "../support/wire.ts";

test("results pass from step to step, and the envelope has the last one", async ({ pipelines }) => {
  const envelope = await pipelines.run([
    { id: "rows", command: `echo '{"rows": [{"name": "a b"}, {"name": "c"}]}'` },
    { id: "name", run: "cat", stdin: "$rows.json.rows.0.name" },
    { id: "row", run: "cat", stdin: "$rows.json.rows.1" },
    { id: "none", run: "cat", stdin: "$rows.json.nothing" },
    { id: "all", run: "cat", stdin: "$name.stdout|$row.stdout|$none.stdout|$rows.approved|$rows.other|$other.stdout" },
    { id: "unused", run: "echo no", when: false },
  ]);

  expect(envelope).toEqual({
    code: 0,
    protocolVersion: 1,
    ok: true,
    status: "ok",
    output: ['a b|{"name":"c"}||false||$other.stdout'],
    requiresApproval: null,
    requiresInput: null,
    flowId: envelope.flowId,
  });
  expect(await pipelines.flow(envelope)).toMatchObject({
    controllerId: "core/pipeline",
    goal: "demo",
    status: "succeeded",
  });
});

test("arguments, environment and folder reach a step, and are not read as references", async ({
  gateway,
  pipelines,
}) => {
  await mkdir(pipelines.path("inner"));
  const show = 'echo "$LOBSTER_ARG_MAX_ROWS $LOBSTER_ARG_EXTRA $WIDE $NARROW $PASTED ${PWD##*/} $HEADWAY_PIPELINE_DIR"';
  const workflow = {
    args: { "max-rows": { default: 5 }, text: { default: "unused" }, folder: { default: "inner" } },
    env: { WIDE: "workflow", NARROW: "workflow" },
    steps: [
      { id: "first", run: "echo expanded" },
      { id: "show", run: show, cwd: "${folder}", env: { NARROW: "step", PASTED: "${text}/${unknown}" } },
    ],
  };

  const { output } = await pipelines.run(workflow, "--args-json", '{"text": "$first.stdout", "extra": true}');

  expect(output).toEqual([`5 true workflow step $first.stdout/\${unknown} inner ${gateway.folder}\n`]);
});

test("a step does not inherit the gateway's token", async ({ gateway, pipelines }) => {
  await gateway.stop();
  const env = { HEADWAY_TOKEN: gateway.token, PLAIN: "inherited" };
  await gateway.cli(["serve", "--port", gateway.port], { env }).printed(/listening/);

  expect((await pipelines.run([{ id: "show", run: 'printf %s "$PLAIN/$HEADWAY_TOKEN"' }])).output).toEqual([
    "inherited/",
  ]);
});

test("conditions choose the steps, and the card names those that were skipped", async ({ gateway, pipelines }) => {
  await pipelines.run([
    { id: "scan", run: `echo '{"count": 2, "level": "high"}'` },
    traced("both", { when: "$scan.json.count > 1 && $scan.json.level == high" }),
    traced("typed", { condition: '$scan.json.count == "2"' }),
    traced("after", { when: "$typed.skipped && !$scan.json.missing", condition: false }),
  ]);

  expect(await pipelines.trail()).toEqual(["both", "after"]);
  const card = await gateway.card("pipeline:demo");
  expect(card?.steps).toEqual([done("scan"), done("both"), done("after")]);
  expect(card?.markdown).toMatch(/Skipped.*typed/);
});

test("a run keeps the card of its session current", async ({ gateway, pipelines }) => {
  const run = pipelines.run([traced("one"), traced("two", {}, HOLD), traced("three")], "--session", "nightly");

  await expect
    .poll(async () => (await gateway.card("nightly"))?.steps)
    .toEqual([done("one"), doing("two"), todo("three")]);
  expect(await gateway.state("nightly")).toBe("working");

  await pipelines.release();
  expect(await pipelines.flow(await run)).toMatchObject({ ownerKey: keyOf("nightly"), tasks: { length: 3 } });
  expect(await gateway.state("nightly")).toBe("done");
});

test("a terminal shows the steps while they run", async ({ gateway, pipelines }) => {
  test.skip(process.platform !== "linux", "the flags of `script` are those of util-linux");
  const file = await pipelines.write([traced("fetch-quotes", {}, HOLD), traced("write-up")]);
  const terminal = gateway.spawn(
    "script",
    ["-qec", `stty cols 80 rows 24; "$BINARY" pipeline run ${file}`, "/dev/null"],
    {
      env: { BINARY: headwayBinary, TERM: "xterm" },
    },
  );

  await terminal.printed(/fetch-quotes[^]*write-up/);
  await pipelines.release();
  expect(await terminal.succeeded()).toMatch(/"status": ?"ok"/);
});

test("a failed step ends the run with its exit code and stderr", async ({ gateway, pipelines }) => {
  const envelope = await pipelines.run([traced("bad", {}, "echo no quota >&2; exit 7"), traced("never")]);

  expect(envelope).toMatchObject({ code: 1, ok: false, error: { type: "runtime_error" } });
  expect(envelope.error?.message).toMatch(/bad.*7.*no quota/);
  expect(await pipelines.trail()).toEqual(["bad"]);
  expect(await pipelines.flow(envelope)).toMatchObject({ status: "failed", currentStep: "bad" });
  expect(await gateway.state("pipeline:demo")).toBe("failed");
});

test("on_error goes on, or skips the rest", async ({ pipelines }) => {
  const envelope = await pipelines.run([
    traced("soft", { on_error: "continue" }, "echo broke >&2; exit 1"),
    { id: "tell", run: "{ cat; echo; } >> trail", stdin: "$soft.errorMessage", when: "$soft.error" },
    traced("last", { on_error: "skip_rest" }, "exit 1"),
    traced("never"),
  ]);

  expect(envelope).toMatchObject({ code: 0, status: "ok" });
  expect(await pipelines.trail()).toEqual(["soft", "Exit code 1: broke", "last"]);
});

test("retry keeps the step's key, and stops at its maximum", async ({ pipelines }) => {
  const thirdTime = 'echo "$HEADWAY_STEP_KEY" >> keys; [ "$(wc -l < keys)" -ge 3 ]';
  const envelope = await pipelines.run([
    { id: "flaky", run: thirdTime, retry: { max: 5, backoff: "exponential", delay_ms: 1 } },
    traced("hopeless", { retry: { max: 2, delay_ms: 1 } }, 'echo "$HEADWAY_STEP_KEY" >> keys; exit 1'),
  ]);

  const keys = await pipelines.trail("keys");
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 0, 3, 3]);
  const { status, tasks } = await pipelines.flow(envelope);
  expect(status).toBe("failed");
  expect(tasks.map(({ status }) => status).sort()).toEqual(["failed", "failed", "failed", "failed", "succeeded"]);
});

test.describe(() => {
  test.use({ moreConfig: "pipelines.maxStdoutBytes = 100" });

  test("output beyond the configured limit fails the step", async ({ pipelines }) => {
    const { error } = await pipelines.run([
      { id: "fits", run: "printf %100s x" },
      { id: "over", run: "printf %101s x" },
    ]);

    expect(error?.message).toMatch(/over.*exceeds 100 bytes/);
  });
});
