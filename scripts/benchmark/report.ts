// Headway's targets, and the table that holds the measurements against them.
import { availableParallelism, cpus, type } from "node:os";

interface Target {
  name: string;
  unit: string;
  atLeast?: number;
  atMost?: number;
}

/** `detail` is shown for its round in place of the value. */
export type Measurement = Target & { value: number; detail?: string };

const TARGETS = {
  sqliteAlone: { name: "SQLite alone, one synced commit at a time", unit: "/s" },
  putSequential: { name: "`putSequential`", unit: "/s" },
  putRatio: { name: "`putSequential`, against SQLite alone", unit: "×", atLeast: 0.4 },
  put32: { name: "`put32`", unit: "/s" },
  get32: { name: "`get32`", unit: "/s" },
  visible1: { name: "`visible1`, median", unit: " ms" },
  visible100: { name: "`visible100`, median", unit: " ms" },
  readySeconds: { name: "start to ready", unit: " s" },
  idleMib: { name: "idle memory", unit: " MiB" },
  firstLoadMb: { name: "first page load, size", unit: " MB", atMost: 1 },
  firstLoadRequests: { name: "first page load, requests", unit: "", atMost: 8 },
  cardVisibleSeconds: { name: "card visible at 1.6 Mbit/s and 150 ms", unit: " s", atMost: 0.6 },
  hookMs: { name: "a hook, from its start to its exit, median", unit: " ms", atMost: 20 },
  textHookMs: { name: "a hook with `--text`, median", unit: " ms", atMost: 20 },
  lonelyHookMs: { name: "a hook with `--text` and the gateway down, median", unit: " ms", atMost: 20 },
  companionMib: { name: "companion of ten conversations, five in mid-turn: memory", unit: " MiB", atMost: 15 },
  companionCpuPercent: { name: "companion of ten conversations, five in mid-turn: idle CPU", unit: "%", atMost: 0.5 },
  pipeCatSeconds: { name: "a gigabyte of lines through `cat`, median", unit: " s" },
  pipeRatio: { name: "a gigabyte of lines through `headway run`, against `cat`", unit: "×", atMost: 1.2 },
  pipeMib: { name: "a gigabyte of lines through `headway run`: peak memory", unit: " MiB" },
  flowWrites32: { name: "flow revisions, 32 controllers", unit: "/s" },
  threeStepFlows: { name: "three-step flows with outside workers", unit: "/s" },
  flowRatio: { name: "their durable writes, against SQLite alone", unit: "×", atLeast: 1.5 },
  flowListMs: { name: "`tasks flow list`, 100 flows of three tasks", unit: " ms", atMost: 50 },
  waitingCpuPercent: { name: "100,000 waiting flows: idle CPU", unit: "%", atMost: 0.5 },
  waitingLookupMs: { name: "100,000 waiting flows: `flows.get`, median", unit: " ms", atMost: 1 },
  waitingLookupRatio: { name: "100,000 waiting flows: `flows.get` against none waiting", unit: "×", atMost: 1.25 },
  layoutShift: { name: "layout shift on load, worst page", unit: "", atMost: 0.01 },
  overviewReadyMs: { name: "overview of 1,000 sessions: until interactive", unit: " ms" },
  overviewFrames: { name: "overview of 1,000 sessions, 50 updates a second: frames", unit: "/s", atLeast: 55 },
  overviewSlowFrameMs: {
    name: "overview of 1,000 sessions, 50 updates a second: frame, 99th percentile",
    unit: " ms",
    atMost: 50,
  },
  diffOpenMs: { name: "a diff of 256 KiB: until it is open", unit: " ms", atMost: 200 },
  transcriptVisibleMs: { name: "transcript of 5,000 messages: until the last is visible", unit: " ms", atMost: 200 },
  transcriptReadyMs: { name: "transcript of 5,000 messages: until interactive", unit: " ms" },
  readersHeardMs: { name: "5,000 readers: until all have heard of a write, median", unit: " ms", atMost: 100 },
  readersReadMs: { name: "5,000 readers: until all have also read it back, median", unit: " ms" },
  readersMib: { name: "5,000 readers: memory", unit: " MiB", atMost: 300 },
} satisfies Record<string, Target>;

type Figures = Partial<Record<keyof typeof TARGETS, number>>;

export const againstTargets = (figures: Figures): Measurement[] =>
  Object.entries(TARGETS).flatMap(([key, target]) => {
    const value = figures[key as keyof Figures];
    return value === undefined ? [] : { ...target, value };
  });

/** Headway's figure over OpenClaw's, or for a time or a size the other way round, so that more is always better. */
const LEADS = {
  putSequential: { unit: "× as many", atLeast: 8 },
  put32: { unit: "× as many", atLeast: 20 },
  get32: { unit: "× as many", atLeast: 50 },
  visible1: { unit: "× as fast", atLeast: 8 },
  visible100: { unit: "× as fast", atLeast: 35 },
  readySeconds: { unit: "× as fast", atLeast: 300 },
  idleMib: { unit: "× as small", atLeast: 30 },
};

export type SharedFigures = Record<keyof typeof LEADS, number>;

export const againstOpenClaw = (ours: SharedFigures, theirs: SharedFigures): Measurement[] =>
  (Object.keys(LEADS) as (keyof SharedFigures)[]).flatMap((key) => {
    const { name, unit } = TARGETS[key];
    const value = unit === "/s" ? ours[key] / theirs[key] : theirs[key] / ours[key];
    return [
      { name: `OpenClaw: ${name}`, unit, value: theirs[key] },
      { name: `${name}, against OpenClaw`, ...LEADS[key], value },
    ];
  });

export const format = (value: number) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(share * values.length)] ?? NaN;

export const median = (values: number[]) => percentile(values, 0.5);

function verdict({ unit, atLeast, atMost }: Target, value: number) {
  const word = (isMet: boolean) => (isMet ? "yes" : "**no**");
  if (atLeast !== undefined) return [`≥ ${format(atLeast)}${unit}`, word(value >= atLeast)];
  if (atMost !== undefined) return [`≤ ${format(atMost)}${unit}`, word(value <= atMost)];
  return ["", ""];
}

function row(target: Target, rounds: Measurement[]) {
  const middle = median(rounds.map(({ value }) => value));
  const each = rounds.map(({ value, detail }) => detail ?? format(value));
  return `| ${[target.name, format(middle) + target.unit, ...verdict(target, middle), each.join("; ")].join(" | ")} |`;
}

export function report(measurements: Measurement[], database: string) {
  const targets = new Map(measurements.map((measurement) => [measurement.name, measurement]));
  return [
    `${database} on ${type()}, ${availableParallelism()} cores (${cpus()[0]?.model}), Node.js ${process.version}.`,
    "",
    "| Measure | Median | Target | Met | Each round |",
    "|---|--:|--:|---|---|",
    ...[...targets.values()].map((target) =>
      row(
        target,
        measurements.filter(({ name }) => name === target.name),
      ),
    ),
  ].join("\n");
}
