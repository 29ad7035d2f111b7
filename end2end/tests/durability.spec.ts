import type { Gateway } from "../support/gateway.ts";
import { DATABASES, expect, test } from "../support/test.ts";
import type { Card } from "../support/wire.ts";

const KILLS = 20;
const WRITERS = Array.from({ length: 16 }, (_, index) => `writer-${index}`);

/** Kills the gateway in mid-flow after `writes` acknowledgements; returns what each writer was told. */
async function writeUntilKilled(gateway: Gateway, round: number, writes: number) {
  let remaining = writes;
  const keepWriting = async (session: string) => {
    const acknowledged: (Card | null)[] = [];
    for (;;) {
      try {
        acknowledged.push(await gateway.put(session, { markdown: `Round ${round}, write ${acknowledged.length}` }));
      } catch (error) {
        if (remaining > 0) throw error;
        return { session, acknowledged };
      }
      remaining -= 1;
      if (remaining === 0) await gateway.stop("SIGKILL");
    }
  };
  return Promise.all(WRITERS.map(keepWriting));
}

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test(`${KILLS} kills under ${WRITERS.length} writers lose no acknowledged write`, async ({ gateway }) => {
      test.slow();
      for (const session of WRITERS) await gateway.createSession(session, session);

      for (let round = 0; round < KILLS; round += 1) {
        // The count varies to move the kill around, and stays below the 200 revisions that history keeps.
        const writers = await writeUntilKilled(gateway, round, 40 + 5 * round);
        await gateway.start("0");

        for (const { session, acknowledged } of writers) {
          const history = await gateway.history(session);
          expect(history, `${session} after kill ${round + 1}`).toEqual(expect.arrayContaining(acknowledged));
          const current = await gateway.card(session);
          expect(current?.revision ?? 0).toBeGreaterThanOrEqual(acknowledged.at(-1)?.revision ?? 0);
        }
      }
    });
  });
}
