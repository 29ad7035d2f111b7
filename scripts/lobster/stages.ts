// Pipeline steps.
import { stdin, type Action } from "./commands.ts";
import { PATHS, WORDS } from "./data.ts";
import { FORMS } from "./forms.ts";
import { toJson } from "./notation.ts";
import type { Random } from "./random.ts";
import { listReference, type Scope } from "./scope.ts";
import { template } from "./templates.ts";

/** Lobster's map writes into the items that it is given, so it gets copies. */
const COPY = "exec --stdin json --json cat";
const COMPARED = [
  ...WORDS,
  "1",
  "2",
  "7",
  "1.5",
  "1.50",
  "-4",
  "0",
  "true",
  "false",
  "null",
  "two words",
  "基隆港",
  "1e1",
];

export function pipeline(scope: Scope): Action {
  const { random } = scope;
  const stages = random.list(0, 2, () => random.pick([where, sort, sort, dedupe, head])(scope));
  const reshapers = [
    pick,
    map,
    map,
    groupBy,
    render,
    render,
    render,
    exec,
    ...(scope.statePrefix ? [state, state] : []),
  ];
  stages.push(...random.list(stages.length > 0 ? 0 : 1, 2, () => random.pick(reshapers)(scope)));
  if (random.chance(0.15)) stages.push(random.pick([where, dedupe, head])(scope));
  if (scope.mayAsk && random.chance(0.12)) stages.splice(random.integer(0, stages.length), 0, ask(scope));
  if (random.chance(0.25))
    stages.push(random.pick(["json", "table", "table", "table | head", "json | exec echo after"]));
  if (stages.some((stage) => /^map .*(label|name)=/s.test(stage))) stages.unshift(COPY);
  return {
    keys: {
      pipeline: stages.join(random.pick([" | ", " | ", "|", "\n  | "])),
      stdin: random.chance(0.8) ? listReference(scope).text : random.maybe(0.8, () => stdin(scope)),
    },
    shape: "other",
  };
}

/** One of the spellings of `text` as a single word. */
function word(random: Random, text: string) {
  const double = `"${text.replace(/["\\]/g, "\\$&")}"`;
  const single = `'${text.replaceAll("'", "\\'")}'`;
  if (!/^[^\s"'|\\]+$/.test(text)) return text.includes("\\") ? double : random.pick([single, double]);
  return random.pick([text, text, single, double, `${text}""`]);
}

const option = (random: Random, name: string, value: string) =>
  `--${name}${random.pick([" ", " ", "="])}${word(random, value)}`;

const key = (random: Random) => option(random, "key", random.pick(PATHS));

function where({ random, tame }: Scope) {
  const operator = random.pick(["=", "==", "!=", "!=", "<", "<=", ">", ">="]);
  const value = random.pick(random.chance(0.2) ? tame : COMPARED);
  return `where ${word(random, [random.pick(PATHS), operator, value].join(random.pick(["", "", " "])))}`;
}

function sort({ random }: Scope) {
  const by = random.chance(0.8) ? ` ${key(random)}` : "";
  return `sort${by}${random.pick(["", "", "", " --desc", " --desc", " --desc=false"])}`;
}

const dedupe = ({ random }: Scope) => (random.chance(0.7) ? `dedupe ${key(random)}` : "dedupe");

const groupBy = ({ random }: Scope) => `groupBy ${key(random)}`;

function head({ random }: Scope) {
  const count = random.pick(["0", "1", "2", "3", "1.5", "${max-rows}"]);
  return random.chance(0.8) ? `head ${option(random, "n", count)}` : random.pick(["head", "head 1", "head --n"]);
}

function pick({ random }: Scope) {
  return `pick ${word(random, random.list(1, 3, () => random.pick(PATHS)).join(random.pick([",", ",", ", "])))}`;
}

function map({ random, tame }: Scope) {
  const assignment = () => {
    const value = random.pick([
      `{{${random.pick(PATHS)}}}`,
      "#{{ id }} {{label}}",
      "{{.}}",
      "a=b",
      "",
      random.pick(tame),
    ]);
    return word(random, `${random.pick(["label", "name"])}=${value}`);
  };
  return random.either(
    () => `map ${option(random, "wrap", "row")}`,
    () => `map ${option(random, "unwrap", random.pick(["port", "tags", "name", "id", "mixed", "items"]))}`,
    () => `map ${random.list(1, 2, assignment).join(" ")}`,
    () => `map ${option(random, "wrap", "row")} ${assignment()}`,
  );
}

function render({ random, tame, files, newId }: Scope) {
  const text = template(random);
  if (random.chance(0.1)) {
    const file = `${newId()}.txt`;
    files[file] = `${text}\n`;
    return `template ${option(random, "file", file)}`;
  }
  if (random.chance(0.2)) return `template row ${word(random, text)} ${random.pick(tame)}`;
  return `template ${option(random, "text", text)}`;
}

const exec = ({ random, tame }: Scope) =>
  random.either(
    () => `exec ${option(random, "stdin", random.pick(["raw", "json", "jsonl", "JSONL"]))} cat`,
    () => `exec --json ${option(random, "stdin", "json")} ${option(random, "shell", "cat | cat")}`,
    () => `exec ${word(random, 'printf "one\\r\\n\\n two\\n%s" "$SHARED"; basename "$PWD"')}`,
    () => `exec --json echo ${word(random, random.pick(['[1.50, {"id": "2"}]', '{"id": 1}', '"ebb"', ""]))}`,
    () =>
      `exec printf '<%s>\\n' ${word(random, random.pick(["it's", 'a "b"', "x|y", "a\\b", ""]))} ${random.pick(tame)}`,
    () => `exec printf '<%s>\\n' "\\$HOME \\n \\\`" a\\b 'c'"d"e`,
  );

function state({ random, statePrefix }: Scope) {
  const name = () => `${statePrefix}${random.pick(["-tide", "-tide", "-TIDE", " high water", "_high/water"])}`;
  return random.either(
    () => `state.set ${word(random, name())}`,
    () => `state.get ${word(random, name())}`,
    () => `state.set ${word(random, name())} | state.get ${word(random, name())}`,
    () => `diff.last ${option(random, "key", name())}`,
    () => `state.set ${word(random, name())} | diff.last ${word(random, name())}`,
  );
}

function ask({ random }: Scope) {
  const options = [
    random.maybe(0.7, () => option(random, "prompt", random.pick(["Which?", "Is it 'ready' | not?"]))),
    random.maybe(0.5, () => option(random, "schema", toJson(random.pick(FORMS).schema))),
    random.maybe(0.5, () => "--subject-from-stdin"),
  ];
  return ["ask", ...options.filter(Boolean)].join(" ");
}
