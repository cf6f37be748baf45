// A leader asks to change its ISR. That keeps the leader epoch. Topics go by name up to version 1 and by id from 2;
// version 3 adds each member's broker epoch. If that completes a reassignment, a second change ends it, of which the
// leader hears as of any other.
import { partitionChangeRecord } from "../../metadata/build-records.ts";
import { type Image, type Topic, topicById } from "../../metadata/image.ts";
import type { Partition } from "../../metadata/partition-table.ts";
import { ErrorCode, type ErrorName } from "../../protocol/error-codes.ts";
import type { RequestOf, ResponseOf } from "../../protocol/message.ts";
import { AlterPartition } from "../../protocol/messages/alter-partition.ts";
import { senderOf } from "../brokers.ts";
import { decideEach, type ItemDecision, repeatGuard } from "../decision.ts";
import { finishReassignment, isEligible } from "../elections.ts";
import { controllerApi } from "./controller-api.ts";

type Request = RequestOf<typeof AlterPartition>;
type Proposal = Request["topics"][number]["partitions"][number];
type Result = Partial<ResponseOf<typeof AlterPartition>["topics"][number]["partitions"][number]>;

export const alterPartition = controllerApi(AlterPartition, {
  async handle(request, leadership, { header: { apiVersion } }) {
    const items = request.topics.flatMap((topic) => topic.partitions.map((proposal) => ({ topic, proposal })));
    const checkOnce = repeatGuard(
      items,
      (item) => `${item.topic.topicId}/${item.topic.topicName}/${item.proposal.partitionIndex}`,
    );
    const results = await leadership.decide((start) => {
      senderOf(start, request);
      return decideEach(
        start,
        items,
        (item, image) => {
          checkOnce(item);
          const topic = apiVersion < 2 ? image.topics.get(item.topic.topicName) : topicById(image, item.topic.topicId);
          return decidePartition(image, request, topic, item.proposal, apiVersion);
        },
        ({ proposal }, error): Result => ({ partitionIndex: proposal.partitionIndex, errorCode: error.code }),
      );
    });
    let next = 0;
    return {
      topics: request.topics.map(({ topicName, topicId, partitions }) => {
        next += partitions.length;
        return { topicName, topicId, partitions: results.slice(next - partitions.length, next) };
      }),
    };
  },
  refuse: (_request, { errorCode }) => ({ errorCode }),
});

function decidePartition(
  image: Image,
  request: Request,
  topic: Topic | undefined,
  proposal: Proposal,
  version: number,
): ItemDecision<Result> {
  const { partitionIndex } = proposal;
  const refusal = (name: ErrorName): ItemDecision<Result> => ({
    records: [],
    result: { partitionIndex, errorCode: ErrorCode[name] },
  });
  const partition = topic?.partitions.get(partitionIndex);
  if (!topic || !partition) return refusal(topic || version < 2 ? "UNKNOWN_TOPIC_OR_PARTITION" : "UNKNOWN_TOPIC_ID");
  const { leader, leaderEpoch, partitionEpoch } = partition;
  if (proposal.leaderEpoch > leaderEpoch || proposal.partitionEpoch > partitionEpoch) return refusal("NOT_CONTROLLER");
  if (proposal.leaderEpoch < leaderEpoch) return refusal("FENCED_LEADER_EPOCH");
  if (request.brokerId !== leader) return refusal("INVALID_REQUEST");

  const isr = version < 3 ? proposal.newIsr : proposal.newIsrWithEpochs.map((member) => member.brokerId);
  const recovering = proposal.leaderRecoveryState !== 0;
  const accepted = { partitionIndex, leaderId: leader, leaderEpoch, isr, leaderRecoveryState: Number(recovering) };
  // A repeat of a request whose reply was lost must succeed, or a legacy leader would wait for ever.
  if (
    proposal.partitionEpoch < partitionEpoch &&
    sameMembers(isr, partition.isr) &&
    recovering === partition.recovering
  ) {
    return { records: [], result: { ...accepted, partitionEpoch } };
  }

  const fault =
    proposal.partitionEpoch < partitionEpoch ? "INVALID_UPDATE_VERSION" : faultOf(partition, isr, recovering);
  if (fault) {
    // Such a leader proposes nothing more until it hears of a change. One that does not read the log hears only of a
    // new leader epoch.
    const restart = image.brokers.get(leader)?.vouched
      ? [partitionChangeRecord(topic.id, partitionIndex, { leader })]
      : [];
    return { ...refusal(fault), records: restart };
  }
  const restarted = proposal.newIsrWithEpochs.some(
    ({ brokerId, brokerEpoch }) => brokerEpoch !== -1n && brokerEpoch !== image.brokers.get(brokerId)?.epoch,
  );
  if (restarted || isr.some((id) => !partition.isr.includes(id) && !isEligible(image, partition, id))) {
    // Releases that send version 0 stop proposing after any error but the three oldest. They do adopt an unchanged ISR.
    if (version === 0) return { records: [], result: { ...accepted, isr: partition.isr, partitionEpoch } };
    return refusal(version < 2 ? "OPERATION_NOT_ATTEMPTED" : "INELIGIBLE_REPLICA");
  }
  const change = { isr, recovering: recovering === partition.recovering ? undefined : recovering };
  const records = [partitionChangeRecord(topic.id, partitionIndex, change)];
  const finish = finishReassignment(image, { ...partition, isr });
  if (finish) records.push(partitionChangeRecord(topic.id, partitionIndex, finish));
  // After a shrink, a 2.8 leader leaves acks=all writes waiting until it hears of a new leader epoch.
  else if (version === 0 && isr.length < partition.isr.length)
    records.push(partitionChangeRecord(topic.id, partitionIndex, { leader }));
  return { records, result: { ...accepted, partitionEpoch: partitionEpoch + 1 } };
}

function faultOf(partition: Partition, isr: readonly number[], recovering: boolean): ErrorName | undefined {
  const wellFormed =
    isr.includes(partition.leader) &&
    new Set(isr).size === isr.length &&
    isr.every((id) => partition.replicas.includes(id));
  return wellFormed && (!recovering || (partition.recovering && isr.length === 1)) ? undefined : "INVALID_REQUEST";
}

function sameMembers(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && b.every((id) => a.includes(id));
}
