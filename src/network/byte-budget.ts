// The memory that one listener's connections hold together. Nobody waits for room here, so no peer can keep it from
// others: past the limit, the connection that has held its bytes longest is closed.
import type { Clock } from "../base/clock.ts";

/** A holding this small is not counted, so that a heartbeat is never what gets closed. */
const UNCOUNTED_BYTES = 8 * 1024;
/** While memory is short, a peer has this long to take the next slice of a reply. */
export const STALL_TIMEOUT_MS = 5_000;
/** One optional reply may take this part of the room that is left. */
const SHARE = 1 / 4;

export interface Holder {
  evict(): void;
}

interface Holding {
  bytes: number;
  readonly sinceMs: number;
}

export class ByteBudget {
  readonly limitBytes: number;
  readonly #clock: Pick<Clock, "nowMs">;
  /** Oldest first. */
  readonly #holdings = new Map<Holder, Holding>();
  #usedBytes = 0;

  constructor(limitBytes: number, clock: Pick<Clock, "nowMs">) {
    this.limitBytes = limitBytes;
    this.#clock = clock;
  }

  get usedBytes(): number {
    return this.#usedBytes;
  }

  /** Replaces the holder's amount, and keeps its place in the line. A lone holder may pass the limit. */
  hold(holder: Holder, bytes: number): void {
    if (bytes <= UNCOUNTED_BYTES) {
      this.release(holder);
      return;
    }
    const holding = this.#holdings.get(holder) ?? { bytes: 0, sinceMs: this.#clock.nowMs() };
    this.#holdings.set(holder, holding);
    this.#usedBytes += bytes - holding.bytes;
    holding.bytes = bytes;
    if (this.#usedBytes <= this.limitBytes) return;
    for (const oldest of this.#holdings.keys()) {
      if (this.#usedBytes <= this.limitBytes || this.#holdings.size === 1) return;
      this.#evict(oldest);
    }
  }

  release(holder: Holder): void {
    this.#usedBytes -= this.#holdings.get(holder)?.bytes ?? 0;
    this.#holdings.delete(holder);
  }

  /**
   * How much a reply may carry that could as well carry less, or 0. Such replies stop at half of the limit, which
   * leaves the rest to those that have no choice, and stalled peers keep no more than a quarter.
   */
  shareBytes(): number {
    for (const [oldest, { sinceMs }] of this.#holdings) {
      if (this.#usedBytes <= this.limitBytes / 4 || this.#clock.nowMs() - sinceMs < STALL_TIMEOUT_MS) break;
      this.#evict(oldest);
    }
    return Math.ceil(Math.max(this.limitBytes / 2 - this.#usedBytes, 0) * SHARE);
  }

  #evict(holder: Holder): void {
    this.release(holder);
    holder.evict();
  }
}
