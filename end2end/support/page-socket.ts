import { expect, type Page, type WebSocketRoute } from "@playwright/test";

export interface Request {
  id: string;
  method: string;
  params: Record<string, unknown>;
}

type Matcher = (request: Request) => boolean;

export const callOf =
  (method: string, sessionKey?: string): Matcher =>
  (request) =>
    request.method === method && (sessionKey === undefined || request.params.sessionKey === sessionKey);

/** Frames that wait on their way until `release`. */
export class Hold {
  readonly #deliveries: (() => void)[] = [];
  #isReleased = false;

  constructor(private readonly matches: Matcher) {}

  pass(request: Request, deliver: () => void) {
    if (this.#isReleased || !this.matches(request)) deliver();
    else this.#deliveries.push(deliver);
  }

  reached() {
    return expect.poll(() => this.#deliveries.length, "a frame is held").toBeGreaterThan(0);
  }

  release() {
    this.#isReleased = true;
    for (const deliver of this.#deliveries.splice(0)) deliver();
  }
}

/** Stands between a page and its gateway, to watch, delay and break what passes. */
export class PageSocket {
  readonly requests: Request[] = [];
  /** When each connection was attempted. */
  readonly attempts: number[] = [];
  readonly #answered: Request[] = [];
  #heldRequests?: Hold;
  #heldAnswers?: Hold;
  #fails?: Matcher;
  #isCut = false;
  #current?: WebSocketRoute;

  /** Call it before the page loads. */
  static async intercept(page: Page) {
    const socket = new PageSocket();
    await page.routeWebSocket(/./, (route) => socket.#relay(route));
    return socket;
  }

  paramsOf(method: string) {
    return this.requests.filter(callOf(method)).map(({ params }) => params);
  }

  /** Waits until the page has been given `count` answers to `method`. */
  answered(method: string, count = 1) {
    return expect.poll(() => this.#answered.filter(callOf(method)).length, method).toBeGreaterThanOrEqual(count);
  }

  /** Lets the page connect with `allow`, and waits until it has had its answers and has stopped asking. */
  async hasReadAfter(allow: () => void) {
    const lists = this.#answered.filter(callOf("sessions.list")).length;
    const start = this.requests.length;
    allow();
    await this.answered("sessions.list", lists + 1);
    let asked = start;
    const isQuiet = () => {
      const hasAskedMore = this.requests.length !== asked;
      asked = this.requests.length;
      return !hasAskedMore && this.requests.slice(start).every((it) => this.#answered.includes(it));
    };
    await expect.poll(isQuiet, { intervals: [300] }).toBe(true);
  }

  holdRequests(matches: Matcher) {
    return (this.#heldRequests = new Hold(matches));
  }

  holdAnswers(matches: Matcher) {
    return (this.#heldAnswers = new Hold(matches));
  }

  /** Answers as a gateway does whose database is away, until `mend`. */
  fail(matches: Matcher) {
    this.#fails = matches;
  }

  /** Drops the connection and refuses new ones, until `mend`. */
  async cut() {
    this.#isCut = true;
    await this.#current?.close();
  }

  mend() {
    this.#fails = undefined;
    this.#isCut = false;
  }

  #relay(page: WebSocketRoute) {
    this.attempts.push(Date.now());
    if (this.#isCut) return page.close();
    this.#current = page;
    const gateway = page.connectToServer();
    const waiting = new Map<string | undefined, Request>();

    page.onMessage((frame) => {
      const request = JSON.parse(String(frame)) as Request;
      this.requests.push(request);
      if (this.#fails?.(request)) {
        const error = { code: "UNAVAILABLE", message: "The database is away.", retryable: true };
        return page.send(JSON.stringify({ type: "res", id: request.id, ok: false, error }));
      }
      waiting.set(request.id, request);
      through(this.#heldRequests, request, () => gateway.send(frame));
    });

    gateway.onMessage((frame) => {
      const request = waiting.get((JSON.parse(String(frame)) as { id?: string }).id);
      if (!request) return page.send(frame);
      through(this.#heldAnswers, request, () => {
        page.send(frame);
        this.#answered.push(request);
      });
    });
  }
}

function through(hold: Hold | undefined, request: Request, deliver: () => void) {
  if (hold) hold.pass(request, deliver);
  else deliver();
}
