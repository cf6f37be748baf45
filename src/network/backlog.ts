// Producers that outrun a listener are slowed, not closed: while it is short of memory, the rest of each large request
// waits in its socket. Only whole Produce requests keep it waiting, since they end without any help from their peers.
import { type Clock, delay } from "../base/clock.ts";
import { Produce } from "../protocol/messages/produce.ts";
import type { ByteBudget } from "./byte-budget.ts";

/** Parts of the budget: what whole Produce requests may take, and what all requests may take before any waits. */
const PRODUCE_SHARE = 1 / 8;
const UNHINDERED_SHARE = 1 / 4;
/** Few at a time, so that their requests are whole, and count, before many more are read. */
const READERS_PER_TICK = 4;
const TICK_MS = 1;

export class Backlog {
  readonly #budget: ByteBudget;
  readonly #clock: Clock;
  /** Oldest first. */
  readonly #readers: (() => void)[] = [];
  #bytes = 0;

  constructor(requests: ByteBudget, clock: Clock) {
    this.#budget = requests;
    this.#clock = clock;
  }

  /** Whether the rest of a large request must wait to be read. */
  get isCrowded(): boolean {
    return this.#isFull || this.#budget.usedBytes > this.#budget.limitBytes * UNHINDERED_SHARE;
  }

  /** Returns what `remove` takes once the request has been served, even if its connection has closed by then. */
  add(frame: Buffer): number {
    const bytes = frame.length >= 2 && frame.readInt16BE(0) === Produce.key ? frame.length : 0;
    this.#bytes += bytes;
    return bytes;
  }

  remove(bytes: number): void {
    this.#bytes -= bytes;
  }

  waitToRead(): Promise<void> {
    return new Promise((read) => {
      if (this.#readers.push(read) === 1) void this.#letReadersIn();
    });
  }

  get #isFull(): boolean {
    return this.#bytes > this.#budget.limitBytes * PRODUCE_SHARE;
  }

  async #letReadersIn(): Promise<void> {
    while (this.#readers.length > 0) {
      await delay(this.#clock, TICK_MS);
      if (!this.#isFull) for (const read of this.#readers.splice(0, READERS_PER_TICK)) read();
    }
  }
}
