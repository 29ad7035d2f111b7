// Two ways to time an operation, and one to wait for its effect.
import { setTimeout as sleep } from "node:timers/promises";
import { median } from "./report.ts";

/** Repeats each operation in a closed loop of its own. */
export async function perSecond(operations: (() => Promise<unknown>)[], ms: number) {
  const start = performance.now();
  let count = 0;
  await Promise.all(
    operations.map(async (operation) => {
      for (; performance.now() - start < ms; count += 1) await operation();
    }),
  );
  return count / ((performance.now() - start) / 1000);
}

/** Stops short of `times` once `budgetMs` is spent. */
export async function medianMs(operation: () => Promise<unknown>, times: number, budgetMs = Infinity) {
  const [durations, deadline] = [[] as number[], performance.now() + budgetMs];
  do {
    const start = performance.now();
    await operation();
    durations.push(performance.now() - start);
  } while (durations.length < times && performance.now() < deadline);
  return median(durations);
}

export async function until(what: string, isSo: () => Promise<boolean>) {
  for (const deadline = performance.now() + 15_000; !(await isSo()); await sleep(20)) {
    if (performance.now() > deadline) throw new Error(`gave up waiting until ${what}`);
  }
}
