// What one Fetch request has gathered so far.

import type { Loan } from "../../base/buffer-pool.ts";
import { type Topic, topicById } from "../../metadata/image.ts";
import { ErrorCode, KafkaError } from "../../protocol/error-codes.ts";
import type { AbortedTransaction, DataLog, ReadRequest, ReadResult } from "../../storage/data-log.ts";
import type { EpochEnd } from "../../storage/partition-log.ts";
import { type FetchSession, NOT_SENT, type SessionPartition } from "./fetch-session.ts";
import { Leader } from "./leader.ts";
import { epochError, type Leaders } from "./leaders.ts";
import type { Continuation, ReadAhead } from "./read-ahead.ts";
import { checkPosition } from "./truncation.ts";

/** A smaller read takes too little time to be worth making early. */
const MIN_READ_AHEAD_BYTES = 64 * 1024;

export interface FetchTerms {
  /** Negative for a consumer. */
  readonly replicaId: number;
  readonly brokerEpoch: bigint;
  readonly readsCommitted: boolean;
  /** A stock leader may send a consumer that names its rack to a follower (KIP-392). */
  readonly mayReadFollower: boolean;
  /** Without it, every topic may be read. */
  readonly mayRead: ((topicName: string) => boolean) | undefined;
  readonly minBytes: number;
  readonly maxBytes: number;
  /** What the listener's memory lets the reply gain now. Without it, there is always room. */
  readonly roomBytes: (() => number) | undefined;
  /** For the records. */
  readonly loan: Loan | undefined;
  readonly readAhead: ReadAhead;
}

export class Finding {
  topic: Topic | undefined;
  errorCode: number = ErrorCode.NONE;
  divergingEpoch: EpochEnd | undefined;
  highWatermark = -1n;
  lastStableOffset = -1n;
  logStartOffset = -1n;
  readonly slices: Buffer[] = [];
  sizeBytes = 0;
  nextOffset: bigint;
  abortedTransactions: AbortedTransaction[] | null = null;
  /** The next fetch must look at it again, even if nothing changes. */
  staysDue = false;

  constructor(fetchOffset: bigint) {
    this.nextOffset = fetchOffset;
  }
}

/** A fetch that waits keeps what it has read, which is less than its `minBytes`, and reads only what is new. */
export class FetchRound {
  readonly findings = new Map<SessionPartition, Finding>();
  readonly #continuations: Continuation[] = [];
  readonly #leaders: Leaders;
  readonly #session: FetchSession;
  readonly #terms: FetchTerms;
  #sizeBytes = 0;
  /** The lower of the fetcher's limit and the listener's. */
  #maxBytes: number;
  #hasRoom = true;
  #isUrgent = false;
  /** The reply's limit, not the partition's, bounded some read. */
  #isCramped = false;

  constructor(leaders: Leaders, session: FetchSession, terms: FetchTerms) {
    this.#leaders = leaders;
    this.#session = session;
    this.#terms = terms;
    this.#maxBytes = terms.maxBytes;
  }

  get sizeBytes(): number {
    return this.#sizeBytes;
  }

  /**
   * The partitions that a consumer reads in order, and that have more than it could be sent. None if the reply was
   * cramped: the next one would have no room for what was read early, either.
   */
  get continuations(): Continuation[] {
    return this.#isCramped ? [] : this.#continuations.filter(({ partition }) => this.#session.has(partition));
  }

  get isReady(): boolean {
    return this.#isUrgent || this.#sizeBytes >= Math.min(this.#terms.minBytes, Math.max(this.#maxBytes, 1));
  }

  gather(): void {
    const { due, isFollower } = this.#session;
    const { followers, consumers } = this.#leaders.holdings;
    const roomBytes = this.#terms.roomBytes?.() ?? Infinity;
    this.#hasRoom = roomBytes > 0;
    this.#maxBytes = Math.min(this.#terms.maxBytes, this.#sizeBytes + roomBytes);
    for (const partition of due) {
      due.delete(partition);
      const finding = this.findings.get(partition) ?? new Finding(partition.wanted.fetchOffset);
      this.findings.set(partition, finding);
      // An error stands, so that records read under one leadership are never joined to another's.
      if (finding.errorCode === ErrorCode.NONE) finding.errorCode = this.#examineSafely(partition, finding);
      if (finding.errorCode !== ErrorCode.NONE || finding.divergingEpoch) this.#isUrgent = finding.staysDue = true;
      else if (finding.topic && !this.#session.isClosed) {
        (isFollower ? followers : consumers).watch(finding.topic.name, partition);
      }
    }
  }

