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
    pipeline: where x=1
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
      /^demo.lobster:14: error: step each: for_each is not supported/,
      /^demo.lobster:16: error: step staged: the stage where is not supported/,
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
    [`${steps}cost_limit: { max_usd: 1 }`, /cost_limit is not supported/],
    ["steps: []", /steps must list/],
    [withStep({ input: { prompt: "?" } }), /input is not supported/],
    [withStep({ parallel: {} }), /parallel is not supported/],
    [withStep({ workflow: "other.lobster" }), /workflow is not supported/],
    [withStep({ pipeline: "openclaw.invoke --tool message --args-json '{}'" }), /message is not supported/],
    [withStep({ run: "true", timeout_ms: 0 }), /timeout_ms must be between/],
  ] as const) {
    const { code, stderr } = await gateway.cli(["pipeline", "check", await pipelines.write(text)]).exited;
    expect(stderr).toMatch(cause);
    expect(code).toBe(2);
  }
});
