import { type Route, route } from "../../network/dispatch.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { DescribeQuorum } from "../../protocol/messages/describe-quorum.ts";
import { METADATA_TOPIC } from "../metadata-log.ts";
import type { Quorum, ReplicaProgress, Voter } from "../quorum.ts";
import { metadataPartition } from "./routes.ts";

/** Only the leader answers. Version 1 adds the times, and version 2 the voters' addresses. */
export function describeQuorumRoute(
  quorum: Pick<Quorum, "status">,
  nodeId: number,
  voters: readonly Voter[],
  listenerName: string,
): Route {
  return route(DescribeQuorum, ({ topics }) => {
    if (!metadataPartition(topics)) {
      const errorCode = ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
      return {
        topics: topics.map(({ topicName, partitions }) => ({
          topicName,
          partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, errorCode })),
        })),
      };
    }
    const status = quorum.status();
    const partition = {
      errorCode: status.leaderId === nodeId ? ErrorCode.NONE : ErrorCode.NOT_LEADER_OR_FOLLOWER,
      leaderId: status.leaderId ?? -1,
      leaderEpoch: status.epoch,
      highWatermark: status.highWatermark,
      currentVoters: status.voters.map(describeReplica),
      observers: status.observers.map(describeReplica),
    };
    return {
      topics: [{ topicName: METADATA_TOPIC.name, partitions: [partition] }],
      nodes: voters.map(({ id, host, port }) => ({ nodeId: id, listeners: [{ name: listenerName, host, port }] })),
    };
  });
}

interface ReplicaState {
  readonly replicaId: number;
  readonly logEndOffset: bigint;
  readonly lastFetchTimestamp: bigint;
  readonly lastCaughtUpTimestamp: bigint;
}

function describeReplica({ id, endOffset, lastFetchMs, lastCaughtUpMs }: ReplicaProgress): ReplicaState {
  return {
    replicaId: id,
    logEndOffset: endOffset,
    lastFetchTimestamp: BigInt(lastFetchMs),
    lastCaughtUpTimestamp: BigInt(lastCaughtUpMs),
  };
}
