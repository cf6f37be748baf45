// The fast path. Nearly all of a large log is plain records: a partition that is neither moving nor recovering, or a
// change to no more than a partition's ISR and leader. These go straight between their bytes and a table's pages.
// A topic with a short ASCII name is plain too.
// Whatever is not recognised here, malformed bytes too, is left to the general codec, which a test holds this equal to.
import { UUID_BYTES } from "../packed-uuid.ts";
import { RECORD_TYPES } from "../records.ts";

export const PARTITION = RECORD_TYPES.Partition.id;
export const TOPIC = RECORD_TYPES.Topic.id;
export const CHANGE = RECORD_TYPES.PartitionChange.id;
/** A partition and a change begin alike. Versions 0 and 1 differ only in that 1 has directories. */
export const AT = { type: 1, version: 2, index: 3, topicId: 7, body: 23 } as const;
export const ISR_TAG = 0;
export const LEADER_TAG = 1;
/** Up to this many replicas, every length in a record is a varint of one byte. */
export const MAX_WIDTH = 31;
/** The same, for the length of a topic's name. */
export const MAX_NAME_LENGTH = 126;
export const LAST_ASCII_CODE = 0x7f;

/** After the ISR come two empty lists, the leader, two epochs, any directories, and a count of no tagged fields. */
export function partitionBytes(replicaCount: number, isrCount: number, version: number): number {
  return AT.body + 2 + 4 * (replicaCount + isrCount) + 14 + (version > 0 ? 1 + UUID_BYTES * replicaCount : 0) + 1;
}
