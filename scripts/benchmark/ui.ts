// How steady and smooth the pages are when there is much to show.
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, type Page } from "@playwright/test";
import { launchOptions } from "../../end2end/support/chromium.ts";
import { Flows } from "../../end2end/support/flows.ts";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { Peer } from "../../end2end/support/peer.ts";
import { sessionPath, Ui } from "../../end2end/support/ui.ts";
import { keyOf } from "../../end2end/support/wire.ts";
import { typicalCard, whileStopped } from "./gateways.ts";
import { median } from "./report.ts";
import { scaled } from "./size.ts";

const SESSIONS = scaled(1000);
const ACTIVE_SESSIONS = scaled(50);
const UPDATES_A_SECOND = 50;
const UPDATING_MS = Math.max(1000, scaled(10_000));
const MESSAGES = scaled(5000);
const SETTLE_MS = 1000;
const VIEWPORTS = [
  { width: 390, height: 844 },
  { width: 1280, height: 800 },
];

export async function measureUi(gateway: Gateway) {
  await gateway.start();
  await fill(gateway);
  const { flowId } = await new Flows(gateway).create("Shown");

  const browser = await chromium.launch(launchOptions);
  try {
    const ui = new Ui(await browser.newPage(), gateway);
    await ui.signIn("/settings");
    await noteLoadTimes(ui.page);
    const layoutShift = await worstLayoutShift(ui, [
      "/",
      "/chat/long",
      "/chat/copy-1",
      "/embed/long",
      "/flows",
      `/flows/${flowId}`,
      "/schedules",
      "/settings",
    ]);
    const transcript = await loadTimes(ui, sessionPath("long"));
    return {
      layoutShift,
      transcriptVisibleMs: transcript("last-message"),
      transcriptReadyMs: transcript("ready"),
      diffOpenMs: await timeToOpenDiff(ui, gateway),
      overviewReadyMs: (await loadTimes(ui, "/"))("ready"),
      ...(await measureUpdates(ui.page, gateway)),
    };
  } finally {
    await browser.close();
  }
}

async function fill(gateway: Gateway) {
  await gateway.rpc("progressCard.report", { sessionKey: "original", ...typicalCard(0) });
  await gateway.createSession("long", "Long", typicalCard(0));
  await whileStopped(gateway, async (store) => {
    await store.copySession(1, SESSIONS - 2);
    const answer =
      "'A **point**, with `code`:' || char(10, 10) || '- one' || char(10) || '- two' || char(10, 10) || 'Message ' || n || '.'";
    await store.run(`
      UPDATE sessions SET record = json_set(record, '$.conversation.length', ${MESSAGES}) WHERE session_key = '${keyOf("long")}';
      WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${MESSAGES})
      INSERT INTO messages (session_id, seq, record)
      SELECT json_extract(record, '$.sessionId'), n, json_patch(json_object('seq', n, 'timestamp', updated_at), iif(n % 2,
        json_object('role', 'user', 'content', 'Message ' || n || '.'),
        json_object('role', 'assistant', 'stopReason', 'stop', 'content', json_array(json_object('type', 'text', 'text', ${answer})))))
      FROM numbers, sessions WHERE session_key = '${keyOf("long")}';
    `);
  });
}

/** The page notes the times itself, so the delay of driving it from here is not counted. */
function noteLoadTimes(page: Page) {
  return page.addInitScript((lastMessage) => {
    for (const [mark, selector, text] of [
      ["ready", "html[data-ready]", ""],
      ["last-message", "[role=log]", lastMessage],
    ] as const) {
      void (async () => {
        do await new Promise(requestAnimationFrame);
        while (
          !document.querySelector(selector)?.textContent.includes(text) &&
          !performance.getEntriesByName("ready")[0]
        );
        if (document.querySelector(selector)?.textContent.includes(text)) performance.mark(mark);
      })();
    }
  }, `Message ${MESSAGES}.`);
}

