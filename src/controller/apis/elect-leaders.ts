// Version 0 has only preferred elections. With no list, every partition that needs an election gets one.
import { groupBy } from "../../base/group-by.ts";
import { type PartitionChange, partitionChangeRecord } from "../../metadata/build-records.ts";
import type { Image } from "../../metadata/image.ts";
import type { Partition } from "../../metadata/partition-table.ts";
import { NO_LEADER } from "../../metadata/records.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import { ElectionType, ElectLeaders } from "../../protocol/messages/elect-leaders.ts";
import { decideEach, type Outcome, outcomeOf, type Slices, SUCCESS } from "../decision.ts";
import { preferLeader, repair } from "../elections.ts";
import { controllerApi } from "./controller-api.ts";

interface Election {
  isNeeded(partition: Partition): boolean;
  hold(image: Image, partition: Partition): PartitionChange | undefined;
  impossible(): KafkaError;
}

const ELECTIONS = new Map<number, Election>([
  [
    ElectionType.PREFERRED,
    {
      isNeeded: ({ leader, replicas }) => leader !== replicas[0],
      hold: preferLeader,
      impossible: () =>
        new KafkaError("PREFERRED_LEADER_NOT_AVAILABLE", "The preferred replica is down or not in sync."),
    },
  ],
  [
    ElectionType.UNCLEAN,
    {
      isNeeded: ({ leader }) => leader === NO_LEADER,
      hold: (image, partition) => repair(image, partition, true),
      impossible: () => new KafkaError("ELIGIBLE_LEADERS_NOT_AVAILABLE", "No replica is running."),
    },
  ],
]);

interface Target {
  readonly topic: string;
  readonly partitionId: number;
}

export const electLeaders = controllerApi(ElectLeaders, {
  async handle({ electionType, topicPartitions }, leadership) {
    const targets = topicPartitions ? listed(topicPartitions) : undefined;
    return {
      replicaElectionResults: byTopic(await leadership.decide((image) => holdElections(image, electionType, targets))),
    };
  },
  refuse: ({ topicPartitions }, outcome) => ({
    errorCode: outcome.errorCode,
    replicaElectionResults: byTopic(listed(topicPartitions ?? []).map((target) => ({ ...target, ...outcome }))),
  }),
});

/** Without targets, for every partition that needs one. */
export function holdElections(
  start: Image,
  type: number,
  targets: readonly Target[] | undefined,
): Slices<(Target & Outcome)[]> {
  const election = ELECTIONS.get(type);
  if (!election) throw new KafkaError("INVALID_REQUEST", `${type} is not a type of election.`);
  return decideEach(
    start,
    targets ?? inNeed(start, election),
    (target, image) => {
      const topic = image.topics.get(target.topic);
      const partition = topic?.partitions.get(target.partitionId);
      if (!topic || !partition) throw new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", "There is no such partition.");
      if (!election.isNeeded(partition)) throw new KafkaError("ELECTION_NOT_NEEDED", "No election is needed.");
      const change = election.hold(image, partition);
      if (!change) throw election.impossible();
      return {
        records: [partitionChangeRecord(topic.id, target.partitionId, change)],
        result: { ...target, ...SUCCESS },
      };
    },
    (target, error) => ({ ...target, ...outcomeOf(error) }),
  );
}

function listed(topics: readonly { readonly topic: string; readonly partitions: readonly number[] }[]): Target[] {
  return topics.flatMap(({ topic, partitions }) =>
    [...new Set(partitions)].map((partitionId) => ({ topic, partitionId })),
  );
}

/** No election is needed where the preferred replica leads. */
function inNeed(image: Image, election: Election): Target[] {
  const targets: Target[] = [];
  for (const { name, partitions } of image.topics.values()) {
    const next = (from: number): number => partitions.firstDisplaced(from, partitions.size);
    for (let partitionId = next(0); partitionId < partitions.size; partitionId = next(partitionId + 1)) {
      if (election.isNeeded(partitions.get(partitionId) as Partition)) targets.push({ topic: name, partitionId });
    }
  }
  return targets;
}

function byTopic(results: readonly (Target & Outcome)[]): { topic: string; partitionResult: (Target & Outcome)[] }[] {
  return groupBy(results, ({ topic }) => topic).map(([topic, partitionResult]) => ({ topic, partitionResult }));
}
