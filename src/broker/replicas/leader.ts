import { invariant } from "../../base/errors.ts";
import { isEligible } from "../../controller/elections.ts";
import type { Topic } from "../../metadata/image.ts";
import type { Partition } from "../../metadata/partition-table.ts";
import { isOnline } from "../../metadata/replica-state.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { Appended, DataLog, Origin } from "../../storage/data-log.ts";
import type { Holdings, TopicSettings } from "./holdings.ts";
import { type FollowerReport, InSyncReplicas, type Situation } from "./in-sync.ts";

/** What a leader needs of whoever keeps it. */
export interface LeaderHost {
  readonly holdings: Holdings;
  /** It now knows something that neither the image nor the log does. Unless settled, it needs `review` as time passes. */
  keep(leader: Leader, isSettled: boolean): void;
  sendProposal(leader: Leader): void;
  /** It has records, and followers that may not know it. */
  invite(leader: Leader): void;
}

/** One partition that this broker leads, for one leader epoch. */
export class Leader {
  readonly topicName: string;
  readonly topicId: string;
  readonly index: number;
  readonly epoch: number;
  readonly log: DataLog;
  readonly replicas: InSyncReplicas;
  readonly #host: LeaderHost;
  #partition: Partition;
  #waiters: Set<(current: Leader) => void> | undefined;
  #ending: AbortController | undefined;
  #isEnded = false;
  #hasInvited = false;

  constructor(host: LeaderHost, topic: Topic, index: number, partition: Partition, log: DataLog) {
    this.topicName = topic.name;
    this.topicId = topic.id;
    this.index = index;
    this.epoch = partition.leaderEpoch;
    this.log = log;
    this.replicas = new InSyncReplicas(partition, log.endOffset, host.holdings.context.clock.nowMs());
    this.#host = host;
    this.#partition = partition;
  }

  get isEnded(): boolean {
    return this.#isEnded;
  }

  get settings(): TopicSettings {
    const { holdings } = this.#host;
    const settings = holdings.settingsNamed(this.topicName);
    invariant(settings, "a leader does not outlive its topic");
    return settings;
  }

  /** Until then the high watermark may be below one that clients have seen. */
  get hasCurrentHighWatermark(): boolean {
    return this.log.highWatermark >= this.replicas.epochStartOffset;
  }

  /** It has asked for an ISR that the image does not show. */
  get isAheadOfImage(): boolean {
    const { proposal, committed } = this.replicas;
    return proposal !== undefined || committed.partitionEpoch > this.#partition.partitionEpoch;
  }

  /** Another made from the image and the log would be the same. */
  get isBlank(): boolean {
    return !this.isAheadOfImage && !this.#ending && !this.#waiters?.size && this.log.endOffset === 0n;
  }

