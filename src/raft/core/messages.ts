// What replicas say to each other: Kafka's Raft RPCs, without their wire shapes.
import type { Uuid } from "../../base/uuid.ts";
import type { EpochEnd } from "../../storage/partition-log.ts";
import type { VoterCard } from "../quorum.ts";

/** The offset that a snapshot ends before, and the epoch of its last record. */
export type SnapshotId = EpochEnd;

/** The sender of a fetch that no leader is to count, or list. */
export const NO_REPLICA_ID = -1;

interface Sender {
  readonly from: number;
  readonly epoch: number;
  /** Of the sender's committed history, once it has one. */
  readonly identity?: Uuid;
}

/** A pre-vote carries the sender's own epoch, and a vote the epoch that it stands in. */
export interface VoteRequest extends Sender {
  readonly kind: "vote";
  readonly preVote: boolean;
  readonly logEnd: EpochEnd;
}

export interface BeginEpochRequest extends Sender {
  readonly kind: "beginEpoch";
}

export interface EndEpochRequest extends Sender {
  readonly kind: "endEpoch";
  /** Best first. */
  readonly successors: readonly number[];
}

export interface FetchRequest extends Sender {
  readonly kind: "fetch";
  /** From a voter, this also says that its log is durable up to there. */
  readonly logEnd: EpochEnd;
  readonly maxWaitMs: number;
  readonly maxBytes: number;
  readonly card?: VoterCard;
  /** Present while the voter must not be counted; new in each run of its process. */
  readonly rejoinToken?: Uuid;
}

export interface FetchSnapshotRequest extends Sender {
  readonly kind: "fetchSnapshot";
  readonly snapshotId: SnapshotId;
  readonly position: number;
  readonly maxBytes: number;
}

export type Request = VoteRequest | BeginEpochRequest | EndEpochRequest | FetchRequest | FetchSnapshotRequest;

export interface SnapshotChunk {
  readonly snapshotId: SnapshotId;
  readonly sizeBytes: number;
  readonly position: number;
  readonly bytes: Buffer;
}

/** What a role answers. A missing error code means success. */
export interface Answer {
  readonly errorCode?: number;
  readonly voteGranted?: boolean;
  readonly records?: Buffer;
  readonly diverging?: EpochEnd;
  readonly snapshotId?: SnapshotId;
  readonly chunk?: SnapshotChunk;
  readonly highWatermark?: bigint;
  readonly releasedOffset?: bigint;
  /** The fetcher may count as a voter again. */
  readonly rejoined?: boolean;
  readonly card?: VoterCard;
  /** The end of the answering voter's own log, told to a voter that does not count yet. Apache's never tell. */
  readonly voterEndOffset?: bigint;
}

export interface Reply extends Answer {
  readonly errorCode: number;
  readonly epoch: number;
  readonly leaderId: number | undefined;
  readonly identity?: Uuid;
}

/** `refused` means that nothing listens there, so the peer's process is gone. */
export type Outcome = Reply | "failed" | "refused";

/** A request on its way out. The shell hands each one back exactly once, with its outcome. */
export interface Call {
  readonly to: number;
  readonly request: Request;
}

export type Input =
  /** Each ticket gets exactly one reply. */
  | { readonly kind: "request"; readonly ticket: number; readonly request: Request }
  | { readonly kind: "outcome"; readonly call: Call; readonly outcome: Outcome }
  /** Time has passed, or the log or the released offset has moved. */
  | { readonly kind: "wake" };

export type Effect =
  | { readonly kind: "call"; readonly call: Call }
  | { readonly kind: "reply"; readonly ticket: number; readonly reply: Reply }
  | { readonly kind: "log"; readonly level: "info" | "warn"; readonly fields: object; readonly message: string };

export function sameEnd(a: EpochEnd, b: EpochEnd): boolean {
  return a.epoch === b.epoch && a.endOffset === b.endOffset;
}

/** Raft's order on logs: by last epoch, then by length. */
export function isBehind(a: EpochEnd, b: EpochEnd): boolean {
  return a.epoch === b.epoch ? a.endOffset < b.endOffset : a.epoch < b.epoch;
}
