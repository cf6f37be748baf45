import { ResourceType } from "../protocol/messages/describe-configs.ts";
import type { CapturedSnapshot, SnapshotLoader } from "../raft/quorum.ts";
import { accessRecordsOf } from "./access-records.ts";
import {
  configRecords,
  noteRecord,
  partitionRecord,
  producerIdsRecord,
  registerBrokerRecord,
} from "./build-records.ts";
import { EMPTY_CONFIG, EMPTY_IMAGE, type Image, metadataLevelOf, type Topic } from "./image.ts";
import { METADATA_VERSION } from "./metadata-version.ts";
import { packUuid, UUID_BYTES } from "./packed-uuid.ts";
import type { Partition } from "./partition-table.ts";
import { RowEncoder } from "./plain/encode.ts";
import { partitionBytes } from "./plain/layout.ts";
import { encodeRecords, type MetadataRecord, RECORD_TYPES, versionAt } from "./records.ts";
import { ImageDraft } from "./replay.ts";

/**
 * The values are in the order that Kafka writes them, and are encoded as they are asked for. Each is good only until
 * the next is.
 */
export function captureSnapshot(image: Image): CapturedSnapshot {
  const version = versionAt(RECORD_TYPES.Partition, metadataLevelOf(image));
  const leastBytes = image.topics.size * UUID_BYTES + image.partitionCount * partitionBytes(1, 1, version);
  return { endOffset: image.endOffset, values: lentValues(image), leastBytes };
}

function* lentValues(image: Image): Generator<Buffer> {
  const level = metadataLevelOf(image);
  const rows = new RowEncoder(level);
  const encode = (record: MetadataRecord): Buffer => encodeRecords([record], level)[0] as Buffer;
  for (const record of recordsBeforeTopics(image)) yield encode(record);
  const configured: Topic[] = [];
  for (const topic of image.topics.values()) {
    const { id, name, partitions } = topic;
    const packedId = packUuid(id);
    yield rows.encodeTopic(name, packedId) ?? encode({ type: "Topic", name, topicId: id });
    for (let index = 0; index < partitions.size; index++) {
      yield rows.encode(partitions, index, packedId) ??
        encode(partitionRecord(id, index, partitions.get(index) as Partition));
    }
    if (topic.config.size > 0) configured.push(topic);
  }
  for (const record of recordsAfterTopics(image, configured)) yield encode(record);
}

/** Builds an image from the values of a snapshot. */
export function imageLoader(onLoaded: (image: Image) => void): SnapshotLoader {
  const draft = new ImageDraft(EMPTY_IMAGE);
  return {
    add(values) {
      draft.applyValues(values);
      draft.forgetChanges();
    },
    finish: (endOffset) => onLoaded(draft.finish(endOffset).image),
  };
}

function* recordsBeforeTopics(image: Image): Generator<MetadataRecord> {
  const features = [...image.features].sort(
    ([a], [b]) => Number(b === METADATA_VERSION) - Number(a === METADATA_VERSION),
  );
  for (const [name, featureLevel] of features) yield { type: "FeatureLevel", name, featureLevel };
  if (image.zkMigrationState !== 0) yield { type: "ZkMigrationState", zkMigrationState: image.zkMigrationState };
  for (const broker of image.brokers.values()) yield registerBrokerRecord(broker);
  yield* image.controllers.values();
}

function* recordsAfterTopics(image: Image, configured: readonly Topic[]): Generator<MetadataRecord> {
  for (const { name, config } of configured)
    yield* configRecords({ type: ResourceType.TOPIC, name }, EMPTY_CONFIG, config);
  for (const [name, config] of image.brokerConfigs) {
    yield* configRecords({ type: ResourceType.BROKER, name }, EMPTY_CONFIG, config);
  }
  for (const { resource, config } of image.otherConfigs.values()) yield* configRecords(resource, EMPTY_CONFIG, config);
  if (image.nextProducerId > 0n) yield producerIdsRecord(image.nextProducerId);
  yield* accessRecordsOf(image.access);
  for (const [key, value] of image.notes) yield noteRecord(key, value);
}
