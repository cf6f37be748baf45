// Replays a partition of __consumer_offsets, whichever brokers wrote it.
import { entriesIn } from "../../protocol/log-entry.ts";
import type { Batch } from "../../protocol/record-batch.ts";
import { markerOf, producerOf, recordsIn } from "../../protocol/records.ts";
import { OffsetTable } from "./core/offset-table.ts";
import { PendingOffsets } from "./core/pending-offsets.ts";
import type { Change } from "./core/turn.ts";
import { decodeChange, type GroupValue } from "./records.ts";
import type { TouchedGroups } from "./touched-groups.ts";

export interface LoadedGroup {
  membership: GroupValue | null;
  readonly offsets: OffsetTable;
  readonly pending: PendingOffsets;
}

/** Leaves the open transactions in `touched`. Throws if a record cannot be read, or the signal aborts. */
export async function loadGroups(
  slices: AsyncIterable<Buffer>,
  touched: TouchedGroups,
  signal: AbortSignal,
): Promise<Map<string, LoadedGroup>> {
  const replay = new Replay(touched);
  for await (const slice of slices) {
    signal.throwIfAborted();
    for (const batch of entriesIn(slice)) replay.batch(batch);
  }
  return replay.groups;
}

class Replay {
  readonly groups = new Map<string, LoadedGroup>();
  readonly #touched: TouchedGroups;

  constructor(touched: TouchedGroups) {
    this.#touched = touched;
  }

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
      if (decoded) this.#change(decoded.groupId, decoded.change, producerId);
    }
  }

  #change(groupId: string, change: Change, producerId: bigint | undefined): void {
    if (producerId !== undefined) this.#touched.add(producerId, groupId);
    this.#update(groupId, (group) => {
      if ("membership" in change) group.membership = change.membership;
      else group.pending.record(change, producerId, group.offsets);
    });
  }

  #endTransaction(producerId: bigint, isCommit: boolean): void {
    for (const groupId of this.#touched.take(producerId)) {
      this.#update(groupId, ({ offsets, pending }) => pending.end(producerId, isCommit, offsets));
    }
  }

  /** Groups that are gone are dropped on the way, so memory follows what is live and not the length of the log. */
  #update(groupId: string, update: (group: LoadedGroup) => void): void {
    const group = this.groups.get(groupId) ?? {
      membership: null,
      offsets: new OffsetTable(),
      pending: new PendingOffsets(),
    };
    update(group);
    if (group.membership || !group.offsets.isEmpty || !group.pending.isEmpty) this.groups.set(groupId, group);
    else this.groups.delete(groupId);
  }
}
