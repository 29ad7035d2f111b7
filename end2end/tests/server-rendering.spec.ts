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

test("on a phone the embed says that its card is closed before the WASM arrives", async ({ gateway, page, ui }) => {
  await gateway.createSession("release", "Release", { plan: [done("Compile"), doing("Publish")] });
  await page.setViewportSize({ width: 390, height: 800 });
  await ui.signIn("/embed/release");
  await page.route(/\.wasm/, () => {});

  await page.reload({ waitUntil: "commit" });

  await expect(ui.cardHeader).toBeDisabled();
  await expect(ui.cardHeader).toHaveAttribute("aria-expanded", "false");
});

for (const width of [390, 1280]) {
  test(`nothing shifts when the WASM arrives, at ${width} px`, async ({ gateway, page, ui }) => {
    await page.setViewportSize({ width, height: 800 });
    await ui.signIn();
    const content = { kind: "plugin", pluginKind: "session:progress" };
    for (const name of ["release", "backup"]) {
      await gateway.headway(
        "card",
        "set",
        "--session",
        name,
        "--bar",
        "Files=3/8",
        "--doing",
        "Copy",
        "--todo",
        "Verify",
      );
      await gateway.rpc("board.widget.put", { sessionKey: "release", name, content });
    }

    for (const path of [
      "/",
      "/chat/release",
      "/dashboard/release",
      "/embed/release",
      "/embed/release?view=card",
      "/settings",
    ]) {
      await ui.visit(path);
      const shift = await page.evaluate(async () => {
        await new Promise((resolve) => setTimeout(resolve, 500));
        const observer = new PerformanceObserver(() => {});
        observer.observe({ type: "layout-shift", buffered: true });
        return observer
          .takeRecords()
          .reduce((sum, entry) => sum + (entry as PerformanceEntry & { value: number }).value, 0);
      });
      expect.soft(shift, path).toBeLessThan(0.01);
    }
  });
}
