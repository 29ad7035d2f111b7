// What a signed-in reader with an empty cache downloads and waits for, on the overview.
import { chromium, type Browser, type Page } from "@playwright/test";
import { launchOptions } from "../../end2end/support/chromium.ts";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { Ui } from "../../end2end/support/ui.ts";
import { doing, done, todo } from "../../end2end/support/wire.ts";

const ACTIVE_STEP = "Migrate the schema";
const SLOW_LINK = { offline: false, latency: 150, downloadThroughput: 1_600_000 / 8, uploadThroughput: 750_000 / 8 };

export async function measurePages(gateway: Gateway) {
  const plan = [done("Read the schema"), doing(ACTIVE_STEP), todo("Run the tests")];
  await gateway.createSession("benchmark", "Benchmark", { markdown: "No blocker.", plan });

  const browser = await chromium.launch(launchOptions);
  try {
    return {
      ...(await measureFirstLoad(await signedInWithEmptyCache(browser, gateway), gateway.url)),
      cardVisibleSeconds: await measureSlowLink(await signedInWithEmptyCache(browser, gateway), gateway.url),
    };
  } finally {
    await browser.close();
  }
}

async function signedInWithEmptyCache(browser: Browser, gateway: Gateway) {
  const page = await browser.newPage();
  await new Ui(page, gateway).signIn();
  const storageState = await page.context().storageState();
  await page.close();
  return browser.newPage({ storageState });
}

async function measureFirstLoad(page: Page, url: string) {
  let bytes = 0;
  let requests = 0;
  const devTools = await page.context().newCDPSession(page);
  devTools.on("Network.requestWillBeSent", ({ request }) => (requests += Number(request.url.startsWith("http"))));
  devTools.on("Network.webSocketCreated", () => (requests += 1));
  devTools.on("Network.loadingFinished", ({ encodedDataLength }) => (bytes += encodedDataLength));
  await devTools.send("Network.enable");

  await page.goto(url, { waitUntil: "networkidle" });
  await page.locator("html[data-ready]").waitFor();
  await page.close();
  return { firstLoadMb: bytes / 1e6, firstLoadRequests: requests };
}

/** Seconds from the start of navigation to the first frame that shows the card's active step. */
async function measureSlowLink(page: Page, url: string) {
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Network.enable");
  await devTools.send("Network.emulateNetworkConditions", SLOW_LINK);

  // The page notes the time itself, so the delay of driving it from here is not counted.
  await page.addInitScript(async (step) => {
    do await new Promise(requestAnimationFrame);
    while (!document.body?.innerText.includes(step));
    performance.mark("card-visible");
  }, ACTIVE_STEP);

  await page.goto(url, { waitUntil: "commit" });
  const visibleAt = await page.waitForFunction(() => performance.getEntriesByName("card-visible")[0]?.startTime);
  return Number(await visibleAt.jsonValue()) / 1000;
}
