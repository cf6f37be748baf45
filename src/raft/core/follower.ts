import { larger, smaller } from "../../base/bigint.ts";
import { OperatorError } from "../../base/errors.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { DecodeError } from "../../protocol/reader.ts";
import { batchesIn } from "../../protocol/record-batch.ts";
import type { Context } from "./context.ts";
import { type Call, type FetchRequest, type Outcome, type Reply, sameEnd } from "./messages.ts";
import { RESTORE_EPOCH_GAP, type SnapshotDownload } from "./ports.ts";
import { Rejoin } from "./rejoin.ts";
import { Calls, type Move, type Role } from "./role.ts";

const MAX_WAIT_MS = 500;
/** Each chunk is synced on the event loop, so it is kept small. */
const SNAPSHOT_CHUNK_BYTES = 1024 * 1024;
/** One connection may end for any reason. If the next is cut as well, what answers there is not the leader. */
const RESETS_OF_A_DEAD_LEADER = 2;

/** Pulls the log from the leader. Each fetch waits for the last one's records to be durable, and so acknowledges them. */
export class Follower implements Role {
  readonly calls: Calls;
  readonly leaderId: number;
  readonly #context: Context;
  #inTouch: boolean;
  /** The leader holds a fetch if it has nothing new for this voter, so after a lost reply it must not be let to. */
  #isCurrent = false;
  #standAtMs: number;
  /** The leader has said that its epoch is over, and has set this voter's turn. */
  #epochEnded = false;
  #isFirstSuccessor = false;
  #sentAtMs = 0;
  #resetsInARow = 0;
  #download: SnapshotDownload | undefined;
  /** Set while this voter does not count. */
  #rejoin: Rejoin | undefined;

  constructor(context: Context, leaderId: number, inTouch: boolean) {
    this.#context = context;
    this.calls = new Calls(context);
    this.leaderId = leaderId;
    this.#inTouch = inTouch;
    this.#standAtMs = this.#timeoutAtMs();
    this.#rejoin = context.isMember ? undefined : new Rejoin(context);
  }

  /** While true, it refuses pre-votes. */
  get inTouch(): boolean {
    return this.#inTouch;
  }

