import { z } from "zod";
import { formatListener, type Listener, parseListener } from "../../src/base/address.ts";
import type { Image } from "../../src/metadata/image.ts";
import { decodeJson } from "../zookeeper/json.ts";
import { Paths } from "../zookeeper/paths.ts";
import { phaseOf, stateOf, upgradedBrokers } from "./state.ts";

/** Who holds a claim. */
export interface Claimant {
  readonly logIdentity: string;
  readonly raftEpoch: number;
  /** The marker is live while this equals `/controller_epoch`. */
  readonly controllerEpoch: number;
}

/** The `/pontoon` znode. */
export interface Marker extends Claimant {
  /** ZooKeeper holds every record below this offset. It is a batch boundary, and never falls. */
  readonly offset: bigint;
  readonly phase: string;
}

const markerSchema = z.object({
  logIdentity: z.string(),
  raftEpoch: z.int(),
  controllerEpoch: z.int(),
  offset: z
    .string()
    .regex(/^\d{1,18}$/)
    .transform(BigInt),
  phase: z.string(),
});

export function decodeMarker(data: Buffer): Marker {
  return decodeJson(Paths.marker, data, markerSchema);
}

const endpointSchema = z
  .string()
  .transform(parseListener)
  .pipe(z.custom<Listener>(Boolean, "expected NAME://host:port"));
const upgradedSchema = z.object({
  upgradedBrokers: z.array(z.object({ id: z.int(), endpoints: z.array(endpointSchema) })),
});

export function upgradedBrokersIn(data: Buffer): { id: number; endpoints: Listener[] }[] {
  return decodeJson(Paths.marker, data, upgradedSchema).upgradedBrokers;
}

/** Says that ZooKeeper holds this image. */
export function encodeMarker({ logIdentity, raftEpoch, controllerEpoch }: Claimant, image: Image): Buffer {
  const marker = {
    version: 1,
    logIdentity,
    raftEpoch,
    controllerEpoch,
    offset: String(image.endOffset),
    phase: stateOf(image).stage === "finalizing" ? "finalized" : phaseOf(image),
    // They have no znodes, so this is how someone without the quorum can tell whether one still runs.
    upgradedBrokers: upgradedBrokers(image).map(({ id, endpoints }) => ({
      id,
      endpoints: endpoints.map(formatListener),
    })),
  };
  return Buffer.from(JSON.stringify(marker));
}
