// Reads from a log's segments. Damage shows as DecodeError.

import { larger } from "../../base/bigint.ts";
import { readInt64 } from "../../protocol/int64.ts";
import { hasValidChecksum, readEntryHeader } from "../../protocol/log-entry.ts";
import { DecodeError } from "../../protocol/reader.ts";
import { BATCH_HEADER_BYTES, type Batch, batchOf } from "../../protocol/record-batch.ts";
import type { AbortedTransaction, ReadRequest, ReadResult } from "../data-log.ts";
import type { DataSegment } from "./data-segment.ts";
import { segmentIndexOf } from "./load-log.ts";
import type { LogState } from "./log-state.ts";
import { type Located, problemIn } from "./segment-files.ts";

const NO_BYTES = Buffer.alloc(0);
/** What is read past the end offset is held as long as the reply, but counts against no budget. */
const MAX_OVERSHOOT_BYTES = 16 * 1024;

export function nothingRead(offset: bigint): ReadResult {
  return { bytes: NO_BYTES, nextOffset: offset };
}

export function readBatches(segments: readonly DataSegment[], state: LogState, request: ReadRequest): ReadResult {
  for (let index = segmentIndexOf(segments, request.offset); index < segments.length; index++) {
    const segment = segments[index];
    const first = segment?.recent.find(request.offset) ?? segment?.locate(request.offset);
    if (segment && first) return readFrom(segment, first, segments[index + 1]?.baseOffset ?? state.endOffset, request);
  }
  return nothingRead(request.offset);
}

/** Returns the good batches before a damaged one; the read that starts at that one throws. */
function readFrom(segment: DataSegment, first: Located, segmentEndOffset: bigint, request: ReadRequest): ReadResult {
  const { offset, endOffset, maxBytes, atLeastOneBatch } = request;
  if (first.header.endOffset > segmentEndOffset) throw new DecodeError("a batch's offset lies past its segment");
  if (first.header.endOffset > endOffset || (first.header.sizeBytes > maxBytes && !atLeastOneBatch)) {
    return nothingRead(offset);
  }
  const limitBytes = Math.max(maxBytes, first.header.sizeBytes);
  // With the header after the last batch, which vouches for that one's offset as no checksum does.
  const wantedBytes = Math.min(limitBytes + BATCH_HEADER_BYTES, segment.sizeBytes - first.position);
  const mayOvershoot = endOffset < segmentEndOffset && wantedBytes > MAX_OVERSHOOT_BYTES;
  const readBytes = mayOvershoot ? bytesBefore(segment, endOffset, first, wantedBytes) : wantedBytes;
  const bytes = segment.file().read(first.position, readBytes, request.loan);
  let position = 0;
  let nextOffset = offset;
  const problem = problemIn(() => {
    let header = readEntryHeader(bytes);
    // The first may have been found from memory, and no checksum covers its offset.
    if (header && header.baseOffset !== first.header.baseOffset) throw new DecodeError("a batch's offset has changed");
    while (header) {
      const end = position + header.sizeBytes;
      if (end > limitBytes || end > bytes.length || header.endOffset > endOffset) return;
      if (!hasValidChecksum(bytes.subarray(position, end))) throw new DecodeError("a batch fails its checksum");
      const following = end + BATCH_HEADER_BYTES <= bytes.length ? readInt64(bytes, end) : segmentEndOffset;
      if (following < header.endOffset) throw new DecodeError("the offsets of two batches overlap");
      position = end;
      nextOffset = header.endOffset;
      header = readEntryHeader(bytes, position);
    }
  });
  if (position === 0) throw new DecodeError(problem ?? "the file is shorter than it was");
  return { bytes: bytes.subarray(0, position), nextOffset };
}

/** Of the wanted bytes, those up to the batch that holds the offset, with its header. */
function bytesBefore(segment: DataSegment, offset: bigint, first: Located, wantedBytes: number): number {
  if (segment.index.bracket(offset).from >= first.position + wantedBytes) return wantedBytes;
  let end: Located | undefined;
  // Damage further on is for the read that reaches it.
  problemIn(() => {
    end = segment.recent.find(offset) ?? segment.locate(offset);
  });
  if (!end || end.position <= first.position) return wantedBytes;
  return Math.min(wantedBytes, end.position - first.position + BATCH_HEADER_BYTES);
}

export function findAborted(segments: readonly DataSegment[], start: bigint, end: bigint): AbortedTransaction[] {
  const found: AbortedTransaction[] = [];
  for (let index = segmentIndexOf(segments, start); index < segments.length; index++) {
    if (segments[index]?.aborts?.collect(start, end, found)) break;
  }
  return found;
}

export function firstBatchReaching(
  segments: readonly DataSegment[],
  timestampMs: bigint,
  offset: bigint,
): Batch | undefined {
  for (const segment of segments.slice(segmentIndexOf(segments, offset))) {
    if (segment.index.maxTimestampMs < timestampMs) continue;
    const first = segment.locate(larger(offset, segment.index.offsetBefore(timestampMs)));
    for (const { header, position } of segment.headers(first?.position ?? segment.sizeBytes)) {
      if (header.maxTimestampMs < timestampMs) continue;
      const bytes = segment.file().read(position, header.sizeBytes);
      if (bytes.length < header.sizeBytes || !hasValidChecksum(bytes))
        throw new DecodeError("a batch fails its checksum");
      return batchOf(header, bytes);
    }
  }
  return undefined;
}
