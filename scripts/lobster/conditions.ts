import { WORDS } from "./data.ts";
import { reference, type Scope } from "./scope.ts";

const LITERALS = [
  ...["0", "1", "2", "3", "10", "-4", "1.5", "1.50", "007", "true", "false", "null"],
  ...[
    '"2"',
    "'10'",
    '" 3 "',
    '"1e1"',
    '""',
    '"ebb"',
    "'two words'",
    "'it\\'s'",
    '"say \\"when\\""',
    '"基隆港"',
    '"a && b"',
  ],
];
const OPERATORS = ["==", "==", "!=", "!=", "<", "<=", ">", ">="];

export function condition(scope: Scope) {
  const { random } = scope;
  return random.chance(0.1) ? random.pick([true, false, "true", " false ", null]) : expression(scope, 2);
}

function expression(scope: Scope, depth: number): string {
  const { random } = scope;
  if (depth === 0 || random.chance(0.45)) return test(scope);
  const inner = () => expression(scope, depth - 1);
  return random.either(
    () => `${inner()} && ${inner()}`,
    () => `${inner()} || ${inner()}`,
    () => `(${inner()})||${inner()}`,
    () => `!(${inner()})`,
    () => `(${inner()}) == ${random.pick(["true", "false"])}`,
  );
}

function test(scope: Scope) {
  const { random, earlier } = scope;
  const not = () => random.pick(["", "", "", "", "!", "!!"]);
  if (random.chance(0.1)) {
    return `${not()}$${random.pick(earlier).id}.${random.pick(["approved", "skipped", "error", "errorMessage"])}`;
  }
  if (random.chance(0.2)) return not() + reference(scope);
  const left = random.chance(0.85) ? reference(scope) : random.pick(LITERALS);
  const right = random.pick([random.pick(LITERALS), random.pick(LITERALS), random.pick(WORDS), reference(scope), left]);
  return [not() + left, random.pick(OPERATORS), right].join(random.pick([" ", " ", ""]));
}
