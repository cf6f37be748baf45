// When a 2.8 leader hears that an ISR proposal was of an old leader epoch, it drops the one that it has queued since.
// It then waits for an answer to that, and proposes nothing until the leader epoch rises.
import { delay } from "../base/clock.ts";
import { partitionChangeRecord } from "../metadata/build-records.ts";
import type { Image } from "../metadata/image.ts";
import { decideEach, type ItemDecision } from "./decision.ts";
import type { Leadership } from "./leadership.ts";

/** Raised at once, the epoch could outdate the next proposal too, and so on without end. */
const LOST_PROPOSAL_WAIT_MS = 5_000;

export interface FencedProposal {
  readonly topicName: string;
  readonly index: number;
}

/** Raises the leader epoch of each partition that the broker still leads, and that has not changed after a wait. */
export async function wakeSilentLeader(
  leadership: Leadership,
  leader: number,
  proposals: readonly FencedProposal[],
): Promise<void> {
  const before = leadership.ledger.working;
  const wake = ({ topicName, index }: FencedProposal, image: Image): ItemDecision<void> => {
    const [earlier, topic] = [before.topics.get(topicName), image.topics.get(topicName)];
    const partition = topic?.partitions.get(index);
    const isSilent =
      topic !== undefined &&
      topic.id === earlier?.id &&
      partition?.leader === leader &&
      partition.partitionEpoch === earlier.partitions.get(index)?.partitionEpoch &&
      image.brokers.get(leader)?.vouched;
    return { records: isSilent ? [partitionChangeRecord(topic.id, index, { leader })] : [], result: undefined };
  };
  await delay(leadership.context.clock, LOST_PROPOSAL_WAIT_MS, leadership.ended);
  await leadership.decide((start) => decideEach(start, proposals, wake, () => undefined));
}
