// Shell steps, and the input, environment and folder that any step may have.
import * as data from "./data.ts";
import { toJson, type Fields, type Value } from "./notation.ts";
import { listReference, reference, textWithReferences, type Scope, type Shape } from "./scope.ts";

/** The keys that say what a step does. */
export interface Action {
  keys: Fields;
  shape: Shape;
  mayFail?: boolean;
}

/** Outlasts every short timeout and every faster branch. */
export const SLOW = "exec sleep 20";

const SHOW_SURROUNDINGS = [
  'printf "%s;" "$LOBSTER_ARG_WORD" "$LOBSTER_ARG_MAX_ROWS" "$LOBSTER_ARG_NOTE" "${LOBSTER_ARG_UNSET-none}"',
  'printf "%s" "$LOBSTER_ARGS_JSON"',
  'printf "%s;" "$SHARED" "$OWN" "$LOBSTER_ARG_WORD"; basename "$PWD"',
];

export const printing = (text: string) => `printf %s '${text.replaceAll("'", "'\\''")}'`;

export function shell(scope: Scope): Action {
  const { random } = scope;
  const key = random.pick(["run", "run", "command"]);
  const action = (command: string, shape: Shape, more?: Fields) => ({ keys: { [key]: command, ...more }, shape });
  if (scope.maySpend && random.chance(0.5)) {
    const calls = random.chance(0.7) ? data.usage(random) : random.list(1, 2, () => data.usage(random));
    return action(printing(toJson(calls)), "other");
  }
  return random.either(
    () => action(printing(toJson(data.list(random))), "list"),
    () => action(printing(` ${toJson(data.row(random))}\n`), "row"),
    () => action(printing(random.pick([data.text(random), toJson(data.mixed(random)), "\n", "{broken"])), "other"),
    () => action("cat", "other", { stdin: stdin(scope) }),
    () => action(random.pick(["cat", "wc -c", "cat; echo aside >&2"]), "other", { stdin: stdin(scope) }),
    () => action(`cat <<'END'\n${textWithReferences(scope)}\nEND`, "other"),
    () => action(random.pick(SHOW_SURROUNDINGS), "other", surroundings(scope, 0.7)),
  );
}

/** Fails at first, and from then on prints how often it has run. */
export function flaky(scope: Scope) {
  const [file, needed] = [`tries-${scope.newId()}`, scope.random.integer(2, 3)];
  return `echo >> ${file}; tries=$(wc -l < ${file}); [ $tries -ge ${needed} ] && echo $tries`;
}

export function failing({ random }: Scope): Action {
  const keys = random.pick<Fields>([
    { run: "echo '[1]'; echo broken >&2; exit 3" },
    { command: "false" },
    { run: "no-such-program" },
    { run: "true", cwd: "no-such-folder" },
    { pipeline: "exec false" },
    { pipeline: "exec no-such-program" },
    { pipeline: "exec --json echo words" },
  ]);
  return { keys, shape: "other", mayFail: true };
}

export const stdin = (scope: Scope) =>
  scope.random.either<Value>(
    () => reference(scope),
    () => ` ${reference(scope)}\n`,
    () => listReference(scope).text,
    () => textWithReferences(scope),
    () => data.anything(scope.random),
  );

export function surroundings(scope: Scope, probability: number): Fields {
  const { random } = scope;
  const name = random.pick(["OWN", "OWN", "SHARED", "LOBSTER_ARG_WORD"]);
  return {
    env: random.maybe(probability, () => ({ [name]: random.pick([textWithReferences(scope), reference(scope), ""]) })),
    cwd: random.maybe(probability / 2, () => random.pick(["east", "./west/", "${folder}", "east/../west"])),
  };
}
