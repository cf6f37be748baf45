// Bytes that leave a log, but may be the last copy of something, are kept beside it in files that Kafka ignores.
import { withFile } from "../files.ts";
import type { DataSegment } from "./data-segment.ts";
import type { LogResources } from "./resources.ts";
import { COMPANIONS, SCAN_BYTES } from "./segment-files.ts";

/** Copies the segment from that position on, unless it is all the zeros of `preallocate`. */
export function keepTail({ disk, clock }: LogResources, segment: DataSegment, from: number): void {
  const positions: number[] = [];
  for (let position = from; position < segment.sizeBytes; position += SCAN_BYTES) positions.push(position);
  const chunkAt = (position: number): Buffer => segment.file().read(position, SCAN_BYTES);
  const isZeros = (chunk: Buffer): boolean => chunk.equals(Buffer.alloc(chunk.length));
  if (positions.every((position) => isZeros(chunkAt(position)))) return;
  withFile(disk, segment.pathWith(`${clock.wallMs()}.cut`), "write", (copy) => {
    for (const position of positions) copy.write(position - from, chunkAt(position));
    copy.sync();
  });
}

/** In place of deleting the segment. */
export function keepWhole({ disk, clock }: LogResources, segment: DataSegment): void {
  segment.closeFiles();
  disk.rename(segment.path, segment.pathWith(`${clock.wallMs()}.cut`));
  for (const suffix of COMPANIONS) disk.remove(segment.pathWith(suffix));
}
