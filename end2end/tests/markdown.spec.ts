import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { inRepository } from "../support/paths.ts";
import { expect, test } from "../support/test.ts";
import type { Ui } from "../support/ui.ts";

interface MarkdownCase {
  name: string;
  markdown: string;
  shows: string[];
  hides: string[];
  selectors: Record<string, number>;
}

const cases = JSON.parse(readFileSync(inRepository("end2end/fixtures/markdown-cases.json"), "utf8")) as MarkdownCase[];
const PHONE = { width: 320, height: 640 };

async function expectRendered(ui: Ui, { shows, hides, selectors }: MarkdownCase) {
  await expect(ui.note).toBeVisible();
  const text = (await ui.note.innerText()).replace(/\s+/g, " ");
  for (const words of shows) expect(text).toContain(words);
  for (const words of hides) expect(text).not.toContain(words);
  for (const [selector, count] of Object.entries(selectors)) {
    const found = await ui.note.evaluate((note, css) => note.querySelectorAll(css).length, selector);
    expect(found, selector).toBe(count);
  }
}

async function expectInsideCard(page: Page, ui: Ui) {
  for (const part of [ui.note, ui.card, page.locator("html")]) {
    const { left, right, overflow } = await part.evaluate((element) => {
      const { left, right } = element.getBoundingClientRect();
      // The note may scroll sideways, as for a wide table; the card and the page may not.
      const scrolls = element.matches(".note") && /auto|scroll/.test(getComputedStyle(element).overflowX);
      return { left, right, overflow: scrolls ? 0 : element.scrollWidth - element.clientWidth };
    });
    expect(overflow, `overflow of ${String(part)}`).toBe(0);
    expect(left).toBeGreaterThanOrEqual(0);
    expect(right).toBeLessThanOrEqual(PHONE.width);
  }
}

test.use({ viewport: PHONE });

for (const markdownCase of cases) {
  const { name, markdown } = markdownCase;

  test(name, async ({ gateway, page, ui }) => {
    const requests: URL[] = [];
    page.on("request", (request) => requests.push(new URL(request.url())));
    await gateway.createSession("notes", "Notes", { markdown });

    await test.step("as the page arrives", async () => {
      await ui.openDetails("notes");
      await expectRendered(ui, markdownCase);
      await expectInsideCard(page, ui);
    });

    await test.step("as a live update", async () => {
      await gateway.put("notes", { markdown: "Interlude" });
      await expect(ui.note).toHaveText("Interlude");
      await gateway.put("notes", { markdown });
      await expect(ui.note).not.toHaveText("Interlude");
      await expectRendered(ui, markdownCase);
    });

    const causedByNote = ({ origin, pathname }: URL) =>
      origin !== gateway.url || (pathname !== "/" && markdown.includes(pathname));
    expect(requests.filter(causedByNote).map(String)).toEqual([]);
  });
}
