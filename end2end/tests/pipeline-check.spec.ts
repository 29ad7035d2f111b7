import { test } from "../support/automation.ts";
import { traced } from "../support/pipelines.ts";
import { expect } from "../support/test.ts";

const FAULTY = `name: faulty
steps:
  - id: first
    run: echo first >> trail
  - id: early
    run: cat
    stdin: $late.stdout
  - id: late
    run: "true"
    when: $first.json ==
  - id: first
    approval: true
  - id: each
    for_each: $first.json
  - id: staged
    pipeline: gog.gmail.search x
  - id: asks
    run: "true"
    when: \${mode} == fast
`;

test("check points at file, line and step of every fault, and run starts nothing", async ({
  flows,
  gateway,
  pipelines,
}) => {
  const { code, stderr } = await gateway.cli(["pipeline", "check", await pipelines.write(FAULTY)]).exited;

  expect(stderr.trimEnd().split("\n")).toEqual(
    [
      /^demo.lobster:7: error: step early: .*\$late/,
      /^demo.lobster:10: error: step late: bad condition/,
      /^demo.lobster:11: error: step first: .*duplicate/,
      /^demo.lobster:14: error: step each: for_each needs a list of steps/,
      /^demo.lobster:16: error: step staged: the stage gog.gmail.search is not supported/,
      /^demo.lobster:19: error: step asks: bad condition/,
    ].map((line): unknown => expect.stringMatching(line)),
  );
  expect(code).toBe(2);

  expect(await pipelines.run(FAULTY)).toMatchObject({ code: 2, ok: false, error: { type: "parse_error" } });
  expect(await gateway.rpc("pipelines.run", { file: pipelines.path("demo.lobster") })).toMatchObject({
    error: { type: "parse_error" },
  });
  expect(await flows.list()).toEqual([]);
});

test("unknown keys and pasted values are warnings, and check runs nothing", async ({ gateway, pipelines }) => {
  const file = await pipelines.write({ args: { who: null }, steps: [traced("greet", { output: "x" }, "echo ${who}")] });

  const { code, stderr } = await gateway.cli(["pipeline", "check", file]).exited;

  expect(stderr).toMatch(/warning: step greet: .*\$LOBSTER_ARG_WHO/);
  expect(stderr).toContain("warning: step greet: unknown key output");
  expect(code).toBe(0);
  expect(await pipelines.trail()).toEqual([]);
});

test("a file beyond a limit, or with an unsupported feature, is refused by name", async ({ gateway, pipelines }) => {
  const steps = "steps: [{ id: a, run: 'true' }]\n";
  const doubling = Array.from({ length: 30 }, (_, level) => `k${level + 1}: &k${level + 1} [*k${level}, *k${level}]\n`);
  const withStep = (step: object) => JSON.stringify({ steps: [{ id: "a", ...step }] });

  for (const [text, cause] of [
    [`${steps}#${"x".repeat(1 << 20)}`, /exceeds 1048576 bytes/],
    [`${steps}deep: ${"[".repeat(40)}${"]".repeat(40)}`, /deep|depth/i],
    [`${steps}k0: &k0 x\n${doubling.join("")}`, /alias/i],
    [`${steps}cost_limit: { max_usd: -1 }`, /cost_limit.*negative/],
    ["steps: []", /steps must list/],
    [withStep({ input: { prompt: "?" } }), /input.*responseSchema/],
    [withStep({ parallel: {} }), /parallel.*branches/],
    [withStep({ workflow: "demo.lobster" }), /includes itself/],
    [withStep({ pipeline: "openclaw.invoke --tool message --args-json '{}'" }), /message is not supported/],
    [withStep({ run: "true", timeout_ms: 0 }), /timeout_ms must be between/],
  ] as const) {
    const { code, stderr } = await gateway.cli(["pipeline", "check", await pipelines.write(text)]).exited;
    expect(stderr).toMatch(cause);
    expect(code).toBe(2);
  }
});

const NESTED = {
  args: { who: { default: "Ann" } },
  steps: [
    traced("list", {}, 'echo "${who}" <a|b>'),
    { id: "end", for_each: "$list.json", steps: [traced("one", { approval: true, when: "$item.json" })] },
    { id: "both", parallel: { branches: [traced("left"), traced("right", { stdin: "$list.stdout" })] } },
    { id: "sub", workflow: "sub.lobster", workflow_args: { name: "${who}" } },
  ],
};

test("a dry run tells every step, and needs no gateway", async ({ gateway, pipelines }) => {
  await pipelines.write([{ id: "greet", run: "echo ${name}" }], "sub.lobster");
  await gateway.stop();

  const args = ["pipeline", "run", await pipelines.write(NESTED), "--dry-run", "--args-json", '{"who": "Bo"}'];
  const { code, stdout, stderr } = await gateway.cli(args).exited;

  expect(stderr).toMatch(/list.*"Bo".*for_each.*one.*only if.*approval required.*left.*right.*greet.*echo Bo/s);
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { status: "ok", output: [] }]);
  expect(await pipelines.trail()).toEqual([]);
});

test("a graph has loops, branches and what flows between steps, and keeps text as text", async ({
  gateway,
  pipelines,
}) => {
  const file = await pipelines.write(NESTED);
  const graph = (format: string) => gateway.headway("pipeline", "graph", file, "--format", format);

  expect(await graph("mermaid")).toMatch(/^flowchart TD\n.*#34;Ann#34; #60;a#124;b#62;"\]/);
  expect(await graph("dot")).toMatch(/\\"Ann\\".*"end\/one" -> "end".*"list" -> "right" \[label="stdin"\]/s);
  expect(await graph("text")).toContain("both [parallel] all\n  -> left (branch)\n  -> right (branch)");
});
