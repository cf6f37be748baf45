// A leader's rules for its ISR and high watermark, in one leader epoch. Synchronous, and given the time.
//
// Invariant: every replica that the controller has, or may yet put, in the ISR holds all below the high watermark.
import { larger } from "../../base/bigint.ts";
import type { Partition } from "../../metadata/partition-table.ts";

export type IsrState = Pick<Partition, "isr" | "partitionEpoch">;

export interface IsrProposal {
  readonly isr: readonly number[];
  /** The controller applies it only to this partition epoch. */
  readonly partitionEpoch: number;
  /** Who would join, with the broker epoch in which each caught up. */
  readonly joining: ReadonlyMap<number, bigint>;
}

/** What holds at the moment of a decision. */
export interface Situation {
  readonly nowMs: number;
  readonly endOffset: bigint;
  readonly highWatermark: bigint;
  readonly minInSync: number;
  readonly maxLagMs: number;
  /** Whether that run of the broker may be in an ISR. */
  isEligible(brokerId: number, brokerEpoch: bigint): boolean;
}

/** A fetch whose offset the leader has checked against its own log. */
export interface FollowerReport {
  readonly fetchOffset: bigint;
  readonly logStartOffset: bigint;
  readonly brokerEpoch: bigint;
}

const UNKNOWN = -1n;

interface Follower {
  readonly id: number;
  endOffset: bigint;
  startOffset: bigint;
  brokerEpoch: bigint;
  caughtUpAtMs: number;
  lastFetchAtMs: number;
  leaderEndAtLastFetch: bigint;
}

export class InSyncReplicas {
  readonly epochStartOffset: bigint;
  readonly #leaderId: number;
  #followers: Follower[] = [];
  #committed: IsrState;
  #proposal: IsrProposal | undefined;
  /** Those whom a proposal for the committed partition epoch has named. They count until that epoch is over. */
  #mayJoin: readonly number[] = [];

  constructor(partition: Partition, epochStartOffset: bigint, nowMs: number) {
    this.epochStartOffset = epochStartOffset;
    this.#leaderId = partition.leader;
    this.#committed = { isr: partition.isr, partitionEpoch: partition.partitionEpoch };
    this.setReplicas(partition.replicas);
    for (const follower of this.#followers.filter(({ id }) => partition.isr.includes(id))) {
      follower.caughtUpAtMs = nowMs;
      // Everyone holds all of an empty log, so a partition that was never written needs no memory of fetches.
      if (epochStartOffset === 0n) follower.endOffset = follower.startOffset = 0n;
    }
  }

  get committed(): IsrState {
    return this.#committed;
  }

  /** The change that the controller has been asked for, if its outcome is unknown. */
  get proposal(): IsrProposal | undefined {
    return this.#proposal;
  }

