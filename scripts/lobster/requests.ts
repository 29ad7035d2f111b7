// Gates and inputs.
import { printing, stdin, type Action } from "./commands.ts";
import { anything, list } from "./data.ts";
import { OWN_PROMPT } from "./deliberate.ts";
import { FORMS } from "./forms.ts";
import { toJson, type Value } from "./notation.ts";
import type { Scope } from "./scope.ts";

export const approval = ({ random }: Scope) =>
  random.either<Value>(
    () => random.pick([true, "required", "Go on?", "要繼續嗎？", false]),
    () => ({
      prompt: random.maybe(0.7, () => "Send these?"),
      items: random.maybe(0.4, () => list(random)),
      preview: random.maybe(0.4, () => random.pick(["In short", " spaced\n", ""])),
      ...random.maybe(0.2, () =>
        random.pick([{ required_approver: "owner" }, { initiatedBy: "robin", requireDifferentApprover: true }]),
      ),
    }),
  );

/** A gate that runs nothing, or whose command words the request. */
export function gate(scope: Scope): Action {
  const { random } = scope;
  if (random.chance(0.6)) {
    const keys = { approval: approval(scope) || true, stdin: random.maybe(0.7, () => stdin(scope)) };
    return { keys, shape: "other" };
  }
  const request = {
    prompt: OWN_PROMPT,
    items: random.maybe(0.5, () => list(random)),
    preview: random.maybe(0.5, () => "Its own preview"),
  };
  const run = printing(toJson(random.pick([request, { requiresApproval: request }])));
  return { keys: { run, approval: approval(scope) }, shape: "other" };
}

export function input(scope: Scope): Action {
  const { random } = scope;
  const { schema, valid } = random.pick(FORMS);
  const defaults = random.maybe(0.3, () => (random.chance(0.8) ? random.pick(valid) : anything(random)));
  return {
    keys: {
      input: { prompt: "Which one?", responseSchema: schema, defaults },
      stdin: random.maybe(0.4, () => stdin(scope)),
    },
    shape: "answer",
  };
}
