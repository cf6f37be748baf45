// Puts a controller's listeners behind its authorizer and its quota on mutations.
import type { Clock } from "../base/clock.ts";
import type { Logger } from "../base/logger.ts";
import type { AclTable } from "../metadata/acls.ts";
import { type Image, metadataLevelOf } from "../metadata/image.ts";
import type { Protect } from "../network/dispatch.ts";
import { Authorizer } from "../security/acls/authorizer.ts";
import { BROKER_GUARDS, CONTROLLER_GUARDS, type Guards, guarded } from "../security/guards/guarded.ts";
import { MutationQuota } from "../security/quotas/mutations.ts";
import type { NodeConfig } from "./config.ts";

export interface ControllerAccessOptions {
  readonly config: NodeConfig;
  readonly clock: Clock;
  readonly logger: Logger;
  /** After a restart the released image can be far behind this one, and could still have an ACL that was deleted. */
  readonly committed: () => Image;
  /** -1 while unknown. */
  readonly highWatermark: () => bigint;
  /** False while the cluster's ACLs are elsewhere, as before an import. */
  readonly isWhole: (image: Image) => boolean;
}

export interface ControllerAccess {
  readonly authorizer: Authorizer | undefined;
  /** With the quorum's log, at some time since the start. */
  readonly hasCaughtUp: () => boolean;
  readonly protectAsController: Protect;
  /** For a listener that clients take for a broker's. */
  readonly protectAsBroker: Protect;
}

export function controllerAccess(options: ControllerAccessOptions): ControllerAccess {
  const { config, clock, logger, committed, highWatermark, isWhole } = options;
  const { access, defaultPartitions } = config.controller;
  let wasCaughtUp = false;
  const hasCaughtUp = (): boolean => {
    wasCaughtUp ||= highWatermark() > 0n && committed().endOffset >= highWatermark();
    return wasCaughtUp;
  };
  const acls = (): AclTable | undefined => {
    const image = committed();
    return hasCaughtUp() && metadataLevelOf(image) > 0 && isWhole(image) ? image.access.acls : undefined;
  };
  const authorizer = access.authorizer && new Authorizer({ config: access.authorizer, acls, clock, logger });
  const mutations = new MutationQuota({ image: committed, defaultPartitions, windows: access.mutationWindows, clock });
  const createsTopics = config.settings.boolean("auto.create.topics.enable", true);
  const protectBy =
    (guards: Guards): Protect =>
    (routes) =>
      guarded(mutations.around(routes), { authorizer, guards, image: committed, createsTopics: () => createsTopics });
  return {
    authorizer,
    hasCaughtUp,
    protectAsController: protectBy(CONTROLLER_GUARDS),
    protectAsBroker: protectBy(BROKER_GUARDS),
  };
}
