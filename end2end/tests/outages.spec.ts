import { stat } from "node:fs/promises";
import { join } from "node:path";
import { Client } from "pg";
import { Cable } from "../support/cable.ts";
import type { Gateway } from "../support/gateway.ts";
import { metric, TAKEOVER, test } from "../support/operating.ts";
import { Peer } from "../support/peer.ts";
import { withOwnPostgres } from "../support/postgres-server.ts";
import { DATABASES, expect } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

test.slow();

async function expectAnnounced(writer: Gateway, reader: Peer, name: string) {
  await writer.createSession(name, name, { markdown: "News" });
  await expect
    .poll(() => reader.heard("progressCard.changed"))
    .toContainEqual({ sessionKey: keyOf(name), revision: 1 });
}

/**
 * A commit's news is kept for 5 to 10 s, and a gateway that missed some closes its sockets.
 * A takeover lasts about as long, so this keeps the news for good.
 */
async function keepRelayed(databaseUrl: string) {
  const database = new Client(databaseUrl);
  await database.connect();
  const rule = (change: string) => `CREATE RULE no_${change} AS ON ${change} TO relay DO INSTEAD NOTHING;`;
  await database.query(rule("delete") + rule("update")).finally(() => database.end());
}

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test("kills under card writers and flow controllers lose nothing", async ({ gateway, startLoad }) => {
      const load = await startLoad(gateway);
      for (let kills = 0; kills < 5; kills += 1) {
        await gateway.stop("SIGKILL");
        await gateway.start();
        await load.advances();
      }
      await load.expectNothingLost();
    });
  });
}

test("a full disk refuses writes and still serves reads, until it is freed", async ({ gateway, startLoad }) => {
  test.skip(process.platform !== "linux", "prlimit is Linux's");
  // A write past the size limit then fails as on a full disk, where it would otherwise end the process.
  await gateway.stop();
  await gateway.start("0", ["sh", "-c", `trap '' XFSZ; exec "$@"`, "sh"]);
  const limitFiles = (bytes: number | "unlimited") =>
    gateway.spawn("prlimit", ["--pid", String(gateway.server.pid), `--fsize=${bytes}:`]).succeeded();
  await gateway.createSession("job", "Job", { markdown: "Kept" });

  // Room for a few commits, and for the first part of the next.
  await limitFiles((await stat(join(gateway.stateDir, "headway.db-wal"))).size + 2_000_001);
  const load = await startLoad(gateway);
  await load.stumbles();
  await limitFiles(1);

  await expect(gateway.put("job", { markdown: "Refused" })).rejects.toThrow(/503.*"retryable":true/);
  expect(await gateway.card("job")).toMatchObject({ revision: 1, markdown: "Kept" });
  await load.checkpoint()(gateway);
  expect(await metric(gateway, "commit_failures_total")).toBeGreaterThan(0);

  await limitFiles("unlimited");
  await load.advances();
  expect(await gateway.put("job", { markdown: "Next" })).toMatchObject({ revision: 2 });
  await gateway.stop("SIGKILL");
  await gateway.start();
  await load.expectNothingLost();
});

test.describe("two gateways", () => {
  test.use({ database: "PostgreSQL" });

  test("both outlast a crash of PostgreSQL, and so does a run", ({ model, startGateway, startLoad }) =>
    withOwnPostgres("off", async (postgres) => {
      const [first, second] = [
        await startGateway({ databaseUrl: postgres.url }),
        await startGateway({ databaseUrl: postgres.url }),
      ];
      const reader = await Peer.connect(second);
      await second.send("job", "Work");
      const request = await model.next();
      const loads = [await startLoad(first), await startLoad(second)];

      await postgres.crash();
      for (const load of loads) await load.stumbles();
      request.says("Written during the outage.");
      await postgres.resume();

      for (const load of loads) await load.advances();
      await expectAnnounced(first, reader, "after");
      await Promise.all([loads[0]!.expectNothingLost(second), loads[1]!.expectNothingLost(first)]);
      await expect
        .poll(async () => JSON.stringify(await first.rpc("chat.history", { sessionKey: keyOf("job") })))
        .toContain("Written during the outage.");
    }));

  test("a leader whose link goes silent is replaced, and catches up once it is back", async ({
    databaseUrl,
    model,
    startGateway,
    startLoad,
  }) => {
    const cable = await Cable.to(databaseUrl!);
    try {
      const [leader, other] = [await startGateway({ databaseUrl: cable.url }), await startGateway()];
      await keepRelayed(databaseUrl!);
      const [reader, guest] = [await Peer.connect(leader), await Peer.connect(leader, await other.createToken("view"))];
      await leader.send("job", "Work");
      const request = await model.next();
      const load = await startLoad(leader);

      cable.cut();
      await load.stumbles();
      await expect.poll(() => other.session("job"), TAKEOVER).toMatchObject({ hasActiveRun: false });
      await other.createSession("meanwhile", "Meanwhile", { markdown: "News" });
      await other.rpc("tokens.revoke", { name: "view" });
      request.calls("progress_card", { markdown: "From a run that was given up" });
      cable.mend();

      await load.advances();
      expect(await guest.closed).toBe(1008);
      await expectAnnounced(other, reader, "after");
      expect(reader.heard("progressCard.changed")).toContainEqual({ sessionKey: keyOf("meanwhile"), revision: 1 });
      await load.expectNothingLost(other);
      expect(await other.card("job")).toBeNull();
    } finally {
      cable.dispose();
    }
  });
});