  #examineSafely(partition: SessionPartition, finding: Finding): number {
    try {
      return this.#examine(partition, finding);
    } catch (error) {
      if (error instanceof KafkaError) return error.code;
      throw error;
    }
  }

  #examine(partition: SessionPartition, finding: Finding): number {
    const { image } = this.#leaders.holdings;
    const { usesTopicIds, isFollower } = this.#session;
    const { wanted, index } = partition;
    const topic = usesTopicIds ? topicById(image, partition.topic) : image.topics.get(partition.topic);
    const name = usesTopicIds ? topic?.name : partition.topic;
    if (name !== undefined && this.#terms.mayRead?.(name) === false) return ErrorCode.TOPIC_AUTHORIZATION_FAILED;
    if (!topic || (finding.topic && finding.topic.id !== topic.id)) {
      return usesTopicIds ? ErrorCode.UNKNOWN_TOPIC_ID : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    }
    finding.topic = topic;
    const leader = this.#leaders.find(topic, index, wanted.currentLeaderEpoch);
    if (!(leader instanceof Leader)) {
      return leader === ErrorCode.NOT_LEADER_OR_FOLLOWER ? this.#examineAsFollower(topic, partition, finding) : leader;
    }
    const { replicaId, brokerEpoch } = this.#terms;
    if (isFollower && !leader.replicas.isFollower(replicaId)) return ErrorCode.NOT_LEADER_OR_FOLLOWER;

    const { log } = leader;
    const verdict = checkPosition(log, leader.epoch, wanted);
    if (verdict === "agrees" && isFollower) {
      const { fetchOffset, logStartOffset } = wanted;
      leader.onFollowerFetch(replicaId, { fetchOffset, logStartOffset, brokerEpoch });
      // It may become eligible for the ISR with no change to the partition.
      finding.staysDue = !leader.replicas.committed.isr.includes(replicaId);
      // DeleteRecords waits for the follower to hear of this.
      if (partition.sentStartOffset !== NOT_SENT && partition.sentStartOffset < log.startOffset) this.#isUrgent = true;
    }
    describe(log, finding);
    if (verdict === "out of range") return ErrorCode.OFFSET_OUT_OF_RANGE;
    if (verdict !== "agrees") finding.divergingEpoch = verdict;
    else if (isFollower) this.#readForFollower(leader, partition, finding);
    else this.#readForConsumer(leader, partition, finding);
    return ErrorCode.NONE;
  }

  #readForConsumer(leader: Leader, partition: SessionPartition, finding: Finding): void {
    const { readsCommitted, readAhead, minBytes } = this.#terms;
    const { log } = leader;
    const endOffset = this.#endOffsetOf(log);
    const { fetchOffset, partitionMaxBytes } = partition.wanted;
    const isInOrder = fetchOffset === partition.sentEndOffset && finding.sizeBytes === 0;
    if (fetchOffset < endOffset && this.#maxBytes - this.#sizeBytes < partitionMaxBytes) this.#isCramped = true;
    const early =
      isInOrder &&
      readAhead.take(
        { partition, leader, offset: fetchOffset, readsCommitted },
        this.#nextRead(partition, finding, endOffset),
      );
    if (early) {
      this.#add(finding, early);
      finding.abortedTransactions = early.abortedTransactions;
      finding.staysDue = true;
    }
    if (!early || this.#sizeBytes < minBytes) this.#read(log, partition, finding);
    if (isInOrder && finding.sizeBytes >= MIN_READ_AHEAD_BYTES && finding.nextOffset < endOffset) {
      this.#continuations.push({ partition, leader, offset: finding.nextOffset, readsCommitted });
    }
  }

  /** One that is held back stays due, being outside the ISR. */
  #readForFollower({ topicName, index, log, replicas }: Leader, partition: SessionPartition, finding: Finding): void {
    const { sending } = this.#leaders.holdings;
    const isInSync = replicas.committed.isr.includes(this.#terms.replicaId);
    if (!isInSync && sending.covers(topicName, index) && sending.waitMs() > 0) return;
    const bytesBefore = finding.sizeBytes;
    this.#read(log, partition, finding);
    sending.count(topicName, index, finding.sizeBytes - bytesBefore, isInSync);
  }

  #examineAsFollower(topic: Topic, partition: SessionPartition, finding: Finding): number {
    const { holdings } = this.#leaders;
    const { currentLeaderEpoch, fetchOffset } = partition.wanted;
    const state = topic.partitions.get(partition.index);
    const isReadable =
      this.#terms.mayReadFollower && holdings.holds(state) && state.isr.includes(holdings.context.nodeId);
    if (!isReadable || epochError(currentLeaderEpoch, state.leaderEpoch)) return ErrorCode.NOT_LEADER_OR_FOLLOWER;
    const log = holdings.logOf(topic, partition.index, state);
    // Only the leader can say that an offset does not exist, and a consumer that believed it would skip or repeat.
    if (fetchOffset < log.startOffset || fetchOffset > log.endOffset) return ErrorCode.NOT_LEADER_OR_FOLLOWER;
    describe(log, finding);
    this.#read(log, partition, finding);
    return ErrorCode.NONE;
  }

  #read(log: DataLog, partition: SessionPartition, finding: Finding): void {
    const { readsCommitted, minBytes } = this.#terms;
    const endOffset = this.#endOffsetOf(log);
    if (partition.wanted.fetchOffset < endOffset) finding.staysDue = true;
    const fromOffset = finding.nextOffset;
    while (this.#hasRoom && finding.nextOffset < endOffset) {
      const request = this.#nextRead(partition, finding, endOffset);
      if (request.maxBytes === 0 && !request.atLeastOneBatch) break;
      const result = log.read(request);
      if (result.bytes.length === 0) break;
      this.#add(finding, result);
      if (this.#sizeBytes >= minBytes) break;
    }
    if (readsCommitted && finding.nextOffset > fromOffset) addAborts(log, finding, fromOffset);
  }

  #endOffsetOf(log: DataLog): bigint {
    if (this.#session.isFollower) return log.endOffset;
    return this.#terms.readsCommitted ? log.lastStableOffset : log.highWatermark;
  }

  #nextRead({ wanted }: SessionPartition, finding: Finding, endOffset: bigint): ReadRequest {
    const roomBytes = Math.min(wanted.partitionMaxBytes - finding.sizeBytes, this.#maxBytes - this.#sizeBytes);
    // The reply's first batch goes whatever its size, so that the fetcher always moves on.
    const atLeastOneBatch = this.#sizeBytes === 0;
    const { loan } = this.#terms;
    return { offset: finding.nextOffset, endOffset, maxBytes: Math.max(roomBytes, 0), atLeastOneBatch, loan };
  }

  #add(finding: Finding, { bytes, nextOffset }: ReadResult): void {
    finding.slices.push(bytes);
    finding.nextOffset = nextOffset;
    finding.sizeBytes += bytes.length;
    this.#sizeBytes += bytes.length;
  }
}

/** Those found earlier stay, since compaction may by now have dropped the aborts of records that the finding holds. */
function addAborts(log: DataLog, finding: Finding, fromOffset: bigint): void {
  const found = log.abortedTransactions(fromOffset, finding.nextOffset);
  const earlier = finding.abortedTransactions;
  finding.abortedTransactions = earlier?.concat(found.filter(({ firstOffset }) => firstOffset >= fromOffset)) ?? found;
}

function describe(log: DataLog, finding: Finding): void {
  finding.highWatermark = log.highWatermark;
  finding.lastStableOffset = log.lastStableOffset;
  finding.logStartOffset = log.startOffset;
}
