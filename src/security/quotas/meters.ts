// Measures as Kafka does, so that a client is throttled for as long here as there.
import { createHash } from "node:crypto";
import type { QuotaWindows } from "../config.ts";

/** Past this many for one kind of quota, the meter that has gone unused longest is forgotten. */
export const MAX_METERS = 50_000;
const MAX_KEY_LENGTH = 200;

/** A rate over the last few windows. */
export class RateMeter {
  readonly #windows: QuotaWindows;
  /** Oldest first. */
  #samples: { readonly startMs: number; lastMs: number; sum: number }[] = [];

  constructor(windows: QuotaWindows) {
    this.#windows = windows;
  }

  /** A negative amount takes back what was just recorded. */
  record(amount: number, nowMs: number): void {
    const current = this.#samples.at(-1);
    if (current && nowMs - current.startMs < this.#windows.sizeMs) {
      current.sum += amount;
      current.lastMs = nowMs;
      return;
    }
    this.#samples = [...this.#samples.slice(-this.#windows.count), { startMs: nowMs, lastMs: nowMs, sum: amount }];
  }

  total(nowMs: number): number {
    const { count, sizeMs } = this.#windows;
    while (this.#samples[0] && nowMs - this.#samples[0].lastMs >= count * sizeMs) this.#samples.shift();
    return this.#samples.reduce((total, { sum }) => total + sum, 0);
  }

  /** How long it must go unused for the rate to come down to the bound. */
  throttleMs(perSecond: number, nowMs: number): number {
    const { count, sizeMs } = this.#windows;
    const total = this.total(nowMs);
    const elapsedMs = nowMs - (this.#samples[0]?.startMs ?? nowMs);
    // A client that has just begun counts as having been quiet for the windows before.
    const missingWindows = Math.max(0, count - 1 - Math.floor(elapsedMs / sizeMs));
    const spanMs = Math.max(1, elapsedMs + missingWindows * sizeMs);
    return asThrottleMs((1000 * total) / perSecond - spanMs);
  }
}

/** Lets a burst of any size through while it holds anything, and is then in debt. */
export class TokenBucket {
  readonly #windows: QuotaWindows;
  #tokens = Infinity;
  #filledAtMs = 0;

  constructor(windows: QuotaWindows) {
    this.#windows = windows;
  }

  /** A negative amount puts tokens back. */
  take(amount: number, perSecond: number, nowMs: number): void {
    const capacity = (this.#windows.count * this.#windows.sizeMs * perSecond) / 1000;
    const refilled = Math.min(capacity, this.#tokens + (perSecond * (nowMs - this.#filledAtMs)) / 1000);
    this.#tokens = Math.min(capacity, refilled - amount);
    this.#filledAtMs = nowMs;
  }

  throttleMs(perSecond: number, nowMs: number): number {
    this.take(0, perSecond, nowMs);
    return asThrottleMs((-1000 * this.#tokens) / perSecond);
  }
}

function asThrottleMs(ms: number): number {
  return Math.min(Math.max(0, Math.round(ms)), 2 ** 31 - 1);
}

/** Clients choose their own ids, so both the number of meters and the size of their keys are bounded. */
export class Meters<Meter> {
  readonly #create: () => Meter;
  /** The least recently used comes first. */
  readonly #meters = new Map<string, Meter>();

  constructor(create: () => Meter) {
    this.#create = create;
  }

  of(meterKey: string): Meter {
    const key = meterKey.length > MAX_KEY_LENGTH ? createHash("sha256").update(meterKey).digest("base64") : meterKey;
    const meter = this.#meters.get(key) ?? this.#create();
    this.#meters.delete(key);
    if (this.#meters.size >= MAX_METERS) this.#meters.delete(this.#meters.keys().next().value as string);
    this.#meters.set(key, meter);
    return meter;
  }
}
