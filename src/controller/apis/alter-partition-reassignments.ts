// Null replicas cancel. From version 1 the caller may forbid a change of the replication factor.
import type { RequestOf, ResponseDraft } from "../../protocol/message.ts";
import { AlterPartitionReassignments } from "../../protocol/messages/alter-partition-reassignments.ts";
import { type Outcome, SUCCESS } from "../decision.ts";
import { reassignPartitions } from "../reassignments.ts";
import { controllerApi } from "./controller-api.ts";

export const alterPartitionReassignments = controllerApi(AlterPartitionReassignments, {
  async handle(request, leadership) {
    const moves = request.topics.flatMap(({ name: topicName, partitions }) =>
      partitions.map(({ partitionIndex: index, replicas }) => ({ topicName, index, replicas })),
    );
    const outcomes = (
      await leadership.decide((image) => reassignPartitions(image, moves, leadership, request))
    ).values();
    return { ...SUCCESS, ...resultsOf(request, () => outcomes.next().value) };
  },
  refuse: (request, outcome) => ({ ...outcome, ...resultsOf(request, () => outcome) }),
});

function resultsOf(
  { topics, allowReplicationFactorChange }: RequestOf<typeof AlterPartitionReassignments>,
  nextOutcome: () => Outcome | undefined,
): ResponseDraft<typeof AlterPartitionReassignments> {
  const responses = topics.map(({ name, partitions }) => ({
    name,
    partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, ...nextOutcome() })),
  }));
  return { allowReplicationFactorChange, responses };
}
