// Replays a partition of __consumer_offsets, whichever brokers wrote it.
import { entriesIn } from "../../protocol/log-entry.ts";
import type { Batch } from "../../protocol/record-batch.ts";
import { markerOf, producerOf, recordsIn } from "../../protocol/records.ts";
import { type CommittedOffset, OffsetTable } from "./core/offset-table.ts";
import type { Change } from "./core/turn.ts";
import { decodeChange, type GroupValue } from "./records.ts";

interface LoggedOffset {
  readonly committed: CommittedOffset;
  /** Where its record lies. */
  readonly logOffset: bigint;
}

export interface LoadedGroup {
  membership: GroupValue | null;
  readonly offsets: OffsetTable<LoggedOffset>;
  /** By producer id: what transactions have written that have no marker yet. */
  readonly unstable: Map<bigint, OffsetTable<LoggedOffset>>;
}

/** Throws if a record cannot be read, or the signal aborts. */
export async function loadGroups(
  slices: AsyncIterable<Buffer>,
  signal: AbortSignal,
): Promise<Map<string, LoadedGroup>> {
  const replay = new Replay();
  for await (const slice of slices) {
    signal.throwIfAborted();
    for (const batch of entriesIn(slice)) replay.batch(batch);
  }
  return replay.groups;
}

class Replay {
  readonly groups = new Map<string, LoadedGroup>();
  /** The groups that each producer's open transaction has touched. */
  readonly #touched = new Map<bigint, Set<string>>();

  batch(batch: Batch): void {
    const producer = producerOf(batch.bytes);
    const producerId = producer?.isTransactional ? producer.producerId : undefined;
    if (batch.isControl) {
      const marker = markerOf(batch);
      if (marker && producerId !== undefined) this.#endTransaction(producerId, marker.isCommit);
      return;
    }
    for (const record of recordsIn(batch)) {
      const decoded = decodeChange(record);
      if (decoded) this.#change(decoded.groupId, decoded.change, record.offset, producerId);
    }
  }

  #change(groupId: string, change: Change, logOffset: bigint, producerId: bigint | undefined): void {
    this.#update(groupId, (group) => {
      if ("membership" in change) {
        group.membership = change.membership;
      } else if (!change.value) {
        for (const table of [group.offsets, ...group.unstable.values()]) table.delete(change);
      } else if (producerId === undefined) {
        group.offsets.set(change, { committed: change.value, logOffset });
      } else {
        const table = group.unstable.get(producerId) ?? new OffsetTable();
        table.set(change, { committed: change.value, logOffset });
        group.unstable.set(producerId, table);
        this.#touched.set(producerId, (this.#touched.get(producerId) ?? new Set<string>()).add(groupId));
      }
    });
  }

  #endTransaction(producerId: bigint, isCommit: boolean): void {
    for (const groupId of this.#touched.get(producerId) ?? []) {
      this.#update(groupId, ({ offsets, unstable }) => {
        for (const entry of (isCommit && unstable.get(producerId)?.entries()) || []) {
          // The later record wins, not the later marker, because that is the one that compaction keeps.
          if (entry.value.logOffset > (offsets.get(entry)?.logOffset ?? -1n)) offsets.set(entry, entry.value);
        }
        unstable.delete(producerId);
      });
    }
    this.#touched.delete(producerId);
  }

  /** Groups that are gone are dropped on the way, so memory follows what is live and not the length of the log. */
  #update(groupId: string, update: (group: LoadedGroup) => void): void {
    const group = this.groups.get(groupId) ?? { membership: null, offsets: new OffsetTable(), unstable: new Map() };
    update(group);
    if (group.membership || !group.offsets.isEmpty || group.unstable.size > 0) this.groups.set(groupId, group);
    else this.groups.delete(groupId);
  }
}
