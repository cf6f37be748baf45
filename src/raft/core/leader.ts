import { larger, smaller } from "../../base/bigint.ts";
import { randomUuid, type Uuid } from "../../base/uuid.ts";
import { encodeControlBatch } from "../../protocol/control-batch.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { LeaderChange } from "../../protocol/messages/control-records.ts";
import type { ReplicaProgress } from "../quorum.ts";
import type { Context } from "./context.ts";
import type { Answer, Call, FetchRequest, FetchSnapshotRequest, Outcome } from "./messages.ts";
import { Observers } from "./observers.ts";
import { ParkedFetches, type Tried } from "./parked-fetches.ts";
import { MAX_FETCH_BYTES } from "./ports.ts";
import { Calls, type Move, type Role } from "./role.ts";
import { answerObserver, bytesOf, carriesData, readRecords, redirection } from "./serve-fetch.ts";

/** A voter hears at once that this many have committed, so that it has applied them before more come to be synced. */
const MANY_RECORDS = 256n;

/** What the leader knows of one other voter. */
interface Peer {
  progress: ReplicaProgress;
  heardAtMs: number;
  /** The last fetch that counted towards check-quorum. */
  countedAtMs: number;
  /** Set while it does not count. It may again once it holds this offset, and the others have committed that. */
  rejoin?: { readonly token: Uuid; readonly endOffset: bigint };
  /** The leader's end at its last fetch. */
  chasedOffset: bigint;
  told?: Answer;
}

export class Leader implements Role {
  readonly calls: Calls;
  readonly observers: Observers;
  readonly #context: Context;
  readonly #grantedBy: readonly number[];
  readonly #peers = new Map<number, Peer>();
  readonly #parked: ParkedFetches;
  readonly #firstBatchEnd: bigint;
  #handOver: { readonly to: readonly number[]; readonly byMs: number } | undefined;

  constructor(context: Context, grantedBy: readonly number[]) {
    this.#context = context;
    this.#grantedBy = grantedBy;
    this.calls = new Calls(context);
    this.observers = new Observers(context);
    this.#parked = new ParkedFetches(context, (ticket, request, must) => this.#tryAnswer(ticket, request, must));
    for (const id of context.peerIds) {
      const progress = { id, endOffset: -1n, lastFetchMs: -1, lastCaughtUpMs: -1 };
      this.#peers.set(id, { progress, heardAtMs: -Infinity, countedAtMs: context.nowMs, chasedOffset: 0n });
    }
    this.#firstBatchEnd = this.#appendLeaderChange();
  }

  /** An earlier leader may have told a higher one, until this epoch's first batch commits. */
  get highWatermark(): bigint | undefined {
    return this.#context.highWatermark >= this.#firstBatchEnd ? this.#context.highWatermark : undefined;
  }

  get isHandingOver(): boolean {
    return this.#handOver !== undefined;
  }

