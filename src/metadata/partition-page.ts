// How partitions are packed into pages of 32-bit cells.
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

// A page is its width (the most replicas that any of its partitions has), then one row for each partition:
// four fixed cells, then the replicas, their directories and the ISR, each padded to the width.
export const PAGE_ROWS = 128;
export const LEADER = 0;
export const LEADER_EPOCH = 1;
export const PARTITION_EPOCH = 2;
/** Bit 0 is `recovering`, bits 1 to 15 count the replicas, and bits 16 to 30 count the ISR. */
export const COUNTS = 3;
export const FIXED_CELLS = 4;
// A replica's part in a reassignment is in the top bits of its directory's cell, so a move takes no room of its own.
const ADDING = 1 << 30;
const REMOVING = 1 << 29;
export const DIRECTORY_MASK = REMOVING - 1;

/**
 * Two characters to a cell. A string is one object with no pointers, which the collector never looks into. A typed
 * array is two, with memory outside the heap, and collecting those took a third of the time to replay a large log.
 */
export type Page = string & { readonly isPage: true };

export function cell(page: Page, position: number): number {
  return page.charCodeAt(2 * position) | (page.charCodeAt(2 * position + 1) << 16);
}

/** Where a page is written, or read in bulk. */
export class OpenPage {
  readonly cells: Int32Array;
  readonly #bytes: Buffer;

  constructor(width: number, rows: number) {
    this.cells = new Int32Array(rowStart(width, rows)).fill(width, 0, 1);
    this.#bytes = Buffer.from(this.cells.buffer);
  }

  /** It must fit. */
  load(page: Page): void {
    this.#bytes.write(page, "utf16le");
  }

  seal(rows: number): Page {
    const cellCount = rowStart(this.cells[0] as number, rows);
    return this.#bytes.toString("utf16le", 0, cellCount * Int32Array.BYTES_PER_ELEMENT) as Page;
  }
}

export function rowStart(width: number, row: number): number {
  return 1 + row * (FIXED_CELLS + 3 * width);
}

export function rowCountOf(page: Page): number {
  return (page.length / 2 - 1) / (FIXED_CELLS + 3 * cell(page, 0));
}

export function countsOf(replicaCount: number, isrCount: number, recovering: boolean): number {
  return Number(recovering) | (replicaCount << 1) | (isrCount << 16);
}

export function replicaCountIn(counts: number): number {
  return (counts >> 1) & 0x7fff;
}

export function isrCountIn(counts: number): number {
  return counts >> 16;
}

export function isRecoveringIn(counts: number): boolean {
  return (counts & 1) === 1;
}

/** With no rows but the source's, if there is one. */
export function openCopy(source: Page | undefined, rows: number, width: number): OpenPage {
  const copy = new OpenPage(width, rows);
  if (source === undefined) return copy;
  if (cell(source, 0) === width) copy.load(source);
  else for (let row = 0; row < rowCountOf(source); row++) writeRow(copy, row, readRow(source, row));
  return copy;
}

/** Gives back the room that a finished reassignment took. */
export function narrowed(page: Page): Page {
  const width = cell(page, 0);
  const rows = rowCountOf(page);
  let needed = 0;
  for (let row = 0; needed < width && row < rows; row++) {
    const counts = cell(page, rowStart(width, row) + COUNTS);
    needed = Math.max(needed, replicaCountIn(counts), isrCountIn(counts));
  }
  return needed < width ? openCopy(page, rows, needed).seal(rows) : page;
}

