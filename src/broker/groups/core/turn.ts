// What the core is given for one synchronous step, and the effects that it leaves there.
import type { Random } from "../../../base/random.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { GroupValue } from "../records.ts";
import type { GroupSettings } from "../settings.ts";
import type { Group } from "./group.ts";
import type { CommittedOffset, OffsetEntry } from "./offset-table.ts";

/** One record of the group's. A null value is a tombstone. */
export type Change = OffsetEntry<CommittedOffset | null> | { readonly membership: GroupValue | null };

export interface Write {
  readonly changes: readonly Change[];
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
export function write(group: Group, turn: Turn, changes: readonly Change[], then?: Write["settle"]): void {
  if (changes.length === 0) {
    then?.(ErrorCode.NONE, turn);
    return;
  }
  group.hasRecord ||= changes.some((change) => "membership" in change);
  group.writing.add(changes);
  turn.writes.push({
    changes,
    settle(errorCode, later) {
      group.writing.delete(changes);
      if (errorCode === ErrorCode.NONE) for (const change of changes) applyOffset(group, change);
      then?.(errorCode, later);
    },
  });
}

function applyOffset(group: Group, change: Change): void {
  if ("membership" in change) return;
  if (change.value) {
    group.offsets.set(change, change.value);
  } else {
    group.offsets.delete(change);
    group.unstable.delete(change);
  }
}
