// Carries a transaction's verdict to each of its partitions, however long that takes.
import { delay } from "../../base/clock.ts";
import { groupBy } from "../../base/group-by.ts";
import type { Client } from "../../network/client.ts";
import { ErrorCode, errorNameOf } from "../../protocol/error-codes.ts";
import { WriteTxnMarkers } from "../../protocol/messages/write-txn-markers.ts";
import type { Marker } from "../../protocol/transactional-batch.ts";
import type { BrokerContext } from "../context.ts";
import { byTopic } from "../placement.ts";
import { BrokerLinks, type Exchange } from "./broker-links.ts";
import type { AddressedMarker, MarkerWriter } from "./ports.ts";

/** An Apache leader waits 30 s for its ISR. */
const CALL_TIMEOUT_MS = 35_000;
const FIRST_BACKOFF_MS = 10;
const MAX_BACKOFF_MS = 500;
const FAILURES_BEFORE_WARNING = 25;

/** After the last three the partition can hold nothing of the transaction that a marker could still end. */
const FINAL_CODES: readonly number[] = [
  ErrorCode.NONE,
  ErrorCode.INVALID_PRODUCER_EPOCH,
  ErrorCode.UNSUPPORTED_FOR_MESSAGE_FORMAT,
  ErrorCode.UNSUPPORTED_VERSION,
];

export class Markers {
  readonly links: BrokerLinks<AddressedMarker>;
  readonly #context: BrokerContext;
  readonly #local: MarkerWriter;

  constructor(context: BrokerContext, local: MarkerWriter) {
    this.#context = context;
    this.#local = local;
    this.links = new BrokerLinks(context, exchangeMarkers);
  }

  /** Resolves when the partition has the marker or is deleted, or the signal aborts. */
  async deliver(addressed: AddressedMarker, signal: AbortSignal): Promise<void> {
    const { nodeId, image, clock, logger } = this.#context;
    const { topic, partition, marker } = addressed;
    for (let failures = 1; !signal.aborted; failures++) {
      // An image in which this broker coordinates has every topic that an earlier coordinator knew, unless it was deleted.
      const leader = image().topics.get(topic)?.partitions.get(partition)?.leader;
      if (leader === undefined) return;
      const code = await (leader === nodeId ? this.#local.writeMarker(addressed) : this.links.ask(leader, addressed));
      if (FINAL_CODES.includes(code)) return;
      if (failures === FAILURES_BEFORE_WARNING) {
        const fields = { topic, partition, leader, producerId: `${marker.producerId}`, problem: errorNameOf(code) };
        logger.warn(fields, "cannot end a transaction on a partition, and will keep trying");
      }
      await delay(clock, Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), MAX_BACKOFF_MS), signal);
    }
  }
}

async function exchangeMarkers(
  client: Client,
  items: readonly AddressedMarker[],
): ReturnType<Exchange<AddressedMarker>> {
  // The reply tells markers apart only by producer id. An earlier one is from a coordinator epoch that has ended.
  const latest = new Map<bigint, Marker>(items.map(({ marker }) => [marker.producerId, marker]));
  const isSent = ({ marker }: AddressedMarker): boolean => latest.get(marker.producerId) === marker;
  const markers = groupBy(items.filter(isSent), ({ marker }) => marker).map(([marker, partitions]) => ({
    producerId: marker.producerId,
    producerEpoch: marker.producerEpoch,
    coordinatorEpoch: marker.coordinatorEpoch,
    transactionResult: marker.isCommit,
    topics: byTopic(partitions).map(([name, partitionIndexes]) => ({ name, partitionIndexes })),
  }));
  const reply = await client.call(WriteTxnMarkers, { markers }, { timeoutMs: CALL_TIMEOUT_MS });
  const codes = new Map<string, number>();
  for (const { producerId, topics } of reply.markers) {
    for (const { name, partitions } of topics) {
      for (const each of partitions) codes.set(`${producerId} ${name} ${each.partitionIndex}`, each.errorCode);
    }
  }
  return (item) => (isSent(item) ? codes.get(`${item.marker.producerId} ${item.topic} ${item.partition}`) : undefined);
}
