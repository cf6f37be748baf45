import { formatAddress } from "../../base/address.ts";
import { Loan } from "../../base/buffer-pool.ts";
import { delay } from "../../base/clock.ts";
import type { Logger } from "../../base/logger.ts";
import { Pace, SLOW_STEP } from "../../base/pace.ts";
import type { Endpoint } from "../../metadata/image.ts";
import type { Client } from "../../network/client.ts";
import { NetworkError } from "../../network/connection.ts";
import { ErrorCode, errorNameOf, KafkaError } from "../../protocol/error-codes.ts";
import { commonVersions } from "../../protocol/message.ts";
import { Fetch } from "../../protocol/messages/fetch.ts";
import type { FetchedPartition, Followed } from "./followed.ts";
import { FollowerSession } from "./follower-session.ts";
import type { Holdings } from "./holdings.ts";
import { askLeaderRanges } from "./leader-ranges.ts";
import type { Invitations } from "./sparse-sessions.ts";

/** From version 12, which every release since 2.7 serves, the leader itself checks for a diverging log. */
const VERSIONS = { min: 12, max: Fetch.versions.max };
const FIRST_BACKOFF_MS = 20;
/** The two brokers' images differ for a moment after each change, so only a failure that lasts is logged. */
const FAILURES_BEFORE_WARNING = 10;
/** How long a fetch may wait while an invitation waits for this broker's image. */
const INVITED_WAIT_MS = 10;

export interface FetcherHost {
  followInvited(topics: Invitations["topics"]): void;
  /** That leader sends no invitations, so even its empty partitions must be fetched. */
  followAllOf(leaderId: number): void;
}

/** Copies all the partitions that one other broker leads, over one connection. */
export class Fetcher {
  readonly stopped: Promise<void>;
  readonly #holdings: Holdings;
  readonly #leaderId: number;
  readonly #host: FetcherHost;
  readonly #logger: Logger;
  readonly #session = new FollowerSession();
  /** Partitions that failed or are throttled, with the time of their next try. They hold up no others. */
  readonly #resting = new Map<Followed, number>();
  /** Those that are outside the ISR, and so can be throttled. */
  readonly #catchingUp = new Set<Followed>();
  /** Those from a later image than this broker's, which may name what it does not yet follow. Oldest first. */
  #invitations: Invitations[] = [];
  #isSparse: boolean;
  #connection: { readonly address: string; readonly client: Client } | undefined;
  #pause: AbortController | undefined;
  #failures = 0;
  /** The last reply, whose records are in the logs before the next is asked for. */
  readonly #loan = new Loan();
  #isClosed = false;

  constructor(holdings: Holdings, leaderId: number, host: FetcherHost) {
    this.#holdings = holdings;
    this.#leaderId = leaderId;
    this.#host = host;
    this.#isSparse = !holdings.image.brokers.get(leaderId)?.vouched;
    this.#logger = holdings.context.logger.child({ leaderId });
    this.stopped = this.#run().catch(holdings.context.onFatal);
  }

  /** The leader sends invitations, or has yet to show that it does not. */
  get isSparse(): boolean {
    return this.#isSparse;
  }

  /** Nobody counts the partitions that a sparse one leaves out, so it stays for as long as its leader is registered. */
  get isNeedless(): boolean {
    const isListening = this.#isSparse && this.#holdings.image.brokers.has(this.#leaderId);
    return this.#session.size === 0 && this.#resting.size === 0 && !isListening;
  }

  add(followed: Followed): void {
    this.#session.add(followed);
    this.#pause?.abort();
  }

  /** From now on no reply touches its log. */
  remove(followed: Followed): void {
    this.#session.remove(followed);
    this.#resting.delete(followed);
    this.#catchingUp.delete(followed);
  }

