import { mkdir, readdir } from "node:fs/promises";
import { expectAccessible } from "../support/accessibility.ts";
import { Gateway } from "../support/gateway.ts";
import type { Process } from "../support/process.ts";
import { test as base, expect } from "../support/test.ts";

/** `headway demo`, signed in to, in place of the usual gateway. Its home and temporary folder are `folder`. */
const test = base.extend<{ demo: Process }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  gateway: async ({}, use) => {
    const gateway = await Gateway.create();
    await mkdir(gateway.stateDir);
    await use(gateway);
    await gateway.dispose();
  },

  demo: [
    async ({ gateway, ui }, use) => {
      // Its failing job must not come due, which it does at 2:00.
      const TZ = new Date().getUTCHours() === 1 ? "Asia/Tokyo" : "UTC";
      const demo = gateway.cli(["demo"], { env: { TMPDIR: gateway.folder, TZ } });
      gateway.url = await demo.printed(/^Headway is listening on (\S+)\n/m);
      gateway.token = await demo.printed(/^Sign in: \S+#token=(\S+)\n/m);
      await ui.signIn();
      await use(demo);
    },
    { auto: true },
  ],
});

test.slow();

test("the demo is marked, can be answered, and leaves nothing behind", async ({ demo, gateway, page, ui }) => {
  await expect(page.getByText("All of this is made up.")).toBeVisible();
  expect(await gateway.rpc("health")).toMatchObject({ isDemo: true });

  await ui.button("Merge both").click();
  await expect(ui.overviewRow("Keep carts across devices")).toContainText("Working");
  await ui.button("Deny", ui.approval.filter({ hasText: "sqlx database reset" })).click();
  await expect(ui.overviewRow("Speed up the audit log query")).toContainText("I have left that alone");
  await ui.button("Approve").click();
  await expect(ui.overviewRow("release")).toContainText("roll-out");

  await page.goto("about:blank");
  expect(await demo.stop("SIGINT")).toMatchObject({ code: 0, stderr: "" });
  expect(await readdir(gateway.folder)).toEqual(["state"]);
  expect(await readdir(gateway.stateDir)).toEqual([]);
});

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 1280],
  ["light", 320],
] as const) {
  test.describe(`${colorScheme}, ${width} px wide`, () => {
    test.use({ colorScheme, viewport: { width, height: 800 }, contextOptions: { reducedMotion: "reduce" } });

    test("the inbox, an agent, a flow and the schedules are accessible", async ({ page, ui }) => {
      await expect(ui.button("Approve")).toBeEnabled();
      await expectAccessible(page, "the overview");

      await ui.overviewRow("Retry failed webhooks").click();
      await expect(page.getByRole("region", { name: "Changes" })).toBeVisible();
      await expect(ui.button("Allow")).toBeEnabled();
      await expectAccessible(page, "an agent");

      await ui.visit("/flows");
      await page.getByRole("main").getByRole("link", { name: "release" }).click();
      await page.locator("summary", { hasText: "push-image" }).click();
      await expect(page.getByText("Attempt 2")).toBeVisible();
      await expect(ui.button("Approve")).toBeEnabled();
      await expectAccessible(page, "a flow");

      await ui.visit("/schedules");
      await expect(page.getByRole("img", { name: "2 of the last 2 failed" })).toBeVisible();
      await expectAccessible(page, "the schedules");

      await page.getByRole("link", { name: "Show output" }).click();
      await expect(page.getByText(/^took/).first()).toBeVisible();
      await expectAccessible(page, "a job");
      await ui.button("Edit").click();
      await expectAccessible(page, "a job's form");
    });
  });
}
