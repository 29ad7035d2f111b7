// What a process takes of the machine.
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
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
