// The batches that brokers write on a transactional producer's behalf.
import { AT, ATTRIBUTE, encodeBatch, sealBatch } from "./record-batch.ts";

export interface ProducerEpoch {
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

/** Ends a producer's transaction on one partition. */
export interface Marker extends ProducerEpoch {
  readonly isCommit: boolean;
  readonly coordinatorEpoch: number;
}

const NO_SEQUENCE = -1;

/** Changes the batch in place. Its sequence means nothing, but Kafka's cleaner fails on a negative one. */
export function asTransactional(batch: Buffer, producer: ProducerEpoch): Buffer {
  return withProducer(batch, producer, 0);
}

/** The key is an int16 version and an int16 type, and the value an int16 version and the coordinator's epoch. */
export function encodeMarker(marker: Marker, timestampMs: bigint): Buffer {
  const key = Buffer.alloc(4);
  key.writeInt16BE(marker.isCommit ? 1 : 0, 2);
  const value = Buffer.alloc(6);
  value.writeInt32BE(marker.coordinatorEpoch, 2);
  return withProducer(encodeBatch([{ key, value }], timestampMs, true), marker, NO_SEQUENCE);
}

function withProducer(batch: Buffer, { producerId, producerEpoch }: ProducerEpoch, baseSequence: number): Buffer {
  batch.writeInt16BE(batch.readInt16BE(AT.attributes) | ATTRIBUTE.transactional, AT.attributes);
  batch.writeBigInt64BE(producerId, AT.producerId);
  batch.writeInt16BE(producerEpoch, AT.producerEpoch);
  batch.writeInt32BE(baseSequence, AT.baseSequence);
  return sealBatch(batch);
}
