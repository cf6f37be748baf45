import { type Clock, delay } from "./clock.ts";

const SLICE_MS = 10;
/** Reading the clock costs more than a step does. */
const STEPS_PER_LOOK = 256;
/** What a step that may wait for a disk counts as. */
export const SLOW_STEP = STEPS_PER_LOOK;

/** Lets a long walk share the thread with heartbeats and fetches: `if (pace.isDue()) await pace.rest()`. */
export class Pace {
  readonly #clock: Clock;
  #steps = 0;
  #sliceEndMs: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#sliceEndMs = clock.nowMs() + SLICE_MS;
  }

  isDue(steps = 1): boolean {
    this.#steps += steps;
    if (this.#steps < STEPS_PER_LOOK) return false;
    this.#steps = 0;
    return this.#clock.nowMs() >= this.#sliceEndMs;
  }

  async rest(): Promise<void> {
    await delay(this.#clock, 0);
    this.#sliceEndMs = this.#clock.nowMs() + SLICE_MS;
  }
}
