// Who may be an idempotent producer, and who may run and inspect transactions.
import { ErrorCode } from "../../protocol/error-codes.ts";
import { AclOperation, AclResourceType } from "../../protocol/messages/acls.ts";
import { AddOffsetsToTxn } from "../../protocol/messages/add-offsets-to-txn.ts";
import { AddPartitionsToTxn, FIRST_BROKER_VERSION } from "../../protocol/messages/add-partitions-to-txn.ts";
import { DescribeTransactions } from "../../protocol/messages/describe-transactions.ts";
import { EndTxn } from "../../protocol/messages/end-txn.ts";
import { InitProducerId } from "../../protocol/messages/init-producer-id.ts";
import { ListTransactions } from "../../protocol/messages/list-transactions.ts";
import { TxnOffsetCommit } from "../../protocol/messages/txn-offset-commit.ts";
import { WriteTxnMarkers } from "../../protocol/messages/write-txn-markers.ts";
import { type Guard, guard, onCluster, onGroup, onTopic, onTransaction } from "./guard.ts";
import { byItem, refusedPartitions } from "./items.ts";

const { ALTER, CLUSTER_ACTION, DESCRIBE, IDEMPOTENT_WRITE, READ, WRITE } = AclOperation;
const { TOPIC, TRANSACTIONAL_ID } = AclResourceType;

const initProducerId = guard(InitProducerId, (request, { caller, pass }) => {
  const { transactionalId } = request;
  if (transactionalId === null && caller.hasOnSome(WRITE, TOPIC)) return pass(request);
  const denial =
    transactionalId === null ? onCluster(caller, IDEMPOTENT_WRITE) : onTransaction(caller, WRITE, transactionalId);
  return denial ? { ...denial, producerEpoch: -1 } : pass(request);
});

/** A producer's partitions are added all together or not at all. */
const addPartitionsToTxn = guard(AddPartitionsToTxn, (request, { caller, version, pass }) => {
  if (version >= FIRST_BROKER_VERSION) return onCluster(caller, CLUSTER_ACTION) ?? pass(request);
  const ofTransaction = onTransaction(caller, WRITE, request.v3AndBelowTransactionalId);
  const denials = request.v3AndBelowTopics.map(({ name }) => ofTransaction ?? onTopic(caller, WRITE, name));
  if (!ofTransaction && !denials.some(Boolean)) return pass(request);
  return {
    resultsByTopicV3AndBelow: request.v3AndBelowTopics.map(({ name, partitions }, position) => {
      const partitionErrorCode = denials[position]?.errorCode ?? ErrorCode.OPERATION_NOT_ATTEMPTED;
      return { name, resultsByPartition: partitions.map((partitionIndex) => ({ partitionIndex, partitionErrorCode })) };
    }),
  };
});

const txnOffsetCommit = guard(TxnOffsetCommit, (request, judging) => {
  const { caller } = judging;
  const denial = onTransaction(caller, WRITE, request.transactionalId) ?? onGroup(caller, READ, request.groupId);
  if (denial) return { topics: request.topics.map((topic) => refusedPartitions(topic, denial)) };
  return byItem(request, judging, {
    items: "topics",
    results: "topics",
    judge: ({ name }) => onTopic(caller, READ, name),
    refuse: refusedPartitions,
  });
});

/** Alter is for the operator who aborts a transaction that hangs. */
const writeTxnMarkers = guard(WriteTxnMarkers, (request, { caller, pass }) => {
  const denial = caller.hasOnCluster(ALTER) ? undefined : onCluster(caller, CLUSTER_ACTION);
  if (!denial) return pass(request);
  return {
    markers: request.markers.map(({ producerId, topics }) => ({
      producerId,
      topics: topics.map(({ name, partitionIndexes }) => ({
        name,
        partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex, ...denial })),
      })),
    })),
  };
});

export const TRANSACTION_GUARDS: readonly Guard[] = [
  initProducerId,
  addPartitionsToTxn,
  txnOffsetCommit,
  writeTxnMarkers,
  guard(
    AddOffsetsToTxn,
    (request, { caller, pass }) =>
      onTransaction(caller, WRITE, request.transactionalId) ?? onGroup(caller, READ, request.groupId) ?? pass(request),
  ),
  guard(EndTxn, (request, { caller, pass }) => onTransaction(caller, WRITE, request.transactionalId) ?? pass(request)),
  guard(DescribeTransactions, (request, judging) =>
    byItem(request, judging, {
      items: "transactionalIds",
      results: "transactionStates",
      judge: (id) => onTransaction(judging.caller, DESCRIBE, id),
      refuse: (transactionalId, denial) => ({ transactionalId, ...denial }),
      amend: (state) => ({
        ...state,
        topics: state.topics?.filter(({ topic = "" }) => judging.caller.has(DESCRIBE, TOPIC, topic)),
      }),
    }),
  ),
  guard(ListTransactions, (request, { caller, pass }) =>
    pass(request, (response) => ({
      ...response,
      transactionStates: response.transactionStates?.filter(({ transactionalId = "" }) =>
        caller.has(DESCRIBE, TRANSACTIONAL_ID, transactionalId),
      ),
    })),
  ),
];
