import { groupBy } from "../../base/group-by.ts";
import type { RequestDraft } from "../../protocol/message.ts";
import type { Fetch } from "../../protocol/messages/fetch.ts";
import { sessionEpochAfter } from "./fetch-session.ts";
import type { Followed } from "./followed.ts";
import { PartitionMap } from "./partition-map.ts";

type SessionFields = Pick<RequestDraft<typeof Fetch>, "sessionId" | "sessionEpoch" | "topics" | "forgottenTopicsData">;

/** A follower's half of a fetch session: each request names only what has changed since the last. */
export class FollowerSession {
  /** Those that last got records come last, so that a full reply starves nobody. */
  readonly #members = new Set<Followed>();
  readonly #byName = new PartitionMap<Followed>();
  readonly #changed = new Set<Followed>();
  #removed: Followed[] = [];
  #id = 0;
  #epoch = 0;

  get size(): number {
    return this.#members.size;
  }

  /** The next request names every member. */
  get isNew(): boolean {
    return this.#epoch === 0;
  }

  get(topicName: string, index: number): Followed | undefined {
    return this.#byName.get(topicName, index);
  }

  add(followed: Followed): void {
    followed.sentEndOffset = -1n;
    this.#members.add(followed);
    this.#byName.set(followed.topicName, followed.index, followed);
    this.#changed.add(followed);
  }

  remove(followed: Followed): void {
    if (!this.#members.delete(followed)) return;
    this.#byName.delete(followed.topicName, followed.index);
    this.#changed.delete(followed);
    if (followed.sentStartOffset >= 0n) this.#removed.push(followed);
  }

  markChanged(followed: Followed): void {
    this.#members.delete(followed);
    this.#members.add(followed);
    this.#changed.add(followed);
  }

  nextRequest(usesTopicIds: boolean, partitionMaxBytes: number): SessionFields {
    const isFull = this.isNew;
    const named = [...(isFull ? this.#members : this.#changed)].filter(({ log }) => log.isOnline);
    // A leader forgets after it updates, so a partition that came back must not be forgotten.
    const forgotten = (isFull ? [] : this.#removed).filter(({ topicName, topicId, index }) => {
      const successor = this.get(topicName, index);
      return !successor || (usesTopicIds && successor.topicId !== topicId);
    });
    this.#changed.clear();
    this.#removed = [];
    for (const followed of named) {
      followed.sentEndOffset = followed.log.endOffset;
      followed.sentStartOffset = followed.log.startOffset;
    }
    return {
      sessionId: this.#id,
      sessionEpoch: this.#epoch,
      topics: byTopic(named, (followed) => ({
        partition: followed.index,
        currentLeaderEpoch: followed.leaderEpoch,
        fetchOffset: followed.sentEndOffset,
        lastFetchedEpoch: followed.lastFetchedEpoch,
        logStartOffset: followed.sentStartOffset,
        partitionMaxBytes,
      })),
      forgottenTopicsData: byTopic(forgotten, ({ index }) => index),
    };
  }

  /** An id of 0 says that the leader keeps no session. */
  onReply(sessionId: number): void {
    this.#id = sessionId;
    this.#epoch = sessionId === 0 ? 0 : sessionEpochAfter(this.#epoch);
  }

  /** For when a reply was lost or refused. The id stays, so that the leader drops the old session. */
  reset(): void {
    this.#epoch = 0;
  }
}

/** With both the topic's name and its id, of which each version of a request takes one. */
export function byTopic<T>(
  partitions: readonly Followed[],
  describe: (followed: Followed) => T,
): { topic: string; topicId: string; partitions: T[] }[] {
  return groupBy(partitions, ({ topicId }) => topicId).map(([topicId, ofTopic]) => ({
    topic: ofTopic[0]?.topicName ?? "",
    topicId,
    partitions: ofTopic.map(describe),
  }));
}
