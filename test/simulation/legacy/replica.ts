import { smaller } from "../../../src/base/bigint.ts";
import { checkPosition, endAfterDivergence } from "../../../src/broker/replicas/truncation.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import type { DataLog, PartitionId } from "../../../src/storage/data-log.ts";
import { MAX_LAG_MS } from "../cluster.ts";

export interface Role {
  readonly leader: number;
  readonly leaderEpoch: number;
  readonly replicas: readonly number[];
  isr: readonly number[];
  partitionEpoch: number;
}

/** One partition on a legacy broker, for one leader epoch. */
export class Replica {
  /** An ISR that has been asked for. After most refusals it stays, and the leader asks for nothing more. */
  proposal: { readonly isr: readonly number[]; isRefused?: true } | undefined;
  isEnded = false;
  isFetching = true;
  readonly #followers = new Map<number, { endOffset: bigint; leaderEndOffset: bigint; caughtUpMs: number }>();
  readonly #epochStartOffset: bigint;

  constructor(
    readonly brokerId: number,
    readonly id: PartitionId,
    readonly role: Role,
    readonly log: DataLog,
    readonly nowMs: () => number,
  ) {
    this.#epochStartOffset = log.endOffset;
    for (const follower of role.replicas.filter((id) => id !== brokerId)) {
      this.#followers.set(follower, { endOffset: 0n, leaderEndOffset: log.endOffset, caughtUpMs: nowMs() });
    }
    if (this.isLeader) this.advance();
  }

  get isLeader() {
    return !this.isEnded && this.role.leader === this.brokerId;
  }

  /** The high watermark waits for the ISR and for any replica that is being added. */
  advance() {
    const awaited = [...this.role.isr, ...(this.proposal?.isr ?? [])].flatMap((id) => this.#followers.get(id) ?? []);
    const lowest = awaited.reduce((low, { endOffset }) => smaller(low, endOffset), this.log.endOffset);
    if (lowest > this.log.highWatermark) this.log.setHighWatermark(lowest);
  }

  shrinkIsr() {
    const isr = this.role.isr.filter(
      (id) => this.nowMs() - (this.#followers.get(id)?.caughtUpMs ?? Infinity) <= MAX_LAG_MS,
    );
    if (isr.length < this.role.isr.length) this.proposal ??= { isr };
  }

  serveFetch(followerId: number, wanted, isLive: boolean) {
    const { log, role } = this;
    const follower = this.#followers.get(followerId);
    if (wanted.currentLeaderEpoch < role.leaderEpoch) return { errorCode: ErrorCode.FENCED_LEADER_EPOCH };
    if (wanted.currentLeaderEpoch > role.leaderEpoch) return { errorCode: ErrorCode.UNKNOWN_LEADER_EPOCH };
    if (!this.isLeader || !follower) return { errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER };
    const verdict = checkPosition(log, role.leaderEpoch, wanted);
    if (verdict === "out of range") return { errorCode: ErrorCode.OFFSET_OUT_OF_RANGE };
    if (verdict !== "agrees") return { divergingEpoch: verdict, highWatermark: log.highWatermark, logStartOffset: 0n };
    const offset = wanted.fetchOffset;
    if (offset >= follower.leaderEndOffset) follower.caughtUpMs = this.nowMs();
    Object.assign(follower, { endOffset: offset, leaderEndOffset: log.endOffset });
    const isCaughtUp = offset >= log.highWatermark && offset >= this.#epochStartOffset;
    if (isCaughtUp && isLive && !role.isr.includes(followerId)) this.proposal ??= { isr: [...role.isr, followerId] };
    this.advance();
    const { bytes } = log.read({ offset, endOffset: log.endOffset, maxBytes: 2000, atLeastOneBatch: true });
    return { records: bytes, highWatermark: log.highWatermark, logStartOffset: 0n };
  }

  takeFetched({ divergingEpoch, records, highWatermark }) {
    const { log } = this;
    if (divergingEpoch.epoch >= 0) return log.truncateTo(endAfterDivergence(log, divergingEpoch));
    if (records?.length) log.appendAsFollower(records, this.role.leaderEpoch);
    log.setHighWatermark(highWatermark);
  }
}
