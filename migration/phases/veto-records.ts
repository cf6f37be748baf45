// Records that ZooKeeper could not take, or that legacy brokers could not live with, must never commit: nothing after
// them could be released.

import { systemRandom } from "../../src/base/random.ts";
import type { Image } from "../../src/metadata/image.ts";
import { METADATA_VERSION } from "../../src/metadata/metadata-version.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { replay } from "../../src/metadata/replay.ts";
import { KafkaError } from "../../src/protocol/error-codes.ts";
import { levelObstacle } from "../legacy/levels.ts";
import { LockedZnode } from "../mirror/entities/broker-configs.ts";
import { Entities } from "../mirror/entities/entities.ts";
import type { EntityKind } from "../mirror/entities/kind.ts";
import type { UnreadableZnodes } from "../mirror/unreadable.ts";
import { MalformedZnode } from "../zookeeper/json.ts";
import type { Passwords } from "../zookeeper/passwords.ts";
import { isZnodePath } from "../zookeeper/paths.ts";

/** It shares a multi with its notice, and leaves room for entries that a legacy broker adds meanwhile. */
export const MAX_ENTITY_BYTES = 800_000;
/** One that came in larger may still shrink, if what is left fits a multi beside the longest notice. */
export const MAX_SHRINKING_ENTITY_BYTES = 870_000;
/** Hundreds of paths are read in one request. */
export const MAX_PATH_LENGTH = 4_096;

const ENTITY_RECORDS: ReadonlySet<MetadataRecord["type"]> = new Set([
  "AccessControlEntry",
  "RemoveAccessControlEntry",
  "ClientQuota",
  "UserScramCredential",
  "RemoveUserScramCredential",
  "DelegationToken",
]);

export function vetoRecords(
  records: readonly MetadataRecord[],
  image: Image,
  passwords: Passwords,
  unreadable: UnreadableZnodes | undefined,
): KafkaError | undefined {
  for (const record of records) {
    if (record.type !== "FeatureLevel") continue;
    const obstacle =
      record.name === METADATA_VERSION
        ? levelObstacle(image, record.featureLevel)
        : `${record.name} cannot be changed until the migration is finalized.`;
    if (obstacle) return new KafkaError("INVALID_UPDATE_VERSION", obstacle);
  }
  const changes = records.filter(({ type }) => ENTITY_RECORDS.has(type));
  if (changes.length === 0) return undefined;
  const entities = new Entities(passwords);
  const step = replay(image, changes, image.endOffset);
  for (const path of entities.owedBy([step]).keys()) {
    const refusal = vetoUnreadable(path, unreadable);
    if (refusal) return refusal;
    const kind = entities.kindAt(path);
    const problem =
      kind && isZnodePath(path) && path.length <= MAX_PATH_LENGTH
        ? problemOf(kind, path, image, step.image)
        : "ZooKeeper allows no such name";
    if (!problem) continue;
    const message = `${JSON.stringify(path.slice(0, 200))} cannot be written until the migration is finalized: ${problem}.`;
    return new KafkaError("POLICY_VIOLATION", message);
  }
  return undefined;
}

/** The change could not be merged with what is there, and would hold up every later one. */
export function vetoUnreadable(path: string, unreadable: UnreadableZnodes | undefined): KafkaError | undefined {
  const error = unreadable?.at(path);
  // A password that cannot be decrypted can still be replaced or removed.
  if (!error || error instanceof LockedZnode) return undefined;
  return new KafkaError("POLICY_VIOLATION", `${error.message} ${error.fix}`);
}

/** Writes the znode and reads it back, as a legacy broker would have to. */
function problemOf(kind: EntityKind, path: string, before: Image, after: Image): string {
  try {
    const entries = kind.logged(path, after);
    const data = kind.merge(path, undefined, entries, systemRandom);
    if (!data) return "";
    kind.stored(path, { data, childCount: 0 });
    const maxBytes = entries.size < kind.logged(path, before).size ? MAX_SHRINKING_ENTITY_BYTES : MAX_ENTITY_BYTES;
    return data.length > maxBytes ? `it would be larger than ${maxBytes} bytes` : "";
  } catch (error) {
    if (error instanceof MalformedZnode) return error.problem;
    throw error;
  }
}
