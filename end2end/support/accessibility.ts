import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "@playwright/test";
import { expect } from "./test.ts";

const WCAG_A_AND_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];

export async function expectAccessible(page: Page, view: string) {
  const { violations } = await new AxeBuilder({ page }).withTags(WCAG_A_AND_AA).analyze();
  const problems = violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`),
  );
  expect.soft(problems, view).toEqual([]);
  expect.soft(await page.evaluate(misfits), `what does not fit in ${view}`).toEqual([]);
  await expect(page.getByRole("main")).toHaveCount(1);
}

/** What scrolls sideways (code and tables may), lies beyond the window's edge, or spills out of its box. */
function misfits() {
  const scrolls = (element: Element) =>
    element.scrollWidth > element.clientWidth &&
    (element.matches("html") || /auto|scroll/.test(getComputedStyle(element).overflowX));
  const sticksOut = (element: Element) => {
    const { left, right } = element.getBoundingClientRect();
    return left < 0 || right > innerWidth;
  };
  const spills = (box: Element) => box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight;
  return [
    ...[...document.querySelectorAll(".brand, .pages, .session-head, .request")].filter(spills),
    ...[...document.querySelectorAll(":not(pre, table)")].filter(scrolls),
    ...[...document.querySelectorAll("a, button, input, select, textarea")].filter(sticksOut),
  ].map((element) => element.outerHTML.slice(0, 120));
}
