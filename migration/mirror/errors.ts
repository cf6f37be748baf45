import { OperatorError } from "../../src/base/errors.ts";

/** `/controller`, its epoch or the marker is no longer as this leader wrote it. */
export class ClaimLost extends Error {
  override readonly name = "ClaimLost";
}

/** Ends work that the migration has moved on from. */
export class Superseded extends Error {
  override readonly name = "Superseded";
}

/** ZooKeeper holds something that the bridge must neither adopt nor overwrite. */
export class BridgeStopped extends OperatorError {}

export function topicVanished(path: string): BridgeStopped {
  return new BridgeStopped(
    `${path} was removed or replaced in ZooKeeper, but the topic was never deleted.`,
    "Put the znode back as it was, or roll back. Topics are deleted only through Kafka's API or /admin/delete_topics.",
  );
}
