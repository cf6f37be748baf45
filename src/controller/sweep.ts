import { type PartitionChange, partitionChangeRecord } from "../metadata/build-records.ts";
import type { Image, Topic } from "../metadata/image.ts";
import type { Partition, PartitionTable } from "../metadata/partition-table.ts";
import type { MetadataRecord } from "../metadata/records.ts";
import { SLICE_RECORDS, type Slices } from "./decision.ts";

/** A slice ends once it has looked at this many partitions. Another write takes several turns, and waits out one in each. */
export const SLICE_VISITS = Math.min(4_000, SLICE_RECORDS);

/** The first partition in a range that may need a change, or else the range's end. The others are never unpacked. */
export type Seek = (table: PartitionTable, from: number, end: number) => number;

/** Visits every partition, each as it stands when its turn comes, and returns the image after the last change. */
export function* sweep(
  start: Image,
  changeOf: (image: Image, topic: Topic, partition: Partition, index: number) => PartitionChange | undefined,
  seekIn: (image: Image) => Seek,
): Slices<Image> {
  let image = start;
  let seek = seekIn(image);
  let records: MetadataRecord[] = [];
  let visits = 0;
  for (const original of start.topics.values()) {
    let topic = image.topics === start.topics ? original : image.topics.get(original.name);
    for (let index = 0; topic && index < topic.partitions.size; ) {
      const end = Math.min(topic.partitions.size, index + SLICE_VISITS - visits);
      const found = seek(topic.partitions, index, end);
      const change = found < end ? changeOf(image, topic, topic.partitions.get(found) as Partition, found) : undefined;
      if (change) records.push(partitionChangeRecord(topic.id, found, change));
      const next = Math.min(found + 1, end);
      visits += next - index;
      index = next;
      if (visits < SLICE_VISITS) continue;
      image = yield records;
      seek = seekIn(image);
      records = [];
      visits = 0;
      topic = image.topics.get(original.name);
    }
  }
  return records.length > 0 ? yield records : image;
}
