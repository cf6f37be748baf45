// A legacy broker's answer to LeaderAndIsr is the only word on which of its replicas are in a failed log directory.
// They are marked as lost in the log, and so leave their ISRs, until an answer says that they are back.
import { decideEach, type Slices } from "../../src/controller/decision.ts";
import { moveDirectory, repairAll } from "../../src/controller/elections.ts";
import type { Leadership } from "../../src/controller/leadership.ts";
import { partitionChangeRecord } from "../../src/metadata/build-records.ts";
import { Directory } from "../../src/metadata/directories.ts";
import { type Broker, type Image, topicById } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import type { ResponseOf } from "../../src/protocol/message.ts";
import type { LeaderAndIsr } from "../../src/protocol/messages/leader-and-isr.ts";

interface Report {
  readonly topicId: string;
  readonly index: number;
  readonly isLost: boolean;
}

/** A broker looks at the directory before it finds that it knows the leader epoch already. */
const IS_LOST: ReadonlyMap<number, boolean> = new Map([
  [ErrorCode.KAFKA_STORAGE_ERROR, true],
  [ErrorCode.NONE, false],
  [ErrorCode.STALE_CONTROLLER_EPOCH, false],
]);

/** Resolves once the log says what the answer does, so that answers take effect in their order. */
export async function noteReplicaStates(
  leadership: Leadership,
  broker: Broker,
  answers: ResponseOf<typeof LeaderAndIsr>["topics"],
): Promise<void> {
  const news = answers
    .flatMap(({ topicId, partitionErrors }) =>
      partitionErrors.flatMap(({ partitionIndex: index, errorCode }) => {
        const isLost = IS_LOST.get(errorCode);
        return isLost === undefined ? [] : [{ topicId, index, isLost }];
      }),
    )
    .filter((report) => markRecords(leadership.ledger.working, broker, report).length > 0);
  if (news.length === 0) return;
  const lost = news.filter(({ isLost }) => isLost).length;
  const fields = { brokerId: broker.id, lost, back: news.length - lost };
  leadership.context.logger.warn(fields, "a broker has lost replicas with a log directory, or has them back");
  await leadership.decideExclusively(function* (start): Slices<void> {
    const mark = (report: Report, image: Image): { records: MetadataRecord[]; result: undefined } => ({
      records: markRecords(image, broker, report),
      result: undefined,
    });
    yield* decideEach(start, news, mark, () => undefined);
    yield* repairAll(leadership.ledger.working, leadership.config);
  });
}

function markRecords(image: Image, broker: Broker, { topicId, index, isLost }: Report): MetadataRecord[] {
  const partition = topicById(image, topicId)?.partitions.get(index);
  const slot = partition?.replicas.indexOf(broker.id) ?? -1;
  if (!partition || slot < 0 || image.brokers.get(broker.id)?.epoch !== broker.epoch) return [];
  if ((partition.directories[slot] === Directory.LOST) === isLost) return [];
  const directory = isLost ? Directory.LOST : Directory.MIGRATING;
  return [partitionChangeRecord(topicId, index, moveDirectory(image, partition, slot, directory))];
}