  hurry(rivalId: number): void {
    if (!this.#inTouch) this.#standBy(this.#context.randomDeadline(0, 0.02) + this.#turnMs(rivalId));
  }

  onEpochEnded(successors: readonly number[]): void {
    const context = this.#context;
    if (this.#epochEnded) return;
    const turn = successors.indexOf(context.nodeId);
    this.#epochEnded = true;
    this.#isFirstSuccessor = turn === 0;
    this.#inTouch = false;
    this.#standAtMs =
      turn >= 0 ? context.nowMs + (turn * context.electionTimeoutMs) / 5 : context.randomDeadline(0.5, 1);
  }

  poll(): Move | undefined {
    const context = this.#context;
    const { log } = context;
    if (log.syncedOffset < log.end.endOffset) {
      // It is waiting for its own disk, not for the leader.
      if (this.#inTouch) this.#standAtMs = this.#timeoutAtMs();
      return undefined;
    }
    if (context.isDue(this.#standAtMs)) {
      if (!context.mayStand) return { to: "unattached" };
      // With the leader gone by its own word, a pre-vote protects nobody, and Apache's followers would deny it.
      return { to: this.#isFirstSuccessor ? "candidate" : "prospective" };
    }
    if (!this.calls.isReady(this.leaderId)) return undefined;
    this.#sentAtMs = context.nowMs + context.stalledMs;
    this.calls.send(this.leaderId, this.#nextRequest());
    return undefined;
  }

  onOutcome({ request }: Call, outcome: Outcome): void {
    const context = this.#context;
    // A fetch that times out is no reset, even if a stall of this process has hidden the wait.
    const isReset =
      outcome === "failed" && context.nowMs + context.stalledMs - this.#sentAtMs < context.fetchTimeoutMs / 2;
    this.#resetsInARow = isReset ? this.#resetsInARow + 1 : 0;
    if (typeof outcome === "string" || outcome.epoch !== context.epoch || outcome.leaderId !== this.leaderId) {
      this.#loseTouch(this.#resetsInARow >= RESETS_OF_A_DEAD_LEADER ? "refused" : outcome);
      return;
    }
    if (!this.#epochEnded) {
      this.#inTouch = true;
      this.#standAtMs = this.#timeoutAtMs();
    }
    try {
      if (this.#rejoin?.needsProbe) this.#rejoin.onProbed(outcome);
      else if (outcome.errorCode !== ErrorCode.NONE) this.#startOver();
      else if (request.kind === "fetch") this.#onFetched(request, outcome);
      else this.#onChunk(outcome);
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      context.warnOnce({ leader: this.leaderId, problem: error.message }, "refused damaged data from the leader");
      this.#startOver();
    }
  }

  leave(): void {
    this.#download?.discard();
    this.#download = undefined;
  }

  #nextRequest(): Call["request"] {
    const context = this.#context;
    const rejoin = this.#rejoin;
    if (rejoin?.needsProbe) return context.probeRequest();
    const from = rejoin?.senderId ?? context.nodeId;
    if (this.#download) {
      const { snapshotId, position } = this.#download;
      return { kind: "fetchSnapshot", ...context.sender, from, snapshotId, position, maxBytes: SNAPSHOT_CHUNK_BYTES };
    }
    const mayWait = this.#isCurrent && (rejoin?.mayWait ?? true);
    return context.fetchRequest(mayWait ? Math.min(MAX_WAIT_MS, Math.floor(context.fetchTimeoutMs / 4)) : 0, from);
  }

  #loseTouch(outcome: Outcome): void {
    // A killed leader closes the connection, and only the next attempt shows that it is gone.
    if (!this.#isCurrent || outcome !== "failed") this.calls.pause(this.leaderId);
    this.#inTouch = false;
    this.#isCurrent = false;
    if (outcome === "failed" || this.#epochEnded) return;
    // A leader that answers is resigning, and its own word on who should follow it is on the way.
    const graceFraction = outcome === "refused" ? 0.01 : 0.2;
    this.#standBy(this.#context.randomDeadline(graceFraction, graceFraction + 0.02) + this.#turnMs());
  }

  #startOver(): void {
    this.leave();
    this.#isCurrent = false;
    this.calls.pause(this.leaderId);
  }

  #onFetched(request: FetchRequest, reply: Reply): void {
    const context = this.#context;
    const { log, store } = context;
    this.#isCurrent = true;
    context.setCard(this.leaderId, reply.card);
    if (reply.diverging) {
      const endOffset = smaller(reply.diverging.endOffset, log.endOfEpoch(reply.diverging.epoch).endOffset);
      this.#protectFromRestore(endOffset);
      this.#protectCommitted(endOffset);
      context.inform({ from: log.end.endOffset, to: endOffset }, "dropping records that were never committed");
      log.truncateTo(endOffset);
      return;
    }
    if (reply.snapshotId) {
      this.#protectCommitted(reply.snapshotId.endOffset - 1n);
      this.#download = log.receiveSnapshot(reply.snapshotId);
      return;
    }
    if (this.#rejoin?.onFetched(request, reply)) {
      this.#rejoin = undefined;
      store.saveMembership({ ...store.membership, standing: "member" });
      context.inform({ endOffset: log.end.endOffset }, "this voter has caught up, and counts in the quorum");
    }
    const batches = reply.records ? [...batchesIn(reply.records)] : [];
    if (batches.some(({ leaderEpoch }) => leaderEpoch > context.epoch))
      throw new DecodeError("a batch is from a later epoch");
    log.appendAsFollower(batches);
    context.highWatermark = larger(context.highWatermark, smaller(reply.highWatermark ?? -1n, log.end.endOffset));
    // An Apache leader has no release gate.
    context.leaderReleasedOffset = larger(context.leaderReleasedOffset, reply.releasedOffset ?? context.highWatermark);
  }

  #onChunk({ chunk }: Reply): void {
    const download = this.#download;
    if (
      !download ||
      !chunk ||
      !sameEnd(chunk.snapshotId, download.snapshotId) ||
      chunk.position !== download.position
    ) {
      throw new DecodeError("it sent the wrong part of a snapshot");
    }
    download.write(chunk.bytes);
    if (download.position < chunk.sizeBytes) return;
    download.install();
    this.#download = undefined;
    this.#isCurrent = false;
    this.#context.inform({ ...download.snapshotId, sizeBytes: chunk.sizeBytes }, "took a snapshot from the leader");
  }

  /** Raft never asks for this, so the leader's history is not this voter's. */
  #protectCommitted(keptOffset: bigint): void {
    const { committedOffset, store } = this.#context;
    if (keptOffset >= committedOffset) return;
    throw new OperatorError(
      `The log of the leader, voter ${this.leaderId}, disagrees with the one in ${store.directory}, which is ` +
        `committed up to offset ${committedOffset}. Nothing was erased.`,
      "Find out which voters were restored from a backup or given another directory, and keep copies of all of them.",
    );
  }

  /** A restored log wins by its epoch alone, so what it lacks may well have been committed. */
  #protectFromRestore(keptOffset: bigint): void {
    const { epoch, log, store } = this.#context;
    if (epoch - log.end.epoch < RESTORE_EPOCH_GAP) return;
    throw new OperatorError(
      `The leader, voter ${this.leaderId}, has a restored log, which lacks what ${store.directory} holds from offset ` +
        `${keptOffset} to ${log.end.endOffset}. Nothing was erased.`,
      "Restore again, with this directory among the sources. If it was one, or to give those records up, move this " +
        "node's data directory aside and start it again.",
    );
  }

  #standBy(deadlineMs: number): void {
    this.#standAtMs = Math.min(this.#standAtMs, deadlineMs);
  }

  #timeoutAtMs(): number {
    return this.#context.nowMs + this.#context.fetchTimeoutMs + this.#turnMs();
  }

  /** Followers notice a dead leader together. Taking turns keeps them from splitting the vote. */
  #turnMs(passedOverId?: number): number {
    const { voterIds, nodeId, electionTimeoutMs, host } = this.#context;
    const others = voterIds.filter((id) => id !== this.leaderId && id !== passedOverId);
    const turn = others.indexOf(nodeId) + (host.card().fitToLead ? 0 : others.length);
    return (turn * electionTimeoutMs) / 10;
  }
}
