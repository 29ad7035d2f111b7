import { expect, test } from "../support/test.ts";
import { doing, done } from "../support/wire.ts";

test("the pages show progress before the WASM arrives", async ({ gateway, page, ui }) => {
  await gateway.createSession("release", "Release", { plan: [done("Compile"), doing("Publish")] });
  await ui.signIn();
  // Never answered, as on a link that has stalled.
  await page.route(/\.wasm/, () => {});

  await page.reload({ waitUntil: "commit" });
  await expect(ui.overviewRow("Release")).toHaveAccessibleName(/1\/2/);
  await expect(ui.overviewRow("Release")).toContainText("Publish");

  await ui.overviewRow("Release").click();
  await expect(ui.details).toHaveAccessibleName(/Paused/);
  await expect(ui.details).toHaveAccessibleName(/1\/2/);
  await expect(page.locator("html")).not.toHaveAttribute("data-ready");
});
