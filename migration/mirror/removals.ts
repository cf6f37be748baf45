// A deleted topic leaves the image at once, but legacy brokers delete by name. So it keeps its name, its znodes and its
// deletion marker until every broker that held a replica has let go of it.
import { z } from "zod";
import type { Uuid } from "../../src/base/uuid.ts";
import { noteRecord } from "../../src/metadata/build-records.ts";
import type { Image, Topic } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { brokersYetToVacate } from "./vacated.ts";

export interface Removal {
  readonly name: string;
  readonly topicId: Uuid;
  readonly partitionCount: number;
  /** The brokers that have yet to confirm. */
  readonly brokerIds: readonly number[];
  /** A broker that has applied the log past this offset knows of the deletion. */
  readonly offset: bigint;
}

const KEY_PREFIX = "removal/";
const removalSchema = z.object({
  topicId: z.string(),
  partitionCount: z.int(),
  brokerIds: z.array(z.int()),
  offset: z.coerce.bigint(),
});

export function removalOf(image: Image, name: string): Removal | undefined {
  const text = image.notes.get(KEY_PREFIX + name);
  return text === undefined ? undefined : { name, ...removalSchema.parse(JSON.parse(text)) };
}

/** The names of the topics that these note keys are about. */
export function removalNames(noteKeys: Iterable<string>): string[] {
  return [...noteKeys].filter((key) => key.startsWith(KEY_PREFIX)).map((key) => key.slice(KEY_PREFIX.length));
}

export function removalsOf(image: Image, noteKeys: Iterable<string> = image.notes.keys()): Removal[] {
  return removalNames(noteKeys).flatMap((name) => removalOf(image, name) ?? []);
}

export function assignmentOf(topic: Topic): (readonly number[])[] {
  return Array.from(topic.partitions.entries(), ([, { replicas }]) => replicas);
}

export function beginRemovalRecord(
  image: Image,
  { id: topicId, name }: Pick<Topic, "id" | "name">,
  assignment: readonly (readonly number[])[],
): MetadataRecord {
  // A copy that stayed behind would make its broker refuse that partition of the next topic with this name.
  const brokerIds = [...new Set([...assignment.flat(), ...brokersYetToVacate(image, name)])];
  return removalRecord({ name, topicId, partitionCount: assignment.length, brokerIds, offset: image.endOffset });
}

export function confirmRemovalRecord(removal: Removal, confirmedBy: readonly number[]): MetadataRecord {
  const brokerIds = removal.brokerIds.filter((id) => !confirmedBy.includes(id));
  return brokerIds.length > 0 ? removalRecord({ ...removal, brokerIds }) : endRemovalRecord(removal.name);
}

export function endRemovalRecord(name: string): MetadataRecord {
  return noteRecord(KEY_PREFIX + name, null);
}

function removalRecord({ name, offset, ...removal }: Removal): MetadataRecord {
  return noteRecord(KEY_PREFIX + name, JSON.stringify({ ...removal, offset: String(offset) }));
}
