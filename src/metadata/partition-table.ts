import { invariant } from "../base/errors.ts";
import type { Uuid } from "../base/uuid.ts";
import { Directory, directoryId, directoryNumber } from "./directories.ts";

/** A replica is in both lists if a move brought it and a later one, which replaced that, does not want it. */
export interface Reassignment {
  readonly adding: readonly number[];
  readonly removing: readonly number[];
}

export interface Partition {
  /** During a reassignment: the targets, then those that are to go. */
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
  /** Only while one is under way. */
  readonly reassignment?: Reassignment;
}

export type MovingPartition = Partition & { readonly reassignment: Reassignment };

type Placement = Pick<Partition, "replicas" | "reassignment">;

/** Undefined if nothing is added or removed. */
export function reassignmentOf(adding: readonly number[], removing: readonly number[]): Reassignment | undefined {
  return adding.length + removing.length > 0 ? { adding, removing } : undefined;
}

/** Where the partition will be once its reassignment, if it has one, is finished. */
export function targetReplicas({ replicas, reassignment }: Placement): readonly number[] {
  return reassignment ? replicas.filter((id) => !reassignment.removing.includes(id)) : replicas;
}

/** Where the partition would be if its reassignment were cancelled. */
export function originalReplicas({ replicas, reassignment }: Placement): readonly number[] {
  return reassignment ? replicas.filter((id) => !reassignment.adding.includes(id)) : replicas;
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
// A replica's part in a reassignment is in the top bits of its directory's cell, so a move takes no room of its own.
const ADDING = 1 << 30;
const REMOVING = 1 << 29;
const DIRECTORY_MASK = REMOVING - 1;

/** A topic's partitions, packed in typed arrays. Immutable: a change copies only the pages that it touches. */
export class PartitionTable {
  static readonly EMPTY = new PartitionTable([], 0, 0);

  readonly size: number;
  readonly #pages: readonly Int32Array[];
  readonly #movingCount: number;

  private constructor(pages: readonly Int32Array[], size: number, movingCount: number) {
    this.#movingCount = movingCount;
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

  /** The partitions that are being reassigned. It costs nothing when there are none. */
  reassigning(): [index: number, partition: MovingPartition][] {
    const moving: [number, MovingPartition][] = [];
    for (let index = 0; moving.length < this.#movingCount && index < this.size; index++) {
      const partition = this.get(index);
      if (partition?.reassignment) moving.push([index, partition as MovingPartition]);
    }
    return moving;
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
    let movingCount = this.#movingCount;
    for (const [index, partition] of changes) {
      if (this.#movingCount > 0 && this.get(index)?.reassignment) movingCount--;
      if (partition.reassignment) movingCount++;
      writeRow(pages[Math.floor(index / PAGE_ROWS)] as Int32Array, index % PAGE_ROWS, partition);
    }
    for (const number of widths.keys()) pages[number] = narrowed(pages[number] as Int32Array);
    return new PartitionTable(pages, size, movingCount);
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

/** Gives back the room that a finished reassignment took. */
function narrowed(page: Int32Array): Int32Array {
  const width = cell(page, 0);
  let needed = 0;
  let rows = 0;
  for (; needed < width && rowStart(width, rows) < page.length; rows++) {
    const counts = cell(page, rowStart(width, rows) + COUNTS);
    needed = Math.max(needed, (counts >> 1) & 0x7fff, counts >> 16);
  }
  return needed < width ? copyPage(page, rows, needed) : page;
}

function readRow(page: Int32Array, row: number): Partition {
  const width = cell(page, 0);
  const start = rowStart(width, row);
  const lists = start + FIXED_CELLS;
  const counts = cell(page, start + COUNTS);
  const replicas: number[] = [];
  const directories: Uuid[] = [];
  const isr: number[] = [];
  let reassignment: { adding: number[]; removing: number[] } | undefined;
  for (let slot = 0; slot < ((counts >> 1) & 0x7fff); slot++) {
    const id = cell(page, lists + slot);
    const place = cell(page, lists + width + slot);
    replicas.push(id);
    directories.push(directoryId(place & DIRECTORY_MASK));
    if (place <= DIRECTORY_MASK) continue;
    reassignment ??= { adding: [], removing: [] };
    if (place & ADDING) reassignment.adding.push(id);
    if (place & REMOVING) reassignment.removing.push(id);
  }
  for (let slot = 0; slot < counts >> 16; slot++) isr.push(cell(page, lists + 2 * width + slot));
  const partition = {
    replicas,
    directories,
    isr,
    leader: cell(page, start + LEADER),
    leaderEpoch: cell(page, start + LEADER_EPOCH),
    partitionEpoch: cell(page, start + PARTITION_EPOCH),
    recovering: (counts & 1) === 1,
  };
  return reassignment ? { ...partition, reassignment } : partition;
}

function writeRow(page: Int32Array, row: number, partition: Partition): void {
  const { replicas, directories, isr, reassignment } = partition;
  const width = cell(page, 0);
  const start = rowStart(width, row);
  const lists = start + FIXED_CELLS;
  page[start + LEADER] = partition.leader;
  page[start + LEADER_EPOCH] = partition.leaderEpoch;
  page[start + PARTITION_EPOCH] = partition.partitionEpoch;
  page[start + COUNTS] = Number(partition.recovering) | (replicas.length << 1) | (isr.length << 16);
  for (let slot = 0; slot < replicas.length; slot++) {
    const id = replicas[slot] as number;
    const part =
      (reassignment?.adding.includes(id) ? ADDING : 0) | (reassignment?.removing.includes(id) ? REMOVING : 0);
    page[lists + slot] = id;
    page[lists + width + slot] = part | directoryNumber(directories[slot] ?? Directory.MIGRATING);
  }
  for (let slot = 0; slot < isr.length; slot++) page[lists + 2 * width + slot] = isr[slot] as number;
}
