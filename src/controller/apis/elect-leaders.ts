// Version 0 has only preferred elections. With no list, every partition that needs an election gets one.
import { type PartitionChange, partitionChangeRecord } from "../../metadata/build-records.ts";
import type { Image } from "../../metadata/image.ts";
import type { Partition } from "../../metadata/partition-table.ts";
import { NO_LEADER } from "../../metadata/records.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import { ElectionType, ElectLeaders } from "../../protocol/messages/elect-leaders.ts";
import { decideEach, type Outcome, outcomeOf, SUCCESS } from "../decision.ts";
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
    const election = ELECTIONS.get(electionType);
    if (!election) throw new KafkaError("INVALID_REQUEST", `${electionType} is not a type of election.`);
    const results = await leadership.decide((start) =>
      decideEach(
        start,
        topicPartitions ? listed(topicPartitions) : inNeed(start, election),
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
      ),
    );
    return { replicaElectionResults: byTopic(results) };
  },
  refuse: ({ topicPartitions }, outcome) => ({
    errorCode: outcome.errorCode,
    replicaElectionResults: byTopic(listed(topicPartitions ?? []).map((target) => ({ ...target, ...outcome }))),
  }),
});

function listed(topics: readonly { readonly topic: string; readonly partitions: readonly number[] }[]): Target[] {
  return topics.flatMap(({ topic, partitions }) =>
    [...new Set(partitions)].map((partitionId) => ({ topic, partitionId })),
  );
}

function inNeed(image: Image, election: Election): Target[] {
  const targets: Target[] = [];
  for (const { name, partitions } of image.topics.values()) {
    for (const [partitionId, partition] of partitions.entries()) {
      if (election.isNeeded(partition)) targets.push({ topic: name, partitionId });
    }
  }
  return targets;
}

function byTopic(results: readonly (Target & Outcome)[]): { topic: string; partitionResult: (Target & Outcome)[] }[] {
  const topics = new Map<string, (Target & Outcome)[]>();
  for (const result of results) {
    if (!topics.get(result.topic)?.push(result)) topics.set(result.topic, [result]);
  }
  return Array.from(topics, ([topic, partitionResult]) => ({ topic, partitionResult }));
}
