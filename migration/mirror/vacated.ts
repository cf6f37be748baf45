// A legacy broker keeps a replica that was moved away, and may go on leading it, until it is told to stop. A note says
// which topics each broker is owed that for, so that neither a failover nor the broker's absence loses the order.
import { z } from "zod";
import { noteRecord } from "../../src/metadata/build-records.ts";
import { type Image, topicById } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { indexesBelow } from "./read-topics.ts";

const KEY_PREFIX = "vacated/";
/** The offset tells a later move's note from the one that a broker has answered for. */
const noteSchema = z.object({ partitionCount: z.int(), offset: z.string() });

export interface Vacated {
  readonly topicName: string;
  readonly index: number;
}

/** The notes to go with these records: at most one record for each. */
export function vacatedNotes(records: readonly MetadataRecord[], image: Image): MetadataRecord[] {
  const noted = new Set<string>();
  return records.flatMap((record) => {
    if (record.type !== "PartitionChange" || !record.replicas) return [];
    const topic = topicById(image, record.topicId);
    const keys = (topic?.partitions.get(record.partitionId)?.replicas ?? [])
      .filter((id) => !record.replicas?.includes(id) && image.brokers.get(id)?.vouched)
      .map((id) => keyOf(id, topic?.name ?? ""))
      .filter((key) => !noted.has(key) && noted.add(key));
    const value = JSON.stringify({ partitionCount: topic?.partitions.size, offset: String(image.endOffset) });
    return keys[0] ? [{ ...noteRecord(keys[0], value), notes: keys.map((key) => ({ key, value })) }] : [];
  });
}

/** For a broker whose past is unknown: every partition of its noted topics that is not its own now. */
export function* vacatedBy(brokerId: number, image: Image): Generator<Vacated> {
  for (const key of keysOf(brokerId, image.notes.keys())) {
    const topicName = key.slice(key.lastIndexOf("/") + 1);
    const { partitionCount } = noteSchema.parse(JSON.parse(image.notes.get(key) ?? ""));
    for (const index of indexesBelow(partitionCount)) {
      if (!image.topics.get(topicName)?.partitions.get(index)?.replicas.includes(brokerId)) yield { topicName, index };
    }
  }
}

/** The brokers that may still hold a replica of the topic that was moved away from them. */
export function brokersYetToVacate(image: Image, topicName: string): number[] {
  return [...image.brokers.keys()].filter((id) => image.notes.has(keyOf(id, topicName)));
}

/** Ends those of the broker's notes that it has answered for, now that it has been told all of `sent`. */
export function confirmVacated(
  brokerId: number,
  keys: Iterable<string>,
  sent: Image,
  working: Image,
): MetadataRecord[] {
  return keysOf(brokerId, keys)
    .filter((key) => sent.notes.has(key) && sent.notes.get(key) === working.notes.get(key))
    .map((key) => noteRecord(key, null));
}

/** An upgraded broker sets aside what is not its own, and an unregistered one is not waited for. */
export function dropNeedlessVacated(image: Image): MetadataRecord[] {
  return [...image.notes.keys()]
    .filter((key) => key.startsWith(KEY_PREFIX) && !image.brokers.get(Number(key.split("/")[1]))?.vouched)
    .map((key) => noteRecord(key, null));
}

function keyOf(brokerId: number, topicName: string): string {
  return `${KEY_PREFIX}${brokerId}/${topicName}`;
}

function keysOf(brokerId: number, keys: Iterable<string>): string[] {
  return [...keys].filter((key) => key.startsWith(keyOf(brokerId, "")));
}
