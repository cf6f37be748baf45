import type { Image } from "../../src/metadata/image.ts";
import type { ObserverAccess } from "../../src/raft/quorum.ts";
import { isMirrored, stateOf } from "../mirror/state.ts";

/**
 * A stock broker sets aside every partition that its first image lacks. So it gets nothing until its registration is
 * released, by which time the claim is persistent and its legacy self is gone, and no image from before that.
 */
export function observerAccessOf(replicaId: number, released: Image): ObserverAccess {
  const { stage, importEndOffset } = stateOf(released);
  const broker = released.brokers.get(replicaId);
  const isUpgraded = broker?.vouched === false;
  if (stage !== "finalized" && !(isUpgraded && isMirrored(stage))) return { admitted: false };
  const joinedOffset = isUpgraded ? broker.firstEpoch : 0n;
  return { admitted: true, floorOffset: (joinedOffset > importEndOffset ? joinedOffset : importEndOffset) + 1n };
}
