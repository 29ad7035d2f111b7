import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Page } from "@playwright/test";
import { DEVICES, Embed, test as base, longPlan } from "../support/embed.ts";
import type { Gateway } from "../support/gateway.ts";
import { inRepository } from "../support/paths.ts";
import { expect } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

const example = (name: string) => readFile(inRepository(`examples/embed/${name}`), "utf8");

/** Serves the example on `localhost`, which to a browser is another site than the gateway's 127.0.0.1. */
const test = base.extend<{ site: string }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  site: async ({}, use) => {
    const html = await example("index.html");
    const server = createServer((_, response) => response.writeHead(200, { "content-type": "text/html" }).end(html));
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use(`http://localhost:${(server.address() as AddressInfo).port}`);
    server.close().closeAllConnections();
  },
  moreConfig: async ({ site }, use) => use((await example("headway.toml")).replace("http://localhost:8000", site)),
});

async function frameFrom(site: string, page: Page, gateway: Gateway) {
  await page.goto(site);
  await page.getByLabel("Gateway").fill(gateway.url);
  await page.getByLabel("Token").fill(await gateway.createToken("write", "demo"));
  await page.getByRole("button", { name: "Show" }).click();
  return new Embed(page.frameLocator("iframe"));
}

const refusal = (page: Page) => page.waitForEvent("console", (message) => message.text().includes("frame-ancestors"));

test.beforeEach(({ gateway }) => gateway.createSession("demo", "Demo", { plan: longPlan() }));

test("the example frames a chat that works without a cookie", async ({
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- Naming the fixture turns its check on.
  browserErrors,
  context,
  gateway,
  model,
  page,
  site,
}) => {
  const embed = await frameFrom(site, page, gateway);
  await embed.ready();
  await embed.expectOpen();
  await embed.send("Hello");
  await model.says("Hello from the agent");
  await expect(embed.transcript).toContainText("Hello from the agent");
  expect(await embed.card.evaluate(() => location.hash)).toBe("");
  expect(await context.cookies()).toEqual([]);

  await page.getByLabel("View").selectOption("Card alone");
  await page.getByRole("button", { name: "Show" }).click();
  await expect(page.frameLocator("iframe").getByRole("heading", { name: "Demo" })).toBeInViewport();
  await expect(embed.transcript).toHaveCount(0);
  await expect(embed.card).toContainText("Fix the parser");
});

for (const [device, options] of Object.entries(DEVICES)) {
  test.describe(device, () => {
    test.use(options);

    test("moving the card does not scroll the page around it", async ({ gateway, hand, isMobile, page, site }) => {
      const embed = await frameFrom(site, page, gateway);
      await embed.ready();
      const pageTop = () => page.evaluate(() => scrollY);
      // With room to scroll either way.
      await page.addStyleTag({ content: "main { padding-bottom: 100vh }" });
      await page.locator("iframe").evaluate((frame) => frame.scrollIntoView());
      await hand.rest();
      const [top, height] = [await pageTop(), await embed.height()];

      const up = isMobile ? 120 : -120;
      await (isMobile ? hand.drag(embed.header, up) : hand.wheel(embed.header, up));
      await embed.expectHeight(height + up);
      await hand.rest();
      expect(await pageTop()).toBe(top);
    });
  });
}

test("a site that is not listed cannot frame it", async ({ gateway, page, site }) => {
  const [, embed] = await Promise.all([
    refusal(page),
    frameFrom(site.replace("localhost", "127.0.0.1"), page, gateway),
  ]);
  await expect(embed.card).toHaveCount(0);
});

test("a listed site cannot frame any other page", async ({ gateway, page, site }) => {
  await page.goto(site);
  const url = `${gateway.url}/chat/${keyOf("demo")}`;
  const [message] = await Promise.all([
    refusal(page),
    page.locator("iframe").evaluate((frame, url) => frame.setAttribute("src", url), url),
  ]);
  expect(message.text()).toContain("frame-ancestors 'none'");
});
