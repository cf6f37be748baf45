import { metadataLevelOf } from "../metadata/image.ts";
import { METADATA_VERSION, MetadataLevel } from "../metadata/metadata-version.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import type { Leadership } from "./leadership.ts";

const NAMES = { SCRAM: "SCRAM credentials", TOKENS: "Delegation tokens" } as const;

/** A stock broker never finishes starting on a log that has these below their level. */
export async function checkLevelAllows(feature: keyof typeof NAMES, leadership: Leadership): Promise<void> {
  leadership.checkOpen();
  const level = metadataLevelOf(leadership.ledger.working);
  if (level >= MetadataLevel[feature]) return;
  const obstacle = leadership.context.plugin.raiseLevel(leadership);
  if (obstacle === "") return;
  const message = `${NAMES[feature]} need ${METADATA_VERSION} ${MetadataLevel[feature]}, and the cluster is at ${level}.`;
  throw new KafkaError("UNSUPPORTED_VERSION", `${message} ${obstacle ?? "Raise it with kafka-features.sh upgrade."}`);
}
