// Two ways to time an operation.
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