export function readRow(page: Page, row: number): Partition {
  const width = cell(page, 0);
  const start = rowStart(width, row);
  const lists = start + FIXED_CELLS;
  const counts = cell(page, start + COUNTS);
  // An array that is pushed to takes room for 17.
  const replicas = new Array<number>(replicaCountIn(counts));
  const directories = new Array<Uuid>(replicas.length);
  const isr = new Array<number>(isrCountIn(counts));
  let reassignment: { adding: number[]; removing: number[] } | undefined;
  for (let slot = 0; slot < replicas.length; slot++) {
    const id = cell(page, lists + slot);
    const place = cell(page, lists + width + slot);
    replicas[slot] = id;
    directories[slot] = directoryId(place & DIRECTORY_MASK);
    if (place <= DIRECTORY_MASK) continue;
    reassignment ??= { adding: [], removing: [] };
    if (place & ADDING) reassignment.adding.push(id);
    if (place & REMOVING) reassignment.removing.push(id);
  }
  for (let slot = 0; slot < isr.length; slot++) isr[slot] = cell(page, lists + 2 * width + slot);
  const partition = {
    replicas,
    directories,
    isr,
    leader: cell(page, start + LEADER),
    leaderEpoch: cell(page, start + LEADER_EPOCH),
    partitionEpoch: cell(page, start + PARTITION_EPOCH),
    recovering: isRecoveringIn(counts),
  };
  return reassignment ? { reassignment, ...partition } : partition;
}

export function writeRow({ cells }: OpenPage, row: number, partition: Partition): void {
  const { replicas, directories, isr, reassignment } = partition;
  const width = cells[0] as number;
  const start = rowStart(width, row);
  const lists = start + FIXED_CELLS;
  cells[start + LEADER] = partition.leader;
  cells[start + LEADER_EPOCH] = partition.leaderEpoch;
  cells[start + PARTITION_EPOCH] = partition.partitionEpoch;
  cells[start + COUNTS] = countsOf(replicas.length, isr.length, partition.recovering);
  for (let slot = 0; slot < replicas.length; slot++) {
    const id = replicas[slot] as number;
    const part =
      (reassignment?.adding.includes(id) ? ADDING : 0) | (reassignment?.removing.includes(id) ? REMOVING : 0);
    cells[lists + slot] = id;
    cells[lists + width + slot] = part | directoryNumber(directories[slot] ?? Directory.MIGRATING);
  }
  for (let slot = 0; slot < isr.length; slot++) cells[lists + 2 * width + slot] = isr[slot] as number;
}

export function hasReplica(page: Page, row: number, isWanted: ReplicaTest): boolean {
  const width = cell(page, 0);
  const start = rowStart(width, row);
  const lists = start + FIXED_CELLS;
  for (let slot = 0; slot < replicaCountIn(cell(page, start + COUNTS)); slot++) {
    if (isWanted(cell(page, lists + slot), cell(page, lists + width + slot) & DIRECTORY_MASK)) return true;
  }
  return false;
}

export function isLedByFirstReplica(page: Page, row: number): boolean {
  const start = rowStart(cell(page, 0), row);
  return cell(page, start + LEADER) === cell(page, start + FIXED_CELLS);
}

/** Its leader is in the ISR, it is not being reassigned, and every member of the ISR passes the test. */
export function isSettledRow(page: Page, row: number, mayServe: ReplicaTest): boolean {
  const width = cell(page, 0);
  const start = rowStart(width, row);
  const lists = start + FIXED_CELLS;
  const counts = cell(page, start + COUNTS);
  const isrStart = lists + 2 * width;
  const isrEnd = isrStart + isrCountIn(counts);
  let serving = 0;
  let isLed = false;
  for (let slot = 0; slot < replicaCountIn(counts); slot++) {
    const id = cell(page, lists + slot);
    const place = cell(page, lists + width + slot);
    if (place > DIRECTORY_MASK) return false;
    let member = isrStart;
    while (member < isrEnd && cell(page, member) !== id) member++;
    if (member === isrEnd) continue;
    if (!mayServe(id, place)) return false;
    serving++;
    isLed ||= id === cell(page, start + LEADER);
  }
  return isLed && serving === isrCountIn(counts);
}

/** Takes the directory as `directoryNumber` gives it. */
export type ReplicaTest = (brokerId: number, directoryNumber: number) => boolean;
