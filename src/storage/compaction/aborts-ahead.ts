import type { BatchHeader } from "../../protocol/record-batch.ts";
import { ABORTED_ENTRY_BYTES, type Abort, readAbort } from "../data/aborted-index.ts";
import { pathOf } from "../data/segment-files.ts";
import type { Disk } from "../disk.ts";
import { withFile } from "../files.ts";

const CHUNK_BYTES = 1024 * ABORTED_ENTRY_BYTES;

/** Tells a walk through a log which transactions were aborted. It holds only those that ended while one was open. */
export class AbortsAhead {
  readonly #unread: Generator<Abort, void>;
  /** By producer, oldest first. */
  readonly #pending = new Map<bigint, Abort[]>();
  /** Every aborted transaction that began below it has been read. */
  #knownOffset: bigint | undefined = -1n;

  /** `baseOffsets` are those of all segments, from the one in which the walk starts. */
  constructor(disk: Disk, directory: string, baseOffsets: readonly bigint[]) {
    this.#unread = abortsIn(disk, directory, baseOffsets);
  }

  /** The abort of the transaction that this batch of the producer is in, or is the marker of. Ask in the log's order. */
  of(producerId: bigint, { baseOffset, endOffset }: BatchHeader): Abort | undefined {
    while (this.#knownOffset !== undefined && this.#knownOffset < endOffset) this.#readNext();
    const pending = this.#pending.get(producerId) ?? [];
    while (pending[0] && pending[0].markerOffset < baseOffset) pending.shift();
    const [abort] = pending;
    if (abort?.markerOffset === baseOffset) pending.shift();
    if (pending.length === 0) this.#pending.delete(producerId);
    return abort && abort.firstOffset < endOffset ? abort : undefined;
  }

  #readNext(): void {
    const abort = this.#unread.next().value ?? undefined;
    this.#knownOffset = abort?.lastStableOffset;
    if (!abort) return;
    const pending = this.#pending.get(abort.producerId);
    if (pending) pending.push(abort);
    else this.#pending.set(abort.producerId, [abort]);
  }
}

/** The last file may grow meanwhile. No file stays open between two entries. */
function* abortsIn(disk: Disk, directory: string, baseOffsets: readonly bigint[]): Generator<Abort, void> {
  for (const baseOffset of baseOffsets) {
    const path = pathOf(directory, baseOffset, "txnindex");
    for (let position = 0, hasMore = disk.exists(path); hasMore; position += CHUNK_BYTES) {
      const chunk = withFile(disk, path, "read", (file) => file.read(position, CHUNK_BYTES));
      for (let end = ABORTED_ENTRY_BYTES; end <= chunk.length; end += ABORTED_ENTRY_BYTES) {
        yield readAbort(chunk.subarray(end - ABORTED_ENTRY_BYTES, end));
      }
      hasMore = chunk.length === CHUNK_BYTES;
    }
  }
}
