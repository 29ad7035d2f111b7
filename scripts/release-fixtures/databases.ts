// Saves a stopped gateway's store, and refuses one that leaves a table empty.

import { copyFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Process } from "../../end2end/support/process.ts";

/** Their rows tell running gateways of each other, and mean nothing once all have stopped. */
const PASSING_TABLES = ["gateways", "relay"];

async function requireRows(query: (sql: string) => Promise<string>, tablesSql: string) {
  const tables = (await query(tablesSql)).trim().split("\n");
  for (const table of tables.filter((name) => !PASSING_TABLES.includes(name))) {
    if (Number(await query(`SELECT COUNT(*) FROM ${table}`)) === 0) {
      throw new Error(`the table ${table} is empty; let scripts/release-fixtures write its kind of record`);
    }
  }
}

export async function saveSqlite(stateDir: string, file: string) {
  // A clean stop has emptied the WAL, so this one file is the whole store.
  const store = join(stateDir, "headway.db");
  await copyFile(store, file);
  const query = (sql: string) => new Process("sqlite3", [`file:${file}?immutable=1`, sql]).succeeded();
  await requireRows(query, "SELECT name FROM sqlite_master WHERE type = 'table'");
}

export async function savePostgres(url: string, file: string) {
  const query = (sql: string) => new Process("psql", ["--no-psqlrc", "-At", "-c", sql, url]).succeeded();
  await requireRows(query, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()");
  // The relay repeats every event, and would be most of the dump. The gateway prunes it in the same way.
  await query("DELETE FROM relay WHERE seq < (SELECT MAX(seq) - 2 FROM relay)");
  const dump = await new Process("pg_dump", ["--inserts", "--no-owner", "--no-privileges", url]).succeeded();
  // Only psql knows the first two, and only PostgreSQL 17 and later the third.
  await writeFile(file, dump.replace(/^(\\restrict|\\unrestrict|SET transaction_timeout) .*\n/gm, ""));
}
