import { test } from "../support/automation.ts";
import type { Gateway } from "../support/gateway.ts";
import { HOLD, traced } from "../support/pipelines.ts";
import { DATABASES, expect } from "../support/test.ts";

async function crash(gateway: Gateway) {
  await gateway.stop("SIGKILL");
  await gateway.start("0");
}

const loopThatHoldsAtC = (keys: object) => [
  { id: "list", run: `echo '["a", "b", "c", "d"]'` },
  {
    id: "each",
    for_each: "$list.json",
    steps: [{ id: "work", run: `echo $item.json >> trail; [ $item.json != c ] || { ${HOLD}; }; printf $item.json!` }],
    ...keys,
  },
];
const WHOLE = ["a", "b", "c", "d"].map((item, index) => ({ item, index, work: `${item}!` }));

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    for (const keys of [{ idempotent: true }, { retry: { max: 2 } }]) {
      test(`a kill in a loop repeats only its item, given ${Object.keys(keys)[0]}`, async ({ gateway, pipelines }) => {
        const run = await pipelines.start(loopThatHoldsAtC(keys));
        await expect.poll(() => pipelines.trail()).toContain("c");
        await crash(gateway);
        await pipelines.release();

        await expect.poll(() => pipelines.get(run)).toMatchObject({ status: "ok", output: WHOLE });
        expect(await pipelines.trail()).toEqual(["a", "b", "c", "c", "d"]);
      });
    }

    test("an item of a sub-workflow that may not repeat waits for a retry, whatever became of the file", async ({
      gateway,
      pipelines,
    }) => {
      await pipelines.write(loopThatHoldsAtC({}), "sub.lobster");
      const run = await pipelines.start([{ id: "sub", workflow: "sub.lobster" }]);
      await expect.poll(() => pipelines.trail()).toContain("c");
      await pipelines.write([traced("changed")], "sub.lobster");
      await crash(gateway);
      await pipelines.release();

      await expect.poll(async () => (await pipelines.get(run)).error?.message).toContain("sub/each[2]/work is blocked");
      expect(await pipelines.retry(run)).toMatchObject({ output: WHOLE });
      expect(await pipelines.trail()).toEqual(["a", "b", "c", "c", "d"]);
    });

    test("a kill repeats no branch that had ended, and only those that may", async ({ gateway, pipelines }) => {
      const branches = [
        traced("quick", {}, "echo 1"),
        traced("safe", { idempotent: true }, `${HOLD}; echo 2`),
        traced("risky", {}, `${HOLD}; echo 3`),
      ];
      const run = await pipelines.start([{ id: "all", parallel: { branches } }]);
      await expect.poll(async () => (await gateway.card("pipeline:demo"))?.markdown).toContain("quick done");
      await expect.poll(() => pipelines.trail()).toHaveLength(3);
      await crash(gateway);
      await pipelines.release();

      await expect.poll(async () => (await pipelines.get(run)).error?.message).toContain("all/risky is blocked");
      expect(await pipelines.retry(run)).toMatchObject({ output: [{ quick: 1, safe: 2, risky: 3 }] });
      expect((await pipelines.trail()).sort()).toEqual(["quick", "risky", "risky", "safe", "safe"]);
    });

    test("a change that diff.last found is found again after a kill, and not by the next run", async ({
      gateway,
      pipelines,
    }) => {
      const pipeline = `diff.last --key Prices | exec --json --stdin json --shell 'echo seen >> trail; ${HOLD}; cat'`;
      const steps = [{ id: "diff", stdin: [1, 2], pipeline, idempotent: true }];
      const run = await pipelines.start(steps);
      await expect.poll(() => pipelines.trail()).toEqual(["seen"]);
      await crash(gateway);
      await pipelines.release();

      await expect.poll(() => pipelines.get(run)).toMatchObject({ output: [{ changed: true, before: null }] });
      expect(await pipelines.run(steps)).toMatchObject({ output: [{ changed: false, before: [1, 2] }] });
    });
  });
}
