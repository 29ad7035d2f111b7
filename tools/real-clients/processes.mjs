// Finds the processes that a rig started, and ends them by id.
import { readFileSync, readdirSync, readlinkSync } from "node:fs";

function processes() {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => {
      try {
        const [state, parent] = readFileSync(`/proc/${name}/stat`, "utf8").split(") ").at(-1).split(" ");
        const env = readFileSync(`/proc/${name}/environ`, "utf8").split("\0");
        return state === "Z" ? [] : [{ pid: Number(name), parent: Number(parent), env }];
      } catch {
        return []; // It has just ended, or it is someone else's.
      }
    });
}

export const childrenOf = (pid) =>
  processes()
    .filter(({ parent }) => parent === pid)
    .map((child) => child.pid);

/** Daemons leave the process tree, but they keep the throwaway HOME, which nothing else has. */
export function startedIn(home) {
  const all = processes();
  const pids = new Set(all.filter(({ env }) => env.includes(`HOME=${home}`)).map(({ pid }) => pid));
  for (const pid of pids) for (const child of all) if (child.parent === pid) pids.add(child.pid);
  return [...pids];
}

/** Whether that process runs the program at `path`, which has no links in it. */
export function runs(pid, path) {
  try {
    return readlinkSync(`/proc/${pid}/exe`).replace(/ \(deleted\)$/, "") === path;
  } catch {
    return false; // It has just ended.
  }
}

export function argumentsOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
  } catch {
    return []; // It has just ended.
  }
}

export function kill(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** Synchronous, so that it can run at exit. It looks again because a process may fork between the look and the signal. */
export function killStartedIn(home) {
  for (let round = 0, pids; round < 100 && (pids = startedIn(home)).length > 0; round++) pids.forEach(kill);
}
