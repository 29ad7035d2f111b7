// The matrix's command line.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { CLIENTS } from "../clients/index.mjs";
import { SCENES_FROM_AFAR } from "./afar.mjs";
import { SCENES } from "./moments.mjs";

const USAGE = `Usage: scripts/real-clients [${Object.keys(CLIENTS).join("|")}]... [--only NAME,...] [--record DIR]`;

function parse() {
  const options = { only: { type: "string", default: "" }, record: { type: "string" } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });

  const stranger = positionals.find((name) => !Object.hasOwn(CLIENTS, name));
  if (stranger !== undefined) throw new Error(`there is no client "${stranger}"`);

  // A recording holds no orders, so its replay could not come to the same states.
  const scenes = values.record ? SCENES : [...SCENES, ...SCENES_FROM_AFAR];
  const all = scenes.flatMap(({ moments }) => moments);
  const parts = values.only.split(",").map((part) => part.trim().toLowerCase());
  const matches = (moment, part) => moment.name.toLowerCase().includes(part);
  const unmatched = parts.find((part) => !all.some((moment) => matches(moment, part)));
  if (unmatched) throw new Error(`no moment has "${unmatched}" in its name`);

  return {
    clients: positionals.length > 0 ? [...new Set(positionals)] : Object.keys(CLIENTS),
    moments: all.filter((moment) => parts.some((part) => matches(moment, part))),
    recordDir: values.record && resolve(values.record),
  };
}

export function readOptions() {
  try {
    return parse();
  } catch (error) {
    console.error(`error: ${error.message}\n${USAGE}`);
    process.exit(2);
  }
}
