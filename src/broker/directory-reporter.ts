// Tells the controller where this broker's replicas are, and which of them a failed directory took with it. It works
// from the difference between the image and the disks, so a report that is lost is simply made again.
import { delay } from "../base/clock.ts";
import { Wakeup } from "../base/concurrency.ts";
import { OperatorError } from "../base/errors.ts";
import { groupBy } from "../base/group-by.ts";
import type { Uuid } from "../base/uuid.ts";
import { Directory, directoryNumber } from "../metadata/directories.ts";
import { EMPTY_IMAGE, type Image, metadataLevelOf, type Topic } from "../metadata/image.ts";
import type { Release } from "../metadata/ledger.ts";
import { MetadataLevel } from "../metadata/metadata-version.ts";
import type { ReplicaTest } from "../metadata/partition-page.ts";
import type { Partition } from "../metadata/partition-table.ts";
import { isReliedOn } from "../metadata/replica-state.ts";
import { NetworkError } from "../network/connection.ts";
import { ErrorCode } from "../protocol/error-codes.ts";
import { AssignReplicasToDirs } from "../protocol/messages/assign-replicas-to-dirs.ts";
import type { LogDirectoryStatus, LogStore } from "../storage/log-store.ts";
import type { BrokerContext } from "./context.ts";
import { partitionIdOf } from "./replicas/holdings.ts";

const MAX_MOVES_PER_REQUEST = 2_000;
const VISITS_PER_TURN = 5_000;
/** A partition's first write chooses its directory, and is noticed this much later at most. */
const CHECK_INTERVAL_MS = 30_000;
const RETRY_MS = 200;
const MAX_NAMES_LOGGED = 20;

interface Move {
  readonly directoryId: Uuid;
  readonly topicId: Uuid;
  readonly index: number;
}

export class DirectoryReporter {
  readonly #context: BrokerContext;
  readonly #logs: LogStore;
  readonly #wakeup = new Wakeup();
  readonly #closing = new AbortController();
  /** Kept only if a directory could not be opened, since any replica of that time may be in it. */
  #imageAtStart: Image | undefined;
  /** A partition whose replica here is marked as lost has changed since the last report began. */
  #hasMarksToReview = false;

  constructor(context: BrokerContext, logs: LogStore) {
    this.#context = context;
    this.#logs = logs;
    logs.onMoved(this.checkSoon);
  }

  readonly checkSoon = this.#wakeup.raise;

