import { invariant } from "../base/errors.ts";
import {
  cell,
  hasReplica,
  isLedByFirstReplica,
  isSettledRow,
  LEADER,
  narrowed,
  type OpenPage,
  openCopy,
  PAGE_ROWS,
  type Page,
  type Partition,
  type Reassignment,
  type ReplicaTest,
  readRow,
  rowCountOf,
  rowStart,
  writeRow,
} from "./partition-page.ts";

export type { Partition, Reassignment };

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

/** A topic's partitions, packed in pages. Immutable: a change copies only the pages that it touches. */
export class PartitionTable {
  static readonly EMPTY = new PartitionTable(undefined, [], 0, 0);

  readonly size: number;
  /** Most topics have no other, and share one empty list of them. */
  readonly #firstPage: Page | undefined;
  readonly #laterPages: readonly Page[];
  readonly #movingCount: number;

  private constructor(firstPage: Page | undefined, laterPages: readonly Page[], size: number, movingCount: number) {
    this.#firstPage = firstPage;
    this.#laterPages = laterPages;
    this.#movingCount = movingCount;
    this.size = size;
  }

  get(index: number): Partition | undefined {
    return index >= 0 && index < this.size ? readRow(this.pageOf(index) as Page, index % PAGE_ROWS) : undefined;
  }

  *entries(): Generator<[index: number, partition: Partition]> {
    for (let index = 0; index < this.size; index++) yield [index, this.get(index) as Partition];
  }

  /** Unpacks no partition. */
  indexesLedBy(brokerId: number): number[] {
    const indexes: number[] = [];
    for (let index = 0; index < this.size; index++) {
      const page = this.pageOf(index) as Page;
      if (cell(page, rowStart(cell(page, 0), index % PAGE_ROWS) + LEADER) === brokerId) indexes.push(index);
    }
    return indexes;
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

  /** The first partition in the range that fails `isSettledRow`, or else the range's end. */
  firstUnsettled(from: number, end: number, mayServe: ReplicaTest): number {
    let index = from;
    while (index < end && isSettledRow(this.pageOf(index) as Page, index % PAGE_ROWS, mayServe)) index++;
    return index;
  }

  /** The first partition in the range with a replica that passes the test, or else the range's end. */
  firstHolding(from: number, end: number, isWanted: ReplicaTest): number {
    let index = from;
    while (index < end && !hasReplica(this.pageOf(index) as Page, index % PAGE_ROWS, isWanted)) index++;
    return index;
  }

  /** The first partition in the range that its preferred replica does not lead, or else the range's end. */
  firstDisplaced(from: number, end: number): number {
    let index = from;
    while (index < end && isLedByFirstReplica(this.pageOf(index) as Page, index % PAGE_ROWS)) index++;
    return index;
  }

  /** The page that holds the partition, or would. */
  pageOf(index: number): Page | undefined {
    return index < PAGE_ROWS ? this.#firstPage : this.#laterPages[Math.floor(index / PAGE_ROWS) - 1];
  }

  /** Puts a page in place of `pageOf(index)`. It may add rows, but must start or end no reassignment. */
  withPage(index: number, page: Page): PartitionTable {
    const number = Math.floor(index / PAGE_ROWS);
    const size = Math.max(this.size, number * PAGE_ROWS + rowCountOf(page));
    return number === 0
      ? new PartitionTable(page, this.#laterPages, size, this.#movingCount)
      : new PartitionTable(this.#firstPage, this.#laterPages.toSpliced(number - 1, 1, page), size, this.#movingCount);
  }

  /** Replaces partitions, and adds those past the end, which must leave no gap. */
  with(changes: ReadonlyMap<number, Partition>): PartitionTable {
    if (changes.size === 0) return this;
    let size = this.size;
    while (changes.has(size)) size++;
    const pages = [this.#firstPage, ...this.#laterPages];
    const rowsOf = (number: number): number => Math.min(PAGE_ROWS, size - number * PAGE_ROWS);

    const widths = new Map<number, number>();
    for (const [index, { replicas, isr }] of changes) {
      invariant(index >= 0 && index < size, `partition ${index} leaves a gap after the first ${size}`);
      const number = Math.floor(index / PAGE_ROWS);
      const page = pages[number];
      const width = widths.get(number) ?? (page ? cell(page, 0) : 0);
      widths.set(number, Math.max(width, replicas.length, isr.length));
    }
    const opened = new Map<number, OpenPage>();
    for (const [number, width] of widths) opened.set(number, openCopy(pages[number], rowsOf(number), width));
    let movingCount = this.#movingCount;
    for (const [index, partition] of changes) {
      if (this.#movingCount > 0 && this.get(index)?.reassignment) movingCount--;
      if (partition.reassignment) movingCount++;
      writeRow(opened.get(Math.floor(index / PAGE_ROWS)) as OpenPage, index % PAGE_ROWS, partition);
    }
    for (const [number, page] of opened) pages[number] = narrowed(page.seal(rowsOf(number)));
    const laterPages = pages.length > 1 ? (pages.slice(1) as Page[]) : this.#laterPages;
    return new PartitionTable(pages[0], laterPages, size, movingCount);
  }
}
