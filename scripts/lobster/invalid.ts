// Files that both must refuse.
import { toJson, type Fields } from "./notation.ts";

const run = "echo '[1]'";
const inner = [{ id: "inner", run }];
const loop = { for_each: "$first.json", steps: inner };
const input = { prompt: "Which?", responseSchema: { type: "string" } };

const STEPS: Fields[] = [
  ...[{}, { id: undefined, run }, { id: "first", run }, { run: 7 }, { run, pipeline: "json" }],
  ...[0, 1.5, "5", 2 ** 31].map((timeout) => ({ run, timeout_ms: timeout })),
  ...[3, { max: 0 }, { backoff: "linear" }, { delay_ms: -1 }, { jitter: "yes" }].map((retry) => ({ run, retry })),
  ...["$first.json ==", "ebb == 1", "($first.json", "1 < 2 < 3", "$nobody.json", "'open", "$first"].map((when) => ({
    run,
    when,
  })),
  ...[
    { run, on_error: "ignore" },
    { run, stdin: "$nobody.json" },
    { run, approval: { required_approver: 1 } },
  ],
  ...[{ input, run }, { input, approval: true }, { input: "Which?" }, { input: { prompt: "Which?" } }],
  ...[{ input: { ...input, prompt: 1 } }, { input: { ...input, responseSchema: { type: "word" } } }],
  ...[
    ...[{ steps: [] }, { for_each: [1] }, { run }, { stdin: "x" }, { approval: true }, { batch_size: 0 }],
    ...[{ pause_ms: -1 }, { item_var: "index" }, { item_var: "inner" }, { steps: [...inner, ...inner] }],
    ...[{ steps: [{ id: "inner" }] }, { steps: [{ id: "inner", ...loop }] }],
  ].map((fault) => ({ ...loop, ...fault })),
  ...[
    ...[{ branches: [] }, { wait: "most" }, { timeout_ms: 0 }, { branches: [...inner, ...inner] }],
    ...[{ branches: [{ id: "first", run }] }, { branches: [{ id: "faulty", run }] }, { branches: [{ id: "inner" }] }],
  ].map((fault) => ({ parallel: { branches: inner, ...fault } })),
  ...[" ", 7, "absent.lobster", "main.lobster"].map((workflow) => ({ workflow })),
  ...[
    ...["no.such.stage", "where", "where id", "pick", "head --n -1", "head --n many", "groupBy", "template", "exec"],
    ...["template '{{. | shout}}'", "map --wrap a --unwrap b", "exec --stdin xml cat", "state.get", "state.set '!'"],
    ...["diff.last", "json | | json", "template 'open", "ask --schema '{'", "ask --schema '[]'"],
  ].map((pipeline) => ({ pipeline, stdin: "$first.json" })),
];

const WORKFLOWS: Fields[] = [
  ...[{ name: "empty" }, { steps: [] }, { steps: "echo" }, { steps: ["echo"] }],
  ...[5, {}, { max_usd: -1 }, { max_usd: 1, action: "halt" }].map((limit) => ({ cost_limit: limit, steps: inner })),
  ...STEPS.map((step) => ({
    steps: [
      { id: "first", run },
      { id: "faulty", ...step },
    ],
  })),
];

/** Each is the text of `main.lobster`. */
export const INVALID = ["", "steps: [", "- a list", ...WORKFLOWS.map(toJson)];
