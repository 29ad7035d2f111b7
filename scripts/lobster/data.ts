// The values that steps print and stages work on.
import { Digits, type Fields, type Value } from "./notation.ts";
import type { Random } from "./random.ts";

const spelled = (...texts: string[]) => texts.map((text) => new Digits(text));

export const WORDS = ["ebb", "flood", "Slack", "neap-tide"];
const TEXTS = [
  ...WORDS,
  ...["", " padded ", "a,b,c", "two words", "it's", 'say "when"', "x|y", "back\\slash", "line\nbreak", "tab\there"],
  ...["基隆港", "Straße", "éclair", "wave 🌊", "ｚ", "7", "10", "1.50", " 3 ", "0x10", "true", "null", "[1]"],
];
const NUMBERS = [0, 1, 2, 3, 7, 10, -4, 250, 2.5, 0.125, 1.005, -0.5, ...spelled("1.50", "2.0", "1e3", "1e21", "1e-7")];
/** They are in the same order as numbers and as text, so a sort among other types is well defined. */
const SMALL_NUMBERS = [0, 1, 2, 7, ...spelled("1.50", "3.0")];
const TIMES = [
  ...["2026-03-09T04:05:06Z", "2026-03-09", "2026-12-31T23:30:00.250-02:00", "2026-03-09T04:05"],
  ...["Mon, 09 Mar 2026 04:05:06 +0800", "1773029106000", 1773029106000, 0, "soon", null],
];

/** Into a row. Some lead nowhere. */
export const PATHS = [
  ...["id", "id", "name", "name", "kind", "kind", "depth", "depth", "open", "mixed", "mixed", "tags", "tags.0"],
  ...["tags.length", "name.length", "port", "port.code", "port.berth.size", "absent", "absent.deeper"],
];

export const text = (random: Random) => random.pick(TEXTS);

export const number = (random: Random) => random.pick(NUMBERS);

export const scalar = (random: Random) =>
  random.pick<Value>([text(random), text(random), random.pick(SMALL_NUMBERS), random.pick([true, false, null])]);

export const mixed = (random: Random): Value =>
  random.chance(0.75) ? scalar(random) : random.pick<Value>([[], {}, [1], ["ebb", null, [2, 3]], { code: "ebb" }]);

export function row(random: Random): Fields {
  const often = (make: () => Value) => random.maybe(0.8, () => (random.chance(0.08) ? null : make()));
  const seldom = (make: () => Value) => random.maybe(0.5, make);
  return {
    id: random.integer(1, 4),
    name: often(() => text(random)),
    kind: often(() => random.pick(WORDS)),
    depth: often(() => number(random)),
    open: seldom(() => random.chance(0.5)),
    mixed: often(() => mixed(random)),
    tags: seldom(() => random.list(0, 3, () => scalar(random))),
    port: seldom(() => ({ code: random.pick(WORDS), berth: seldom(() => ({ size: number(random) })) })),
    time: often(() => random.pick(TIMES)),
  };
}

export const rows = (random: Random) => random.list(2, 4, () => row(random));

export const list = (random: Random) =>
  random.either<Value[]>(
    () => rows(random),
    () => random.list(0, 1, () => row(random)),
    () => random.list(0, 4, () => mixed(random)),
    () => random.list(2, 4, () => text(random)),
    () => random.list(2, 12, () => number(random)),
  );

export const anything = (random: Random) => random.pick([list, row, mixed])(random);

/** What a model call reports. A priced one costs from a fraction of a cent to a few dollars. */
export function usage(random: Random): Fields {
  const [input, output] = random.pick([
    ["inputTokens", "outputTokens"],
    ["input_tokens", "output_tokens"],
    ["prompt_tokens", "completion_tokens"],
  ] as const);
  const tokens = () => random.pick([0, 1000, 40_000, 100_000, "20000", 999.9, -5]);
  return {
    model: random.pick(["gpt-4o", "gpt-4o", "gpt-4o-mini", "gpt-4-turbo", "claude-haiku-3-5", "unpriced", undefined]),
    usage: { [input]: tokens(), [output]: tokens() },
  };
}
