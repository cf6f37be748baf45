// Which partitions a legacy broker is to be told of. They stay packed in their pages until a request is encoded.
import type { Delta } from "../../src/metadata/delta.ts";
import { Directory, directoryNumber } from "../../src/metadata/directories.ts";
import type { Image, Topic } from "../../src/metadata/image.ts";
import {
  cell,
  hasReplica,
  LEADER,
  LEADER_EPOCH,
  PAGE_ROWS,
  PARTITION_EPOCH,
  type Page,
  type ReplicaTest,
  rowStart,
} from "../../src/metadata/partition-page.ts";
import type { PartitionTable } from "../../src/metadata/partition-table.ts";
import { indexesBelow } from "../mirror/read-topics.ts";

/** A legacy broker copies all of its metadata for each UpdateMetadata, so requests are as large as is safe. */
export const MAX_PARTITIONS_PER_REQUEST = 10_000;
/** Far more than a legacy broker can serve, and at 5 MB far less than it takes in one request. */
const FIRST_REQUEST_REPLICAS = 100_000;

/** What the broker was last sent, and what has been touched since. Undefined if it has been sent nothing. */
export type Known = { readonly image: Image; readonly delta: Delta } | undefined;

/** Some of a topic's partitions, all of which have started. */
export interface Changes {
  readonly topic: Topic;
  readonly indexes: readonly number[];
  /** As the broker was last told, if it was told of this topic. */
  readonly before: PartitionTable | undefined;
}

/** In runs that each fill at most one request. */
export function* changesByRequest(known: Known, image: Image): Generator<Changes[]> {
  let run: Changes[] = [];
  let room = MAX_PARTITIONS_PER_REQUEST;
  for (const topic of known ? touchedTopics(known.delta, image) : image.topics.values()) {
    const previous = known?.image.topics.get(topic.name);
    const before = previous?.id === topic.id ? previous.partitions : undefined;
    const touched = before && known?.delta.topics.get(topic.name)?.partitions;
    let indexes = startedAmong(topic.partitions, touched ? [...touched] : indexesBelow(topic.partitions.size));
    for (; indexes.length >= room; room = MAX_PARTITIONS_PER_REQUEST) {
      yield [...run, { topic, indexes: indexes.slice(0, room), before }];
      run = [];
      indexes = indexes.slice(room);
    }
    if (indexes.length > 0) run.push({ topic, indexes, before });
    room -= indexes.length;
  }
  if (run.length > 0) yield run;
}

function* touchedTopics(delta: Delta, image: Image): Generator<Topic> {
  for (const name of delta.topics.keys()) {
    const topic = image.topics.get(name);
    if (topic) yield topic;
  }
}

function startedAmong(table: PartitionTable, indexes: number[]): number[] {
  for (const index of indexes) if (!hasStartedAt(table, index)) return indexes.filter((at) => hasStartedAt(table, at));
  return indexes;
}

/**
 * The broker's news in runs that each fill at most one LeaderAndIsr, with an empty one for each stretch of work that
 * fills none.
 *
 * A broker that has just started rewrites its file of high watermarks after its first LeaderAndIsr, with only the
 * replicas named there. Any other would start from 0. So a broker that has been sent nothing gets them in one run.
 */
export function* newsByRequest(brokerId: number, known: Known, image: Image): Generator<Changes[]> {
  const held: Changes[] = [];
  let roomInFirst = known ? 0 : FIRST_REQUEST_REPLICAS;
  for (const run of changesByRequest(known, image)) {
    for (const news of newsFor(brokerId, run)) {
      // A broker fails a request that names a topic twice.
      const earlier = held.at(-1)?.topic === news.topic ? held.pop() : undefined;
      held.push(earlier ? { ...news, indexes: earlier.indexes.concat(news.indexes) } : news);
      roomInFirst -= news.indexes.length;
    }
    yield roomInFirst > 0 ? [] : held.splice(0);
  }
  if (held.length > 0) yield held;
}

/** Those with a replica on the broker. It ignores a LeaderAndIsr that does not raise the leader epoch. */
function newsFor(brokerId: number, run: readonly Changes[]): Changes[] {
  const isOwn: ReplicaTest = (id) => id === brokerId;
  return narrowed(
    run,
    ({ topic: { partitions }, before }, index) =>
      holds(partitions, index, isOwn) &&
      cellOf(partitions, index, LEADER_EPOCH) !== cellOf(before, index, LEADER_EPOCH),
  );
}

export function notLedBy(brokerId: number, run: readonly Changes[]): Changes[] {
  return narrowed(run, ({ topic }, index) => cellOf(topic.partitions, index, LEADER) !== brokerId);
}

/** Whether the log has any of the broker's replicas among these as lost with a directory. */
export function hasLostReplica(brokerId: number, run: readonly Changes[]): boolean {
  const lost = directoryNumber(Directory.LOST);
  const isLost: ReplicaTest = (id, directory) => id === brokerId && directory === lost;
  return run.some(({ topic, indexes }) => indexes.some((index) => holds(topic.partitions, index, isLost)));
}

export function hasStartedAt(table: PartitionTable | undefined, index: number): boolean {
  return (cellOf(table, index, PARTITION_EPOCH) ?? -1) >= 0;
}

function narrowed(run: readonly Changes[], isKept: (changes: Changes, index: number) => boolean): Changes[] {
  const kept: Changes[] = [];
  for (const changes of run) {
    const indexes = changes.indexes.filter((index) => isKept(changes, index));
    if (indexes.length > 0) kept.push({ topic: changes.topic, indexes, before: changes.before });
  }
  return kept;
}

function holds(table: PartitionTable, index: number, isWanted: ReplicaTest): boolean {
  return hasReplica(table.pageOf(index) as Page, index % PAGE_ROWS, isWanted);
}

function cellOf(table: PartitionTable | undefined, index: number, field: number): number | undefined {
  const page = table && index < table.size ? table.pageOf(index) : undefined;
  return page ? cell(page, rowStart(cell(page, 0), index % PAGE_ROWS) + field) : undefined;
}
