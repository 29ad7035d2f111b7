// Where Headway differs from Lobster on purpose.
//
// The comparison ignores:
// - flowId, resumeToken and approvalId;
// - the type and wording of errors;
// - that a gate's preview and the subject of ask are whole, and that a step with its own prompt keeps the
//   preview and the items of its gate.
//
// The generator avoids:
// - the wording of errorMessage;
// - faults that Headway finds before running, unless Lobster is sure to reach them and stop;
// - inserted text that Lobster would read again, as references, quotes, bars, options or several words;
// - references in a structured stdin, in cwd and in prompts, which only Headway fills;
// - env values that are not strings, which Headway passes, and pasting an object argument, which gives JSON;
// - numbers that a float would change, and integer-like keys: Headway keeps their digits and their order;
// - map on an earlier step's own items, which Lobster alters;
// - retry, timeout_ms and on_error on a loop's steps, which only Headway honours;
// - gates and inputs in loops and sub-workflows, and the approve stage, which only Headway allows;
// - sorting by keys that have no consistent order;
// - $ patterns in the replace filter, and dates other than ISO 8601, RFC 2822 and milliseconds, or missing;
// - cutting a character in half, and paths that name a JavaScript method;
// - a number as an id or a condition, which Headway takes;
// - spending in a sub-workflow, where Headway counts every step once;
// - retrying diff.last and state.set, which in Headway find the same "before" each time.
import type { Envelope } from "./engines.ts";

/** The prompt of every step that words its own gate. */
export const OWN_PROMPT = "Asked by the step?";

const LOBSTER_PREVIEW_LENGTH = 2000;

/** The part of `envelope` that must equal that of `reference`, which is Lobster's. */
export function comparable(envelope: Envelope, reference: Envelope): unknown {
  if (!envelope.ok) return { ok: envelope.ok };
  const copy = structuredClone(envelope);
  const { requiresApproval: gate, requiresInput: input } = copy;
  delete copy.flowId;
  for (const request of [gate, input]) {
    delete request?.resumeToken;
    delete request?.approvalId;
  }
  if (gate?.prompt === OWN_PROMPT && reference.requiresApproval?.preview === undefined) delete gate.preview;
  if (gate?.prompt === OWN_PROMPT && reference.requiresApproval?.items?.length === 0) gate.items = [];
  if (gate?.preview) gate.preview = gate.preview.slice(0, LOBSTER_PREVIEW_LENGTH);
  if (typeof input?.subject?.text === "string")
    input.subject.text = input.subject.text.slice(0, LOBSTER_PREVIEW_LENGTH);
  return copy;
}
