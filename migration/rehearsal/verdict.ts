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
  /** If a copier ran. */
  readonly copy?: (CopierCounts & Pick<Observations, "stored">) | null;
}

interface CopierCounts {
  readonly committed: number;
  /** On purpose. */
  readonly aborted: number;
  /** By an error, after which the copier started over, as Kafka expects of an application. */
  readonly interrupted: number;
  /** The first few distinct ones. */
  readonly errors: readonly string[];
}

/** How the copy, as a read_committed consumer sees it, differs from the original. */
export interface TransactionsReport extends CopierCounts {
  readonly missing: number;
  /** An aborted record that shows counts here. */
  readonly duplicated: number;
  readonly reordered: number;
  /** Transactions committed, and the copy is the same as the original. */
  readonly exactlyOnce: boolean;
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
  /** Null if no copier ran. */
  readonly transactions: TransactionsReport | null;
  /** Records flowed, none failed or was lost, duplicated, reordered or missed, and each was copied exactly once. */
  readonly intact: boolean;
}

export function judgeTraffic(seen: Observations): TrafficReport {
  const { stored, duplicated, reordered } = survey(seen.stored);
  const transactions = seen.copy ? judgeCopy(seen.copy, stored) : null;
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
    transactions,
    intact: seen.acknowledged.length > 0 && areNone(faults) && transactions?.exactlyOnce !== false,
  };
}

function judgeCopy(copy: NonNullable<Observations["copy"]>, original: ReadonlySet<number>): TransactionsReport {
  const { stored: partitions, ...counts } = copy;
  const { stored, duplicated, reordered } = survey(partitions);
  const faults = { missing: [...original].filter((number) => !stored.has(number)).length, duplicated, reordered };
  return { ...counts, ...faults, exactlyOnce: counts.committed > 0 && areNone(faults) };
}

function survey(partitions: Observations["stored"]): { stored: Set<number>; duplicated: number; reordered: number } {
  const stored = new Set<number>();
  let duplicated = 0;
  let reordered = 0;
  for (const partition of partitions) {
    let highest = -1;
    for (const number of partition) {
      if (stored.has(number)) duplicated++;
      else if (number < highest) reordered++;
      stored.add(number);
      highest = Math.max(highest, number);
    }
  }
  return { stored, duplicated, reordered };
}

function areNone(faults: Readonly<Record<string, number>>): boolean {
  return Object.values(faults).every((count) => count === 0);
}
