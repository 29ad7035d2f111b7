// Watches the gateway until it reads what a moment expects.
import { setTimeout as sleep } from "node:timers/promises";
import { HeadwayError } from "./gateway.mjs";

const POLL_MS = 100;
const HOLD_MS = 1500;

/** Resolves with the conversation's row, and with `misread`, the first thing that is not as expected. */
async function look(scene, { state, checks = [] }) {
  const row = await scene.stage.row();
  if (state) {
    if (!row) return { misread: "no session" };
    if (row.progressState !== state) return { row, misread: row.progressState };
  }
  const ask = (method, field = "sessionKey") => scene.stage.gateway.call(method, { [field]: row.key });
  for (const check of checks) {
    const misread = await check({ ...scene, row, ask });
    if (misread) return { row, misread };
  }
  return { row };
}

/** The expectation must come true in time, and still be true a little later. */
export async function observe(scene, { withinMs = 5000, ...expectation }) {
  const attempt = () =>
    look(scene, expectation).catch((error) => {
      if (error instanceof HeadwayError) return { misread: error.message, cause: error.cause };
      throw error;
    });
  const deadline = Date.now() + withinMs;
  for (let seen; (seen = await attempt()).misread; await sleep(POLL_MS)) {
    if (Date.now() > deadline) return seen;
  }
  await sleep(HOLD_MS);
  const seen = await attempt();
  return { ...seen, misread: seen.misread && `${seen.misread} a moment later` };
}

/** Resolves with the states that the session passes through while `act` runs. */
export async function statesDuring(stage, act) {
  const states = [];
  let isActing = true;
  const watch = async () => {
    for (; isActing; await sleep(POLL_MS / 2)) states.push((await stage.row())?.progressState);
  };
  await Promise.all([watch(), act().finally(() => (isActing = false))]);
  return states;
}
