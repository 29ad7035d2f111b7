import { execFileSync } from "node:child_process";
import { rm } from "node:fs/promises";
import type { Gateway } from "./gateway.ts";

/** The `faketime` program forks and would keep signals from the gateway, so it is only asked for its library. */
function findLibrary() {
  try {
    return execFileSync("faketime", ["-m", "-f", "+0", "printenv", "LD_PRELOAD"], { encoding: "utf8" }).trim();
  } catch (cause) {
    throw new Error("This needs libfaketime, with faketime on PATH; scripts/test installs it.", { cause });
  }
}

/** Starts the gateway with a wall clock that runs on from `time`, or from less than a second later. */
export async function startAt(gateway: Gateway, time: number) {
  const seconds = Math.ceil((time - Date.now()) / 1000);
  await gateway.start("0", [
    "env",
    `LD_PRELOAD=${findLibrary()}`,
    `FAKETIME=${seconds < 0 ? "" : "+"}${seconds}`,
    // Sleeps and timeouts go by the monotonic clock. Versions before 0.9.9 know only the second name.
    "FAKETIME_DONT_FAKE_MONOTONIC=1",
    "DONT_FAKE_MONOTONIC=1",
  ]);

  // The library can leave these behind, and they would break a later process with the same id.
  const { pid, exited } = gateway.server;
  const leftovers = [`/dev/shm/faketime_shm_${pid}`, `/dev/shm/sem.faketime_sem_${pid}`];
  void exited.then(() => Promise.all(leftovers.map((path) => rm(path, { force: true }))));
}

export const startInAnHour = (gateway: Gateway) => startAt(gateway, Date.now() + 3_600_000);
