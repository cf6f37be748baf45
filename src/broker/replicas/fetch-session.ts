// A leader's memory of what one fetcher reads (KIP-227).
import type { RequestOf } from "../../protocol/message.ts";
import type { Fetch } from "../../protocol/messages/fetch.ts";
import type { PartitionId } from "../../storage/data-log.ts";
import { PartitionMap } from "./partition-map.ts";
import { unwatch, Watcher } from "./watchers.ts";

export type FetchRequest = RequestOf<typeof Fetch>;
type Wanted = FetchRequest["topics"][number]["partitions"][number];

export const NOT_SENT = -2n;

export class SessionPartition extends Watcher {
  readonly session: FetchSession;
  /** The topic's id or its name, as the session has it. */
  readonly topic: string;
  readonly index: number;
  wanted: Wanted;
  sentHighWatermark = NOT_SENT;
  sentStartOffset = NOT_SENT;
  /** Where the records of the last reply ended. */
  sentEndOffset = NOT_SENT;

  constructor(session: FetchSession, topic: string, wanted: Wanted) {
    super();
    this.session = session;
    this.topic = topic;
    this.index = wanted.partition;
    this.wanted = wanted;
  }

  onChange(): void {
    this.session.due.add(this);
    this.session.waiting?.lookAgain();
  }
}

/** Each partition is either due or watched, and a fetch looks only at those that are due. */
export class FetchSession {
  readonly usesTopicIds: boolean;
  readonly isFollower: boolean;
  /** In the order in which they are served. */
  readonly due = new Set<SessionPartition>();
  /** 0 for one that lasts a single fetch. */
  id = 0;
  nextEpoch = 1;
  usedAtMs = 0;
  isClosed = false;
  /** The fetch that waits, if one does. */
  waiting: { readonly lookAgain: () => void; readonly finish: () => void } | undefined;
  /** What the next reply asks the follower to fetch. Only a sparse session has it. */
  invited: Set<PartitionId> | undefined;
  readonly #partitions = new PartitionMap<SessionPartition>();

  constructor(usesTopicIds: boolean, isFollower: boolean) {
    this.usesTopicIds = usesTopicIds;
    this.isFollower = isFollower;
  }

  get size(): number {
    return this.#partitions.size;
  }

  /** Whether a fetch that has found too little should wait for more. */
  get mayWait(): boolean {
    return this.invited ? this.invited.size === 0 : this.size > 0;
  }

  has(partition: SessionPartition): boolean {
    return !this.isClosed && this.#partitions.get(partition.topic, partition.index) === partition;
  }

  update({ topics, forgottenTopicsData }: FetchRequest): void {
    for (const { topic, topicId, partitions } of topics) {
      for (const wanted of partitions) this.#want(this.usesTopicIds ? topicId : topic, wanted);
    }
    for (const { topic, topicId, partitions } of forgottenTopicsData) {
      for (const index of partitions) this.#forget(this.usesTopicIds ? topicId : topic, index);
    }
  }

  close(): void {
    this.isClosed = true;
    for (const partition of this.#partitions.values()) unwatch(partition);
    this.waiting?.finish();
  }

  #want(topic: string, wanted: Wanted): void {
    let partition = this.#partitions.get(topic, wanted.partition);
    if (!partition) {
      partition = new SessionPartition(this, topic, wanted);
      this.#partitions.set(topic, wanted.partition, partition);
    }
    // A fetcher drops what it was sent for an earlier epoch.
    if (partition.wanted.currentLeaderEpoch !== wanted.currentLeaderEpoch) partition.sentHighWatermark = NOT_SENT;
    partition.wanted = wanted;
    this.due.add(partition);
  }

  #forget(topic: string, index: number): void {
    const partition = this.#partitions.get(topic, index);
    if (!partition) return;
    unwatch(partition);
    this.due.delete(partition);
    this.#partitions.delete(topic, index);
  }
}

/** Epochs wrap round to 1, since 0 asks for a new session. */
export function sessionEpochAfter(epoch: number): number {
  return epoch === 0x7fffffff ? 1 : epoch + 1;
}
