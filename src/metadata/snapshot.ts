import { ResourceType } from "../protocol/messages/describe-configs.ts";
import type { SnapshotLoader } from "../raft/quorum.ts";
import { accessRecordsOf } from "./access-records.ts";
import {
  configRecords,
  noteRecord,
  partitionRecord,
  producerIdsRecord,
  registerBrokerRecord,
} from "./build-records.ts";
import { EMPTY_CONFIG, EMPTY_IMAGE, type Image, metadataLevelOf } from "./image.ts";
import { METADATA_VERSION } from "./metadata-version.ts";
import { decodeRecord, encodeRecords, type MetadataRecord } from "./records.ts";
import { replay } from "./replay.ts";

const RECORDS_ENCODED_AT_ONCE = 500;

/** The values of a snapshot of the image, encoded as they are asked for. */
export function* snapshotValues(image: Image): Generator<Buffer> {
  const level = metadataLevelOf(image);
  const pending: MetadataRecord[] = [];
  for (const record of recordsOf(image)) {
    if (pending.push(record) === RECORDS_ENCODED_AT_ONCE) yield* encodeRecords(pending.splice(0), level);
  }
  yield* encodeRecords(pending, level);
}

/** Builds an image from the values of a snapshot. */
export function imageLoader(onLoaded: (image: Image) => void): SnapshotLoader {
  let image = EMPTY_IMAGE;
  return {
    add(values) {
      image = replay(image, values.map(decodeRecord), 0n).image;
    },
    finish: (endOffset) => onLoaded({ ...image, endOffset }),
  };
}

/** Records that replay to the image, in the order that Kafka writes them. */
function* recordsOf(image: Image): Generator<MetadataRecord> {
  const features = [...image.features].sort(
    ([a], [b]) => Number(b === METADATA_VERSION) - Number(a === METADATA_VERSION),
  );
  for (const [name, featureLevel] of features) yield { type: "FeatureLevel", name, featureLevel };
  if (image.zkMigrationState !== 0) yield { type: "ZkMigrationState", zkMigrationState: image.zkMigrationState };
  for (const broker of image.brokers.values()) yield registerBrokerRecord(broker);
  yield* image.controllers.values();
  for (const { id, name, partitions } of image.topics.values()) {
    yield { type: "Topic", name, topicId: id };
    for (const [index, partition] of partitions.entries()) yield partitionRecord(id, index, partition);
  }
  for (const { name, config } of image.topics.values()) {
    if (config.size > 0) yield* configRecords({ type: ResourceType.TOPIC, name }, EMPTY_CONFIG, config);
  }
  for (const [name, config] of image.brokerConfigs) {
    yield* configRecords({ type: ResourceType.BROKER, name }, EMPTY_CONFIG, config);
  }
  for (const { resource, config } of image.otherConfigs.values()) yield* configRecords(resource, EMPTY_CONFIG, config);
  if (image.nextProducerId > 0n) yield producerIdsRecord(image.nextProducerId);
  yield* accessRecordsOf(image.access);
  for (const [key, value] of image.notes) yield noteRecord(key, value);
}
