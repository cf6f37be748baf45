// What the core is given for one synchronous step, and the effects that it leaves there.
import type { Random } from "../../../base/random.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { ProducerEpoch } from "../../../protocol/transactional-batch.ts";
import type { GroupValue } from "../records.ts";
import type { GroupSettings } from "../settings.ts";
import type { Group } from "./group.ts";
import type { CommittedOffset, OffsetEntry } from "./offset-table.ts";

/** One record of the group's. A null value is a tombstone. */
export type Change = OffsetEntry<CommittedOffset | null> | { readonly membership: GroupValue | null };

export interface Write {
  readonly changes: readonly Change[];
  /** Set if the changes are part of that producer's transaction. */
  readonly producer: ProducerEpoch | undefined;
  /** To be called in a later turn, in the order of the writes, with the code that a client should see. */
  settle(errorCode: number, turn: Turn): void;
}

export interface Turn {
  readonly nowMs: number;
  readonly wallMs: number;
  readonly random: Random;
  readonly settings: GroupSettings;
  readonly writes: Write[];
  /** For the operator's log. */
  readonly notes: { readonly message: string; readonly fields: object }[];
}

/** The group's offsets change only once the log has the records, so no client reads one that a failover could lose. */
export function write(
  group: Group,
  turn: Turn,
  changes: readonly Change[],
  then?: Write["settle"],
  producer?: ProducerEpoch,
): void {
  if (changes.length === 0) {
    then?.(ErrorCode.NONE, turn);
    return;
  }
  group.hasRecord ||= changes.some((change) => "membership" in change);
  const entry: Write = {
    changes,
    producer,
    settle(errorCode, later) {
      group.writing.delete(entry);
      for (const change of errorCode === ErrorCode.NONE ? changes : []) {
        if ("value" in change) group.pending.record(change, producer?.producerId, group.offsets);
      }
      then?.(errorCode, later);
    },
  };
  group.writing.add(entry);
  turn.writes.push(entry);
}
