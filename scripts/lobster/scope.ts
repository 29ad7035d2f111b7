// What a step may use where it stands, and references to the results before it.
import { PATHS } from "./data.ts";
import type { Random } from "./random.ts";

/** What a result holds if its step succeeds. */
export type Shape = "rows" | "list" | "row" | "answer" | "other";

export interface Result {
  id: string;
  shape: Shape;
}

export interface Scope {
  random: Random;
  /** By path. Generators add the files that their steps need. */
  files: Record<string, string>;
  newId: () => string;
  earlier: Result[];
  /** References whose text has no quote, bar, space or leading dashes. */
  tame: string[];
  /** Absent where steps must keep no state. */
  statePrefix?: string;
  mayAsk: boolean;
  maySpend: boolean;
  /** How many workflows stand around this one. */
  depth: number;
}

const FLAGS = ["approved", "skipped", "error"];
const ANSWER_PATHS = ["response", "response", "response.decision", "response.count", "response.0", "subject"];
const ODD_PATHS = ["json.length", "json.9", "stdout.length", "stderr", "id", "approvedBy", "response", "subject.0.id"];

export function reference({ random, earlier }: Scope) {
  const { id, shape } = random.pick(earlier);
  const inside = {
    rows: `json.${random.integer(0, 2)}.${random.pick(PATHS)}`,
    list: `json.${random.integer(0, 2)}`,
    row: `json.${random.pick(PATHS)}`,
    answer: random.pick(ANSWER_PATHS),
    other: "json",
  }[shape];
  return `$${id}.${random.pick([inside, inside, inside, inside, "json", "stdout", random.pick(FLAGS), random.pick(ODD_PATHS)])}`;
}

/** The first step of every workflow prints rows, so there is always one. */
export function listReference({ random, earlier }: Scope) {
  const { id, shape } = random.pick(earlier.filter(({ shape }) => shape === "rows" || shape === "list"));
  return { text: `$${id}.json`, shape };
}

export function textWithReferences(scope: Scope) {
  const { random } = scope;
  const others = ["${word}", "${max-rows}", "${note}", "${unset}", "${unknown}", "$nobody.json", "$5", "$", "plain"];
  const piece = () => (random.chance(0.65) ? reference(scope) : random.pick(others));
  return `${random.pick(["<", "got ", " ["])}${random.list(1, 3, piece).join(random.pick([" ", ", ", ". ", "/"]))}`;
}

/** Text that shows all that is known of the earlier steps. */
export function summary({ earlier }: Scope) {
  const paths = ["stdout", "json", "response", "subject", ...FLAGS];
  return earlier.map(({ id }) => `${id}: ${paths.map((path) => `${path}=<$${id}.${path}>`).join(" ")}`).join("\n");
}
