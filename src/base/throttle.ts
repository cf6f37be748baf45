import type { Clock } from "./clock.ts";

/** This much of an unused rate is saved up. */
const BURST_MS = 1000;
/** The rate may be raised at any time, so nobody sleeps longer before looking again. */
const MAX_WAIT_MS = 1000;

/** Holds a flow of bytes to an average rate. Bytes are paid for after they have gone, so a piece of any size gets through. */
export class Throttle {
  readonly #clock: Pick<Clock, "nowMs">;
  readonly #bytesPerSecond: () => number;
  #balanceBytes = 0;
  #balanceAtMs: number;

  constructor(clock: Pick<Clock, "nowMs">, bytesPerSecond: () => number) {
    this.#clock = clock;
    this.#bytesPerSecond = bytesPerSecond;
    this.#balanceAtMs = clock.nowMs();
  }

  /** 0 if more may go now. */
  waitMs(): number {
    const bytesPerMs = this.#settle();
    return this.#balanceBytes >= 0 ? 0 : Math.min(Math.floor(-this.#balanceBytes / bytesPerMs), MAX_WAIT_MS);
  }

  spend(sizeBytes: number): void {
    this.#settle();
    this.#balanceBytes -= sizeBytes;
  }

  /** For bytes that count but never wait. They run up only a short debt, or a busy hour would block the next. */
  spendExempt(sizeBytes: number): void {
    const floorBytes = -this.#settle() * BURST_MS;
    if (this.#balanceBytes > floorBytes) this.#balanceBytes = Math.max(this.#balanceBytes - sizeBytes, floorBytes);
  }

  /** Brings the balance up to now, and returns the rate in bytes per millisecond. */
  #settle(): number {
    const nowMs = this.#clock.nowMs();
    const bytesPerMs = Math.min(this.#bytesPerSecond(), Number.MAX_SAFE_INTEGER) / 1000;
    const earnedBytes = (nowMs - this.#balanceAtMs) * bytesPerMs;
    this.#balanceBytes = Math.min(this.#balanceBytes + earnedBytes, bytesPerMs * BURST_MS);
    this.#balanceAtMs = nowMs;
    return bytesPerMs;
  }
}
