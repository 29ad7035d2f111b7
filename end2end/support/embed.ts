import type { CDPSession, FrameLocator, Locator, Page } from "@playwright/test";
import type { Gateway } from "./gateway.ts";
import { test as base } from "./model.ts";
import { expect } from "./test.ts";
import { doing, done, keyOf, todo } from "./wire.ts";

export const DEVICES = {
  desktop: { viewport: { width: 1000, height: 800 } },
  phone: { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true },
};

/** Taller than the room that the panel gets, so that it scrolls inside. */
export const longPlan = (current = "Fix the parser") => [
  done("Read the report"),
  doing(current),
  ...Array.from({ length: 18 }, (_, index) => todo(`Check module ${index + 1}`)),
];

export const embedPath = (name: string) => `/embed/${encodeURIComponent(keyOf(name))}`;

export const scrollTop = (scroller: Locator) => scroller.evaluate((element) => element.scrollTop);

export async function boxOf(locator: Locator) {
  const box = await locator.boundingBox();
  if (!box) throw new Error(`${locator.toString()} is not on screen`);
  return box;
}

/** The embed's parts, in a page of its own or in a frame. */
export class Embed {
  readonly card: Locator;
  readonly header: Locator;
  readonly panel: Locator;
  readonly transcript: Locator;
  readonly message: Locator;

  constructor(private readonly root: Page | FrameLocator) {
    this.card = root.getByRole("region", { name: "Task progress" });
    this.header = this.card.getByRole("button", { name: /^Task progress/ });
    this.panel = this.card.getByLabel("Note and steps");
    this.transcript = root.getByRole("log");
    this.message = root.getByRole("textbox", { name: "Message" });
  }

  button(name: string) {
    return this.root.getByRole("button", { name, exact: true });
  }

  ready() {
    return this.root.locator("html[data-ready]").waitFor();
  }

  async send(text: string) {
    await this.message.fill(text);
    await this.message.press("Enter");
  }

  height() {
    return this.panel.evaluate((panel) => panel.getBoundingClientRect().height);
  }

  expectHeight(pixels: number) {
    return expect.poll(() => this.height()).toBeCloseTo(pixels, -0.5);
  }

  async expectOpen() {
    await expect(this.header).toHaveAttribute("aria-expanded", "true");
    await expect(this.panel).toBeVisible();
  }

  async expectClosed() {
    await expect(this.header).toHaveAttribute("aria-expanded", "false");
    await expect(this.panel).toBeHidden();
  }

  /** How far the transcript is from its end. */
  fromEnd() {
    return this.transcript.evaluate((log) => log.scrollHeight - log.clientHeight - log.scrollTop);
  }
}

/** Real input: a finger where the device has touch, and else a mouse. Distances are upwards. */
export class Hand {
  #at = { x: 0, y: 0 };

  constructor(
    private readonly page: Page,
    private readonly touch?: CDPSession,
  ) {}

  press(target: Locator) {
    return this.touch ? target.tap() : target.click();
  }

  /** Takes hold just inside the target's top edge. */
  async grab(target: Locator) {
    await this.#aim(target);
    await (this.touch ? this.#finger("touchStart") : this.page.mouse.down());
  }

  async move(up: number) {
    const steps = 4;
    for (let step = 0; step < steps; step += 1) {
      this.#at.y -= up / steps;
      await (this.touch ? this.#finger("touchMove") : this.page.mouse.move(this.#at.x, this.#at.y));
    }
  }

  async release() {
    if (!this.touch) return this.page.mouse.up();
    // A finger that has stopped leaves no inertia, so the distance is known.
    await this.page.waitForTimeout(120);
    await this.#finger("touchEnd");
  }

  /** Lifts the finger in motion. The events carry their own times, so a slow machine flicks as fast. */
  async flick(target: Locator, up: number) {
    await this.#aim(target);
    const [steps, start] = [5, Date.now() / 1000];
    await this.#finger("touchStart", start);
    for (let step = 1; step <= steps; step += 1) {
      this.#at.y -= up / steps;
      await this.#finger("touchMove", start + step * 0.03);
    }
    await this.#finger("touchEnd", start + steps * 0.03);
  }

  async drag(target: Locator, up: number) {
    await this.grab(target);
    await this.move(up);
    await this.release();
  }

  async wheel(target: Locator, up: number) {
    await this.#aim(target);
    await this.page.mouse.wheel(0, -up);
  }

  /** One gesture for each distance, each followed by a rest. */
  async scroll(target: Locator, ...distances: number[]) {
    for (const up of distances) {
      await (this.touch ? this.drag(target, -up) : this.wheel(target, up));
      await this.rest();
    }
  }

  /** Outlasts the pause before a collapse. On the page's own timers, so a slow machine cannot reorder the two. */
  rest() {
    return this.page.evaluate(
      () =>
        new Promise<void>((resolve) => {
          let timer: number | undefined;
          const restart = () => {
            clearTimeout(timer);
            timer = window.setTimeout(resolve, 400);
          };
          addEventListener("scroll", restart, true);
          requestAnimationFrame(restart);
        }),
    );
  }

  async #aim(target: Locator) {
    const { x, y, width } = await boxOf(target);
    this.#at = { x: Math.round(x + width / 3), y: Math.round(y + 16) };
    if (!this.touch) await this.page.mouse.move(this.#at.x, this.#at.y);
  }

  async #finger(type: "touchStart" | "touchMove" | "touchEnd", timestamp?: number) {
    const touchPoints = type === "touchEnd" ? [] : [this.#at];
    await this.touch?.send("Input.dispatchTouchEvent", { type, touchPoints, timestamp });
  }
}

/** Opens the embed in a page of its own, and waits until it is interactive. */
export async function openEmbed(page: Page, gateway: Gateway, path: string, token = gateway.token) {
  await page.goto(`${gateway.url}${path}#token=${token}`);
  await new Embed(page).ready();
}

export const test = base.extend<{ embed: Embed; hand: Hand }>({
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- Naming the fixture turns its check on.
  embed: ({ page, browserErrors }, use) => use(new Embed(page)),
  hand: async ({ context, hasTouch, page }, use) => {
    await use(new Hand(page, hasTouch ? await context.newCDPSession(page) : undefined));
  },
});
