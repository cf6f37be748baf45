// How many committed records have waited for release, over the last quarter of an hour.
import { type Cancel, type Clock, every } from "../base/clock.ts";
import type { Image } from "../metadata/image.ts";
import type { Ledger } from "../metadata/ledger.ts";
import type { LagSample } from "./views.ts";

const INTERVAL_MS = 2_000;
const MAX_SAMPLES = 450;

export class LagHistory {
  readonly close: Cancel;
  readonly #ledger: Ledger;
  readonly #samples: LagSample[] = [];
  #released: Image;
  #peak = 0;

  constructor(ledger: Ledger, clock: Clock) {
    this.#ledger = ledger;
    this.#released = ledger.released;
    this.close = every(clock, INTERVAL_MS, () => {
      const records = Math.max(this.#peak, this.#waitingSince(ledger.released));
      this.#peak = 0;
      if (this.#samples.push({ wallMs: clock.wallMs(), records }) > MAX_SAMPLES) this.#samples.shift();
    });
  }

  get samples(): readonly LagSample[] {
    return this.#samples;
  }

  /** Call after each release. The lag is highest just before one, which sampling alone would miss. */
  noteRelease({ wasHeld }: { readonly wasHeld: boolean }): void {
    if (wasHeld) this.#peak = Math.max(this.#peak, this.#waitingSince(this.#released));
    this.#released = this.#ledger.released;
  }

  #waitingSince(released: Image): number {
    return Number(this.#ledger.committed.endOffset - released.endOffset);
  }
}
