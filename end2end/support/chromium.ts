import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { LaunchOptions } from "@playwright/test";

const onPath = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find((path) => existsSync(path));

/** CHROMIUM, else `chromium` on PATH, else the browser that Playwright installed. */
export const launchOptions: LaunchOptions = { executablePath: process.env.CHROMIUM || onPath };
