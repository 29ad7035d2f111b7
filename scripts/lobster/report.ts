import type { Case } from "./cases.ts";
import type { Comparison } from "./compare.ts";

export interface Outcome extends Comparison {
  example: Case;
}

export function describeDifference({ example: { seed, files, argsJson }, exchanges }: Outcome) {
  const { lobster, headway } = exchanges.at(-1)!;
  return [
    `=== Seed ${seed} differs`,
    ...Object.entries(files).map(([path, text]) => `--- ${path}\n${text.trimEnd()}`),
    "---",
    argsJson ? `run --args-json ${argsJson}` : "run",
    ...exchanges.slice(1).map(({ answer }) => `resume ${answer.join(" ")}`),
    `Lobster: ${JSON.stringify(lobster)}`,
    `Headway: ${JSON.stringify(headway)}\n`,
  ].join("\n");
}

export function describeTotals(outcomes: Outcome[]) {
  const differing = outcomes.filter(({ agrees }) => !agrees).map(({ example }) => example.seed);
  const agreeing = outcomes.filter(({ agrees }) => agrees);
  const ending = ({ example, exchanges }: Outcome) =>
    example.isValid ? (exchanges.at(-1)!.lobster.status ?? "failed") : "refused as invalid";
  const endings = ["ok", "failed", "cancelled", "refused as invalid"].map(
    (name) => `${agreeing.filter((outcome) => ending(outcome) === name).length} ${name}`,
  );
  const waited = agreeing.filter(({ exchanges }) => exchanges.length > 1).length;
  const seeds = differing.length > 0 ? `: seeds ${differing.sort((a, b) => a - b).join(", ")}` : "";
  return [
    `${agreeing.length} of ${outcomes.length} cases agree: ${endings.join(", ")}. ${waited} of them waited for an answer.`,
    `${differing.length} differ${seeds}.`,
  ].join("\n");
}
