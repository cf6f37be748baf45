/** What the traffic program saw. Records are known by their numbers, which rise in the order of sending. */
export interface Observations {
  readonly acknowledged: readonly number[];
  readonly failed: readonly number[];
  /** Each partition, read back in order once the producer had stopped. */
  readonly stored: readonly (readonly number[])[];
  /** What the group consumer was given while the traffic ran. */
  readonly consumed: readonly number[];
  readonly longestStallMs: number;
  /** The first few distinct exceptions that reached the application. */
  readonly errors: readonly string[];
}

export interface TrafficReport {
  readonly acknowledged: number;
  /** Sends that the producer gave up on. Such a record may or may not be stored. */
  readonly failed: number;
  /** Acknowledged, but not stored. */
  readonly lost: number;
  /** Stored copies beyond the first. */
  readonly duplicated: number;
  /** Stored after a record that was sent later to the same partition. */
  readonly reordered: number;
  /** Acknowledged, but never given to the live group consumer. */
  readonly missedByConsumer: number;
  /** Given to the live consumer again, which Kafka allows after a rebalance. */
  readonly redelivered: number;
  /** From send to acknowledgement. */
  readonly longestStallMs: number;
  readonly errors: readonly string[];
  /** Records flowed, and none failed or was lost, duplicated, reordered or missed. */
  readonly intact: boolean;
}

export function judgeTraffic(seen: Observations): TrafficReport {
  const stored = new Set<number>();
  let duplicated = 0;
  let reordered = 0;
  for (const partition of seen.stored) {
    let highest = -1;
    for (const number of partition) {
      if (stored.has(number)) duplicated++;
      else if (number < highest) reordered++;
      stored.add(number);
      highest = Math.max(highest, number);
    }
  }
  const consumed = new Set(seen.consumed);
  const faults = {
    failed: seen.failed.length,
    lost: seen.acknowledged.filter((number) => !stored.has(number)).length,
    duplicated,
    reordered,
    missedByConsumer: seen.acknowledged.filter((number) => !consumed.has(number)).length,
  };
  return {
    acknowledged: seen.acknowledged.length,
    ...faults,
    redelivered: seen.consumed.length - consumed.size,
    longestStallMs: seen.longestStallMs,
    errors: seen.errors,
    intact: seen.acknowledged.length > 0 && Object.values(faults).every((count) => count === 0),
  };
}
