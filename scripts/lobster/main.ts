// Compares Headway with Lobster on generated workflows. Run it through scripts/compare-lobster.
import { parseArgs } from "node:util";
import { Gateway } from "../../end2end/support/gateway.ts";
import { generate } from "./cases.ts";
import { compare } from "./compare.ts";
import { describeDifference, describeTotals, type Outcome } from "./report.ts";

const CASES_AT_ONCE = 2;

const { values } = parseArgs({
  options: { seed: { type: "string", default: "1" }, count: { type: "string", default: "400" } },
});
const [first, count] = [Number(values.seed), Number(values.count)];
if (!Number.isSafeInteger(first) || !Number.isSafeInteger(count) || count < 1) {
  throw new Error("--seed takes a whole number, and --count a positive one");
}

const seeds = Array.from({ length: count }, (_, index) => first + index).values();
const outcomes: Outcome[] = [];
const gateway = await Gateway.create();
try {
  await gateway.start("0", ["env", "TZ=UTC"]);
  await Promise.all(Array.from({ length: CASES_AT_ONCE }, work));
} finally {
  await gateway.dispose();
}
console.log(describeTotals(outcomes));
process.exitCode = outcomes.every(({ agrees }) => agrees) ? 0 : 1;

async function work() {
  for (const seed of seeds) {
    const example = generate(seed);
    const outcome = { example, ...(await compare(gateway, example)) };
    outcomes.push(outcome);
    if (!outcome.agrees) console.log(describeDifference(outcome));
    if (outcomes.length % 50 === 0) console.error(`==> ${outcomes.length} of ${count} cases`);
  }
}
