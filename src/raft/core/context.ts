import { larger } from "../../base/bigint.ts";
import type { Random } from "../../base/random.ts";
import { randomUuid, type Uuid } from "../../base/uuid.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { VoterCard } from "../quorum.ts";
import type { Answer, Effect, FetchRequest } from "./messages.ts";
import { type Host, type Instant, MAX_FETCH_BYTES, type RaftLog, type Timeouts, type VoterStore } from "./ports.ts";

/** A standing fault is logged again after this long. At most this many are remembered at once. */
const WARN_AGAIN_MS = 300_000;
const MAX_WARNINGS = 100;

export interface ReplicaOptions extends Timeouts {
  readonly nodeId: number;
  readonly voterIds: readonly number[];
  readonly log: RaftLog;
  readonly store: VoterStore;
  readonly host: Host;
  readonly random: Random;
}

/** What outlasts a change of role, and the time and the effects of the step in hand. */
export class Context {
  readonly nodeId: number;
  readonly voterIds: readonly number[];
  readonly peerIds: readonly number[];
  readonly majority: number;
  readonly fetchTimeoutMs: number;
  readonly electionTimeoutMs: number;
  readonly log: RaftLog;
  readonly store: VoterStore;
  readonly host: Host;
  readonly random: Random;
  readonly cards = new Map<number, VoterCard>();
  /** The voters whose logs this process has seen empty. */
  readonly emptyPeerIds = new Set<number>();

  /** -1 until a leader has told it, or this one has committed. */
  highWatermark = -1n;
  /** By this node's state machine. */
  ownReleasedOffset = 0n;
  /** By any leader that this node has followed. */
  leaderReleasedOffset = 0n;
  /** An observer waits for a snapshot that ends at or above this. */
  wantedSnapshotOffset = 0n;
  /** The node is stopping, and stands in no election. */
  retiring = false;

  /** Stands still while the process is stalled, so that a node never blames a peer for its own pause. */
  nowMs: number;
  /** What to add to `nowMs` for the time that others see. */
  stalledMs = 0;
  wallMs: number;

  readonly #rejoinToken: Uuid;
  readonly #warnedAtMs = new Map<string, number>();
  #wakeAtMs: number;
  #effects: Effect[] = [];

  constructor(options: ReplicaOptions, { nowMs, wallMs }: Instant) {
    this.nodeId = options.nodeId;
    this.voterIds = options.voterIds.toSorted((a, b) => a - b);
    this.peerIds = this.voterIds.filter((id) => id !== options.nodeId);
    this.majority = Math.floor(options.voterIds.length / 2) + 1;
    this.fetchTimeoutMs = options.fetchTimeoutMs;
    this.electionTimeoutMs = options.electionTimeoutMs;
    this.log = options.log;
    this.store = options.store;
    this.host = options.host;
    this.random = options.random;
    this.#rejoinToken = randomUuid(options.random);
    this.nowMs = nowMs;
    this.wallMs = wallMs;
    this.#wakeAtMs = nowMs;
  }

  get epoch(): number {
    return this.store.election.epoch;
  }

  get isMember(): boolean {
    return this.store.membership.standing === "member";
  }

  get mayStand(): boolean {
    return this.isMember && !this.retiring;
  }

  /** A snapshot is only ever cut at an offset that was released. */
  get releasedOffset(): bigint {
    return larger(this.ownReleasedOffset, this.log.latestSnapshot?.endOffset ?? 0n);
  }

  get committedOffset(): bigint {
    return larger(this.highWatermark, this.log.latestSnapshot?.endOffset ?? 0n);
  }

  /** The fields that open every request. */
  get sender(): { from: number; epoch: number; identity: Uuid | undefined } {
    return { from: this.nodeId, epoch: this.epoch, identity: this.store.membership.identity };
  }

  /** Coming later than the last step asked for counts as a stall. Asking often keeps a long one from going unseen. */
  beginStep({ nowMs, wallMs }: Instant): void {
    this.stalledMs = Math.max(this.stalledMs, nowMs - this.#wakeAtMs);
    this.nowMs = Math.min(nowMs - this.stalledMs, this.#wakeAtMs);
    this.wallMs = wallMs;
    this.#wakeAtMs = this.nowMs + this.fetchTimeoutMs / 10;
  }

  endStep(): { readonly effects: readonly Effect[]; readonly wakeAtMs: number } {
    const effects = this.#effects;
    this.#effects = [];
    return { effects, wakeAtMs: this.#wakeAtMs + this.stalledMs };
  }

  /** If the deadline is still ahead, asks for a step then. */
  isDue(deadlineMs: number): boolean {
    if (this.nowMs >= deadlineMs) return true;
    this.#wakeAtMs = Math.min(this.#wakeAtMs, deadlineMs);
    return false;
  }

  /** A moment between two fractions of the election timeout from now. */
  randomDeadline(fromFraction: number, toFraction: number): number {
    const fraction = fromFraction + ((toFraction - fromFraction) * this.random.below(1000)) / 1000;
    return this.nowMs + fraction * this.electionTimeoutMs;
  }

  /** Must be sent only while the whole log is synced. */
  fetchRequest(maxWaitMs: number, from = this.nodeId): FetchRequest {
    return {
      kind: "fetch",
      from,
      epoch: this.epoch,
      identity: this.store.membership.identity,
      logEnd: this.log.end,
      maxWaitMs,
      maxBytes: MAX_FETCH_BYTES,
      card: this.host.card(),
      rejoinToken: this.isMember ? undefined : this.#rejoinToken,
    };
  }

  /** A fetch from before the first epoch. No leader serves or counts it, and every voter answers with what it knows. */
  probeRequest(): FetchRequest {
    return { ...this.fetchRequest(0), epoch: 0, logEnd: { epoch: 0, endOffset: 0n } };
  }

  /** An Apache voter has none, and may have taken the place of one that had. */
  setCard(voterId: number, card: VoterCard | undefined): void {
    if (card) this.cards.set(voterId, card);
    else this.cards.delete(voterId);
  }

  emit(effect: Effect): void {
    this.#effects.push(effect);
  }

  reply(ticket: number, leaderId: number | undefined, answer: Answer): void {
    const { epoch, identity } = this.sender;
    this.emit({ kind: "reply", ticket, reply: { errorCode: ErrorCode.NONE, epoch, leaderId, identity, ...answer } });
  }

  inform(fields: object, message: string): void {
    this.emit({ kind: "log", level: "info", fields, message });
  }

  /** For faults that recur with every retry. The fields must not change from one retry to the next. */
  warnOnce(fields: Record<string, string | number | undefined | readonly number[]>, message: string): void {
    for (const [key, atMs] of this.#warnedAtMs) if (this.nowMs - atMs > WARN_AGAIN_MS) this.#warnedAtMs.delete(key);
    const key = message + JSON.stringify(fields);
    if (this.#warnedAtMs.has(key) || this.#warnedAtMs.size >= MAX_WARNINGS) return;
    this.#warnedAtMs.set(key, this.nowMs);
    this.emit({ kind: "log", level: "warn", fields, message });
  }
}
