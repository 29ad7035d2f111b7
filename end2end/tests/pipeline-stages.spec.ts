import { test } from "../support/automation.ts";
import { Pipelines, traced } from "../support/pipelines.ts";
import { test as withoutModel, expect } from "../support/test.ts";

const hoursAgo = (hours: number) => new Date(Date.now() - hours * 3_600_000).toISOString();
const source = { sourceUrl: "https://tides.example/keelung", retrievedAt: hoursAgo(0), asOf: hoursAgo(1) };
const fresh = { title: "Fresh", ...source };
const old = { ...fresh, title: "Old", asOf: hoursAgo(7) };
const unsourced = { ...fresh, title: "Unsourced", sourceUrl: undefined };
const ahead = { ...fresh, title: "Ahead", retrievedAt: hoursAgo(-2) };

const SCHEMA = JSON.stringify({ type: "object", required: ["level"], properties: { level: { type: "number" } } });

const checking = (items: object[], flags = "") => ({
  id: "check",
  pipeline: `provenance.check --max-age 6h ${flags}`,
  stdin: items,
});
const showing = (stdin: string) => traced("show", { stdin }, "cat");

test("a stale item fails the step by name, and reaches no later one", async ({ pipelines }) => {
  const { code, error } = await pipelines.run([checking([fresh, old]), traced("never")]);

  expect(error?.message).toMatch(/item 2 \(Old.*asOf is 7 h/);
  expect(code).toBe(1);
  expect(await pipelines.trail()).toEqual([]);
});

test("a check that is given nothing does not pass", async ({ pipelines }) => {
  const check = { id: "check", pipeline: "provenance.check --max-age 6h", stdin: "$collect.json" };

  expect(
    await pipelines.run([{ id: "collect", run: "echo Service unavailable" }, check, traced("never")]),
  ).toMatchObject({ code: 1 });
  expect(await pipelines.trail()).toEqual([]);
});

test("stale items can be marked or dropped, and dropping all blocks the flow", async ({ pipelines }) => {
  const items = [fresh, old, unsourced, ahead];
  const because = (cause: string) => ({ stale: true, staleReason: expect.stringContaining(cause) as unknown });

  expect((await pipelines.run([checking(items, "--on-stale mark")])).output).toMatchObject([
    { ...fresh, stale: false },
    because("asOf"),
    because("sourceUrl"),
    because("future"),
  ]);
  expect((await pipelines.run([checking(items, "--on-stale drop")])).output).toEqual([fresh]);

  const empty = await pipelines.run([checking([old], "--on-stale drop"), traced("never")]);
  expect(empty).toMatchObject({ code: 1, error: { type: "runtime_error" } });
  expect(await pipelines.flow(empty)).toMatchObject({ status: "blocked", currentStep: "check" });
});

test("llm.invoke sends its items along, and asks again once if the reply breaks the schema", async ({
  model,
  pipelines,
}) => {
  const pipeline = `provenance.check --max-age 6h --on-stale drop | llm.invoke --prompt 'How high?' --output-schema '${SCHEMA}'`;
  const run = pipelines.run([{ id: "ask", pipeline, stdin: [fresh, old] }, showing("$ask.json.output.data")]);

  const first = await model.next();
  expect(first.lastMessage).toMatch(/How high\?.*Fresh/);
  expect(first.lastMessage).not.toContain("Old");
  first.says('{"level": "high"}');
  await model.says('{"level": 3}');

  expect((await run).output).toEqual([{ level: 3 }]);
});

test("llm-task yields its details, and a reply that does not fit reaches no later step", async ({
  model,
  pipelines,
}) => {
  const pipeline = `openclaw.invoke --tool llm-task --action json --args-json '{"prompt": "How high?", "model": "small", "schema": ${SCHEMA}}'`;
  const replying = async (reply: string) =>
    (await Promise.all([pipelines.run([{ id: "ask", pipeline }, showing("$ask.json.details")]), model.says(reply)]))[0];

  expect((await replying("Quite high.")).error?.message).toContain("not JSON");
  expect((await replying("{}")).error?.message).toMatch(/schema.*level/);
  expect(await pipelines.trail()).toEqual([]);
  expect((await replying('{"level": 3}')).output).toEqual([
    { json: { level: 3 }, provider: "scripted", model: "small" },
  ]);
});

test("--keep-provenance takes only a reply that cites its input", async ({ model, pipelines }) => {
  const pipeline = "llm.invoke --prompt Summarise --keep-provenance --max-validation-retries 0";
  const replying = async (reply: object) =>
    (
      await Promise.all([pipelines.run([{ id: "ask", pipeline, stdin: [fresh] }]), model.says(JSON.stringify(reply))])
    )[0];

  expect((await replying({ text: "High" })).error?.message).toContain("cites no source");
  expect((await replying([source, { ...source, asOf: "2020-01-01" }])).error?.message).toContain("2020-01-01");
  expect((await replying({ points: [{ text: "High", ...source }] })).status).toBe("ok");
});

withoutModel("a model step has no default endpoint", async ({ gateway }) => {
  const { error } = await new Pipelines(gateway).run([{ id: "ask", pipeline: "llm.invoke --prompt Hello" }]);

  expect(error?.message).toContain("has no model");
});
