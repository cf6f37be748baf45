import type { Logger } from "../../base/logger.ts";
import type { Uuid } from "../../base/uuid.ts";
import type { ResponseOf } from "../../protocol/message.ts";
import type { Fetch } from "../../protocol/messages/fetch.ts";
import type { DataLog, PartitionId } from "../../storage/data-log.ts";
import { endAfterDivergence, endBeforeFollowing, type LeaderRange, recoveryFromOutOfRange } from "./truncation.ts";

export type FetchedPartition = ResponseOf<typeof Fetch>["responses"][number]["partitions"][number];

/** One partition that this broker copies from its leader, for one leader epoch. */
export class Followed implements PartitionId {
  readonly topicName: string;
  readonly topicId: Uuid;
  readonly index: number;
  readonly leaderId: number;
  readonly leaderEpoch: number;
  readonly log: DataLog;
  /** What the leader was last told. A reply is for this object only once they are set. */
  sentEndOffset = -1n;
  sentStartOffset = -1n;
  /** In a row. */
  failures = 0;
  #comparesEpochs = true;

  constructor({ topicName, topicId, index }: PartitionId, leaderId: number, leaderEpoch: number, log: DataLog) {
    this.topicName = topicName;
    this.topicId = topicId;
    this.index = index;
    this.leaderId = leaderId;
    this.leaderEpoch = leaderEpoch;
    this.log = log;
  }

  get lastFetchedEpoch(): number {
    return (this.#comparesEpochs ? this.log.lastEpoch : undefined) ?? -1;
  }

  begin(logger: Logger): void {
    this.#truncate(endBeforeFollowing(this.log), logger);
  }

  /** Takes a reply without an error. False if it asks for a truncation that changes nothing. */
  take({ divergingEpoch, records, highWatermark, logStartOffset }: FetchedPartition, logger: Logger): boolean {
    const { log } = this;
    if (divergingEpoch.endOffset >= 0n) return this.#truncate(endAfterDivergence(log, divergingEpoch), logger);
    if (records?.length) log.appendAsFollower(records, this.leaderEpoch);
    // A new leader's may be lower for a while, but what was committed stays committed.
    if (highWatermark > log.highWatermark) log.setHighWatermark(highWatermark);
    if (logStartOffset > log.startOffset) log.raiseStartOffset(logStartOffset);
    return true;
  }

  /** False if the leader's range gives no reason for its OFFSET_OUT_OF_RANGE. */
  recover(range: LeaderRange, logger: Logger): boolean {
    const recovery = recoveryFromOutOfRange(this.log, range);
    if (recovery.step === "retry") return false;
    if (recovery.step === "restart") {
      logger.info(this.#fields(recovery.offset), "emptied a log that ended before its leader's start");
      this.log.restartAt(recovery.offset);
      return true;
    }
    if (recovery.step === "truncate and drop epochs") this.#comparesEpochs = false;
    this.#truncate(recovery.offset, logger);
    return true;
  }

  #truncate(offset: bigint, logger: Logger): boolean {
    if (offset >= this.log.endOffset) return false;
    if (offset >= this.log.highWatermark) logger.info(this.#fields(offset), "truncated a log to match its leader");
    else
      logger.warn(
        this.#fields(offset),
        "truncated committed records that the leader lacks, and kept them in .cut files",
      );
    this.log.truncateTo(offset);
    return true;
  }

  #fields(offset: bigint): object {
    const { topicName: topic, index: partition, leaderId, log } = this;
    return { topic, partition, leaderId, endOffset: String(log.endOffset), newEndOffset: String(offset) };
  }
}
