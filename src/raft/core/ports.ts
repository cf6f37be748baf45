// All that the core knows of the disk and of its node.
import type { Uuid } from "../../base/uuid.ts";
import type { Batch } from "../../protocol/record-batch.ts";
import type { EpochEnd } from "../../storage/partition-log.ts";
import type { ObserverAccess, VoterCard } from "../quorum.ts";
import type { SnapshotChunk, SnapshotId } from "./messages.ts";

/** Kafka's limit on one Raft fetch. A single batch is sent even if it is larger. */
export const MAX_FETCH_BYTES = 8 * 1024 * 1024;

/** A restored log is at least this many epochs past its source, which elections alone would take days to use up. */
export const RESTORE_EPOCH_GAP = 100_000;

export interface RaftLog {
  /** Records are served from here on: offset 0, or the end of a snapshot. */
  readonly start: EpochEnd;
  readonly end: EpochEnd;
  readonly syncedOffset: bigint;
  readonly latestSnapshot: SnapshotId | undefined;
  /** The largest epoch that is at most this one, and where it ends; `start` if there is none. */
  endOfEpoch(epoch: number): EpochEnd;
  read(offset: bigint, endOffset: bigint, maxBytes: number): Batch[];
  /** The log keeps the bytes. */
  appendAsLeader(batch: Buffer, epoch: number): bigint;
  /** Throws DecodeError, having appended nothing, unless the batches continue the log. The log keeps the bytes. */
  appendAsFollower(batches: readonly Batch[]): void;
  truncateTo(offset: bigint): void;
  /** Undefined if there is no such snapshot. */
  readSnapshot(snapshotId: SnapshotId, position: number, maxBytes: number): SnapshotChunk | undefined;
  receiveSnapshot(snapshotId: SnapshotId): SnapshotDownload;
}

export interface SnapshotDownload {
  readonly snapshotId: SnapshotId;
  readonly position: number;
  /** Both throw DecodeError if the bytes are not a snapshot. `install` durably puts it in place of the whole log. */
  write(bytes: Buffer): void;
  install(): void;
  discard(): void;
}

export interface Election {
  readonly epoch: number;
  readonly leaderId?: number;
  readonly votedId?: number;
}

export interface Membership {
  /**
   * A voter that starts empty is `undecided`. It becomes a `member` if every other voter is empty too. If not, it may
   * have lost its disk, with votes and acknowledgements on it, and is `rejoining` until those can no longer matter.
   */
  readonly standing: "undecided" | "rejoining" | "member";
  readonly identity?: Uuid;
}

/** Both saves are durable on return, so no effect of the same step can get ahead of them. */
export interface VoterStore {
  /** For messages. */
  readonly directory: string;
  readonly election: Election;
  readonly membership: Membership;
  saveElection(election: Election): void;
  saveMembership(membership: Membership): void;
}

export interface Host {
  card(): VoterCard;
  observerAccess(replicaId: number): ObserverAccess;
}

export interface Timeouts {
  readonly fetchTimeoutMs: number;
  readonly electionTimeoutMs: number;
}

export interface Instant {
  readonly nowMs: number;
  readonly wallMs: number;
}
