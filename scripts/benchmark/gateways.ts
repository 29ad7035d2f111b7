// Throwaway gateways, and filling a SQLite store far faster than the protocol could.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Gateway } from "../../end2end/support/gateway.ts";
import { doing, done, keyOf, todo } from "../../end2end/support/wire.ts";

/** A bar, a sentence and five steps. */
export const typicalCard = (count: number) => ({
  markdown: `<progress aria-label="Checks" value="${count % 100}" max="100"></progress>\n\nWrite ${count}. No blocker.`,
  plan: [done, done, doing, todo, todo].map((withStatus, index) =>
    withStatus(`Carry out step ${index + 1} of the task`),
  ),
});

/** Lends `use` a gateway that has not been started. */
export async function withGateway<T>(databaseUrl: string | undefined, use: (gateway: Gateway) => Promise<T>) {
  const gateway = await Gateway.create({ databaseUrl });
  try {
    return await use(gateway);
  } finally {
    await gateway.dispose();
  }
}

/** Stops the gateway, lets `change` run SQL on its store, and starts it again. */
export async function whileStopped(gateway: Gateway, change: (store: Store) => Promise<unknown>) {
  await gateway.stop();
  await change(new Store(gateway));
  await gateway.start();
}

/** Waits until the gateway has indexed the copied sessions, which it does in the background. */
export async function untilIndexed(gateway: Gateway) {
  const stale = `SELECT COUNT(*) FROM search_entries WHERE grams IS NULL AND session_key LIKE '${keyOf("copy-")}%';`;
  while (Number(await new Store(gateway).run(stale)) > 0) await sleep(500);
}

class Store {
  constructor(private readonly gateway: Gateway) {}

  run(sql: string) {
    return this.gateway
      .spawn("sqlite3", ["-bail", join(this.gateway.stateDir, "headway.db")], { input: sql })
      .succeeded();
  }

  /**
   * Copies the one row that the gateway wrote and `where` finds, so that the copies follow the stored format.
   * `changes` are SQL expressions, in which `n` counts from `first` to `last`.
   */
  async copyRow(table: string, where: string, first: number, last: number, changes: Record<string, string>) {
    const columns = (await this.run(`SELECT name FROM pragma_table_info('${table}');`)).trim().split("\n");
    await this.run(`
      PRAGMA journal_mode = OFF; PRAGMA cache_size = -1000000;
      CREATE TEMP TABLE original AS SELECT * FROM ${table} WHERE ${where};
      WITH RECURSIVE numbers(n) AS (SELECT ${first} UNION ALL SELECT n + 1 FROM numbers WHERE n < ${last})
      INSERT INTO ${table} (${columns.join()})
      SELECT ${columns.map((column) => changes[column] ?? column).join()} FROM numbers, original;
      PRAGMA journal_mode = WAL;
    `);
  }

  /** Copies the session `original` as `copy-<n>`, each a little older than the one before, from an hour ago. */
  async copySession(first: number, last: number) {
    const [original, key, id] = [keyOf("original"), `'${keyOf("copy-")}' || n`, "'session-' || n"];
    const renamed = (column: string) => `replace(${column}, '${original}', ${key})`;
    await this.copyRow("sessions", `session_key = '${original}'`, first, last, {
      session_key: key,
      display_key: key,
      updated_at: "updated_at - 3600000 - n",
      search_text: "replace(search_text, 'original', 'copy-' || n)",
      record: `json_set(${renamed("record")}, '$.sessionId', ${id}, '$.label', 'Copy ' || n, '$.updatedAt', updated_at - 3600000 - n)`,
    });
    const isOriginal = `session_id = (SELECT json_extract(record, '$.sessionId') FROM sessions WHERE session_key = '${original}')`;
    await this.copyRow("card_revisions", isOriginal, first, last, { session_id: id, record: renamed("record") });
  }
}
