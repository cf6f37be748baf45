import type { Controller } from "../../controller/controller.ts";
import { Delta } from "../../metadata/delta.ts";

/** The oldest changes are forgotten once there are more than this many, or they touched more than this many keys. */
export const MAX_CHANGES = 10_000;
export const MAX_KEYS = 200_000;

interface Change {
  readonly endOffset: bigint;
  readonly delta: Delta;
  readonly keys: number;
}

/**
 * The keys that the latest releases touched, shared by all watchers, so that a watcher is only an offset. A standby
 * keeps it too, which lets a watch resume after a failover.
 */
export class History {
  readonly #changes: Change[] = [];
  #keys = 0;
  #oldestOffset: bigint;

  constructor({ ledger, events }: Pick<Controller, "ledger" | "events">) {
    this.#oldestOffset = ledger.released.endOffset;
    events.on("released", ({ endOffset }, delta) => {
      if (delta) this.#add({ endOffset, delta, keys: keyCountOf(delta) });
      else {
        this.#changes.length = 0;
        this.#keys = 0;
        this.#oldestOffset = endOffset;
      }
    });
  }

  /** The lowest that `since` can answer for. */
  get oldestOffset(): bigint {
    return this.#oldestOffset;
  }

  /** Voters group batches into releases differently, so it may also have keys that were touched just before. */
  since(offset: bigint): Delta | undefined {
    if (offset < this.#oldestOffset) return undefined;
    const first = this.#changes.findLastIndex(({ endOffset }) => endOffset <= offset) + 1;
    return this.#changes.slice(first).reduce((all, { delta }) => all.include(delta), new Delta());
  }

  #add(change: Change): void {
    if (change.keys === 0) return;
    this.#changes.push(change);
    this.#keys += change.keys;
    while (this.#changes.length > MAX_CHANGES || this.#keys > MAX_KEYS) {
      const { keys, endOffset } = this.#changes.shift() as Change;
      this.#keys -= keys;
      this.#oldestOffset = endOffset;
    }
  }
}

function keyCountOf({ topics, brokers, access }: Delta): number {
  let keys = brokers.size + access.acls.size;
  for (const { partitions } of topics.values()) keys += 1 + partitions.size;
  return keys;
}
