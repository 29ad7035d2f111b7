// A busy day: how soon the events of many coding agents reach many overviews, and what that costs.
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, type Page } from "@playwright/test";
import { launchOptions } from "../../end2end/support/chromium.ts";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { Peer } from "../../end2end/support/peer.ts";
import { Ui } from "../../end2end/support/ui.ts";
import { Agent, readRow, startCompanion } from "./busy-agents.ts";
import { whileStopped, withGateway } from "./gateways.ts";
import { percentile, type Measurement } from "./report.ts";
import { isTiny, scaled } from "./size.ts";
import { until } from "./timing.ts";
import { cpuPercent, peakMib } from "./usage.ts";

const AGENTS = scaled(200);
const AGENTS_OF_A_COMPANION = 10;
const OVERVIEWS = 20;
const GAP_MS = 200;
const BUSY_MS = isTiny ? 2000 : 30_000;
/** Odd, so that the last starts a call, which a row cannot show without being up to date. */
const EVENTS_OF_AN_AGENT = BUSY_MS / GAP_MS + 1;
const EVENTS = AGENTS * EVENTS_OF_AN_AGENT;
const CATCH_UP_MS = 15_000;

/** From the start. The agents take turns, evenly. */
const dueMs = (agent: number, index: number) => GAP_MS * (index + agent / AGENTS);

/** When one overview first showed each event or a later one, by the wall clock, which Chromium shares. */
class Sightings {
  updates = 0;
  readonly #times = Array.from({ length: AGENTS }, () => [] as number[]);

  note(row: string, at: number) {
    const { agent, events } = readRow(row);
    const times = this.#times[agent];
    if (!times) return;
    this.updates += 1;
    // On the page, a row without a call proves only that the last call it showed has ended.
    const shown = events || times.length + (times.length % 2);
    while (times.length < shown) times.push(at);
  }

  get missing() {
    return this.#times.reduce((rest, times) => rest - times.length, EVENTS);
  }

  /** From when each event was due, so a driver that falls behind hides nothing. One that never showed is infinite. */
  delays(start: number) {
    return this.#times.flatMap((times, agent) =>
      Array.from(
        { length: EVENTS_OF_AN_AGENT },
        (_, index) => (times[index] ?? Infinity) - start - dueMs(agent, index),
      ),
    );
  }
}

/** Twice, because a browser on the same cores slows all the rest. */
export async function measureBusyDay() {
  const onSockets = await withGateway(undefined, (gateway) => measure(gateway));
  const browser = await chromium.launch(launchOptions);
  try {
    const page = await browser.newPage();
    return [...onSockets, ...(await withGateway(undefined, (gateway) => measure(gateway, page)))];
  } finally {
    await browser.close();
  }
}

