import type { Image } from "../../src/metadata/image.ts";
import type { Seat } from "../mirror/claim.ts";
import { BridgeStopped } from "../mirror/errors.ts";
import type { MigrationState } from "../mirror/state.ts";

export type SeatVerdict =
  /** ZooKeeper holds the log up to this offset. */
  | { readonly action: "claim"; readonly mirroredOffset: bigint }
  /** A later leader of this quorum has claimed, so this one is deposed and has yet to find out. */
  | { readonly action: "yield" }
  /** Someone else has controlled the cluster since. Whatever was not released must never be. */
  | { readonly action: "stand-down"; readonly reason: string; readonly mayReclaim: boolean };

export interface Candidate {
  readonly clusterId: string;
  readonly logIdentity: string;
  readonly raftEpoch: number;
  readonly state: MigrationState;
  readonly released: Image;
  readonly committed: Image;
}

/** What a leader that wants the claim should do, given who has it. Throws if ZooKeeper cannot be trusted. */
export function judgeSeat(seat: Seat, candidate: Candidate): SeatVerdict {
  const { marker } = seat;
  const { stage } = candidate.state;
  const isLive = marker?.controllerEpoch === seat.controllerEpoch;
  const isOurs = marker?.logIdentity === candidate.logIdentity;
  if (isOurs && marker.raftEpoch > candidate.raftEpoch) return { action: "yield" };
  if (stage === "handing-back") {
    if (!isOurs || !isLive) return { action: "stand-down", reason: "", mayReclaim: false };
    // The claim is written from the released image, and an older one may still have upgraded brokers.
    return { action: "claim", mirroredOffset: marker.offset <= candidate.committed.endOffset ? marker.offset : 0n };
  }

  if (seat.clusterId !== candidate.clusterId) {
    throw new BridgeStopped(
      `ZooKeeper has ${seat.clusterId ? `cluster id ${seat.clusterId}` : "no cluster id"}, but this quorum's is ${candidate.clusterId}.`,
      "Point zookeeper.connect at the ZooKeeper and chroot that the brokers use.",
    );
  }
  if (marker && isLive && !isOurs) {
    throw new BridgeStopped(
      `Another metadata log (${marker.logIdentity}) holds the claim on this cluster; this one is ${candidate.logIdentity}.`,
      "Start the controllers on the data directories that they had when the migration began.",
    );
  }
  if (stage === "importing") return { action: "claim", mirroredOffset: 0n };

  if (isOurs) checkOffset(marker.offset, candidate);
  if (isOurs && isLive) return { action: "claim", mirroredOffset: marker.offset };
  const reason = isOurs
    ? `Kafka elected its own controller (epoch ${seat.controllerEpoch}) while Pontoon did not hold /controller.`
    : "The marker /pontoon was removed from ZooKeeper, or replaced.";
  return { action: "stand-down", reason, mayReclaim: isOurs };
}

function checkOffset(mirroredOffset: bigint, { state, released, committed }: Candidate): void {
  if (mirroredOffset > committed.endOffset) {
    throw new BridgeStopped(
      `ZooKeeper holds the metadata log up to offset ${mirroredOffset}, but this log ends at ${committed.endOffset}.`,
      "The controllers' data directories are older than ZooKeeper. Start them on their latest data.",
    );
  }
  // Past the import, nothing is released but by moving the marker.
  if (released.endOffset > state.importEndOffset && mirroredOffset < released.endOffset) {
    throw new BridgeStopped(
      `ZooKeeper holds the metadata log up to offset ${mirroredOffset}, but it held it up to ${released.endOffset}.`,
      "ZooKeeper was restored from a backup. Bring back its latest data; or roll back; or, if no broker is legacy, finalize with --force.",
    );
  }
}
