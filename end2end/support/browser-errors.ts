import type { BrowserContext } from "@playwright/test";

/** Collects console errors, uncaught exceptions and violations of the content security policy. */
export class BrowserErrors {
  readonly #seen: string[] = [];
  readonly #allowed: RegExp[] = [];

  async watch(context: BrowserContext) {
    context.on("console", (message) => {
      if (message.type() === "error") this.#seen.push(`${message.text()} (${message.location().url})`);
    });
    context.on("weberror", (event) => this.#seen.push(String(event.error())));
    await context.addInitScript(() => {
      addEventListener("securitypolicyviolation", ({ violatedDirective, blockedURI }) => {
        console.error(`The policy's ${violatedDirective} blocked ${blockedURI}`);
      });
    });
  }

  /** Excuses an error that the test provokes on purpose. */
  allow(pattern: RegExp) {
    this.#allowed.push(pattern);
  }

  get unexpected() {
    return this.#seen.filter((error) => !this.#allowed.some((pattern) => pattern.test(error)));
  }
}

/** What Chromium logs each time a page tries a gateway that is down. */
export const GATEWAY_DOWN = /WebSocket connection to .* failed/;
