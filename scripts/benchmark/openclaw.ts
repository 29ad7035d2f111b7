// Measures OpenClaw as the part `core` measures Headway, and prints the figures as JSON.
// baseline.ts runs it in a network that has only loopback, where every port is free.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { withGateway } from "./gateways.ts";
import { measureLoad, SETTLE_MS } from "./server.ts";
import { residentMib } from "./usage.ts";

const [PORT, TOKEN] = [18789, "for-the-benchmark-alone"];
const START_LIMIT_MS = 180_000;
const CONFIG = {
  gateway: { mode: "local", bind: "loopback", port: PORT, auth: { mode: "token", token: TOKEN } },
  plugins: { enabled: false },
  update: { checkOnStart: false },
  telemetry: { enabled: false },
  discovery: { mdns: { mode: "off" } },
  models: { catalogRefresh: { enabled: false } },
};

const { OPENCLAW_NODE: node, OPENCLAW_PROGRAM: program } = process.env;
if (!node || !program) throw new Error("run this through scripts/bench --openclaw");

// Headway is not started. It lends its throwaway home, and its way to run tools/load.mjs.
const figures = await withGateway(undefined, async (gateway) => {
  [gateway.url, gateway.token] = [`http://127.0.0.1:${PORT}`, TOKEN];
  await mkdir(join(gateway.folder, ".openclaw"));
  await writeFile(join(gateway.folder, ".openclaw/openclaw.json"), JSON.stringify(CONFIG));
  const env = { PATH: `${dirname(node)}:${gateway.env.PATH}`, TMPDIR: gateway.folder, OPENCLAW_NO_RESPAWN: "1" };
  const isReady = () =>
    fetch(`${gateway.url}/readyz`).then(
      ({ ok }) => ok,
      () => false,
    );
  await isReady(); // Node loads its HTTP client on first use.

  const started = performance.now();
  const server = gateway.spawn(node, [program, "gateway", "run"], { env });
  while (!(await isReady())) {
    const hasExited = await Promise.race([server.exited, sleep(50)]);
    if (hasExited || performance.now() - started > START_LIMIT_MS) {
      throw new Error(`OpenClaw did not become ready\n${server.stdout}${server.stderr}`);
    }
  }
  const readySeconds = (performance.now() - started) / 1000;

  await sleep(SETTLE_MS);
  return { readySeconds, idleMib: await residentMib(server.pid), ...(await measureLoad(gateway)) };
});
console.log(JSON.stringify(figures));
