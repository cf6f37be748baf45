// A leader asks to change its ISR. That keeps the leader epoch. Topics go by name up to version 1 and by id from 2;
// version 3 adds each member's broker epoch. If that completes a reassignment, a second change ends it, of which the
// leader hears as of any other.
import { partitionChangeRecord } from "../../metadata/build-records.ts";
import { type Image, type Topic, topicById } from "../../metadata/image.ts";
import { IndexSet } from "../../metadata/index-set.ts";
import type { Partition } from "../../metadata/partition-table.ts";
import { ErrorCode, type ErrorName } from "../../protocol/error-codes.ts";
import type { RequestOf, ResponseOf } from "../../protocol/message.ts";
import { AlterPartition } from "../../protocol/messages/alter-partition.ts";
import { senderOf } from "../brokers.ts";
import { decideEach, type ItemDecision, repeatedItem } from "../decision.ts";
import { finishReassignment, isEligible } from "../elections.ts";
import { wakeSilentLeader } from "../lost-proposals.ts";
import { controllerApi } from "./controller-api.ts";

type Request = RequestOf<typeof AlterPartition>;
type Entry = Request["topics"][number];
type Proposal = Entry["partitions"][number];
type Result = Partial<ResponseOf<typeof AlterPartition>["topics"][number]["partitions"][number]>;

export const alterPartition = controllerApi(AlterPartition, {
  async handle(request, leadership, { header: { apiVersion } }) {
    const items = itemsOf(request);
    let known: { readonly image: Image; readonly entry: Entry; readonly topic: Topic | undefined } | undefined;
    const results = await leadership.decide((start) => {
      senderOf(start, request);
      return decideEach(
        start,
        items,
        ({ entry, proposal, named }, image) => {
          if (named.repeated?.has(proposal.partitionIndex)) throw repeatedItem();
          if (known?.entry !== entry || known.image !== image) {
            const topic = apiVersion < 2 ? image.topics.get(entry.topicName) : topicById(image, entry.topicId);
            known = { image, entry, topic };
          }
          return decidePartition(image, request, known.topic, proposal, apiVersion);
        },
        ({ proposal }, error): Result => ({ partitionIndex: proposal.partitionIndex, errorCode: error.code }),
      );
    });
    if (apiVersion === 0) {
      const fenced = items
        .filter((_item, place) => results[place]?.errorCode === ErrorCode.FENCED_LEADER_EPOCH)
        .map(({ entry, proposal }) => ({ topicName: entry.topicName, index: proposal.partitionIndex }));
      if (fenced.length > 0) leadership.inBackground(wakeSilentLeader(leadership, request.brokerId, fenced));
    }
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

/** The partitions that a request names under one topic, in any number of entries. */
interface Named {
  readonly all: IndexSet;
  repeated?: Set<number>;
}

/** A broker that returns is in a million of these, so none gets a key of its own. */
function itemsOf({ topics }: Request): { entry: Entry; proposal: Proposal; named: Named }[] {
  const items: ReturnType<typeof itemsOf> = [];
  const byTopic = new Map<string, Named>();
  for (const entry of topics) {
    const key = entry.topicName || entry.topicId;
    const named = byTopic.get(key) ?? { all: new IndexSet() };
    byTopic.set(key, named);
    for (const proposal of entry.partitions) {
      const index = proposal.partitionIndex;
      if (named.all.has(index)) named.repeated = (named.repeated ?? new Set<number>()).add(index);
      named.all.add(index);
      items.push({ entry, proposal, named });
    }
  }
  return items;
}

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
  const accepted = (members: readonly number[], epoch: number): Result => ({
    partitionIndex,
    leaderId: leader,
    leaderEpoch,
    isr: members,
    leaderRecoveryState: Number(recovering),
    partitionEpoch: epoch,
  });
  // A repeat of a request whose reply was lost must succeed, or a legacy leader would wait for ever.
  if (
    proposal.partitionEpoch < partitionEpoch &&
    sameMembers(isr, partition.isr) &&
    recovering === partition.recovering
  ) {
    return { records: [], result: accepted(isr, partitionEpoch) };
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
    if (version === 0) return { records: [], result: accepted(partition.isr, partitionEpoch) };
    return refusal(version < 2 ? "OPERATION_NOT_ATTEMPTED" : "INELIGIBLE_REPLICA");
  }
  const change = { isr, recovering: recovering === partition.recovering ? undefined : recovering };
  const records = [partitionChangeRecord(topic.id, partitionIndex, change)];
  const finish = partition.reassignment && finishReassignment(image, { ...partition, isr });
  if (finish) records.push(partitionChangeRecord(topic.id, partitionIndex, finish));
  // After a shrink, a 2.8 leader leaves acks=all writes waiting until it hears of a new leader epoch.
  else if (version === 0 && isr.length < partition.isr.length)
    records.push(partitionChangeRecord(topic.id, partitionIndex, { leader }));
  return { records, result: accepted(isr, partitionEpoch + 1) };
}

function faultOf(partition: Partition, isr: readonly number[], recovering: boolean): ErrorName | undefined {
  const wellFormed =
    isr.includes(partition.leader) &&
    isr.length <= partition.replicas.length &&
    isr.every((id, place) => partition.replicas.includes(id) && isr.indexOf(id) === place);
  return wellFormed && (!recovering || (partition.recovering && isr.length === 1)) ? undefined : "INVALID_REQUEST";
}

function sameMembers(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && b.every((id) => a.includes(id));
}