  voters(): ReplicaProgress[] {
    const { voterIds, log, wallMs } = this.#context;
    const own = { endOffset: log.end.endOffset, lastFetchMs: wallMs, lastCaughtUpMs: wallMs };
    return voterIds.map((id) => this.#peers.get(id)?.progress ?? { id, ...own });
  }

  /** Stops taking appends, and resigns once a successor holds the whole log. False if there is none to be had. */
  handOver({ onlyIfFit }: { onlyIfFit: boolean }): boolean {
    const { nowMs, fetchTimeoutMs, electionTimeoutMs, cards } = this.#context;
    const fetching = this.#ranked()
      .filter((peer) => nowMs - peer.heardAtMs < fetchTimeoutMs / 2)
      .map(idOf);
    // An Apache voter has no card. It comes second, since it fetches long before it has loaded what it fetched.
    const ready = fetching.filter((id) => cards.get(id)?.fitToLead);
    const fit = ready.length > 0 ? ready : fetching.filter((id) => !cards.has(id));
    const to = fit.length > 0 || onlyIfFit ? fit : fetching;
    if (to.length > 0) this.#handOver ??= { to, byMs: nowMs + electionTimeoutMs / 2 };
    return this.isHandingOver;
  }

  onFetch(ticket: number, request: FetchRequest): void {
    const peer = this.#peers.get(request.from);
    if (peer) this.#track(peer, request);
    else this.observers.record(request);
    this.#parked.add(ticket, request);
  }

  onFetchSnapshot({ from, snapshotId, position, maxBytes }: FetchSnapshotRequest): Answer {
    const { log, host } = this.#context;
    const peer = this.#peers.get(from);
    if (peer) {
      this.#hear(peer);
    } else {
      const access = host.observerAccess(from);
      if (!access.admitted || snapshotId.endOffset < access.floorOffset)
        return { errorCode: ErrorCode.SNAPSHOT_NOT_FOUND };
    }
    const chunk = log.readSnapshot(snapshotId, Math.max(position, 0), Math.min(maxBytes, MAX_FETCH_BYTES));
    if (!chunk) return { errorCode: ErrorCode.SNAPSHOT_NOT_FOUND };
    return position < 0 || position >= chunk.sizeBytes ? { errorCode: ErrorCode.POSITION_OUT_OF_RANGE } : { chunk };
  }

  poll(): Move | undefined {
    const context = this.#context;
    this.#advanceHighWatermark();
    const move = this.#checkQuorum() ?? this.#finishHandOver();
    if (move) return move;
    this.#parked.poll();
    for (const [id, { heardAtMs }] of this.#peers) {
      if (context.isDue(heardAtMs + context.fetchTimeoutMs / 2) && this.calls.isReady(id)) {
        this.calls.send(id, { kind: "beginEpoch", ...context.sender });
      }
    }
    return undefined;
  }

  onOutcome({ to }: Call, outcome: Outcome): void {
    const peer = this.#peers.get(to);
    if (peer && outcome === "refused") peer.heardAtMs = -Infinity;
    this.calls.pause(to, this.#context.fetchTimeoutMs / (typeof outcome === "string" ? 10 : 2));
  }

  /** The tickets of the fetches that it has left unanswered. */
  abandonFetches(): number[] {
    return this.#parked.drain();
  }

  #track(peer: Peer, { from, logEnd, card, rejoinToken }: FetchRequest): void {
    const { log, wallMs } = this.#context;
    this.#context.setCard(from, card);
    if (rejoinToken === undefined) peer.rejoin = undefined;
    else if (peer.rejoin?.token !== rejoinToken)
      peer.rejoin = { token: rejoinToken, endOffset: this.#appendLeaderChange() };
    this.#hear(peer);

    const last = peer.progress;
    // A log that has diverged, or that a snapshot will replace, holds nothing that can be counted.
    // Nor is a voter that has lost its disk shown as caught up before it counts, since operators go by that.
    const endOffset = peer.rejoin || redirection(log, logEnd) ? -1n : logEnd.endOffset;
    const caughtUpBeforeMs = endOffset >= peer.chasedOffset ? last.lastFetchMs : last.lastCaughtUpMs;
    const lastCaughtUpMs = endOffset >= log.end.endOffset ? wallMs : caughtUpBeforeMs;
    peer.progress = { id: from, endOffset, lastFetchMs: wallMs, lastCaughtUpMs };
    peer.chasedOffset = log.end.endOffset;
    this.#advanceHighWatermark();
  }

  #hear(peer: Peer): void {
    peer.heardAtMs = this.#context.nowMs;
    if (!peer.rejoin) peer.countedAtMs = peer.heardAtMs;
  }

  #tryAnswer(ticket: number, request: FetchRequest, must: boolean): Tried {
    const context = this.#context;
    const peer = this.#peers.get(request.from);
    const answer = peer ? this.#answerVoter(peer, request) : answerObserver(context, request);
    const isFirst = peer && peer.told?.highWatermark === undefined && answer.highWatermark !== undefined;
    const hasMuchToApply = peer && (answer.highWatermark ?? 0n) - (peer.told?.highWatermark ?? 0n) >= MANY_RECORDS;
    if (!must && !isFirst && !hasMuchToApply && !answer.rejoined && !carriesData(answer)) {
      const isTold =
        answer.highWatermark === peer?.told?.highWatermark && answer.releasedOffset === peer?.told?.releasedOffset;
      return peer && !isTold ? "offsets-moved" : "no-news";
    }
    if (peer) peer.told = { highWatermark: answer.highWatermark, releasedOffset: answer.releasedOffset };
    context.reply(ticket, context.nodeId, answer);
    return "answered";
  }

