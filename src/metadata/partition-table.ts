import { invariant } from "../base/errors.ts";
import type { Uuid } from "../base/uuid.ts";
import { Directory, directoryId, directoryNumber } from "./directories.ts";

export interface Partition {
  readonly replicas: readonly number[];
  /** One for each replica. */
  readonly directories: readonly Uuid[];
  readonly isr: readonly number[];
  readonly leader: number;
  readonly leaderEpoch: number;
  /** -1, with an empty ISR, for a partition that has never had a live replica. */
  readonly partitionEpoch: number;
  /** The leader was elected from outside the ISR, and has not yet reported that it recovered. */
  readonly recovering: boolean;
}

export function hasStarted(partition: Partition): boolean {
  return partition.partitionEpoch >= 0;
}

// A page is its width (the most replicas that any of its partitions has), then one row for each partition:
// four fixed cells, then the replicas, their directories and the ISR, each padded to the width.
const PAGE_ROWS = 128;
const LEADER = 0;
const LEADER_EPOCH = 1;
const PARTITION_EPOCH = 2;
/** Bit 0 is `recovering`, bits 1 to 15 count the replicas, and bits 16 to 30 count the ISR. */
const COUNTS = 3;
const FIXED_CELLS = 4;

/** A topic's partitions, packed in typed arrays. Immutable: a change copies only the pages that it touches. */
export class PartitionTable {
  static readonly EMPTY = new PartitionTable([], 0);

  readonly size: number;
  readonly #pages: readonly Int32Array[];

  private constructor(pages: readonly Int32Array[], size: number) {
    this.#pages = pages;
    this.size = size;
  }

  get(index: number): Partition | undefined {
    const page = index >= 0 && index < this.size ? this.#pages[Math.floor(index / PAGE_ROWS)] : undefined;
    return page && readRow(page, index % PAGE_ROWS);
  }

  *entries(): Generator<[index: number, partition: Partition]> {
    let index = 0;
    for (const page of this.#pages) {
      for (let row = 0; row < PAGE_ROWS && index < this.size; row++) yield [index++, readRow(page, row)];
    }
  }

  /** Replaces partitions, and adds those past the end, which must leave no gap. */
  with(changes: ReadonlyMap<number, Partition>): PartitionTable {
    if (changes.size === 0) return this;
    let size = this.size;
    while (changes.has(size)) size++;

    const widths = new Map<number, number>();
    for (const [index, { replicas, isr }] of changes) {
      invariant(index >= 0 && index < size, `partition ${index} leaves a gap after the first ${size}`);
      const number = Math.floor(index / PAGE_ROWS);
      const width = widths.get(number) ?? this.#pages[number]?.[0] ?? 0;
      widths.set(number, Math.max(width, replicas.length, isr.length));
    }
    const pages = this.#pages.slice();
    for (const [number, width] of widths) {
      pages[number] = copyPage(this.#pages[number], Math.min(PAGE_ROWS, size - number * PAGE_ROWS), width);
    }
    for (const [index, partition] of changes) {
      writeRow(pages[Math.floor(index / PAGE_ROWS)] as Int32Array, index % PAGE_ROWS, partition);
    }
    return new PartitionTable(pages, size);
  }
}

function cell(page: Int32Array, position: number): number {
  return page[position] as number;
}

function rowStart(width: number, row: number): number {
  return 1 + row * (FIXED_CELLS + 3 * width);
}

function copyPage(source: Int32Array | undefined, rows: number, width: number): Int32Array {
  const page = new Int32Array(rowStart(width, rows));
  page[0] = width;
  if (source?.[0] === width) page.set(source);
  else if (source) {
    for (let row = 0; rowStart(cell(source, 0), row) < source.length; row++) writeRow(page, row, readRow(source, row));
  }
  return page;
}

function readRow(page: Int32Array, row: number): Partition {
  const width = cell(page, 0);
  const start = rowStart(width, row);
  const lists = start + FIXED_CELLS;
  const counts = cell(page, start + COUNTS);
  const replicas: number[] = [];
  const directories: Uuid[] = [];
  const isr: number[] = [];
  for (let slot = 0; slot < ((counts >> 1) & 0x7fff); slot++) {
    replicas.push(cell(page, lists + slot));
    directories.push(directoryId(cell(page, lists + width + slot)));
  }
  for (let slot = 0; slot < counts >> 16; slot++) isr.push(cell(page, lists + 2 * width + slot));
  return {
    replicas,
    directories,
    isr,
    leader: cell(page, start + LEADER),
    leaderEpoch: cell(page, start + LEADER_EPOCH),
    partitionEpoch: cell(page, start + PARTITION_EPOCH),
    recovering: (counts & 1) === 1,
  };
}

function writeRow(page: Int32Array, row: number, partition: Partition): void {
  const { replicas, directories, isr } = partition;
  const width = cell(page, 0);
  const start = rowStart(width, row);
  const lists = start + FIXED_CELLS;
  page[start + LEADER] = partition.leader;
  page[start + LEADER_EPOCH] = partition.leaderEpoch;
  page[start + PARTITION_EPOCH] = partition.partitionEpoch;
  page[start + COUNTS] = Number(partition.recovering) | (replicas.length << 1) | (isr.length << 16);
  for (let slot = 0; slot < replicas.length; slot++) {
    page[lists + slot] = replicas[slot] as number;
    page[lists + width + slot] = directoryNumber(directories[slot] ?? Directory.MIGRATING);
  }
  for (let slot = 0; slot < isr.length; slot++) page[lists + 2 * width + slot] = isr[slot] as number;
}
