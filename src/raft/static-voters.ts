import { OperatorError } from "../base/errors.ts";
import { readControlRecord } from "../protocol/control-batch.ts";
import { KRaftVersion } from "../protocol/messages/control-records.ts";
import type { Batch } from "../protocol/record-batch.ts";

/** From kraft.version 1 the log says who votes, and a node that went by its config could count a wrong majority. */
export function requireStaticVoters(batch: Batch): void {
  const level = readControlRecord(KRaftVersion, batch)?.kRaftVersion ?? 0;
  if (level > 0) throw dynamicVotersError(`The metadata log is at kraft.version ${level}`);
}

export function dynamicVotersError(finding: string): OperatorError {
  return new OperatorError(
    `${finding}, whose voters can change. Pontoon has only kraft.version 0, with controller.quorum.voters.`,
    "Run Apache Kafka on this node, since kraft.version cannot be lowered again.",
    "refused",
  );
}
