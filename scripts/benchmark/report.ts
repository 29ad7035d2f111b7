// Headway's targets, and the table that holds the measurements against them.
import { availableParallelism, cpus, type } from "node:os";

type Target = { name: string; unit: string } & ({ atLeast: number } | { atMost: number });

const TARGETS = {
  putSequential: { name: "`putSequential`", unit: "/s", atLeast: 2000 },
  put32: { name: "`put32`", unit: "/s", atLeast: 2800 },
  get32: { name: "`get32`", unit: "/s", atLeast: 15_000 },
  visible1: { name: "`visible1`, median", unit: " ms", atMost: 0.8 },
  visible100: { name: "`visible100`, median", unit: " ms", atMost: 7 },
  readySeconds: { name: "start to ready", unit: " s", atMost: 0.1 },
  idleMib: { name: "idle memory", unit: " MiB", atMost: 30 },
  firstLoadMb: { name: "first page load, size", unit: " MB", atMost: 1 },
  firstLoadRequests: { name: "first page load, requests", unit: "", atMost: 8 },
  cardVisibleSeconds: { name: "card visible at 1.6 Mbit/s and 150 ms", unit: " s", atMost: 0.6 },
  flowWrites32: { name: "flow revisions, 32 controllers", unit: "/s", atLeast: 5000 },
  threeStepFlows: { name: "three-step flows with outside workers", unit: "/s", atLeast: 500 },
  flowListMs: { name: "`tasks flow list`, 100 flows of three tasks", unit: " ms", atMost: 50 },
  waitingCpuPercent: { name: "100,000 waiting flows: idle CPU", unit: "%", atMost: 0.5 },
  waitingLookupMs: { name: "100,000 waiting flows: `flows.get`, median", unit: " ms", atMost: 1 },
  waitingLookupRatio: { name: "100,000 waiting flows: `flows.get` against none waiting", unit: "×", atMost: 1.25 },
} satisfies Record<string, Target>;

export type Figures = Record<keyof typeof TARGETS, number>;

const format = (value: number) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;

function row(target: Target, values: number[]) {
  const middle = median(values);
  const [goal, met] = "atLeast" in target
    ? [`≥ ${format(target.atLeast)}`, middle >= target.atLeast]
    : [`≤ ${format(target.atMost)}`, middle <= target.atMost];
  const cells = [target.name, format(middle) + target.unit, goal + target.unit, met ? "yes" : "**no**"];
  return `| ${cells.join(" | ")} | ${values.map(format).join("; ")} |`;
}

export function report(rounds: Figures[], database: string) {
  const measures = Object.keys(TARGETS) as (keyof Figures)[];
  return [
    `${database} on ${type()}, ${availableParallelism()} cores (${cpus()[0]?.model}), Node.js ${process.version}.`,
    "",
    "| Measure | Median | Target | Met | Each round |",
    "|---|--:|--:|---|---|",
    ...measures.map((measure) => row(TARGETS[measure], rounds.map((round) => round[measure]))),
  ].join("\n");
}
