import { expect, type Locator } from "@playwright/test";

/** Tab goes round, so this also finds a control that lies behind the focus. */
export async function tabTo(target: Locator, mostPresses = 30) {
  await expect(target).toBeVisible();
  for (let presses = 0; presses < mostPresses; presses += 1) {
    if (await target.evaluate((element) => element === document.activeElement)) break;
    await target.page().keyboard.press("Tab");
  }
  await expect(target).toBeFocused();
}
