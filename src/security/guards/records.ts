// Who may write, read and delete records.
import { HangUp } from "../../network/dispatch.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { RequestOf } from "../../protocol/message.ts";
import { AclOperation, AclResourceType } from "../../protocol/messages/acls.ts";
import { DeleteRecords } from "../../protocol/messages/delete-records.ts";
import { DescribeProducers } from "../../protocol/messages/describe-producers.ts";
import { Fetch } from "../../protocol/messages/fetch.ts";
import { ListOffsets } from "../../protocol/messages/list-offsets.ts";
import { OffsetForLeaderEpoch } from "../../protocol/messages/offset-for-leader-epoch.ts";
import { Produce } from "../../protocol/messages/produce.ts";
import { AT, ATTRIBUTE } from "../../protocol/record-batch.ts";
import { type Guard, guard, onTopic, onTransaction } from "./guard.ts";
import { byItem, refusedPartitions } from "./items.ts";

const { CLUSTER_ACTION, DELETE, DESCRIBE, READ, WRITE } = AclOperation;

const produce = guard(Produce, async (request, judging) => {
  const { caller } = judging;
  const ofTransaction = isTransactional(request) ? onTransaction(caller, WRITE, request.transactionalId) : undefined;
  let isRefused = false;
  const answer = await byItem(request, judging, {
    items: "topicData",
    results: "responses",
    judge: ({ name }) => ofTransaction ?? onTopic(caller, WRITE, name),
    refuse({ name, partitionData }, denial) {
      isRefused = true;
      return { name, partitionResponses: partitionData.map(({ index }) => ({ index, ...denial, baseOffset: -1n })) };
    },
  });
  if (isRefused && request.acks === 0) throw new HangUp("a write with acks=0 was denied");
  return answer;
});

/** The batch says so, and the request's transactional id may be left out. Only one batch a partition is ever stored. */
function isTransactional({ topicData }: RequestOf<typeof Produce>): boolean {
  const isMarked = (batch: Buffer | null): boolean =>
    batch !== null &&
    batch.length >= AT.attributes + 2 &&
    (batch.readInt16BE(AT.attributes) & ATTRIBUTE.transactional) !== 0;
  return topicData.some(({ partitionData }) => partitionData.some(({ records }) => isMarked(records)));
}

/** A session reads topics that its request does not name, so the handler asks about each as it comes to it. */
const fetch = guard(Fetch, (request, { caller, pass }) => {
  if (!isFollowerFetch(request))
    return pass(request, undefined, (name) => caller.may(READ, AclResourceType.TOPIC, name));
  if (caller.mayOnCluster(CLUSTER_ACTION)) return pass(request);
  // It gets no session, and so cannot take or end a real follower's.
  if (request.sessionEpoch > 0) return { errorCode: ErrorCode.FETCH_SESSION_ID_NOT_FOUND };
  const errorCode = ErrorCode.TOPIC_AUTHORIZATION_FAILED;
  return {
    responses: request.topics.map(({ topic, topicId, partitions }) => ({
      topic,
      topicId,
      partitions: partitions.map(({ partition }) => ({ partitionIndex: partition, errorCode, highWatermark: -1n })),
    })),
  };
});

/** The field that a version lacks is -1. */
export function isFollowerFetch({ replicaId, replicaState }: RequestOf<typeof Fetch>): boolean {
  return replicaId >= 0 || replicaState.replicaId >= 0;
}

export const RECORD_GUARDS: readonly Guard[] = [
  produce,
  fetch,
  guard(ListOffsets, (request, judging) =>
    byItem(request, judging, {
      items: "topics",
      results: "topics",
      judge: ({ name }) => onTopic(judging.caller, DESCRIBE, name),
      refuse: refusedPartitions,
    }),
  ),
  guard(OffsetForLeaderEpoch, (request, judging) => {
    if (judging.caller.hasOnCluster(CLUSTER_ACTION)) return judging.pass(request);
    return byItem(request, judging, {
      items: "topics",
      results: "topics",
      judge: ({ topic }) => onTopic(judging.caller, DESCRIBE, topic),
      refuse: ({ topic, partitions }, denial) => ({
        topic,
        partitions: partitions.map(({ partition }) => ({ partition, ...denial })),
      }),
    });
  }),
  guard(DeleteRecords, (request, judging) =>
    byItem(request, judging, {
      items: "topics",
      results: "topics",
      judge: ({ name }) => onTopic(judging.caller, DELETE, name),
      refuse: ({ name, partitions }, denial) => ({
        name,
        partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, lowWatermark: -1n, ...denial })),
      }),
    }),
  ),
  guard(DescribeProducers, (request, judging) =>
    byItem(request, judging, {
      items: "topics",
      results: "topics",
      judge: ({ name }) => onTopic(judging.caller, READ, name),
      refuse: ({ name, partitionIndexes }, denial) => ({
        name,
        partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex, ...denial })),
      }),
    }),
  ),
];
