// Loops and parallel branches.
import { failing, flaky, shell, SLOW, surroundings, type Action } from "./commands.ts";
import { condition } from "./conditions.ts";
import type { Fields } from "./notation.ts";
import { listReference, reference, type Result, type Scope } from "./scope.ts";
import { pipeline } from "./stages.ts";

function innerAction(scope: Scope) {
  const { random } = scope;
  const action = random.chance(0.05) ? failing(scope) : random.pick([shell, shell, pipeline])(scope);
  return { ...action, keys: { ...surroundings(scope, 0.1), ...action.keys } };
}

export function loop(outer: Scope, isRetried: boolean): Action {
  const { random } = outer;
  const isList = random.chance(0.9);
  const over = isList ? listReference(outer) : { text: reference(outer), shape: "other" };
  const [item, index] = [random.maybe(0.3, () => "tide"), random.maybe(0.3, () => "nth")];
  const variables: Result[] = [
    { id: item ?? "item", shape: over.shape === "rows" ? "row" : "other" },
    { id: index ?? "index", shape: "other" },
  ];
  const scope: Scope = {
    ...outer,
    earlier: [outer.earlier[0]!, random.pick(outer.earlier), ...variables, variables[0]!],
    tame: [...outer.tame, `$${index ?? "index"}.json`],
    mayAsk: false,
  };
  const own = surroundings(scope, 0.2);
  let mayFail = !isList;
  const steps: Fields[] = random.list(1, 3, () => {
    const [id, action] = [scope.newId(), innerAction(scope)];
    const when = random.maybe(0.3, () => condition(scope));
    mayFail ||= action.mayFail ?? false;
    scope.earlier.push({ id, shape: action.shape === "row" ? "row" : "other" });
    return { id, ...action.keys, when };
  });
  if (isRetried) steps.push({ id: scope.newId(), run: flaky(scope) });
  const keys = {
    for_each: over.text,
    item_var: item,
    index_var: index,
    batch_size: random.maybe(0.3, () => random.integer(1, 3)),
    pause_ms: random.maybe(0.3, () => random.pick([0, 5, 2.5])),
    ...own,
    steps,
  };
  return { keys, shape: "list", mayFail };
}

export function parallel(outer: Scope): Action & { branches: Result[] } {
  const { random } = outer;
  // Branches that shared a key would race.
  const scope = { ...outer, mayAsk: false, statePrefix: undefined };
  const wait = random.pick(["all", "any", undefined]);
  const isLate = wait !== "any" && random.chance(0.08);
  const actions = random.list(1, wait === "any" ? 1 : 3, () => innerAction(scope));
  if (wait === "any" || isLate) actions.splice(random.integer(0, 1), 0, { keys: { run: SLOW }, shape: "other" });
  const branches = actions.map((action) => ({ ...action, id: scope.newId() }));
  const timeout = isLate ? 200 : random.maybe(0.2, () => 60_000);
  return {
    keys: {
      parallel: { wait, timeout_ms: timeout, branches: branches.map(({ id, keys }) => ({ id, ...keys })) },
      ...surroundings(scope, 0.2),
    },
    shape: "other",
    mayFail: isLate || actions.some(({ mayFail }) => mayFail),
    branches: branches.map(({ id, shape }) => ({ id, shape })),
  };
}
