// A broker with several log directories says which one holds each of its replicas. A Pontoon broker also says
// which replicas it has lost or found again, at any metadata.version.
import { partitionChangeRecord } from "../../metadata/build-records.ts";
import { Directory } from "../../metadata/directories.ts";
import { metadataLevelOf, topicById } from "../../metadata/image.ts";
import { MetadataLevel } from "../../metadata/metadata-version.ts";
import { ErrorCode, KafkaError } from "../../protocol/error-codes.ts";
import { AssignReplicasToDirs } from "../../protocol/messages/assign-replicas-to-dirs.ts";
import { senderOf } from "../brokers.ts";
import { decideEach } from "../decision.ts";
import { repairPartitions } from "../duties.ts";
import { moveDirectory } from "../elections.ts";
import { controllerApi } from "./controller-api.ts";

export const assignReplicasToDirs = controllerApi(AssignReplicasToDirs, {
  async handle(request, leadership) {
    const { working } = leadership.ledger;
    leadership.checkOpen();
    const namesDirectory = request.directories.some(({ id }) => id !== Directory.LOST && id !== Directory.MIGRATING);
    if (namesDirectory && metadataLevelOf(working) < MetadataLevel.DIRECTORIES) {
      throw new KafkaError("UNSUPPORTED_VERSION", "The cluster's metadata.version has no directory ids.");
    }
    const { logDirs } = senderOf(working, request);
    const items = request.directories.flatMap(({ id, topics }) =>
      topics.flatMap(({ topicId, partitions }) =>
        partitions.map(({ partitionIndex }) => ({ id, topicId, partitionIndex })),
      ),
    );
    const codes = await leadership.decide((start) =>
      decideEach(
        start,
        items,
        ({ id, topicId, partitionIndex }, image) => {
          const topic = topicById(image, topicId);
          const partition = topic?.partitions.get(partitionIndex);
          if (!partition)
            throw new KafkaError(topic ? "UNKNOWN_TOPIC_OR_PARTITION" : "UNKNOWN_TOPIC_ID", "No such partition.");
          const slot = partition.replicas.indexOf(request.brokerId);
          if (slot < 0) throw new KafkaError("NOT_LEADER_OR_FOLLOWER", "The broker is not a replica.");
          const change = partitionChangeRecord(topicId, partitionIndex, moveDirectory(image, partition, slot, id));
          return { records: partition.directories[slot] === id ? [] : [change], result: ErrorCode.NONE as number };
        },
        (_item, error) => error.code,
      ),
    );
    if (request.directories.some(({ id }) => !logDirs.includes(id))) repairPartitions(leadership);

    const nextCode = codes.values();
    return {
      directories: request.directories.map(({ id, topics }) => ({
        id,
        topics: topics.map(({ topicId, partitions }) => ({
          topicId,
          partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, errorCode: nextCode.next().value })),
        })),
      })),
    };
  },
  refuse: (_request, { errorCode }) => ({ errorCode }),
});
