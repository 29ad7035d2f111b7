// The schemas of inputs, and answers to them.
import { isDeepStrictEqual } from "node:util";
import type { Fields, Value } from "./notation.ts";

interface Form {
  schema: Fields;
  valid: Value[];
  invalid: Value[];
}

export const FORMS: Form[] = [
  {
    schema: {
      type: "object",
      properties: { decision: { enum: ["ebb", "flood"] }, count: { type: "integer", minimum: 1 } },
      required: ["decision"],
      additionalProperties: false,
    },
    valid: [{ decision: "ebb" }, { decision: "flood", count: 2 }, { count: 10, decision: "ebb" }],
    invalid: [{}, { decision: "neap" }, { decision: "ebb", count: 1.5 }, { decision: "ebb", more: 1 }, "ebb"],
  },
  { schema: { type: "string", minLength: 2 }, valid: ["ebb", "基隆港", "10", "[1]"], invalid: ["🌊", 10, null] },
  { schema: { type: "array", items: { type: "number" } }, valid: [[], [2], [3, 1.5]], invalid: [["2"], {}] },
  { schema: { type: ["boolean", "null", "number"] }, valid: [true, false, null, 0, 2], invalid: ["true", []] },
];

/** For the schema that the ask stage has by default. */
const DECISIONS: Omit<Form, "schema"> = {
  valid: [{ decision: "approve" }, { decision: "redraft", feedback: "Shorter" }],
  invalid: [{ decision: "maybe" }, {}],
};

export const answersTo = (schema: unknown) => FORMS.find((form) => isDeepStrictEqual(form.schema, schema)) ?? DECISIONS;
