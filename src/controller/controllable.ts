// A log that Apache's controllers have written can be in a state that Pontoon's must not act on.
import { OperatorError } from "../base/errors.ts";
import { isImplemented, requireImplemented } from "../metadata/feature-levels.ts";
import type { Image } from "../metadata/image.ts";

/** In these an active controller must also write to ZooKeeper, in Apache's way. */
const MIGRATING_STATES = [1, 2];

export function mayControl({ features, zkMigrationState }: Image): boolean {
  return isImplemented(features) && !MIGRATING_STATES.includes(zkMigrationState);
}

export function requireControllable({ features, zkMigrationState }: Image): void {
  requireImplemented(features, "The metadata log says that");
  if (!MIGRATING_STATES.includes(zkMigrationState)) return;
  throw new OperatorError(
    "The metadata log says that Apache's own migration from ZooKeeper is under way, which Pontoon cannot carry on.",
    "Run Apache Kafka on this node until that migration is finalized.",
    "refused",
  );
}
