// What the disk allows: SQLite alone, committing one card-sized row at a time and syncing each.
import { join } from "node:path";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { typicalCard } from "./gateways.ts";
import { scaled } from "./size.ts";

const COMMITS = scaled(5000);

/** Commits a second, in a file beside the gateway's own. */
export async function measureSqliteAlone(gateway: Gateway) {
  const commit = (_: unknown, count: number) =>
    `REPLACE INTO cards VALUES (1, '${JSON.stringify(typicalCard(count))}');`;
  const input = [
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE cards (id INTEGER PRIMARY KEY, record TEXT);",
    ...Array.from({ length: COMMITS }, commit),
  ].join("\n");
  const started = performance.now();
  await gateway.spawn("sqlite3", ["-bail", join(gateway.folder, "alone.db")], { input }).succeeded();
  return COMMITS / ((performance.now() - started) / 1000);
}
