// What the gateway costs to start and keep, and how much it can carry.
import { setTimeout as sleep } from "node:timers/promises";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { residentMib } from "./usage.ts";

export const SETTLE_MS = 2000;

type Phase = "putSequential" | "put32" | "get32" | "visible1" | "visible100";

export async function measureStart(gateway: Gateway) {
  // Node loads its HTTP client on first use, which is not the gateway's time.
  await fetch("data:,");

  const started = performance.now();
  await gateway.start();
  while (!(await fetch(`${gateway.url}/readyz`)).ok) await sleep(1);
  const readySeconds = (performance.now() - started) / 1000;

  await sleep(SETTLE_MS);
  return { readySeconds, idleMib: await residentMib(gateway.server.pid) };
}

export async function measureLoad(gateway: Gateway) {
  const output = await gateway.drive("load").succeeded();
  const phases = JSON.parse(output) as Record<Phase, { perSecond: number; p50Ms: number }>;
  return {
    putSequential: phases.putSequential.perSecond,
    put32: phases.put32.perSecond,
    get32: phases.get32.perSecond,
    visible1: phases.visible1.p50Ms,
    visible100: phases.visible100.p50Ms,
  };
}
