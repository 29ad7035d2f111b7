// What Headway is held against in the same run: SQLite alone, and OpenClaw.
import { join } from "node:path";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { inRepository } from "../../end2end/support/paths.ts";
import { Process } from "../../end2end/support/process.ts";
import { typicalCard } from "./gateways.ts";
import type { SharedFigures } from "./report.ts";
import { scaled } from "./size.ts";

const COMMITS = scaled(5000);

/** Synced commits of a card-sized row a second, in a file beside the gateway's own. */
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

/** In a network that has only loopback, so that it cannot call home whatever its settings say. */
export async function measureOpenClaw() {
  const asRoot = process.getuid?.() === 0 ? [] : ["--user", "--map-root-user"];
  const offline = [...asRoot, "--net", "sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', "sh"];
  const script = [inRepository("node_modules/.bin/tsx"), inRepository("scripts/benchmark/openclaw.ts")];
  return JSON.parse(await new Process("unshare", [...offline, ...script]).succeeded()) as SharedFigures;
}
