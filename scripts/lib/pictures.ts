import { chromium, expect, type BrowserContextOptions, type Page } from "@playwright/test";
import { launchOptions } from "../../end2end/support/chromium.ts";
import { headwayBinary, inRepository } from "../../end2end/support/paths.ts";
import { Process } from "../../end2end/support/process.ts";

const DESKTOP = { viewport: { width: 1280, height: 1000 }, deviceScaleFactor: 1.5 };
const PHONE = { viewport: { width: 390, height: 740 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true };
const PATIENCE = { timeout: 30_000 };

const browser = await chromium.launch(launchOptions);
const demo = new Process(headwayBinary, ["demo"]);
try {
  await take("overview", DESKTOP, async (page) => {
    // Its diff would push the working sessions out of the picture.
    const edit = page.getByRole("group", { name: "Approval" }).filter({ hasText: "deliver.rs" });
    await edit.getByRole("button", { name: "Allow" }).click();
    await edit.waitFor({ state: "detached" });
    await page.mouse.click(120, 700);
  });
  await take("phone", { ...PHONE, colorScheme: "dark" }, async (page) => {
    await page.getByRole("main").getByRole("link", { name: "Speed up the audit log query" }).tap();
    await page.getByRole("log").getByText("The audit page").waitFor();
  });
} finally {
  await browser.close();
  await demo.stop();
}

/** `arrange` starts from the overview. */
async function take(name: string, device: BrowserContextOptions, arrange: (page: Page) => Promise<void>) {
  const page = await browser.newPage({ reducedMotion: "reduce", ...device });
  await page.goto(await demo.printed(/^Sign in: (\S+)\n/m));
  await page.locator("html[data-ready] .overview").waitFor();
  await arrange(page);
  await expect(page.getByRole("button", { name: "Allow" })).toBeEnabled(PATIENCE);
  await page.screenshot({ path: inRepository(`docs/images/${name}.png`) });
  console.log(`Wrote docs/images/${name}.png`);
}