async function measure(gateway: Gateway, page?: Page): Promise<Measurement[]> {
  await gateway.start();
  const emptyBytes = await storeBytes(gateway);
  const { agents, companions } = await startAgents(gateway);
  const sockets = await Promise.all(Array.from({ length: OVERVIEWS - (page ? 1 : 0) }, () => watchSocket(gateway)));
  const painted = page && (await watchPage(gateway, page));
  const overviews = painted ? [...sockets, painted.sightings] : sockets;

  const start = Date.now();
  const [eventsPerSecond, gatewayCpu, driverCpu, ...companionCpus] = await Promise.all([
    fireAll(agents, start),
    cpuPercent(gateway.server.pid, BUSY_MS),
    cpuPercent(process.pid, BUSY_MS),
    ...companions.map((pid) => cpuPercent(pid, BUSY_MS)),
  ]);
  const missing = () => sum(overviews.map((overview) => overview.missing));
  for (const deadline = Date.now() + CATCH_UP_MS; missing() > 0 && Date.now() < deadline; await sleep(250)) {
    await painted?.collect();
  }

  const delays = (where: string, watched: Sightings[]) => {
    const all = watched.flatMap((overview) => overview.delays(start));
    return [
      { name: `event to ${where}, median`, unit: " ms", value: percentile(all, 0.5) },
      { name: `event to ${where}, 99th percentile`, unit: " ms", value: percentile(all, 0.99), atMost: 100 },
    ];
  };
  const figures = [
    ...(painted ? delays("the page's painted frame", [painted.sightings]) : []),
    ...delays("an overview's socket", sockets),
    { name: "events that the companions took", unit: "/s", value: eventsPerSecond },
    { name: "row updates on a socket, for each event", unit: "", value: sockets[0]!.updates / EVENTS },
    { name: "events that never showed, over all overviews", unit: "", value: missing(), atMost: 0 },
    { name: "CPU of the gateway", unit: "%", value: gatewayCpu },
    { name: "CPU of all companions", unit: "%", value: sum(companionCpus) },
    { name: "CPU of the driver", unit: "%", value: driverCpu },
    { name: "peak memory of the gateway", unit: " MiB", value: await peakMib(gateway.server.pid) },
    {
      name: "peak memory of a companion",
      unit: " MiB",
      value: Math.max(...(await Promise.all(companions.map(peakMib)))),
    },
    {
      name: "the store's growth, for each event",
      unit: " B",
      value: ((await storeBytes(gateway)) - emptyBytes) / EVENTS,
    },
  ];
  const title = `busy day, ${sockets.length} sockets${page ? " and Chromium" : ""}`;
  return figures.map((figure) => ({ ...figure, name: `${title}: ${figure.name}` }));
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** Each is in mid-turn when this returns. */
async function startAgents(gateway: Gateway) {
  const [agents, companions] = [[] as Agent[], [] as (number | undefined)[]];
  // Shuffled, the same way each time, so that a companion's events come neither in one burst nor evenly.
  const numbers = [...Array(AGENTS).keys()].sort((a, b) => Math.sin(a * a) - Math.sin(b * b));
  while (numbers.length > 0) {
    const { pid, socket } = await startCompanion(gateway, companions.length);
    companions.push(pid);
    for (const number of numbers.splice(0, AGENTS_OF_A_COMPANION)) {
      agents[number] = new Agent(gateway, socket, number);
      await agents[number].prompts();
    }
  }
  await until("each agent has a row", async () => {
    return (await gateway.rpc<{ sessions: unknown[] }>("sessions.list", { limit: AGENTS })).sessions.length === AGENTS;
  });
  return { agents, companions };
}

/** An open loop: no event waits for an earlier one's answer. Gives the events answered in a second. */
async function fireAll(agents: Agent[], start: number) {
  const answers: Promise<void>[] = [];
  for (let index = 0; index < EVENTS_OF_AN_AGENT; index += 1) {
    for (const [number, agent] of agents.entries()) {
      while (Date.now() < start + dueMs(number, index)) await sleep(1);
      const answer = agent.fires(index);
      answer.catch(() => {}); // It is thrown below, from where the processes are cleaned up.
      answers.push(answer);
    }
  }
  await Promise.all(answers);
  return EVENTS / ((Date.now() - start) / 1000);
}

/** Subscribes as the overview does. It parses no JSON, which would make the driver the slowest part. */
async function watchSocket(gateway: Gateway) {
  const [{ socket }, sightings] = [await Peer.subscribe(gateway), new Sightings()];
  socket.removeAllListeners("message").on("message", (data: Buffer) => {
    const frame = data.toString("latin1");
    if (frame.includes('"event":"sessions.changed"')) sightings.note(frame, Date.now());
  });
  return sightings;
}

/** The page notes each changed row itself, with the time just after the frame that has it. */
async function watchPage(gateway: Gateway, page: Page) {
  await new Ui(page, gateway).signIn();
  await page
    .locator("#main .line")
    .nth(AGENTS - 1)
    .waitFor();
  const noted = await page.evaluateHandle(() => {
    const [noted, changed] = [[] as { rows: string[]; at: number }[], new Set<HTMLAnchorElement>()];
    new MutationObserver((mutations) => {
      for (const { target } of mutations) {
        const line = (target instanceof Element ? target : target.parentElement)?.closest<HTMLAnchorElement>(".line");
        if (line) changed.add(line);
      }
    }).observe(document.querySelector("#main")!, { subtree: true, childList: true, characterData: true });
    void (async () => {
      for (;;) {
        await new Promise(requestAnimationFrame);
        const rows = [...changed].map((line) => `${line.href} ${line.querySelector(".line-now")?.textContent}`);
        changed.clear();
        setTimeout(() => noted.push({ rows, at: Date.now() }));
      }
    })();
    return noted;
  });
  const sightings = new Sightings();
  const collect = async () => {
    const frames = await noted.evaluate((frames) => frames.splice(0));
    for (const { rows, at } of frames) for (const row of rows) sightings.note(row, at);
  };
  return { sightings, collect };
}

/** Without the write-ahead log, which is used again and again. */
async function storeBytes(gateway: Gateway) {
  let bytes = NaN;
  await whileStopped(gateway, async (store) => {
    bytes = Number(await store.run("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size;"));
  });
  return bytes;
}
