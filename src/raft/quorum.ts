// What the rest of a node sees of the Raft quorum. Offsets named "end" are exclusive.

import type { Address } from "../base/address.ts";
import type { Uuid } from "../base/uuid.ts";
import type { Values } from "./values.ts";

export interface Voter extends Address {
  readonly id: number;
}

/** One batch is the unit of atomicity. Kafka's readers take at most 8 MiB, and its controller 10,000 records. */
export const MAX_BATCH_RECORDS = 10_000;
export const MAX_BATCH_VALUE_BYTES = 7 * 1024 * 1024;

export interface CommittedBatch {
  readonly endOffset: bigint;
  /**
   * One per record. Empty for the quorum's own control batches, which are delivered so that offsets have no gaps.
   * One of those may fall between two batches that a leading state machine appends.
   */
  readonly values: Values;
}

export interface SnapshotLoader {
  add(values: Values): void;
  /** Replaces all state. A loader that is dropped without this changes nothing. */
  finish(endOffset: bigint): void;
}

export interface CapturedSnapshot {
  readonly endOffset: bigint;
  readonly values: Iterable<Buffer>;
  /** The values take at least this many bytes. It must be cheap to tell. */
  readonly leastBytes: number;
}

export type ObserverAccess =
  /** It gets only empty replies that name the leader. */
  | { readonly admitted: false }
  /** If its log ends below the floor, it gets a snapshot that ends at or above it, and no records before that. */
  | { readonly admitted: true; readonly floorOffset: bigint };

/** Calls never come from inside a call to the Quorum. One that throws stops the node. */
export interface StateMachine {
  loadSnapshot(): SnapshotLoader;
  /** Each committed batch once, in order. */
  commit(batch: CommittedBatch): void;
  /**
   * The state at the offset last passed to `Quorum.release`. It is read lazily, in slices, and must not change.
   * Each value is copied before the next is asked for.
   */
  captureSnapshot(): CapturedSnapshot;
  /** Only once everything in the log, this epoch's first batch included, has been passed to `commit`. */
  startLeading(epoch: number): void;
  /** Batches that were appended and not yet committed may still commit, or may vanish. */
  stopLeading(): void;
  /** A node was turned away because it has another cluster's id. Called for each of its requests. */
  sawForeignNode?(nodeId: number, theirClusterId: string): void;
  /** On a follower: the leader's released offset, never above what `commit` has been given. */
  leaderReleased(endOffset: bigint): void;
  /** On the leader: asked for each fetch and snapshot fetch by a node that is not a voter. */
  observerAccess(replicaId: number): ObserverAccess;
}

export interface ReplicaProgress {
  readonly id: number;
  /** -1 if it has not fetched from this leader, or is a voter that does not count yet. */
  readonly endOffset: bigint;
  /** Wall-clock time, or -1. */
  readonly lastFetchMs: number;
  /** When it last held all that it could be given. Wall-clock time, or -1. */
  readonly lastCaughtUpMs: number;
}

export interface QuorumStatus {
  readonly epoch: number;
  readonly leaderId: number | undefined;
  /** -1 while unknown. */
  readonly highWatermark: bigint;
  /** Known once the state machine has been given a batch or a snapshot. */
  readonly logIdentity: Uuid | undefined;
  /** Both are empty except on the leader. */
  readonly voters: readonly ReplicaProgress[];
  readonly observers: readonly ReplicaProgress[];
}

/** What a voter says of itself in each fetch and its reply. */
export interface VoterCard {
  /** Where its gRPC service listens. */
  readonly controlAddress: string;
  /** False when it could not do a leader's work just now. */
  readonly fitToLead: boolean;
}

export interface Quorum {
  status(): QuorumStatus;
  /** The last card heard from that voter. A follower hears only its leader's. */
  cardOf(voterId: number): VoterCard | undefined;
  /**
   * Copies the values into one batch, appends it, and returns its end offset. Batches appended in one turn of the event loop share an fsync.
   * Returns undefined if leadership has just ended, in which case `stopLeading` follows.
   */
  append(values: Values): bigint | undefined;
  /**
   * Raises the released offset, to a committed batch's end. Observers get no record past it and see it as the high
   * watermark; no snapshot is cut and no log trimmed past it; and the leader tells it to the other voters.
   */
  release(endOffset: bigint): void;
  /** Gives up leadership, if another voter is fetching and fit to lead. Says whether it did. */
  handOver(): boolean;
}
