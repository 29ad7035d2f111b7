// Takes one case through both engines, giving each the same answers.
import { isDeepStrictEqual } from "node:util";
import type { Gateway } from "../../end2end/support/gateway.ts";
import type { Case } from "./cases.ts";
import { comparable } from "./deliberate.ts";
import { headway, lobster, type Envelope } from "./engines.ts";
import { answersTo } from "./forms.ts";
import { toJson } from "./notation.ts";
import { Random } from "./random.ts";

export interface Exchange {
  /** The flags of the resume; none for the run. */
  answer: string[];
  lobster: Envelope;
  headway: Envelope;
}

export interface Comparison {
  /** Ends at the first difference. */
  exchanges: Exchange[];
  agrees: boolean;
}

export async function compare(gateway: Gateway, example: Case): Promise<Comparison> {
  const [theirs, ours] = [await lobster(gateway, example), await headway(gateway, example)];
  const random = new Random(example.seed);
  let latest: Exchange = { answer: [], lobster: await theirs.run(), headway: await ours.run() };
  const exchanges = [latest];
  // Two failures would otherwise hide that Headway refused a sound file, or that a faulty one is not faulty.
  const isJudgedRightly = example.isValid ? latest.headway.error?.type !== "parse_error" : !latest.headway.ok;
  if (!isJudgedRightly) return { exchanges, agrees: false };

  while (isSame(latest) && tokenOf(latest.lobster)) {
    const waiting = latest;
    for (const answer of answers(random, waiting.lobster)) {
      latest = {
        answer,
        lobster: await theirs.resume(tokenOf(waiting.lobster), answer),
        headway: await ours.resume(tokenOf(waiting.headway), answer),
      };
      exchanges.push(latest);
      if (!isSame(latest)) break;
    }
  }
  return { exchanges, agrees: isSame(latest) };
}

const isSame = ({ lobster, headway }: Exchange) =>
  headway.error?.type !== "no_envelope" &&
  isDeepStrictEqual(comparable(lobster, lobster), comparable(headway, lobster));

const tokenOf = ({ requiresApproval, requiresInput }: Envelope) =>
  (requiresApproval ?? requiresInput)?.resumeToken ?? "";

/** All but the last leave the request open. */
function answers(random: Random, { requiresInput }: Envelope): string[][] {
  if (!requiresInput) return [["--approve", random.chance(0.85) ? "yes" : "no"]];
  if (random.chance(0.05)) return [["--cancel"]];
  const { valid, invalid } = answersTo(requiresInput.responseSchema);
  const responses = random.chance(0.3) ? [random.pick(invalid), random.pick(valid)] : [random.pick(valid)];
  return responses.map((response) => ["--response-json", toJson(response)]);
}
