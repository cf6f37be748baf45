import { check } from "./history.ts";

interface Event {
  readonly atMs: number;
  readonly order: number;
  action: (() => void) | undefined;
}

function isBefore(a: Event, b: Event) {
  return a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);
}

/** Simulated time. Events at the same moment run in the order that they were added. */
export class Timeline {
  nowMs = 0;
  /** A binary heap, earliest first. */
  readonly #events: Event[] = [];
  #added = 0;
  #eventsAtOnce = 0;

  after(delayMs: number, action: () => void) {
    const event: Event = { atMs: this.nowMs + Math.max(delayMs, 0), order: this.#added++, action };
    const events = this.#events;
    let at = events.length;
    for (; at > 0 && isBefore(event, events[(at - 1) >> 1]); at = (at - 1) >> 1) events[at] = events[(at - 1) >> 1];
    events[at] = event;
    return () => {
      event.action = undefined;
    };
  }

  /** Runs the next event. If there is none by `endMs`, it moves to that time and returns false. */
  step(endMs: number) {
    while (this.#events[0]?.atMs <= endMs) {
      const { atMs, action } = this.#takeFirst();
      if (!action) continue;
      this.#eventsAtOnce = atMs === this.nowMs ? this.#eventsAtOnce + 1 : 0;
      check(this.#eventsAtOnce < 10_000, "nothing spins without time passing");
      this.nowMs = atMs;
      action();
      return true;
    }
    this.nowMs = endMs;
    return false;
  }

  /** Runs until the time is up or `afterEach` returns true, and says whether it did. */
  run(forMs: number, afterEach: () => boolean) {
    const endMs = this.nowMs + forMs;
    while (this.step(endMs)) if (afterEach()) return true;
    return false;
  }

  #takeFirst() {
    const events = this.#events;
    const first = events[0];
    const last = events.pop() as Event;
    if (last === first) return first;
    let at = 0;
    for (let child = 1; child < events.length; at = child, child = 2 * at + 1) {
      if (child + 1 < events.length && isBefore(events[child + 1], events[child])) child++;
      if (!isBefore(events[child], last)) break;
      events[at] = events[child];
    }
    events[at] = last;
    return first;
  }
}
