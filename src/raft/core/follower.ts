import { larger, smaller } from "../../base/bigint.ts";
import { OperatorError } from "../../base/errors.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { DecodeError } from "../../protocol/reader.ts";
import { batchesIn } from "../../protocol/record-batch.ts";
import type { Context } from "./context.ts";
import { type Call, type Outcome, type Reply, sameEnd } from "./messages.ts";
import type { SnapshotDownload } from "./ports.ts";
import { Calls, type Move, type Role } from "./role.ts";

const MAX_WAIT_MS = 500;
/** Each chunk is synced on the event loop, so it is kept small. */
const SNAPSHOT_CHUNK_BYTES = 1024 * 1024;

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
  #download: SnapshotDownload | undefined;

  constructor(context: Context, leaderId: number, inTouch: boolean) {
    this.#context = context;
    this.calls = new Calls(context);
    this.leaderId = leaderId;
    this.#inTouch = inTouch;
    this.#standAtMs = this.#timeoutAtMs();
  }

  /** While true, it refuses pre-votes. */
  get inTouch(): boolean {
    return this.#inTouch;
  }

  /** A rival with a worse log is standing. */
  hurry(): void {
    if (!this.#inTouch) this.#standBy(this.#context.randomDeadline(0, 0.05) + this.#turnMs());
  }

  onEpochEnded(successors: readonly number[]): void {
    const context = this.#context;
    if (this.#epochEnded) return;
    const turn = successors.indexOf(context.nodeId);
    this.#epochEnded = true;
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
    if (context.isDue(this.#standAtMs)) return { to: context.mayStand ? "prospective" : "unattached" };
    if (!this.calls.isReady(this.leaderId)) return undefined;
    if (this.#download) {
      const { snapshotId, position } = this.#download;
      const maxBytes = SNAPSHOT_CHUNK_BYTES;
      this.calls.send(this.leaderId, { kind: "fetchSnapshot", ...context.sender, snapshotId, position, maxBytes });
    } else {
      const maxWaitMs = this.#isCurrent ? Math.min(MAX_WAIT_MS, Math.floor(context.fetchTimeoutMs / 4)) : 0;
      this.calls.send(this.leaderId, context.fetchRequest(maxWaitMs));
    }
    return undefined;
  }

  onOutcome({ request }: Call, outcome: Outcome): void {
    const context = this.#context;
    if (typeof outcome === "string" || outcome.epoch !== context.epoch || outcome.leaderId !== this.leaderId) {
      this.#loseTouch(outcome);
      return;
    }
    if (!this.#epochEnded) {
      this.#inTouch = true;
      this.#standAtMs = this.#timeoutAtMs();
    }
    try {
      if (outcome.errorCode !== ErrorCode.NONE) this.#startOver();
      else if (request.kind === "fetch") this.#onFetched(outcome);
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

  #onFetched(reply: Reply): void {
    const context = this.#context;
    const { log, store } = context;
    this.#isCurrent = true;
    if (reply.card) context.cards.set(this.leaderId, reply.card);
    if (reply.diverging) {
      const endOffset = smaller(reply.diverging.endOffset, log.endOfEpoch(reply.diverging.epoch).endOffset);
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
    if (reply.rejoined && !context.isMember) {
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

  #standBy(deadlineMs: number): void {
    this.#standAtMs = Math.min(this.#standAtMs, deadlineMs);
  }

  #timeoutAtMs(): number {
    return this.#context.nowMs + this.#context.fetchTimeoutMs + this.#turnMs();
  }

  /** Followers notice a dead leader together. Taking turns keeps them from splitting the vote. */
  #turnMs(): number {
    const { voterIds, nodeId, electionTimeoutMs, host } = this.#context;
    const others = voterIds.filter((id) => id !== this.leaderId);
    const turn = others.indexOf(nodeId) + (host.card().fitToLead ? 0 : others.length);
    return (turn * electionTimeoutMs) / 10;
  }
}
