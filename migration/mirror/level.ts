// A migrated cluster's metadata.version is as low as its contents allow, since stock brokers choose by it which
// requests to send to legacy ones.
import type { Leadership } from "../../src/controller/leadership.ts";
import { metadataLevelRecord } from "../../src/metadata/build-records.ts";
import { type Image, metadataLevelOf } from "../../src/metadata/image.ts";
import { MetadataLevel } from "../../src/metadata/metadata-version.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";

/** For a cluster that has SCRAM users, delegation tokens, or a broker with several log directories. */
export const RAISED_LEVEL = MetadataLevel.DIRECTORIES;

/** Why the cluster cannot be at this level, or empty. */
export type LevelRule = (image: Image, level: number) => string;

export function needsRaisedLevel({ type }: MetadataRecord): boolean {
  return type === "UserScramCredential" || type === "DelegationToken";
}

/** Returns what stands in the way, or nothing once the cluster is at that level. */
export function raiseLevel(leadership: Leadership, rule: LevelRule): string {
  const image = leadership.ledger.working;
  if (metadataLevelOf(image) >= RAISED_LEVEL) return "";
  const obstacle = rule(image, RAISED_LEVEL);
  if (!obstacle) leadership.append([metadataLevelRecord(RAISED_LEVEL)]);
  return obstacle;
}

/** Records that need a level which the cluster cannot have are left out, and the reason is returned. */
export function appendAdopted(leadership: Leadership, records: readonly MetadataRecord[], rule: LevelRule): string {
  const obstacle = records.some(needsRaisedLevel) ? raiseLevel(leadership, rule) : "";
  leadership.append(obstacle ? records.filter((record) => !needsRaisedLevel(record)) : records, { adopted: true });
  return obstacle;
}