  setReplicas(replicas: readonly number[]): void {
    this.#followers = replicas
      .filter((id) => id !== this.#leaderId)
      .map((id) => this.#follower(id) ?? unheardFollower(id));
  }

  isFollower(brokerId: number): boolean {
    return this.#follower(brokerId) !== undefined;
  }

  /** Kafka caps the minimum at the number of replicas. */
  hasEnough(minInSync: number): boolean {
    return this.#committed.isr.length >= Math.min(minInSync, this.#followers.length + 1);
  }

  onFetch(brokerId: number, report: FollowerReport, leaderEndOffset: bigint, nowMs: number): void {
    const follower = this.#follower(brokerId);
    if (!follower) return;
    if (report.fetchOffset >= leaderEndOffset) follower.caughtUpAtMs = nowMs;
    else if (report.fetchOffset >= follower.leaderEndAtLastFetch) {
      // Under steady writes a follower never reaches the end, only the end as it was one fetch ago.
      follower.caughtUpAtMs = Math.max(follower.caughtUpAtMs, follower.lastFetchAtMs);
    }
    follower.endOffset = report.fetchOffset;
    follower.startOffset = report.logStartOffset;
    follower.brokerEpoch = report.brokerEpoch;
    follower.lastFetchAtMs = nowMs;
    follower.leaderEndAtLastFetch = leaderEndOffset;
  }

  /** A follower's lag starts with the first write that it lacks, so the fetches of an idle partition need no record. */
  onAppend(previousEndOffset: bigint, nowMs: number): void {
    for (const follower of this.#followers) if (follower.endOffset === previousEndOffset) follower.caughtUpAtMs = nowMs;
  }

  /** From an image or from the controller's reply, whichever comes first. A proposal for an older epoch is void. */
  onCommitted({ isr, partitionEpoch }: IsrState): void {
    if (partitionEpoch <= this.#committed.partitionEpoch) return;
    this.#committed = { isr, partitionEpoch };
    this.#proposal = undefined;
    this.#mayJoin = [];
  }

  /**
   * An earlier copy of the refused request may still be on its way, and succeed. Proposing the ISR as it stands ends the
   * partition epoch, which rules that out.
   */
  onRefused(): void {
    this.#proposal = { ...this.#committed, joining: new Map() };
  }

  /**
   * Apache's controllers accept the ISR as it stands without ending the epoch, but take another order for a change. A lone
   * leader has none to offer, and goes on as their own brokers do. Says whether there is a new proposal.
   */
  onUnchanged(): boolean {
    const { isr, partitionEpoch } = this.#committed;
    const mayReorder = isr.length > 1 && this.#proposal?.isr === isr;
    this.#proposal = mayReorder ? { isr: isr.toReversed(), partitionEpoch, joining: new Map() } : undefined;
    if (!mayReorder) this.#mayJoin = [];
    return mayReorder;
  }

  /** Never lower than it was. */
  highWatermark(now: Situation): bigint {
    if (!this.hasEnough(now.minInSync)) return now.highWatermark;
    let lowest = now.endOffset;
    for (const follower of this.#followers) {
      if (follower.endOffset < lowest && this.#holdsBack(follower, now)) lowest = follower.endOffset;
    }
    return larger(lowest, now.highWatermark);
  }

  /** Starts a change if one is due and none is under way. Says whether it did. */
  propose(now: Situation): boolean {
    if (this.#proposal) return false;
    const { isr, partitionEpoch } = this.#committed;
    const changing = this.#followers.filter((follower) =>
      isr.includes(follower.id) ? !isKeepingUp(follower, now) : this.#canJoin(follower, now),
    );
    if (changing.length === 0) return false;
    const joining = changing.filter(({ id }) => !isr.includes(id));
    this.#mayJoin = joining.map(({ id }) => id);
    this.#proposal = {
      isr: [...isr.filter((member) => !changing.some(({ id }) => id === member)), ...this.#mayJoin],
      partitionEpoch,
      joining: new Map(joining.map(({ id, brokerEpoch }) => [id, brokerEpoch])),
    };
    return true;
  }

  /** The passing of time alone can change nothing. */
  isSettled({ endOffset, highWatermark }: Situation): boolean {
    const { isr } = this.#committed;
    return (
      highWatermark === endOffset &&
      this.#followers.every((one) => one.endOffset === endOffset || !isr.includes(one.id))
    );
  }

  /** The lowest start of any log on a running broker. */
  lowWatermark(leaderStartOffset: bigint, isRunning: (brokerId: number) => boolean): bigint {
    return this.#followers.reduce(
      (lowest, { id, startOffset }) => (startOffset < lowest && isRunning(id) ? startOffset : lowest),
      leaderStartOffset,
    );
  }

  #follower(brokerId: number): Follower | undefined {
    return this.#followers.find(({ id }) => id === brokerId);
  }

  /** One that keeps up from outside counts too, or under steady writes it could never reach the high watermark. */
  #holdsBack(follower: Follower, now: Situation): boolean {
    const { id, brokerEpoch } = follower;
    if (this.#committed.isr.includes(id) || this.#mayJoin.includes(id)) return true;
    return isKeepingUp(follower, now) && now.isEligible(id, brokerEpoch);
  }

  /** A new leader's high watermark may be behind what its predecessor acknowledged; the start of its epoch is not. */
  #canJoin(follower: Follower, now: Situation): boolean {
    const { id, endOffset, brokerEpoch } = follower;
    if (endOffset < now.highWatermark || endOffset < this.epochStartOffset) return false;
    // A high watermark that stands still must not readmit a follower that has stopped fetching.
    return isKeepingUp(follower, now) && now.isEligible(id, brokerEpoch);
  }
}

function unheardFollower(id: number): Follower {
  return {
    id,
    endOffset: UNKNOWN,
    startOffset: UNKNOWN,
    brokerEpoch: UNKNOWN,
    caughtUpAtMs: -Infinity,
    lastFetchAtMs: -Infinity,
    leaderEndAtLastFetch: 0n,
  };
}

function isKeepingUp(follower: Follower, { endOffset, nowMs, maxLagMs }: Situation): boolean {
  return follower.endOffset === endOffset || nowMs - follower.caughtUpAtMs <= maxLagMs;
}
