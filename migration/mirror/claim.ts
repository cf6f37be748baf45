// Holding `/controller` exactly as a ZooKeeper-mode controller would, so that no broker restarts to begin or to go back.
import type { Clock } from "../../src/base/clock.ts";
import type { Image } from "../../src/metadata/image.ts";
import { Paths } from "../zookeeper/paths.ts";
import {
  decodeClusterId,
  decodeControllerEpoch,
  encodeController,
  encodeControllerEpoch,
} from "../zookeeper/znodes.ts";
import {
  ANY_VERSION,
  MAX_MULTI_BYTES,
  type Operation,
  operationBytes,
  type Znode,
  type ZooKeeper,
} from "../zookeeper/zookeeper.ts";
import { BridgeStopped, ClaimLost } from "./errors.ts";
import { type Claimant, decodeMarker, encodeMarker, type Marker } from "./marker.ts";
import { stateOf, upgradedBrokers } from "./state.ts";

/** Who controls the cluster, as ZooKeeper has it. */
export interface Seat {
  readonly clusterId: string | undefined;
  readonly controllerEpoch: number;
  readonly marker: Marker | undefined;
  readonly znodes: Readonly<Record<"controller" | "epoch" | "marker", Znode | undefined>>;
}

export async function readSeat(zookeeper: ZooKeeper): Promise<Seat> {
  await zookeeper.sync();
  const paths = [Paths.marker, Paths.controllerEpoch, Paths.controller, Paths.clusterId];
  const [marker, epoch, controller, cluster] = await zookeeper.getMany(paths);
  return {
    clusterId: cluster && decodeClusterId(Paths.clusterId, cluster.data),
    controllerEpoch: epoch ? decodeControllerEpoch(Paths.controllerEpoch, epoch.data) : 0,
    marker: marker && decodeMarker(marker.data),
    znodes: { controller, epoch, marker },
  };
}

/** Operations that must happen together. */
export type Group = readonly Operation[];

interface ClaimOptions extends Omit<Claimant, "controllerEpoch"> {
  readonly zookeeper: ZooKeeper;
  readonly nodeId: number;
  readonly clock: Clock;
}

/**
 * While every broker is legacy, the claim is ephemeral: if the quorum dies, Kafka elects its own controller. That would
 * drop upgraded brokers from every ISR, so with one registered the claim is persistent.
 */
function mustPersist(image: Image): boolean {
  return upgradedBrokers(image).length > 0 || stateOf(image).stage === "finalizing";
}

export class Claim implements Claimant {
  readonly zookeeper: ZooKeeper;
  readonly logIdentity: string;
  readonly raftEpoch: number;
  readonly controllerEpoch: number;
  readonly nodeId: number;
  readonly #clock: Clock;
  /** Leads every multi. Whoever becomes controller next raises the version that it checks. */
  readonly #fence: Operation & { readonly version: number };
  #persistent: boolean;

  /** Undefined if the seat changed since it was read. ZooKeeper must hold the image. */
  static async take(options: ClaimOptions, seat: Seat, released: Image): Promise<Claim | undefined> {
    const claim = new Claim(options, seat, mustPersist(released));
    const { controller, epoch, marker } = seat.znodes;
    const { ok } = await options.zookeeper.multi([
      put(Paths.controllerEpoch, encodeControllerEpoch(claim.controllerEpoch), epoch),
      ...(controller ? [{ type: "delete", path: Paths.controller, version: controller.version } as const] : []),
      claim.#createController(claim.#persistent),
      put(Paths.marker, encodeMarker(claim, released), marker),
    ]);
    return ok ? claim : undefined;
  }

  private constructor(
    { zookeeper, nodeId, clock, logIdentity, raftEpoch }: ClaimOptions,
    seat: Seat,
    persistent: boolean,
  ) {
    this.zookeeper = zookeeper;
    this.nodeId = nodeId;
    this.logIdentity = logIdentity;
    this.raftEpoch = raftEpoch;
    this.controllerEpoch = seat.controllerEpoch + 1;
    this.#clock = clock;
    this.#fence = { type: "check", path: Paths.controllerEpoch, version: (seat.znodes.epoch?.version ?? -1) + 1 };
    this.#persistent = persistent;
  }

  /** Whether `/controller_epoch`, as just read, is still this claim's. */
  isCurrent(epoch: Znode | undefined): boolean {
    return epoch?.version === this.#fence.version;
  }

  /** Writes the groups in order, in as few multis as hold them. False if one met a conflict; those before it stand. */
  async write(groups: Iterable<Group>): Promise<boolean> {
    const { packedBytes = MAX_MULTI_BYTES } = this.zookeeper;
    let multi: Operation[] = [];
    let bytes = 0;
    for (const group of groups) {
      const groupBytes = group.reduce((sum, operation) => sum + operationBytes(operation), 0);
      if (operationBytes(this.#fence) + groupBytes > MAX_MULTI_BYTES) throw tooLarge(group);
      if (multi.length > 0 && operationBytes(this.#fence) + bytes + groupBytes > packedBytes) {
        if (!(await this.#multi(multi))) return false;
        multi = [];
        bytes = 0;
      }
      multi.push(...group);
      bytes += groupBytes;
    }
    return multi.length === 0 || this.#multi(multi);
  }

  /** As `write`, and last of all moves the marker to the image. */
  async writeUpTo(image: Image, groups: readonly Group[]): Promise<boolean> {
    const persistent = mustPersist(image);
    const last: Operation[] = [
      { type: "set", path: Paths.marker, data: encodeMarker(this, image), version: ANY_VERSION },
    ];
    if (persistent !== this.#persistent) last.push(remove(Paths.controller), this.#createController(persistent));
    if (!(await this.write([...groups, last]))) return false;
    this.#persistent = persistent;
    return true;
  }

  /** Kafka's brokers then elect one of themselves. `/controller_epoch` stays, as it must never fall. */
  async handBack(): Promise<void> {
    await this.write([[remove(Paths.marker), remove(Paths.controller)]]);
  }

  async #multi(operations: readonly Operation[]): Promise<boolean> {
    const fenced = [this.#fence, ...operations];
    const result = await this.zookeeper.multi(fenced);
    if (result.ok) return true;
    const path = fenced[result.index]?.path;
    if (path === Paths.controllerEpoch || path === Paths.controller || path === Paths.marker) {
      throw new ClaimLost(`${path} was changed by someone else`);
    }
    return false;
  }

  #createController(persistent: boolean): Operation {
    const data = encodeController(this.nodeId, this.#clock.wallMs());
    return { type: "create", path: Paths.controller, data, mode: persistent ? undefined : "ephemeral" };
  }
}

function tooLarge(group: Group): BridgeStopped {
  const largest = group.reduce((a, b) => (operationBytes(a) >= operationBytes(b) ? a : b));
  return new BridgeStopped(
    `${largest.path} is too large to be written: ZooKeeper takes ${MAX_MULTI_BYTES} bytes at a time.`,
    "Make it smaller with Kafka's tools, or roll back.",
  );
}

/** Creates the znode, or replaces exactly the one that was read. */
export function put(path: string, data: Buffer, read: Znode | undefined): Operation {
  return read ? { type: "set", path, data, version: read.version } : { type: "create", path, data };
}

export function remove(path: string): Operation {
  return { type: "delete", path, version: ANY_VERSION };
}