  get lowWatermark(): bigint {
    const { image } = this.#host.holdings;
    return this.replicas.lowWatermark(this.log.startOffset, (id) => isOnline(image, this.#partition, id));
  }

  /** Keeps this object for the rest of the epoch, and gives a signal that aborts then. */
  hold(): AbortSignal {
    this.#ending ??= new AbortController();
    this.review();
    return this.#ending.signal;
  }

  /** For a change within the leader epoch. */
  update(partition: Partition): void {
    this.#hasInvited &&= partition.replicas.every((id) => this.#partition.replicas.includes(id));
    this.#partition = partition;
    this.replicas.setReplicas(partition.replicas);
    this.replicas.onCommitted(partition);
    this.review();
  }

  append(batch: Buffer, needsAllAcks: boolean, origin: Origin = "producer"): Appended {
    this.checkLeading();
    if (needsAllAcks) this.#checkEnoughInSync("NOT_ENOUGH_REPLICAS");
    const { endOffset } = this.log;
    const appended = this.log.appendAsLeader(batch, this.epoch, origin);
    if (appended.isDuplicate) return appended;
    const { context, followers } = this.#host.holdings;
    this.replicas.onAppend(endOffset, context.clock.nowMs());
    followers.tell(this.topicName, this.index);
    this.review();
    return appended;
  }

  /** A condition for `until`. */
  hasReplicated(endOffset: bigint): boolean {
    if (this.log.highWatermark >= endOffset) return true;
    // The high watermark would now stand still, so waiting is of no use.
    this.#checkEnoughInSync("NOT_ENOUGH_REPLICAS_AFTER_APPEND");
    return false;
  }

  /** Tests the condition at each review. Rejects with what it throws, or when time or the leadership runs out. */
  until(timeoutMs: number, isMet: (current: Leader) => boolean): Promise<void> {
    this.#waiters ??= new Set();
    const waiters = this.#waiters;
    return new Promise((resolve, reject) => {
      const finish = (error?: unknown): void => {
        cancel?.();
        waiters.delete(test);
        if (error) reject(error);
        else resolve();
      };
      const test = (current: Leader): void => {
        try {
          current.checkLeading();
          if (isMet(current)) finish();
        } catch (error) {
          finish(error);
        }
      };
      const timeOut = (): void =>
        finish(new KafkaError("REQUEST_TIMED_OUT", `The other replicas did not follow within ${timeoutMs} ms.`));
      const cancel = timeoutMs < Infinity ? this.#host.holdings.context.clock.after(timeoutMs, timeOut) : undefined;
      waiters.add(test);
      this.review();
    });
  }

  onFollowerFetch(brokerId: number, report: FollowerReport): void {
    const { context, image } = this.#host.holdings;
    // An older follower names no epoch. The controller can still refuse it if it restarts after this fetch.
    const brokerEpoch = report.brokerEpoch === -1n ? (image.brokers.get(brokerId)?.epoch ?? -1n) : report.brokerEpoch;
    const { fetchOffset, logStartOffset } = report;
    this.replicas.onFetch(
      brokerId,
      { fetchOffset, logStartOffset, brokerEpoch },
      this.log.endOffset,
      context.clock.nowMs(),
    );
    this.review();
  }

  /** Draws the consequences of whatever has changed. */
  review(): void {
    if (this.#isEnded || !this.log.isOnline) return;
    const now = this.#situation();
    if (!this.#hasInvited && now.endOffset > 0n) {
      this.#hasInvited = true;
      this.#host.invite(this);
    }
    const highWatermark = this.replicas.highWatermark(now);
    if (highWatermark > now.highWatermark) {
      this.log.setHighWatermark(highWatermark);
      this.#host.holdings.tellWatchers(this.topicName, this.index);
    }
    const next = highWatermark === now.highWatermark ? now : { ...now, highWatermark };
    if (this.replicas.propose(next)) this.#host.sendProposal(this);
    if (this.#waiters) for (const test of this.#waiters) test(this);
    if (!this.isBlank) this.#host.keep(this, this.replicas.isSettled(next) && !this.#waiters?.size);
  }

  /**
   * If this broker leads the next epoch too, its log was not cut in between, and whoever waits can go on waiting. Failing
   * them would make producers write twice each time that a follower stops.
   */
  end(successor?: Leader): void {
    this.#isEnded = true;
    if (successor) [successor.#waiters, this.#waiters] = [this.#waiters, undefined];
    if (this.#waiters) for (const test of this.#waiters) test(this);
    this.#ending?.abort(notLeader());
  }

  checkLeading(): void {
    if (this.#isEnded) throw notLeader();
  }

  #checkEnoughInSync(refusal: "NOT_ENOUGH_REPLICAS" | "NOT_ENOUGH_REPLICAS_AFTER_APPEND"): void {
    const { minInSync } = this.settings;
    if (this.replicas.hasEnough(minInSync)) return;
    const { isr } = this.replicas.committed;
    throw new KafkaError(refusal, `The ISR is [${isr.join(", ")}], and min.insync.replicas is ${minInSync}.`);
  }

  #situation(): Situation {
    const { context, image, settings } = this.#host.holdings;
    return {
      nowMs: context.clock.nowMs(),
      endOffset: this.log.endOffset,
      highWatermark: this.log.highWatermark,
      minInSync: this.settings.minInSync,
      maxLagMs: settings.maxLagMs,
      isEligible: (id, epoch) => image.brokers.get(id)?.epoch === epoch && isEligible(image, this.#partition, id),
    };
  }
}

function notLeader(): KafkaError {
  return new KafkaError("NOT_LEADER_OR_FOLLOWER", "This broker no longer leads the partition.");
}
