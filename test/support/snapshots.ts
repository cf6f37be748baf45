import type { Image } from "../../src/metadata/image.ts";
import { captureSnapshot } from "../../src/metadata/snapshot.ts";

/** The values of a snapshot of the image, each a copy that can be kept. */
export function snapshotValues(image: Image) {
  return Array.from(captureSnapshot(image).values, (value) => Buffer.from(value));
}
