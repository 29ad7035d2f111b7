// The clients by the names that `headway connect` gives them, and where they are installed.
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import claude from "./claude.mjs";
import codex from "./codex.mjs";
import copilot from "./copilot.mjs";
import gemini from "./gemini.mjs";
import opencode from "./opencode.mjs";

export const CLIENTS = { claude, codex, opencode, gemini, copilot };
export const MODULES = resolve(process.env.REAL_CLIENTS_DIR ?? "", "node_modules");

export function installedVersion(name) {
  const manifest = join(MODULES, CLIENTS[name].package, "package.json");
  return existsSync(manifest) ? JSON.parse(readFileSync(manifest, "utf8")).version : undefined;
}
