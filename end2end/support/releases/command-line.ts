// Reads the commands and flags of a binary from its help.

import type { Gateway } from "../gateway.ts";

/** The help leaves these out, so each is tried instead. */
const HIDDEN_FLAGS: Record<string, string[]> = { "cron add": ["--exact"], "cron edit": ["--exact"] };

/** The items of each note such as `[aliases: remove, delete]`, where `label` is a pattern. */
function noted(text: string, label: string) {
  const notes = [...text.matchAll(new RegExp(`\\[(?:${label}):\\s([^\\]]*)\\]`, "g"))];
  return notes.flatMap((note) => note[1]!.trim().split(/,\s+/));
}

function section(help: string, heading: string) {
  return new RegExp(`^${heading}:\\n((?:.+\\n?)*)`, "m").exec(help)?.[1] ?? "";
}

/** The help of every command and alias, by its words after `headway`. */
export async function readHelps(gateway: Gateway, words: string[] = [], helps = new Map<string, string>()) {
  const help = await gateway.headway(...words, "-h");
  helps.set(words.join(" "), help);
  const list = section(help, "Commands");
  const names = [...(list.match(/(?<=^ {2})\S+/gm) ?? []), ...noted(list, "alias|aliases")];
  for (const name of names.filter((name) => name !== "help")) await readHelps(gateway, [...words, name], helps);
  return helps;
}

/** The words that a command takes as an argument, such as the clients of `connect`. */
export const argumentValues = (help: string) => noted(section(help, "Arguments"), "possible values");

/** Each command alone, and with each of its flags and argument values. */
export async function readCommands(gateway: Gateway) {
  const commands: string[] = [];
  for (const [command, help] of await readHelps(gateway)) {
    const words = ["headway", command].join(" ").trim();
    const flags = (help.match(/^ {2}(-\w(, --[\w-]+)?| {4}--[\w-]+)/gm) ?? []).flatMap((row) => row.trim().split(", "));
    const aliases = noted(help, "alias|aliases").filter((alias) => alias.startsWith("-"));
    for (const flag of HIDDEN_FLAGS[command] ?? []) {
      if ((await gateway.cli([...command.split(" "), flag, "-h"]).exited).code === 0) flags.push(flag);
    }
    commands.push(words, ...[...argumentValues(help), ...flags, ...aliases].map((word) => `${words} ${word}`));
  }
  return commands;
}
