import type { Locator, Page } from "@playwright/test";
import type { Gateway } from "./gateway.ts";
import { keyOf } from "./wire.ts";

export const sessionPath = (name: string) => `/chat/${encodeURIComponent(keyOf(name))}`;
export const dashboardPath = (name: string) => `/dashboard/${encodeURIComponent(keyOf(name))}`;

export const bar = (label: string, value: number, max: number) =>
  `<progress aria-label="${label} · ${value}/${max}" value="${value}" max="${max}"></progress>`;

/** The pages as a person finds their way in them: by role and name. */
export class Ui {
  constructor(
    readonly page: Page,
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

  get transcript() {
    return this.page.getByRole("log");
  }

  get messageBox() {
    return this.page.getByRole("textbox", { name: "Message" });
  }

  get approval() {
    return this.page.getByRole("group", { name: "Approval", exact: true });
  }

  get hovercard() {
    return this.page.getByRole("tooltip");
  }

  button(name: string, within: Page | Locator = this.page) {
    return within.getByRole("button", { name, exact: true });
  }

  notice(text: string) {
    return this.page.getByRole("status").filter({ hasText: text });
  }

  widget(title: string) {
    return this.page.getByRole("group", { name: title, exact: true });
  }

  /** The value of an entry under "Session details". */
  fact(name: string) {
    return this.page.locator(`dt:text-is("${name}") + dd`);
  }

  sidebarRow(label: string) {
    return this.page.getByRole("navigation", { name: "Sessions" }).getByRole("link", { name: label });
  }

  /** The filters above the rows are links too, but in no list. */
  get overviewRows() {
    return this.page.getByRole("main").getByRole("listitem").getByRole("link");
  }

  overviewRow(label: string) {
    return this.page.getByRole("main").getByRole("listitem").getByRole("link", { name: label });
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

  /** Goes to another session without a page load, and opens Details. */
  async switchTo(label: string) {
    await this.sidebarRow(label).click();
    await this.page.getByRole("heading", { name: label, level: 1 }).waitFor();
    await this.details.click();
  }

  async choose(menu: string, item: string) {
    await this.button(menu).click();
    await this.page.getByRole("menuitem", { name: item }).click();
  }

  async send(message: string) {
    await this.messageBox.fill(message);
    await this.messageBox.press("Enter");
  }

  /** Double-clicks a request's button, and clicks once more just as the request about `next` takes its place. */
  async clickThrough(name: string, next: string) {
    const late = await this.page.evaluateHandle(
      ({ name, next }) => ({
        click: new Promise<void>((resolve) => {
          const observer = new MutationObserver(() => {
            const buttons = [...document.querySelectorAll<HTMLElement>(".request button")];
            const button = buttons.find(
              (it) => it.textContent === name && it.closest(".request")!.textContent.includes(next),
            );
            if (!button) return;
            observer.disconnect();
            setTimeout(() => resolve(button.click()));
          });
          observer.observe(document.body, { childList: true, characterData: true, subtree: true });
        }),
      }),
      { name, next },
    );
    await this.button(name).dblclick();
    await late.evaluate(({ click }) => click);
  }

  /** A second tab of the same browser. */
  async newTab() {
    return new Ui(await this.page.context().newPage(), this.gateway);
  }

  /** Moves the page's clock on and fires no timer. The page must be connected, since connecting sets its clock. */
  async skipMinutes(minutes: number) {
    await this.page.clock.setSystemTime((await this.page.evaluate(() => Date.now())) + minutes * 60_000);
  }

  /** Differs after every page load, so an unchanged value shows that there was no reload. */
  loadedAt() {
    return this.page.evaluate(() => performance.timeOrigin);
  }
}
