// Writing values as JSON and as YAML.
import type { Random } from "./random.ts";

/** A number that keeps its spelling, such as 1.50. */
export class Digits {
  constructor(readonly text: string) {}
}

export type Value = null | boolean | number | string | Digits | Value[] | Fields;

/** A field that is undefined is not written. */
export interface Fields {
  [key: string]: Value | undefined;
}

const isFields = (value: Value): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Digits);

const entriesOf = (fields: Fields) =>
  Object.entries(fields).filter((entry): entry is [string, Value] => entry[1] !== undefined);

export function toJson(value: Value): string {
  if (value instanceof Digits) return value.text;
  if (Array.isArray(value)) return `[${value.map(toJson).join(", ")}]`;
  if (!isFields(value)) return JSON.stringify(value);
  const members = entriesOf(value).map(([key, member]) => `${JSON.stringify(key)}: ${toJson(member)}`);
  return `{${members.join(", ")}}`;
}

export function toYaml(random: Random, fields: Fields) {
  const lines = (value: Value): string[] => {
    if (Array.isArray(value) && value.length > 0) {
      return value.flatMap((item) => lines(item).map((line, index) => (index === 0 ? "- " : "  ") + line));
    }
    if (!isFields(value) || entriesOf(value).length === 0) return [scalar(random, value)];
    return entriesOf(value).flatMap(([key, member]) => {
      const isBlock = isFields(member) || Array.isArray(member);
      if (!isBlock) return [`${key}: ${scalar(random, member)}`];
      if (key !== "steps" && random.chance(0.3)) return [`${key}: ${toJson(member)}`];
      return [`${key}:`, ...lines(member).map((line) => `  ${line}`)];
    });
  };
  return `${lines(fields).join("\n")}\n`;
}

function scalar(random: Random, value: Value) {
  if (typeof value !== "string" || /[\n\r\t]/.test(value)) return toJson(value);
  const mayBePlain = /^[a-z$][\w$. |=-]*\w$/i.test(value) && !/^(true|false|null)$/i.test(value);
  return mayBePlain ? value : random.pick([toJson(value), `'${value.replaceAll("'", "''")}'`]);
}
