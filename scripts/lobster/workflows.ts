// Whole workflows, each of whose steps may use those before it.
import { failing, flaky, printing, shell, SLOW, surroundings, type Action } from "./commands.ts";
import { condition } from "./conditions.ts";
import * as data from "./data.ts";
import { loop, parallel } from "./nested.ts";
import { toJson, toYaml, type Fields } from "./notation.ts";
import type { Random } from "./random.ts";
import { approval, gate, input } from "./requests.ts";
import { reference, summary, textWithReferences, type Result, type Scope } from "./scope.ts";
import { pipeline } from "./stages.ts";

const MAX_DEPTH = 2;

export type Setting = Pick<Scope, "random" | "files" | "newId" | "statePrefix" | "depth">;

export function workflow(setting: Setting): Fields {
  const { random, depth } = setting;
  const first = setting.newId();
  const scope: Scope = {
    ...setting,
    earlier: [{ id: first, shape: "rows" }],
    tame: ["${word}", "${max-rows}", `$${first}.json.0.id`],
    mayAsk: depth === 0,
    maySpend: depth === 0 && random.chance(0.15),
  };
  const head = {
    name: random.maybe(0.8, () => "generated"),
    args: {
      word: { default: random.pick(data.WORDS), description: "A word" },
      "max-rows": { default: random.integer(1, 3) },
      note: { default: data.scalar(random) },
      folder: { default: "east" },
      unset: random.pick([null, {}, { description: "Has no default" }]),
    },
    env: random.maybe(0.5, () => ({ SHARED: random.pick(["all", "${word}!", `$${first}.json.0.name`]) })),
    cwd: depth === 0 ? random.maybe(0.15, () => random.pick([".", "./"])) : undefined,
    cost_limit: scope.maySpend ? costLimit(random) : undefined,
  };
  const steps: Fields[] = [
    { id: first, run: printing(toJson(data.rows(random))) },
    ...random.list(1, depth === 0 ? 6 : 2, () => step(scope)),
  ];
  // Otherwise the last step's own output is what gets compared.
  if (random.chance(depth === 0 ? 0.75 : 0.4)) steps.push({ id: "summary", run: "cat", stdin: summary(scope) });
  return { ...head, steps };
}

/** Adds the workflow to the files, and returns its name. */
export function save({ random, files }: Setting, stem: string, fields: Fields) {
  const name = `${stem}.${random.pick(["lobster", "lobster", "yaml", "yml", "json"])}`;
  files[name] = name.endsWith(".json") ? `${toJson(fields)}\n` : toYaml(random, fields);
  return name;
}

export const givenArguments = (random: Random): Fields => ({
  word: random.maybe(0.5, () => random.pick(data.WORDS)),
  "max-rows": random.maybe(0.3, () => random.pick([2, "3"])),
  note: random.maybe(0.5, () => random.pick([data.scalar(random), data.number(random)])),
  folder: random.maybe(0.3, () => "west"),
  unset: random.maybe(0.2, () => data.text(random)),
  undeclared: random.maybe(0.3, () => data.anything(random)),
});

const costLimit = (random: Random) => ({
  max_usd: random.pick([0, 0.1, 0.5, 1, 5, "2"]),
  action: random.pick(["stop", "stop", "warn", undefined]),
});

function step(outer: Scope): Fields {
  const { random } = outer;
  const [id, isRetried] = [outer.newId(), random.chance(0.12)];
  const scope = isRetried ? { ...outer, statePrefix: undefined } : outer;
  const { keys, shape, mayFail, branches = [] } = action(scope, isRetried);
  const mayHaveGate = scope.mayAsk && !keys.for_each && !keys.input;
  const fields = {
    id,
    approval: mayHaveGate ? random.maybe(0.08, () => approval(scope)) : undefined,
    timeout_ms: random.maybe(0.08, () => 60_000),
    ...keys,
    [random.pick(["when", "condition"])]: random.maybe(0.25, () => condition(scope)),
    retry: isRetried ? retry(random) : undefined,
    on_error: random.maybe(mayFail ? 0.85 : 0.3, () =>
      random.pick(["continue", "continue", "continue", "skip_rest", "stop"]),
    ),
  };
  outer.earlier.push({ id, shape }, ...branches);
  return fields;
}

function action(scope: Scope, isRetried: boolean): Action & { branches?: Result[] } {
  const { random, mayAsk, depth } = scope;
  if (isRetried && random.chance(0.5)) return { keys: { run: flaky(scope) }, shape: "other", mayFail: true };
  if (random.chance(0.02)) return { keys: { run: SLOW, timeout_ms: 150 }, shape: "other", mayFail: true };
  const repeat = () => loop(scope, isRetried);
  return random.pick<(scope: Scope) => Action>([
    ...[shell, shell, shell, pipeline, pipeline, pipeline, pipeline, pipeline, repeat, repeat, parallel, failing],
    ...(mayAsk ? [gate, input] : []),
    ...(depth < MAX_DEPTH ? [subWorkflow] : []),
  ])(scope);
}

const retry = (random: Random) => ({
  max: random.maybe(0.9, () => random.integer(1, 3)),
  backoff: random.pick(["fixed", "exponential", undefined]),
  delay_ms: random.pick([0, 5]),
  max_delay_ms: random.maybe(0.3, () => 8),
  jitter: random.maybe(0.3, () => random.chance(0.5)),
});

function subWorkflow(scope: Scope): Action {
  const { random, depth } = scope;
  // The outermost workflow names a file in a folder, and those in it name their neighbours.
  const path = save(scope, `parts/${scope.newId()}`, workflow({ ...scope, depth: depth + 1 }));
  const passed = () => ({
    ...givenArguments(random),
    // Only in the environment, where it is not read again.
    passed: random.pick([reference(scope), textWithReferences(scope)]),
    note: random.pick([`$${scope.earlier[0]!.id}.json.0.name`, "${note}", data.scalar(random)]),
  });
  const keys = {
    workflow: depth === 0 ? path : path.replace("parts/", "./"),
    workflow_args: random.maybe(0.7, passed),
    ...surroundings(scope, 0.3),
  };
  return { keys, shape: "other" };
}
