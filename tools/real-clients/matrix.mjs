// Plays each moment in each real client, and prints whether Headway reads it right. scripts/real-clients starts this.
import { realpathSync } from "node:fs";
import { readOptions } from "./matrix/options.mjs";
import { playColumn } from "./matrix/play.mjs";
import { hasFailed, table } from "./matrix/table.mjs";

const { clients, moments, recordDir } = readOptions();
const headway = realpathSync(process.env.HEADWAY_BIN);

const columns = new Map();
for (const name of clients) columns.set(name, await playColumn({ name, headway, recordDir }, moments));

console.log(table(moments, columns));
process.exitCode = [...columns.values()].some((cells) => [...cells.values()].some(hasFailed)) ? 1 : 0;
