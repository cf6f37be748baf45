// The topic znode, which says where each partition is and where it is going. Kafka's controller could take over
// between any two multis, and would misread an ISR that does not go with the replicas. So the two change together.
import type { Topic } from "../../src/metadata/image.ts";
import type { Partition } from "../../src/metadata/partition-table.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeTopic, encodeTopic, type TopicInfo } from "../zookeeper/znodes.ts";
import { MAX_MULTI_BYTES, operationBytes, type Znode } from "../zookeeper/zookeeper.ts";
import type { Group } from "./claim.ts";
import { samePlacement } from "./compare.ts";
import { runsOf } from "./read-topics.ts";
import { assignmentOf } from "./removals.ts";

export interface StateWrite {
  readonly index: number;
  readonly group: Group;
}

export function topicInfoOf(topic: Topic): TopicInfo {
  const moves = topic.partitions.reassigning().map(([index, { reassignment }]) => [index, reassignment] as const);
  return { topicId: topic.id, assignment: assignmentOf(topic), reassignments: new Map(moves) };
}

/**
 * The state writes, in order, with the topic znode's among them. If they need several multis, the topic znode is
 * rewritten in each, for that multi's partitions. Partitions that an old tool has added meanwhile are kept.
 */
export function planAssignment(topic: Topic, znode: Znode, states: readonly StateWrite[]): Group[] {
  const path = Paths.topic(topic.name);
  const found = decodeTopic(path, znode.data);
  const differs = (index: number): boolean => !samePlacement(topic.partitions.get(index) as Partition, found, index);
  const wanted = topicInfoOf(topic);
  if (!wanted.assignment.some((_replicas, index) => differs(index))) return states.map(({ group }) => group);

  const waiting = new Set(
    states.map(({ index }) => index).filter((index) => found.assignment[index] && differs(index)),
  );
  let { version } = znode;
  const rewrite = (): Group => [
    { type: "set", path, data: encodeTopic(blend(wanted, found, waiting)), version: version++ },
  ];
  if (waiting.size === 0) return [rewrite(), ...states.map(({ group }) => group)];

  // Half of the room is kept for a blend that is larger than either.
  const roomBytes = (MAX_MULTI_BYTES - Math.max(znode.data.length, encodeTopic(wanted).length)) / 2;
  const bytesOf = ({ group }: StateWrite): number => group.reduce((sum, next) => sum + operationBytes(next), 0);
  return [...runsOf(states, bytesOf, roomBytes)].map((run, position) => {
    const moved = run.filter(({ index }) => waiting.delete(index));
    return [...(position === 0 || moved.length > 0 ? rewrite() : []), ...run.flatMap(({ group }) => group)];
  });
}

/** What is wanted, but for the partitions that wait or that only ZooKeeper has. */
function blend(wanted: TopicInfo, found: TopicInfo, waiting: ReadonlySet<number>): TopicInfo {
  const sourceOf = (index: number): TopicInfo => (waiting.has(index) || !wanted.assignment[index] ? found : wanted);
  const length = Math.max(wanted.assignment.length, found.assignment.length);
  return {
    topicId: wanted.topicId,
    assignment: Array.from({ length }, (_, index) => sourceOf(index).assignment[index] ?? []),
    reassignments: new Map(
      [wanted, found].flatMap((info) => [...info.reassignments].filter(([index]) => sourceOf(index) === info)),
    ),
  };
}
