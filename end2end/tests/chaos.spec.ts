// Three gateways under seeded faults. HEADWAY_TEST_SEED picks other faults.

import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Cable } from "../support/cable.ts";
import type { Gateway } from "../support/gateway.ts";
import { TAKEOVER, test } from "../support/operating.ts";
import { Peer } from "../support/peer.ts";
import { Pipelines, type Envelope } from "../support/pipelines.ts";
import { expect } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

const SEED = process.env.HEADWAY_TEST_SEED ?? "tides";
const FAULTS = ["kill", "short cut", "kill", "long cut"] as const;
/** The long one outlasts the others' patience. */
const CUT_MS = { "short cut": 1500, "long cut": 12_000 };
const STEPS = ["a", "b", "c", "d"];

const roll = (what: string, sides: number) =>
  createHash("sha256").update(`${SEED} ${what}`).digest().readUInt32BE() % sides;

test.use({ database: "PostgreSQL" });

test("through kills and cut links no write is lost, no reader goes back, and no step runs twice", async ({
  databaseUrl,
  gateway,
  startGateway,
  startLoad,
}) => {
  test.setTimeout(300_000);
  await gateway.stop();
  const cables = await Promise.all([0, 1, 2].map(() => Cable.to(databaseUrl!)));
  const gateways: Gateway[] = [];
  for (const { url } of cables) gateways.push(await startGateway({ databaseUrl: url }));
  const files = new Pipelines(gateway);
  const run = `echo "$HEADWAY_STEP_KEY" >> '${files.path("trail")}'; sleep 0.2`;
  const file = files.path(await files.write(STEPS.map((id) => ({ id, run }))));
  await gateways[0]!.createSession("shared", "Shared");

  const loads = await Promise.all(gateways.map(startLoad));
  const readers = await Promise.all(gateways.map((each) => Peer.connect(each)));
  const [revisions, started, cancelled] = [[] as number[], [] as string[], [] as string[]];
  let isOver = false;
  const work = gateways.map(async (each, index) => {
    for (let round = 0; !isOver; round += 1) {
      // What was not acknowledged may or may not have happened.
      try {
        revisions.push((await each.put("shared", { markdown: `Round ${round} of ${index}` }))!.revision);
        const { flowId } = await each.rpc<Envelope>("pipelines.run", { file, wait: false });
        started.push(flowId);
        await sleep(roll(`pause ${index} ${round}`, 1000));
        if (roll(`cancel ${index} ${round}`, 4) > 0) continue;
        const other = gateways[(index + 1) % 3]!;
        if ((await other.rpc<{ cancelled: boolean }>("flows.cancel", { flowId })).cancelled) cancelled.push(flowId);
      } catch {
        await sleep(200);
      }
    }
  });

  try {
    for (const [round, fault] of FAULTS.entries()) {
      const index = roll(`victim ${round}`, 3);
      const [victim, cable] = [gateways[index]!, cables[index]!];
      await sleep(roll(`moment ${round}`, 2000));
      if (fault === "kill") {
        await victim.stop("SIGKILL");
        await victim.start();
      } else {
        cable.cut();
        await sleep(CUT_MS[fault]);
        cable.mend();
      }
      await loads[index]!.advances();
      readers.push(await Peer.connect(victim));
    }
    isOver = true;
    await Promise.all([...work, ...loads.map((load) => load.stop())]);

    const [witness] = gateways as [Gateway];
    for (const load of loads) await load.expectNothingLost(witness);
    expect(new Set(revisions).size).toBe(revisions.length);
    expect((await witness.card("shared"))!.revision).toBeGreaterThanOrEqual(Math.max(...revisions));
    for (const reader of readers) {
      const heard = reader
        .heard<{ sessionKey: string; revision: number }>("progressCard.changed")
        .filter(({ sessionKey }) => sessionKey === keyOf("shared"))
        .map(({ revision }) => revision);
      expect(heard).toEqual(heard.map((_, position) => heard[0]! + position));
    }

    const statusOf = async (flowId: string) => (await new Pipelines(witness).flow({ flowId })).status;
    const succeeded = [];
    for (const flowId of started) {
      const ends = cancelled.includes(flowId) ? /cancelled/ : /succeeded|cancelled|blocked/;
      await expect.poll(() => statusOf(flowId), TAKEOVER).toMatch(ends);
      if ((await statusOf(flowId)) === "succeeded") succeeded.push(flowId);
    }
    const trail = await files.trail();
    expect(trail.filter((key, position) => trail.indexOf(key) !== position)).toEqual([]);
    expect(succeeded).not.toEqual([]);
    expect(trail).toEqual(expect.arrayContaining(succeeded.flatMap((flowId) => STEPS.map((id) => `${flowId}:${id}`))));
  } finally {
    isOver = true;
    for (const cable of cables) cable.dispose();
  }
});