/** Loads the page several times, with a warm cache, and gives the median time of each mark. */
async function loadTimes(ui: Ui, path: string) {
  const marks: { name: string; startTime: number }[] = [];
  for (let count = 0; count < 5; count += 1) {
    await ui.visit(path);
    await ui.page.waitForFunction(() => performance.getEntriesByName("ready")[0]);
    marks.push(
      ...(await ui.page.evaluate(() =>
        performance.getEntriesByType("mark").map(({ name, startTime }) => ({ name, startTime })),
      )),
    );
  }
  return (mark: string) => median(marks.filter(({ name }) => name === mark).map(({ startTime }) => startTime));
}

/** From the click until the frame after it, for the largest diff that a job can have. */
async function timeToOpenDiff(ui: Ui, gateway: Gateway) {
  const hunk = "@@ -1,2 +1,2 @@\n fn total(rows: &[Row]) -> u64 {\n-    rows.len()\n+    rows.iter().sum()\n";
  await gateway.rpc("runs.sync", {
    sessionKey: "changed",
    sentAt: 1,
    origin: { source: "hook" },
    job: { id: "job", state: "done", startedAt: 1 },
    diff: {
      changes: { files: 1, insertions: 1, deletions: 1 },
      diff: hunk.repeat(Math.floor((256 << 10) / hunk.length)),
      isCut: false,
    },
  });
  const times = [];
  for (let count = 0; count < 5; count += 1) {
    await ui.visit(sessionPath("changed"));
    const open = async (summary: HTMLElement) => {
      const start = performance.now();
      summary.click();
      await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
      return performance.now() - start;
    };
    times.push(await ui.page.locator(".result summary").evaluate(open));
  }
  return median(times);
}

async function worstLayoutShift(ui: Ui, paths: string[]) {
  let worst = 0;
  for (const viewport of VIEWPORTS) {
    await ui.page.setViewportSize(viewport);
    for (const path of paths) {
      await ui.visit(path);
      const shift = await ui.page.evaluate(async (settleMs) => {
        let sum = 0;
        new PerformanceObserver((list) => {
          for (const entry of list.getEntries()) sum += (entry as PerformanceEntry & { value: number }).value;
        }).observe({ type: "layout-shift", buffered: true });
        await new Promise((resolve) => setTimeout(resolve, settleMs));
        return sum;
      }, SETTLE_MS);
      if (shift > 0.001) console.error(`${path} shifts by ${shift.toFixed(4)} at a width of ${viewport.width}`);
      worst = Math.max(worst, shift);
    }
  }
  return worst;
}

async function measureUpdates(page: Page, gateway: Gateway) {
  const writer = await Peer.connect(gateway);
  await sleep(SETTLE_MS);
  const frames = page.evaluate(async (ms) => {
    const times = [await new Promise(requestAnimationFrame)];
    while (times.at(-1)! - times[0]! < ms) times.push(await new Promise(requestAnimationFrame));
    return times.slice(1).map((time, index) => time - times[index]!);
  }, UPDATING_MS);

  const [start, updates] = [performance.now(), (UPDATING_MS / 1000) * UPDATES_A_SECOND];
  for (let count = 1; count <= updates; count += 1) {
    await sleep(start + (1000 * count) / UPDATES_A_SECOND - performance.now());
    const markdown = typicalCard(count).markdown.replace("Checks", `Update ${count}.`);
    await writer.rpc("progressCard.report", {
      ...typicalCard(count),
      sessionKey: `copy-${1 + (count % ACTIVE_SESSIONS)}`,
      markdown,
    });
  }
  // A page that ignored the updates would be smooth too.
  await page.getByText(`Update ${updates}.`).first().waitFor();

  const gaps = (await frames).toSorted((a, b) => a - b);
  return {
    overviewFrames: (1000 * gaps.length) / gaps.reduce((sum, gap) => sum + gap),
    overviewSlowFrameMs: gaps[Math.floor(0.99 * gaps.length)],
  };
}
