// Limits on copying to replicas that are outside the ISR, which is what a reassignment does (KIP-73).
import type { Clock } from "../../base/clock.ts";
import { splitList } from "../../base/settings.ts";
import { Throttle } from "../../base/throttle.ts";

/** A topic's `leader.replication.throttled.replicas`, or the follower's, as far as it names one broker. */
export type ThrottledPartitions = "all" | ReadonlySet<number>;

export function parseThrottled(value: string, brokerId: number): ThrottledPartitions {
  if (value === "*") return "all";
  const pairs = splitList(value).map((pair) => pair.split(":").map(Number));
  return new Set(pairs.flatMap(([index, id]) => (index !== undefined && id === brokerId ? [index] : [])));
}

/** One rate for all that a broker sends, or all that it receives, of the partitions that are listed. */
export class ReplicationThrottle {
  readonly #throttle: Throttle;
  readonly #listedIn: (topicName: string) => ThrottledPartitions | undefined;

  constructor(
    clock: Clock,
    bytesPerSecond: () => number,
    listedIn: (topicName: string) => ThrottledPartitions | undefined,
  ) {
    this.#throttle = new Throttle(clock, bytesPerSecond);
    this.#listedIn = listedIn;
  }

  /** How long listed replicas that are outside the ISR must wait. */
  waitMs(): number {
    return this.#throttle.waitMs();
  }

  covers(topicName: string, index: number): boolean {
    const listed = this.#listedIn(topicName);
    return listed === "all" || listed?.has(index) === true;
  }

  /** A replica in the ISR is never held back, but as in Kafka what it copies counts against the others. */
  count(topicName: string, index: number, sizeBytes: number, isInSync: boolean): void {
    if (sizeBytes === 0 || !this.covers(topicName, index)) return;
    if (isInSync) this.#throttle.spendExempt(sizeBytes);
    else this.#throttle.spend(sizeBytes);
  }
}
