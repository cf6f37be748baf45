// What the leaders of partitions and the coordinators of transactions ask of each other.
import type { Marker, ProducerEpoch } from "../../protocol/transactional-batch.ts";
import type { TopicPartition } from "../placement.ts";

export interface TransactionalProducer extends ProducerEpoch {
  readonly transactionalId: string;
}

/** A producer's word that a partition is part of its open transaction. */
export interface Claim extends TopicPartition {
  readonly producer: TransactionalProducer;
}

export interface AddressedMarker extends TopicPartition {
  readonly marker: Marker;
}

export interface MarkerWriter {
  /** For a partition that this broker leads. Resolves to the code that WriteTxnMarkers gives. */
  writeMarker(addressed: AddressedMarker): Promise<number>;
}
