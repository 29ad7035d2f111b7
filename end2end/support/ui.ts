import type { Page } from "@playwright/test";
import type { Gateway } from "./gateway.ts";
import { keyOf } from "./wire.ts";

export const sessionPath = (name: string) => `/chat/${encodeURIComponent(keyOf(name))}`;

/** The pages as a person finds their way in them: by role and name. */
export class Ui {
  constructor(
    private readonly page: Page,
    private readonly gateway: Gateway,
  ) {}

  get signInHeading() {
    return this.page.getByRole("heading", { name: "Sign in to Headway" });
  }

  get overviewHeading() {
    return this.page.getByRole("heading", { name: "Overview", level: 1 });
  }

  get details() {
    return this.page.getByRole("button", { name: /^Details/ });
  }

  get sessionDetails() {
    return this.page.getByRole("button", { name: "Session details" });
  }

  get card() {
    return this.page.getByRole("region", { name: "Task progress" });
  }

  get cardHeader() {
    return this.card.locator("button[aria-expanded]").first();
  }

  get note() {
    return this.card.locator(".note");
  }

  get reconnecting() {
    return this.page.getByRole("status").filter({ hasText: "Reconnecting" });
  }

  overviewRow(label: string) {
    return this.page.getByRole("main").getByRole("link", { name: label });
  }

  /** Opens a page without signing in, and waits until it is interactive. */
  async visit(path: string) {
    await this.page.goto(this.gateway.url + path);
    await this.page.locator("html[data-ready]").waitFor();
  }

  /** Opens a page through its sign-in link. */
  async signIn(path = "/", token = this.gateway.token) {
    await this.page.goto(`${this.gateway.url}${path}#token=${token}`);
    await this.signedIn();
  }

  /** Waits until a page other than the sign-in page is interactive. */
  async signedIn() {
    await this.page.locator("html[data-ready]").filter({ hasNot: this.signInHeading }).waitFor();
  }

  async submitToken(token: string) {
    await this.page.getByLabel("Token", { exact: true }).fill(token);
    await this.page.getByRole("button", { name: "Sign in" }).click();
  }

  /** Signs in to a session's page and opens Details. */
  async openDetails(name: string) {
    await this.signIn(sessionPath(name));
    await this.details.click();
  }

  /** Differs after every page load, so an unchanged value shows that there was no reload. */
  loadedAt() {
    return this.page.evaluate(() => performance.timeOrigin);
  }
}
