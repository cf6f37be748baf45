// A broker whose ZooKeeper session expires as it makes a follower's log keeps the leader epoch, and has no log. It then
// fails the whole of any LeaderAndIsr that repeats that epoch, without saying which partition it was.
import { decideEach, type ItemDecision } from "../../src/controller/decision.ts";
import type { Leadership } from "../../src/controller/leadership.ts";
import { partitionChangeRecord } from "../../src/metadata/build-records.ts";
import { type Image, topicById } from "../../src/metadata/image.ts";
import type { LeaderAndIsrBody } from "./sliced-requests.ts";

interface Told {
  readonly topicId: string;
  readonly index: number;
  readonly leaderEpoch: number | undefined;
}

/** Resolves when the released image has a later leader epoch for each partition of the request. */
export async function outdate(leadership: Leadership, { topicStates }: LeaderAndIsrBody): Promise<void> {
  const told: Told[] = [];
  for (const { topicId = "", partitionStates = [] } of topicStates) {
    for (const { partitionIndex: index = 0, leaderEpoch } of partitionStates)
      told.push({ topicId, index, leaderEpoch });
  }
  const raise = ({ topicId, index, leaderEpoch }: Told, image: Image): ItemDecision<void> => {
    const partition = topicById(image, topicId)?.partitions.get(index);
    const isSame = partition !== undefined && partition.leaderEpoch === leaderEpoch;
    return {
      records: isSame ? [partitionChangeRecord(topicId, index, { leader: partition.leader })] : [],
      result: undefined,
    };
  };
  await leadership.decide((start) => decideEach(start, told, raise, () => undefined));
  await leadership.whenReleased();
}
