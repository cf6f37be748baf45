import type { Uuid } from "../../base/uuid.ts";
import { Directory } from "../../metadata/directories.ts";
import { metadataLevelOf, type Topic, topicById } from "../../metadata/image.ts";
import { MetadataLevel } from "../../metadata/metadata-version.ts";
import type { Partition } from "../../metadata/partition-table.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { AssignReplicasToDirs } from "../../protocol/messages/assign-replicas-to-dirs.ts";
import type { PartitionId } from "../../storage/data-log.ts";
import { groupBy } from "./group-by.ts";
import { type Holdings, partitionIdOf } from "./holdings.ts";
import { Outbox } from "./outbox.ts";

/** Tells the controller which directory holds each replica, so that it knows what to move when one fails. */
export class DirectoryReports {
  readonly #holdings: Holdings;
  readonly #outbox: Outbox<PartitionId>;

  constructor(holdings: Holdings, closed: AbortSignal) {
    this.#holdings = holdings;
    this.#outbox = new Outbox(holdings.context, closed, (partitions) => this.#deliver(partitions));
  }

  check(topic: Topic, index: number, partition: Partition): void {
    if (this.#correction(topic, index, partition)) this.#outbox.add(partitionIdOf(topic, index));
  }

  /** The directory to report, if the image has another. */
  #correction(topic: Topic, index: number, partition: Partition | undefined): Uuid | undefined {
    const holdings = this.#holdings;
    if (!holdings.holds(partition) || metadataLevelOf(holdings.image) < MetadataLevel.DIRECTORIES) return undefined;
    const assigned = holdings.assignedDirectory(partition);
    const isUnknown = assigned === Directory.MIGRATING || assigned === Directory.UNASSIGNED;
    // A broker whose only directory fails is fenced as a whole.
    if (isUnknown && holdings.logs.directories.length === 1) return undefined;
    const actual = holdings.logOf(topic, index, partition).directoryId ?? (isUnknown ? Directory.LOST : assigned);
    return actual === assigned ? undefined : actual;
  }

  async #deliver(partitions: PartitionId[]): Promise<PartitionId[]> {
    const { context, image } = this.#holdings;
    const reports = partitions.flatMap(({ topicId, index }) => {
      const topic = topicById(image, topicId);
      const directoryId = topic && this.#correction(topic, index, topic.partitions.get(index));
      return directoryId ? [{ directoryId, topicId, index }] : [];
    });
    if (reports.length === 0) return [];
    const { errorCode } = await context.callController(AssignReplicasToDirs, {
      brokerId: context.nodeId,
      brokerEpoch: context.brokerEpoch(),
      directories: groupBy(reports, (report) => report.directoryId).map(([id, inDirectory]) => ({
        id,
        topics: groupBy(inDirectory, (report) => report.topicId).map(([topicId, ofTopic]) => ({
          topicId,
          partitions: ofTopic.map(({ index }) => ({ partitionIndex: index })),
        })),
      })),
    });
    // A partition is refused only when it is no longer here.
    return errorCode === ErrorCode.NONE ? [] : partitions;
  }
}
