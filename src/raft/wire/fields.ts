// Kafka's messages say "none" with -1 or a zero, and the core with undefined.
import { type Uuid, ZERO_UUID } from "../../base/uuid.ts";
import { readControlRecord } from "../../protocol/control-batch.ts";
import { LeaderChange, SnapshotHeader } from "../../protocol/messages/control-records.ts";
import type { Batch } from "../../protocol/record-batch.ts";
import type { EpochEnd } from "../../storage/partition-log.ts";
import type { VoterCard } from "../quorum.ts";

export function knownId(id: number): number | undefined {
  return id < 0 ? undefined : id;
}

export function knownOffset(offset: bigint): bigint | undefined {
  return offset < 0n ? undefined : offset;
}

export function knownUuid(uuid: Uuid): Uuid | undefined {
  return uuid === ZERO_UUID ? undefined : uuid;
}

/** The log's identity, if this is a snapshot's header or a leader's first batch, and Pontoon wrote it. */
export function identityIn(batch: Batch): Uuid | undefined {
  const record = readControlRecord(LeaderChange, batch) ?? readControlRecord(SnapshotHeader, batch);
  return record && knownUuid(record.logIdentity);
}

export function knownEnd(end: EpochEnd): EpochEnd | undefined {
  return end.epoch < 0 || end.endOffset < 0n ? undefined : end;
}

export function knownCard(card: VoterCard): VoterCard | undefined {
  return card.controlAddress === "" && !card.fitToLead ? undefined : card;
}

/** Every Raft message is about one partition of one topic. Undefined if this one is not. */
export function solePartition<P>(topics: readonly { readonly partitions: readonly P[] }[]): P | undefined {
  return topics.length === 1 && topics[0]?.partitions.length === 1 ? topics[0].partitions[0] : undefined;
}
