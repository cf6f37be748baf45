// Each broker's last legacy release, kept in the log: it cannot be asked while it is being swapped, or afterwards.
import { noteRecord } from "../../src/metadata/build-records.ts";
import type { Broker, Image } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { legacyBrokers } from "../mirror/state.ts";
import { isAtLeast, RELEASE_RANGES, type ReleaseRange } from "./probe.ts";
import { stockReleaseOf } from "./targets.ts";

const KEY_PREFIX = "release/";

export function loggedRelease(image: Image, brokerId: number): ReleaseRange | undefined {
  const text = image.notes.get(KEY_PREFIX + brokerId);
  return RELEASE_RANGES.find((release) => release === text);
}

/** What the broker runs now. Empty if that is unknown, or Pontoon. */
export function releaseOf(image: Image, broker: Broker): string {
  if (broker.vouched) return loggedRelease(image, broker.id) ?? "";
  return broker.kind === "stock" ? stockReleaseOf(broker) : "";
}

export function releaseRecords(image: Image, brokerId: number, release: ReleaseRange | undefined): MetadataRecord[] {
  return release === loggedRelease(image, brokerId) ? [] : [noteRecord(KEY_PREFIX + brokerId, release ?? null)];
}

/** Whether a running legacy broker is older than this, or has yet to say. */
export function mayRunOlderThan(image: Image, wanted: ReleaseRange): boolean {
  return legacyBrokers(image).some(({ id, fenced }) => {
    const release = loggedRelease(image, id);
    return !fenced && !(release && isAtLeast(release, wanted));
  });
}
