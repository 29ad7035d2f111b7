// The text of the template stage.
import { PATHS } from "./data.ts";
import type { Random } from "./random.ts";

const FILTERS = [
  ...["upper", "lower", "trim", "first", "last", "length", "json", "string"],
  ...["truncate", "truncate 0", "truncate 3", "truncate 6", "truncate -2", "truncate 4px"],
  ...['replace "a" "A"', "replace e", "replace ' ' _", 'replace "|" "\\""', 'replace "" -'],
  ...["split", "split ,", 'split " "', "split b | last", "split , | join +"],
  ...["join", "join -", 'join " | "', "join ''"],
  ...["default none", 'default "not given"', "default", "default 0"],
  ...["round", "round 1", "round 2"],
];
const DATE_FILTERS = ["date", "date YYYY-MM-DD", 'date "DD/MM HH:mm:ss"', "date 'YYYY YYYY'"];

export function template(random: Random) {
  const placeholders = random.list(1, 4, () => placeholder(random));
  return random.pick(["", "", "· ", "{ ", "#"]) + placeholders.join(random.pick([" ", ": ", " | ", ""]));
}

function placeholder(random: Random) {
  const filters = (most: number) => random.list(0, most, () => random.pick(FILTERS));
  const chain = random.chance(0.15)
    ? ["time", "default soon", random.pick(DATE_FILTERS), ...filters(1)]
    : [random.chance(0.25) ? random.pick([".", "this"]) : random.pick(PATHS), ...filters(2)];
  const space = random.pick(["", " "]);
  return `{{${space}${chain.join(`${space}|${space}`)}${space}}}`;
}
