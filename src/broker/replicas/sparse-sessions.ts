// A Pontoon follower leaves out of its fetches the partitions of which it has nothing, and the leader invites it to each
// that has records. An omission proves nothing, so high watermarks still move only on fetches that name the partition.
import { groupBy } from "../../base/group-by.ts";
import type { ResponseOf } from "../../protocol/message.ts";
import type { Fetch } from "../../protocol/messages/fetch.ts";
import type { FetchRequest, FetchSession } from "./fetch-session.ts";
import type { Leader } from "./leader.ts";

export type Invitations = ResponseOf<typeof Fetch>["invitations"];

/** One run of a follower. */
export type Sender = FetchRequest["replicaState"];

/**
 * A session gets each invitation once, which is enough: a follower that loses a reply opens a new session. It may have
 * several for a while, since the request that opened an old one can arrive late.
 */
export class SparseSessions {
  readonly #senders = new Map<FetchSession, Sender>();

  open(session: FetchSession, sender: Sender, written: Iterable<Leader>): void {
    const invited = new Set<Leader>();
    for (const leader of written) if (leader.replicas.isFollower(sender.replicaId)) invited.add(leader);
    session.invited = invited;
    this.#senders.set(session, sender);
  }

  invite(leader: Leader): void {
    for (const [session, { replicaId }] of this.#senders) {
      if (!leader.replicas.isFollower(replicaId)) continue;
      session.invited?.add(leader);
      session.waiting?.finish();
    }
  }

  /** Whether that run of the broker fetches from this one, and so will hear of any first write. */
  has(brokerId: number, brokerEpoch: bigint): boolean {
    for (const [session, { replicaId, replicaEpoch }] of this.#senders) {
      if (replicaId === brokerId && replicaEpoch === brokerEpoch && !session.isClosed) return true;
    }
    return false;
  }

  dropClosed(): void {
    for (const session of this.#senders.keys()) if (session.isClosed) this.#senders.delete(session);
  }
}

/** For a reply. A follower whose image is behind `metadataOffset` acts on them again once it has caught up. */
export function takeInvitations({ invited }: FetchSession, metadataOffset: bigint): Invitations | undefined {
  if (!invited) return undefined;
  if (invited.size === 0) return { metadataOffset, topics: [] };
  const topics = groupBy([...invited], ({ topicId }) => topicId).map(([topicId, ofTopic]) => ({
    topicId,
    partitions: ofTopic.map(({ index }) => index),
  }));
  invited.clear();
  return { metadataOffset, topics };
}
