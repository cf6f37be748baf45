import { check } from "./invariants.ts";

interface Event {
  readonly atMs: number;
  action: (() => void) | undefined;
}

/** Simulated time. Events at the same moment run in the order that they were added. */
export class Timeline {
  nowMs = 0;
  /** Latest first. */
  readonly #events: Event[] = [];

  after(delayMs: number, action: () => void) {
    const event: Event = { atMs: this.nowMs + delayMs, action };
    this.#events.splice(this.#events.findLastIndex(({ atMs }) => atMs > event.atMs) + 1, 0, event);
    return () => {
      event.action = undefined;
    };
  }

  /** Runs until the time is up or `afterEach` returns true, and says whether it did. */
  run(forMs: number, afterEach: () => boolean) {
    const endMs = this.nowMs + forMs;
    let eventsAtOnce = 0;
    for (let event = this.#events.at(-1); event && event.atMs <= endMs; event = this.#events.at(-1)) {
      this.#events.pop();
      if (!event.action) continue;
      eventsAtOnce = event.atMs === this.nowMs ? eventsAtOnce + 1 : 0;
      check(eventsAtOnce < 10_000, "nothing spins without time passing");
      this.nowMs = event.atMs;
      event.action();
      if (afterEach()) return true;
    }
    this.nowMs = endMs;
    return false;
  }
}
