// What a process takes of the machine.
import { execFile } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export async function residentMib(pid: number | undefined) {
  return Number((await promisify(execFile)("ps", ["-o", "rss=", "-p", String(pid)])).stdout) / 1024;
}

/** Of one core. `ps` counts only whole seconds, so this needs Linux's /proc and is NaN elsewhere. */
export async function cpuPercent(pid: number | undefined, ms: number) {
  if (process.platform !== "linux") return NaN;
  const usedMs = async () => {
    const fields = (await readFile(`/proc/${pid}/stat`, "utf8")).split(") ").at(-1)!.split(" ");
    const [userTicks, systemTicks] = fields.slice(11, 13);
    return (Number(userTicks) + Number(systemTicks)) * 10;
  };
  const before = await usedMs();
  await sleep(ms);
  return (100 * ((await usedMs()) - before)) / ms;
}

/** Since the process began. Only Linux tells, so it is NaN elsewhere. */
export async function peakMib(pid: number | undefined) {
  if (process.platform !== "linux") return NaN;
  return Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

/**
 * What the process uses during `work`, without its children; NaN off Linux. The threads' own counts are finer than
 * the process's ticks of 10 ms, but miss a thread that ends meanwhile.
 */
export async function cpuMsOf(pid: number | undefined, work: () => Promise<void>) {
  if (process.platform !== "linux") return work().then(() => NaN);
  const byThread = async () => {
    const usedMs = new Map<string, number>();
    for (const thread of await readdir(`/proc/${pid}/task`)) {
      const counts = await readFile(`/proc/${pid}/task/${thread}/schedstat`, "utf8").catch(() => undefined);
      if (counts) usedMs.set(thread, parseInt(counts) / 1e6);
    }
    return usedMs;
  };
  const before = await byThread();
  await work();
  return [...(await byThread())].reduce((sum, [thread, ms]) => sum + ms - (before.get(thread) ?? 0), 0);
}