  #answerVoter({ rejoin }: Peer, request: FetchRequest): Answer {
    const { log, host, releasedOffset, highWatermark } = this.#context;
    const card = host.card();
    const redirected = redirection(log, request.logEnd);
    if (redirected) return { ...redirected, card };
    const rejoined =
      rejoin !== undefined &&
      rejoin.token === request.rejoinToken &&
      smaller(highWatermark, request.logEnd.endOffset) >= rejoin.endOffset;
    const records = bytesOf(readRecords(log, request, log.end.endOffset));
    return { records, highWatermark: this.highWatermark, releasedOffset, rejoined, card };
  }

  /** The leader's own disk is always among the majority, so whatever it has applied survives its crash. */
  #advanceHighWatermark(): void {
    const context = this.#context;
    const { majority, log } = context;
    const heldByPeers = majority === 1 ? log.syncedOffset : (this.#ranked()[majority - 2]?.progress.endOffset ?? -1n);
    const offset = smaller(heldByPeers, log.syncedOffset);
    // Copies of an earlier epoch's records prove nothing, until one of this epoch's is on a majority.
    if (offset >= this.#firstBatchEnd) context.highWatermark = larger(context.highWatermark, offset);
  }

  #checkQuorum(): Move | undefined {
    const context = this.#context;
    const times = [...this.#peers.values()].map(({ countedAtMs }) => countedAtMs).sort((a, b) => b - a);
    const majorityAtMs = times[context.majority - 2];
    if (majorityAtMs === undefined || !context.isDue(majorityAtMs + context.fetchTimeoutMs * 1.5)) return undefined;
    context.warnOnce({ epoch: context.epoch }, "a majority of the voters has stopped fetching, so this leader resigns");
    return { to: "resigned", successors: this.#ranked().map(idOf) };
  }

  #finishHandOver(): Move | undefined {
    if (!this.#handOver) return undefined;
    const { to, byMs } = this.#handOver;
    const successors = this.#ranked().filter((peer) => to.includes(idOf(peer)));
    const isCaughtUp = successors[0]?.progress.endOffset === this.#context.log.end.endOffset;
    return isCaughtUp || this.#context.isDue(byMs) ? { to: "resigned", successors: successors.map(idOf) } : undefined;
  }

  /** The voters that count, longest log first, and then the one heard from last. */
  #ranked(): Peer[] {
    return [...this.#peers.values()]
      .filter(({ rejoin }) => !rejoin)
      .sort((a, b) => Number(b.progress.endOffset - a.progress.endOffset) || b.countedAtMs - a.countedAtMs);
  }

  /** Opens the epoch. Repeated within one, it is the fresh record that a rejoining voter waits for. */
  #appendLeaderChange(): bigint {
    const { log, nodeId, voterIds, epoch, wallMs, store, random } = this.#context;
    // Only a log's first record names a new history. One that Apache's nodes began has no name, and a voter that took
    // their snapshot has not heard of any that it has.
    const isFirstRecord = log.end.endOffset === 0n;
    const record = {
      leaderId: nodeId,
      voters: voterIds.map((voterId) => ({ voterId })),
      grantingVoters: this.#grantedBy.map((voterId) => ({ voterId })),
      logIdentity: isFirstRecord ? randomUuid(random) : store.membership.identity,
    };
    return log.appendAsLeader(encodeControlBatch(LeaderChange, record, BigInt(wallMs)), epoch);
  }
}

function idOf(peer: Peer): number {
  return peer.progress.id;
}
