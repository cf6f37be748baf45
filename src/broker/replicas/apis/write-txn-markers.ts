// Coordinators end transactions with it, and so does `kafka-transactions abort`. It answers once the ISRs have the
// markers. Version 2 only adds the transaction protocol's version, on which no marker depends.
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { RequestOf, ResponseDraft } from "../../../protocol/message.ts";
import { WriteTxnMarkers } from "../../../protocol/messages/write-txn-markers.ts";
import type { MarkerWriter } from "../../transactions/ports.ts";

type Wanted = RequestOf<typeof WriteTxnMarkers>["markers"][number];
type Result = NonNullable<ResponseDraft<typeof WriteTxnMarkers>["markers"]>[number];

export function writeTxnMarkersRoute(writer: MarkerWriter): Route {
  return route(WriteTxnMarkers, async ({ markers }) => ({
    markers: await Promise.all(markers.map((wanted) => writeAll(writer, wanted))),
  }));
}

async function writeAll(writer: MarkerWriter, wanted: Wanted): Promise<Result> {
  const { producerId, producerEpoch, coordinatorEpoch, transactionResult: isCommit } = wanted;
  const marker = { producerId, producerEpoch, coordinatorEpoch, isCommit };
  const hasProducer = producerId >= 0n && producerEpoch >= 0;
  const topics = wanted.topics.map(async ({ name: topic, partitionIndexes }) => {
    const partitions = partitionIndexes.map(async (partition) => ({
      partitionIndex: partition,
      errorCode: hasProducer
        ? await writer.writeMarker({ topic, partition, marker })
        : ErrorCode.INVALID_PRODUCER_EPOCH,
    }));
    return { name: topic, partitions: await Promise.all(partitions) };
  });
  return { producerId, topics: await Promise.all(topics) };
}
