import type { Context } from "./context.ts";
import { type FetchRequest, NO_REPLICA_ID, type Reply } from "./messages.ts";
import { carriesData } from "./serve-fetch.ts";

/**
 * How a voter that may have lost its disk follows one leader. It must not count until the others have committed,
 * without it, a record that was appended after it came back, and it holds that record.
 *
 * A Pontoon leader sees to that, given the token. Apache's would count any fetch that bears a voter's id, so from one of
 * those the voter fetches under no id, and judges for itself.
 */
export class Rejoin {
  readonly #context: Context;
  /** A leader that restarts ends its epoch, so this cannot change. */
  #leaderKind: "pontoon" | "apache" | undefined;
  /** Where an Apache leader's log ended at some moment since this process started. */
  #leaderEndOffset: bigint | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  get needsProbe(): boolean {
    return this.#leaderKind === undefined;
  }

  get senderId(): number {
    return this.#leaderKind === "pontoon" ? this.#context.nodeId : NO_REPLICA_ID;
  }

  /** A held fetch is answered by the next record, and would seldom show where the leader's log ends. */
  get mayWait(): boolean {
    return this.#leaderKind === "pontoon" || this.#leaderEndOffset !== undefined;
  }

  onProbed({ voterEndOffset }: Reply): void {
    this.#leaderKind = voterEndOffset === undefined ? "apache" : "pontoon";
  }

  /** Takes in a fetch that the leader served from its log, and says whether the voter counts from now on. */
  onFetched({ logEnd: { endOffset } }: FetchRequest, reply: Reply): boolean {
    if (this.#leaderKind === "pontoon") return reply.rejoined ?? false;
    if (!carriesData(reply)) this.#leaderEndOffset ??= endOffset;
    const mark = this.#leaderEndOffset;
    return mark !== undefined && endOffset > mark && (reply.highWatermark ?? -1n) > mark;
  }
}
