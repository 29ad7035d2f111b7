import { execFileSync } from "node:child_process";
import { rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Gateway } from "./gateway.ts";

/** The `faketime` program forks and would keep signals from the gateway, so it is only asked for its library. */
function findLibrary() {
  try {
    return execFileSync("faketime", ["-m", "-f", "+0", "printenv", "LD_PRELOAD"], { encoding: "utf8" }).trim();
  } catch (cause) {
    throw new Error("This needs libfaketime, with faketime on PATH; scripts/test installs it.", { cause });
  }
}

function offsetOf(milliseconds: number) {
  const seconds = Math.ceil(milliseconds / 1000);
  return `${seconds < 0 ? "" : "+"}${seconds}`;
}

async function startWith(gateway: Gateway, ...settings: string[]) {
  await gateway.start("0", [
    "env",
    `LD_PRELOAD=${findLibrary()}`,
    ...settings,
    // Sleeps and timeouts go by the monotonic clock. Versions before 0.9.9 know only the second name.
    "FAKETIME_DONT_FAKE_MONOTONIC=1",
    "DONT_FAKE_MONOTONIC=1",
  ]);

  // The library can leave these behind, and they would break a later process with the same id.
  const { pid, exited } = gateway.server;
  const leftovers = [`/dev/shm/faketime_shm_${pid}`, `/dev/shm/sem.faketime_sem_${pid}`];
  void exited.then(() => Promise.all(leftovers.map((path) => rm(path, { force: true }))));
}

/** Starts the gateway with a wall clock that runs on from `time`, or from less than a second later. */
export const startAt = (gateway: Gateway, time: number) =>
  startWith(gateway, `FAKETIME=${offsetOf(time - Date.now())}`);

export const startInAnHour = (gateway: Gateway) => startAt(gateway, Date.now() + 3_600_000);

/** Returns a function that sets how far the running gateway's wall clock is ahead of the true time. */
export async function startWithSettableClock(gateway: Gateway) {
  const file = join(gateway.folder, "clock");
  const setAhead = async (milliseconds: number) => {
    await writeFile(`${file}.new`, offsetOf(milliseconds));
    await rename(`${file}.new`, file);
  };
  await setAhead(0);
  await startWith(gateway, `FAKETIME_TIMESTAMP_FILE=${file}`, "FAKETIME_NO_CACHE=1");
  return setAhead;
}
