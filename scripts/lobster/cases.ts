import { INVALID } from "./invalid.ts";
import { toJson } from "./notation.ts";
import { Random } from "./random.ts";
import { givenArguments, save, workflow, type Setting } from "./workflows.ts";

export interface Case {
  seed: number;
  /** By path. */
  files: Record<string, string>;
  main: string;
  argsJson?: string;
  isValid: boolean;
}

export function generate(seed: number): Case {
  const random = new Random(seed);
  if (random.chance(0.1)) {
    return { seed, files: { "main.lobster": random.pick(INVALID) }, main: "main.lobster", isValid: false };
  }
  let count = 0;
  const newId = () => `${random.pick(["s", "step-", "Step_"])}${(count += 1)}`;
  const setting: Setting = { random, files: {}, newId, statePrefix: `case${seed}`, depth: 0 };
  const main = save(setting, "main", workflow(setting));
  const argsJson = random.maybe(0.5, () => toJson(givenArguments(random)));
  return { seed, files: setting.files, main, argsJson, isValid: true };
}
