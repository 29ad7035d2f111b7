import { defineConfig } from "@playwright/test";
import { launchOptions } from "./support/chromium.ts";

export default defineConfig({
  testDir: "tests",
  outputDir: "test-results",
  fullyParallel: true,
  workers: 2,
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  // Generous, because a debug build on a busy machine is slow; nothing here asserts a speed.
  timeout: 45_000,
  expect: { timeout: 10_000 },
  use: { launchOptions, screenshot: "only-on-failure" },
});