  setInSync(followed: Followed, isInSync: boolean): void {
    if (!isInSync) this.#catchingUp.add(followed);
    else if (this.#catchingUp.delete(followed) && this.#resting.delete(followed)) this.add(followed);
  }

  onLeaderRegistrationChange(): void {
    const endpoint = this.#endpoint();
    if (!endpoint || formatAddress(endpoint) !== this.#connection?.address) this.#disconnect();
    this.#pause?.abort();
  }

  close(): void {
    this.#isClosed = true;
    this.#disconnect();
    this.#pause?.abort();
  }

  async #run(): Promise<void> {
    await this.#sleep(0);
    while (!this.#isClosed) {
      const { settings, image } = this.#holdings;
      const maxWaitMs = Math.min(
        settings.followerMaxWaitMs,
        this.#repeatInvitations(),
        this.#wakeRested(),
        this.#restThrottled(),
      );
      const isListening = this.#isSparse && image.brokers.get(this.#leaderId)?.fenced === false;
      if (this.#session.size === 0 && !isListening) await this.#sleep(maxWaitMs);
      // The first reply of a session shows whether the leader sends invitations.
      else await this.#fetchOrBackOff(this.#isSparse && this.#session.isNew ? 0 : maxWaitMs);
    }
  }

  /** Acts again on those whose image has come. Returns how soon to look for the others. */
  #repeatInvitations(): number {
    for (let [next] = this.#invitations; next; [next] = this.#invitations) {
      if (next.metadataOffset > this.#holdings.image.endOffset) return INVITED_WAIT_MS;
      this.#invitations.shift();
      this.#host.followInvited(next.topics);
    }
    return Infinity;
  }

  #onInvitations(invitations: Invitations): void {
    if (this.#isClosed) return;
    const wasSparse = this.#isSparse;
    this.#isSparse = invitations.metadataOffset >= 0n;
    if (wasSparse && !this.#isSparse) this.#host.followAllOf(this.#leaderId);
    if (invitations.topics.length === 0) return;
    // At once, whatever the image: replication must go on while no controller can be reached.
    this.#host.followInvited(invitations.topics);
    if (invitations.metadataOffset > this.#holdings.image.endOffset) this.#invitations.push(invitations);
  }

  /** Returns how long the next of the others still has to rest. */
  #wakeRested(): number {
    const nowMs = this.#holdings.context.clock.nowMs();
    let nextMs = Infinity;
    for (const [followed, retryAtMs] of this.#resting) {
      if (retryAtMs > nowMs) nextMs = Math.min(nextMs, Math.ceil(retryAtMs - nowMs));
      else if (this.#resting.delete(followed)) this.#session.add(followed);
    }
    return nextMs;
  }

  /** Returns how long they have to rest. */
  #restThrottled(): number {
    const { receiving, context } = this.#holdings;
    const waitMs = this.#catchingUp.size > 0 ? receiving.waitMs() : 0;
    if (waitMs === 0) return Infinity;
    for (const followed of this.#catchingUp) {
      if (this.#resting.has(followed) || !receiving.covers(followed.topicName, followed.index)) continue;
      this.#session.remove(followed);
      this.#resting.set(followed, context.clock.nowMs() + waitMs);
    }
    return waitMs;
  }

  async #fetchOrBackOff(maxWaitMs: number): Promise<void> {
    const problem = await this.#fetch(maxWaitMs).catch((error: unknown) => {
      if (error instanceof NetworkError) return error.message;
      throw error;
    });
    this.#loan.giveBack();
    if (problem === undefined || this.#isClosed) {
      this.#failures = 0;
      return;
    }
    this.#session.reset();
    // The next session brings them again.
    this.#invitations = [];
    if (++this.#failures === FAILURES_BEFORE_WARNING) this.#logger.warn({ problem }, "cannot fetch from a leader");
    await this.#sleep(this.#backoffMs(this.#failures));
  }

  /** Returns what went wrong with the request as a whole, if anything did. */
  async #fetch(maxWaitMs: number): Promise<string | undefined> {
    const { context, settings } = this.#holdings;
    const client = this.#connect();
    if (!client) return `it has no listener named ${context.interBrokerListenerName}`;
    const offered = (await client.versions(settings.followerTimeoutMs)).get(Fetch.key);
    const version = offered && commonVersions(offered, VERSIONS)?.max;
    if (version === undefined) return `it serves no version of Fetch from ${VERSIONS.min} to ${VERSIONS.max}`;

    const usesTopicIds = version >= 13;
    const request = {
      replicaId: context.nodeId,
      replicaState: { replicaId: context.nodeId, replicaEpoch: context.brokerEpoch() },
      acceptsInvitations: true,
      maxWaitMs,
      minBytes: settings.followerMinBytes,
      maxBytes: settings.followerMaxBytes,
      ...this.#session.nextRequest(usesTopicIds, settings.followerPartitionMaxBytes),
    };
    const reply = await client.call(Fetch, request, {
      version,
      timeoutMs: settings.followerTimeoutMs + maxWaitMs,
      loan: this.#loan,
    });
    if (reply.errorCode !== ErrorCode.NONE) return errorNameOf(reply.errorCode);
    this.#session.onReply(reply.sessionId);
    this.#onInvitations(reply.invitations);

    const outOfRange: Followed[] = [];
    // A first write or a truncation syncs files, and one reply can bring thousands.
    const pace = new Pace(context.clock);
    for (const { topic, topicId, partitions } of reply.responses) {
      const topicName = usesTopicIds ? (this.#holdings.image.topicNames.get(topicId) ?? "") : topic;
      for (const fetched of partitions) {
        if (pace.isDue(SLOW_STEP)) await pace.rest();
        const followed = this.#session.get(topicName, fetched.partitionIndex);
        if (!followed || !this.#awaitsReply(followed)) continue;
        if (fetched.errorCode === ErrorCode.OFFSET_OUT_OF_RANGE) outOfRange.push(followed);
        else this.#attempt(followed, () => this.#take(followed, fetched));
      }
    }
    if (outOfRange.length > 0)
      await this.#recover(
        client,
        outOfRange.filter(({ log }) => log.isOnline),
      );
    return undefined;
  }

  /** False for one that was added, or removed, while the request was under way. */
  #awaitsReply(followed: Followed): boolean {
    const isMember = this.#session.get(followed.topicName, followed.index) === followed;
    return isMember && followed.sentEndOffset >= 0n && !this.#isClosed;
  }

  #take(followed: Followed, fetched: FetchedPartition): string | undefined {
    if (fetched.errorCode !== ErrorCode.NONE) return errorNameOf(fetched.errorCode);
    const { highWatermark } = followed.log;
    const sizeBytes = fetched.records?.length ?? 0;
    this.#holdings.receiving.count(followed.topicName, followed.index, sizeBytes, !this.#catchingUp.has(followed));
    if (!followed.take(fetched, this.#logger)) return "the leader reports a divergence beyond the end of this log";
    if (followed.log.highWatermark !== highWatermark) this.#holdings.consumers.tell(followed.topicName, followed.index);
    return undefined;
  }

  async #recover(client: Client, partitions: readonly Followed[]): Promise<void> {
    const ranges = await askLeaderRanges(client, this.#holdings.context.nodeId, partitions);
    for (const followed of partitions.filter((one) => this.#awaitsReply(one))) {
      const range = ranges.get(followed);
      this.#attempt(followed, () =>
        range && followed.recover(range, this.#logger) ? undefined : "OFFSET_OUT_OF_RANGE",
      );
      if (!this.#resting.has(followed)) this.#session.markChanged(followed);
    }
  }

  /** Runs a step that changes the log, and rests the partition if the step returns or throws a problem. */
  #attempt(followed: Followed, step: () => string | undefined): void {
    let problem: string | undefined;
    try {
      problem = step();
    } catch (error) {
      if (!(error instanceof KafkaError)) throw error;
      problem = error.message;
    }
    const { log, topicName: topic, index: partition } = followed;
    if (problem === undefined) {
      followed.failures = 0;
      const hasMoved = log.endOffset !== followed.sentEndOffset || log.startOffset !== followed.sentStartOffset;
      if (hasMoved) this.#session.markChanged(followed);
      return;
    }
    if (++followed.failures === FAILURES_BEFORE_WARNING) {
      this.#logger.warn({ topic, partition, problem }, "cannot copy a partition from its leader");
    }
    this.#session.remove(followed);
    this.#resting.set(followed, this.#holdings.context.clock.nowMs() + this.#backoffMs(followed.failures));
  }

  #backoffMs(failures: number): number {
    return Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), this.#holdings.settings.followerBackoffMs);
  }

  #sleep(delayMs: number): Promise<void> {
    this.#pause = new AbortController();
    return delay(this.#holdings.context.clock, delayMs, this.#pause.signal);
  }

  #endpoint(): Endpoint | undefined {
    const { image, context } = this.#holdings;
    return image.brokers.get(this.#leaderId)?.endpoints.find(({ name }) => name === context.interBrokerListenerName);
  }

  #connect(): Client | undefined {
    const endpoint = this.#connection ? undefined : this.#endpoint();
    if (endpoint)
      this.#connection = { address: formatAddress(endpoint), client: this.#holdings.context.dial(endpoint) };
    return this.#connection?.client;
  }

  #disconnect(): void {
    this.#connection?.client.close();
    this.#connection = undefined;
  }
}
