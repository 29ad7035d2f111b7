import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "@playwright/test";
import { Flows, type Flow } from "./flows.ts";
import type { Gateway } from "./gateway.ts";
import { keyOf, type Card } from "./wire.ts";

const WORKERS_OF_A_KIND = 3;
const WRITES_TO_A_CARD = 20;
const MOST_ROUNDS = 2000;
/** Leaves the machine to the gateway, and keeps the check short. */
const PAUSE_MS = 15;
/** How an outage may show: no answer, or one that says to try again. */
const OUTAGE = /fetch failed|terminated|answered 503|persist_failed/;

/** Card writers and flow controllers that go on through any outage, and remember what was acknowledged. */
export class Load {
  failures = 0;
  #isStopped = false;
  readonly #surprises: unknown[] = [];
  readonly #cards = new Map<string, Card[]>();
  readonly #flows = new Map<string, { flow: Flow; tasks: Map<string, string> }>();
  readonly #done = { cards: 0, flows: 0 };
  readonly #workers: Promise<void>[];

  constructor(private readonly gateway: Gateway) {
    const rounds = [() => this.#writeCard(), () => this.#runFlow()];
    this.#workers = rounds.flatMap((round) => Array.from({ length: WORKERS_OF_A_KIND }, () => this.#repeat(round)));
  }

  /** Waits until more cards have been written and flows finished than could have been in flight. */
  async advances() {
    const { cards, flows } = this.#done;
    const gained = () => Math.min(this.#done.cards - cards, this.#done.flows - flows);
    await expect.poll(gained, { timeout: 30_000, intervals: [20] }).toBeGreaterThan(WORKERS_OF_A_KIND);
  }

  async stumbles() {
    const before = this.failures;
    await expect.poll(() => this.failures, { timeout: 30_000, intervals: [20] }).toBeGreaterThan(before);
  }

  async stop() {
    this.#isStopped = true;
    await Promise.all(this.#workers);
  }

  /** Returns a check that a gateway has every write that was acknowledged until now. */
  checkpoint() {
    const [cards, flows] = structuredClone([this.#cards, this.#flows] as const);
    return async (reader: Gateway) => {
      for (const [session, acknowledged] of cards) {
        expect(await reader.history(session)).toEqual(expect.arrayContaining(acknowledged));
      }
      for (const { flow, tasks } of flows.values()) {
        const stored = await new Flows(reader).get(flow);
        expect(stored.revision).toBeGreaterThanOrEqual(flow.revision);
        if (stored.revision === flow.revision) expect(stored).toMatchObject({ ...flow });
        for (const [taskId, status] of tasks) {
          expect([status, "succeeded"]).toContain(stored.tasks.find((task) => task.taskId === taskId)?.status);
        }
      }
    };
  }

  /** Stops, and checks that `reader` has every acknowledged write. */
  async expectNothingLost(reader = this.gateway) {
    await this.stop();
    expect(this.#surprises).toEqual([]);
    await this.checkpoint()(reader);
  }

  async #repeat(round: () => Promise<void>) {
    for (let count = 0; count < MOST_ROUNDS && !this.#isStopped; count += 1) {
      try {
        await round();
      } catch (error) {
        this.failures += 1;
        if (!OUTAGE.test(String(error))) this.#surprises.push(error);
      }
      await sleep(PAUSE_MS);
    }
  }

  async #writeCard() {
    const session = `load-${randomUUID()}`;
    for (let count = 0; count < WRITES_TO_A_CARD && !this.#isStopped; count += 1) {
      const params = { sessionKey: keyOf(session), markdown: `Write ${count}` };
      const { card } = await this.gateway.rpc<{ card: Card }>("progressCard.report", params);
      this.#cards.set(session, [...(this.#cards.get(session) ?? []), card]);
      this.#done.cards += 1;
      await sleep(PAUSE_MS);
    }
  }

  async #runFlow() {
    const flows = new Flows(this.gateway);
    const known = { flow: await flows.create("Under load"), tasks: new Map<string, string>() };
    this.#flows.set(known.flow.flowId, known);
    known.flow = await flows.move(known.flow, "resume", { status: "running", stateJson: { step: 1 } });
    const task = await flows.runTask(known.flow, "Outside work");
    known.tasks.set(task.taskId, "running");
    await flows.report(task, { status: "succeeded" });
    known.tasks.set(task.taskId, "succeeded");
    known.flow = await flows.move(known.flow, "finish", { stateJson: { step: 2 } });
    this.#done.flows += 1;
  }
}
