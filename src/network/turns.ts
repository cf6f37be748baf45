// Shares the thread between one listener's connections and the rest of the node. However many requests have come,
// timers, other listeners and the node's own calls get their turn after each slice.
import type { Clock } from "../base/clock.ts";
import { AlterPartition } from "../protocol/messages/alter-partition.ts";
import { BeginQuorumEpoch } from "../protocol/messages/begin-quorum-epoch.ts";
import { BrokerHeartbeat } from "../protocol/messages/broker-heartbeat.ts";
import { EndQuorumEpoch } from "../protocol/messages/end-quorum-epoch.ts";
import { Fetch } from "../protocol/messages/fetch.ts";
import { Heartbeat } from "../protocol/messages/heartbeat.ts";
import { Vote } from "../protocol/messages/vote.ts";

export const SLICE_MS = 20;
/** After a slice that left nobody waiting, requests start unwatched for this long, which spares most turns a callback. */
const UNWATCHED_MS = 2;

/** These keep leases, ISRs, groups and the quorum alive, so they have a line of their own. */
const VITAL_KEYS = new Set(
  [AlterPartition, BeginQuorumEpoch, BrokerHeartbeat, EndQuorumEpoch, Fetch, Heartbeat, Vote].map(({ key }) => key),
);
const MAX_VITAL_BYTES = 64 * 1024;

/** The reads come later, where the clock cannot stop them. */
export const READERS_PER_TURN = 16;

export class Turns {
  readonly #clock: Clock;
  readonly #vital = new Set<() => void>();
  readonly #others = new Set<() => void>();
  readonly #readers: (() => void)[] = [];
  /** Undefined until a request has started in this turn of the event loop. */
  #sliceEndMs: number | undefined;
  #unwatchedUntilMs = -Infinity;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Undefined if the request may start now. The caller must start it as soon as the promise resolves. */
  take(frame: Buffer): Promise<void> | undefined {
    const nowMs = this.#clock.nowMs();
    if (nowMs < this.#unwatchedUntilMs) return undefined;
    const sliceEndMs = this.#sliceEndMs ?? this.#openSlice(nowMs);
    if (nowMs < sliceEndMs && !this.#isAwaited) return undefined;
    const isVital = frame.length >= 2 && frame.length <= MAX_VITAL_BYTES && VITAL_KEYS.has(frame.readInt16BE(0));
    return new Promise((start) => (isVital ? this.#vital : this.#others).add(start));
  }

  /** Undefined if a long request may be read on now. */
  takeToRead(): Promise<void> | undefined {
    const nowMs = this.#clock.nowMs();
    if (nowMs < (this.#sliceEndMs ?? this.#openSlice(nowMs))) return undefined;
    return new Promise((start) => this.#readers.push(start));
  }

  get #isAwaited(): boolean {
    return this.#vital.size + this.#others.size > 0;
  }

  #openSlice(nowMs: number): number {
    this.#sliceEndMs = nowMs + SLICE_MS;
    this.#clock.after(0, () => {
      this.#sliceEndMs = undefined;
      for (const start of this.#readers.splice(0, READERS_PER_TURN)) start();
      if (this.#isAwaited || this.#readers.length > 0) void this.#serveLines();
      else this.#unwatchedUntilMs = this.#clock.nowMs() + UNWATCHED_MS;
    });
    return this.#sliceEndMs;
  }

  /** Each line has at least half of the slice, and what the other leaves. */
  async #serveLines(): Promise<void> {
    const sliceEndMs = this.#openSlice(this.#clock.nowMs());
    await this.#serve(this.#vital, sliceEndMs - SLICE_MS / 2);
    await this.#serve(this.#others, sliceEndMs);
    if (this.#clock.nowMs() < sliceEndMs) await this.#serve(this.#vital, sliceEndMs);
  }

  async #serve(line: Set<() => void>, untilMs: number): Promise<void> {
    for (const start of line) {
      line.delete(start);
      start();
      // The request runs here, so the clock counts it.
      await Promise.resolve();
      if (this.#clock.nowMs() >= untilMs) return;
    }
  }
}