  /** Before the parts get the release. */
  apply({ before, after, delta }: Release): void {
    const lost = directoryNumber(Directory.LOST);
    const isMark: ReplicaTest = (id, directory) => directory === lost && id === this.#context.nodeId;
    for (const [name, { partitions }] of delta.topics) {
      const table = after.topics.get(name)?.partitions;
      if (!table) continue;
      for (const index of partitions) {
        this.#hasMarksToReview ||= index < table.size && table.firstHolding(index, index + 1, isMark) === index;
      }
    }
    if (this.#hasMarksToReview) this.checkSoon();
    if (!this.#hasFailures) return;
    if (before === EMPTY_IMAGE) this.#imageAtStart = after;
    if (delta.topics.size > 0) this.checkSoon();
  }

  directoryOf(topic: Topic, index: number, { replicas, directories }: Partition): Uuid {
    const { nodeId } = this.#context;
    const logged = directories[replicas.indexOf(nodeId)] ?? Directory.MIGRATING;
    if (!this.#imageAtStart || !isUndecided(logged)) return logged;
    const old = this.#imageAtStart.topics.get(topic.name);
    const isOld = old?.id === topic.id && old.partitions.get(index)?.replicas.includes(nodeId);
    return isOld ? Directory.MIGRATING : Directory.UNASSIGNED;
  }

  #isMarkedLost(partition: Partition | undefined): boolean {
    return partition?.directories[partition.replicas.indexOf(this.#context.nodeId)] === Directory.LOST;
  }

  get #hasFailures(): boolean {
    return this.#logs.directories.some(({ isOnline }) => !isOnline);
  }

  /** Resolves once the controller knows the present state, and goes on to report later ones. */
  async start(): Promise<void> {
    await this.#report({ isFirst: true });
    this.#run().catch((error: unknown) => {
      if (!this.#closing.signal.aborted) this.#context.onFatal(error);
    });
  }

  close(): void {
    this.#closing.abort();
  }

  async #run(): Promise<void> {
    for (;;) {
      const cancel = this.#context.clock.after(CHECK_INTERVAL_MS, this.checkSoon);
      await this.#wakeup.wait(this.#closing.signal).finally(cancel);
      await this.#report({ isFirst: false });
    }
  }

  async #report({ isFirst }: { isFirst: boolean }): Promise<void> {
    const { clock, image } = this.#context;
    const hasIds = metadataLevelOf(image()) >= MetadataLevel.DIRECTORIES;
    const mayHaveMoves = hasIds && (isFirst || this.#logs.directories.length > 1);
    const hasFaults = this.#hasFailures || this.#hasMarksToReview;
    if (!hasFaults && !mayHaveMoves) return;
    this.#hasMarksToReview = false;
    const awaited: string[] = [];
    const moves: Move[] = [];
    let visits = 0;
    let { directories } = this.#logs;
    const mayBeWrong = mayBeLoggedWrongly(this.#context.nodeId, directories);
    for (const name of image().topics.keys()) {
      for (let index = 0, topic = image().topics.get(name); topic && index < topic.partitions.size; index++) {
        const isWorthALook =
          (isFirst || hasFaults || this.#logs.has(name, index)) &&
          topic.partitions.firstHolding(index, index + 1, mayBeWrong) === index;
        const partition = isWorthALook ? topic.partitions.get(index) : undefined;
        const directoryId = partition && this.#correctionOf(topic, index, partition, directories, hasIds);
        if (directoryId) moves.push({ directoryId, topicId: topic.id, index });
        else if (isFirst && this.#isMarkedLost(partition)) awaited.push(`${name}-${index}`);
        if (++visits % VISITS_PER_TURN !== 0 && moves.length < MAX_MOVES_PER_REQUEST) continue;
        await (moves.length < MAX_MOVES_PER_REQUEST ? delay(clock, 0) : this.#send(moves.splice(0)));
        this.#closing.signal.throwIfAborted();
        topic = image().topics.get(name);
        ({ directories } = this.#logs);
      }
    }
    if (moves.length > 0) await this.#send(moves);
    if (awaited.length === 0) return;
    const fix =
      "Stop this broker and bring its disk back. If that is gone for good, start the other replicas and run " +
      "kafka-leader-election --election-type unclean, which loses what only this broker had.";
    this.#context.logger.warn(
      { count: awaited.length, partitions: awaited.slice(0, MAX_NAMES_LOGGED), fix },
      "these partitions stay offline: this broker was their last in-sync replica, and has started without their data",
    );
  }

  /** What the image should say of this broker's replica, if it does not yet. */
  #correctionOf(
    topic: Topic,
    index: number,
    partition: Partition,
    directories: readonly LogDirectoryStatus[],
    hasIds: boolean,
  ): Uuid | undefined {
    const slot = partition.replicas.indexOf(this.#context.nodeId);
    const logged = partition.directories[slot] ?? Directory.MIGRATING;
    const isOpen = isUndecided(logged);
    if (isOpen && !this.#logs.has(topic.name, index) && directories.every(({ isOnline }) => isOnline)) return undefined;

    const log = this.#logs.peek(partitionIdOf(topic, index), this.directoryOf(topic, index, partition));
    const isInOnlineDirectory = directories.some(({ id, isOnline }) => isOnline && id === logged);
    // A replica that is logged in a directory that is not online counts as offline already.
    if (!log.isOnline) return isOpen || isInOnlineDirectory ? Directory.LOST : undefined;
    if (logged === Directory.LOST) {
      const { nodeId, image } = this.#context;
      const mayBeOld = image()
        .brokers.get(nodeId)
        ?.newDirs.some((id) => id === log.directoryId);
      if ((!log.isOnDisk || mayBeOld) && isReliedOn(partition, nodeId)) return undefined;
      return hasIds ? log.directoryId : Directory.MIGRATING;
    }
    const isUnwritten = !log.isOnDisk;
    if (!hasIds || (isOpen && isUnwritten) || log.directoryId === logged) return undefined;
    return log.directoryId;
  }

  /** A replica that is refused has been deleted or moved, so only the request as a whole is tried again. */
  async #send(moves: readonly Move[]): Promise<void> {
    const context = this.#context;
    const directories = groupBy(moves, (move) => move.directoryId).map(([id, inDirectory]) => ({
      id,
      topics: groupBy(inDirectory, (move) => move.topicId).map(([topicId, inTopic]) => ({
        topicId,
        partitions: inTopic.map(({ index }) => ({ partitionIndex: index })),
      })),
    }));
    const request = { brokerId: context.nodeId, brokerEpoch: context.brokerEpoch(), directories };
    for (;;) {
      try {
        const { errorCode } = await context.callController(AssignReplicasToDirs, request);
        if (errorCode === ErrorCode.UNSUPPORTED_VERSION && this.#hasFailures) throw unreportable(this.#logs);
        if (errorCode === ErrorCode.NONE || errorCode === ErrorCode.UNSUPPORTED_VERSION) return;
      } catch (error) {
        if (!(error instanceof NetworkError)) throw error;
      }
      await delay(context.clock, RETRY_MS, this.#closing.signal);
      this.#closing.signal.throwIfAborted();
    }
  }
}

/** Only by stopping can the broker have its leaderships moved off the failed directory. */
function unreportable({ directories }: LogStore): OperatorError {
  const failed = directories.filter(({ isOnline }) => !isOnline).map(({ path }) => path);
  return new OperatorError(
    `${failed.join(", ")} has failed, which Apache's controllers cannot be told below metadata.version ${MetadataLevel.DIRECTORIES}.`,
    `Mend the disk, or raise metadata.version to ${MetadataLevel.DIRECTORIES}, and start the broker again.`,
  );
}

/** Picks the broker's replicas, less those that the image cannot have wrong because there is only one directory. */
function mayBeLoggedWrongly(brokerId: number, directories: readonly LogDirectoryStatus[]): ReplicaTest {
  const only = directories.length === 1 ? directories[0]?.id : undefined;
  const right = only ? [only, Directory.MIGRATING, Directory.UNASSIGNED].map(directoryNumber) : [];
  return (id, directory) => id === brokerId && !right.includes(directory);
}

function isUndecided(directoryId: Uuid): boolean {
  return directoryId === Directory.MIGRATING || directoryId === Directory.UNASSIGNED;
}
