import type { Image, Topic } from "../metadata/image.ts";
import type { RequestOf, ResponseOf } from "../protocol/message.ts";
import type { ListPartitionReassignments } from "../protocol/messages/list-partition-reassignments.ts";

type Wanted = RequestOf<typeof ListPartitionReassignments>["topics"];
type Listed = ResponseOf<typeof ListPartitionReassignments>["topics"];

/** The moves under way among the wanted partitions, or with null among all. Unknown ones are left out. */
export function listReassignments(image: Image, wanted: Wanted): Listed {
  const listed = wanted
    ? wanted.map(({ name, partitionIndexes }) => movesOf(image.topics.get(name), new Set(partitionIndexes)))
    : Array.from(image.topics.values(), (topic) => movesOf(topic, undefined));
  return listed.flat();
}

function movesOf(topic: Topic | undefined, indexes: ReadonlySet<number> | undefined): Listed {
  if (!topic) return [];
  const ascending = (a: number, b: number): number => a - b;
  const partitions = topic.partitions
    .reassigning()
    .filter(([index]) => indexes?.has(index) ?? true)
    .map(
      ([
        partitionIndex,
        {
          replicas,
          reassignment: { adding, removing },
        },
      ]) => ({
        partitionIndex,
        replicas,
        addingReplicas: adding.filter((id) => !removing.includes(id)).sort(ascending),
        removingReplicas: removing.toSorted(ascending),
      }),
    );
  return partitions.length > 0 ? [{ name: topic.name, partitions }] : [];
}
