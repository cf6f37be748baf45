import type { Address } from "../../src/base/address.ts";
import { splitList } from "../../src/base/settings.ts";
import type { Dial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { errorNameOf } from "../../src/protocol/error-codes.ts";
import type { VersionRange } from "../../src/protocol/message.ts";
import { AllocateProducerIds } from "../../src/protocol/messages/allocate-producer-ids.ts";
import { AlterPartition } from "../../src/protocol/messages/alter-partition.ts";
import { DescribeConfigs, ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { LeaderAndIsr } from "../../src/protocol/messages/leader-and-isr.ts";
import { layersOf, type SettingLayers } from "./setting-layers.ts";

/** As finely as ApiVersions tells them apart. A broker does not say its release. */
export const RELEASE_RANGES = ["2.7 or older", "2.8", "3.0", "3.1", "3.2", "3.3", "3.4", "3.5 to 3.9"] as const;
export type ReleaseRange = (typeof RELEASE_RANGES)[number];

export function isAtLeast(release: ReleaseRange, wanted: ReleaseRange): boolean {
  return RELEASE_RANGES.indexOf(release) >= RELEASE_RANGES.indexOf(wanted);
}

export interface BrokerProbe {
  readonly brokerId: number;
  /** Undefined for a broker that is not in ZooKeeper mode. */
  readonly release: ReleaseRange | undefined;
  /** `inter.broker.protocol.version` as the broker gives it, such as `2.8.1` or `3.9-IV0`. */
  readonly protocolVersion: string | undefined;
  /** The values in force, defaults included. Secrets and unset keys are absent. */
  readonly settings: ReadonlyMap<string, string>;
  readonly layers: SettingLayers;
}

const TIMEOUT_MS = 10_000;

/** Rejects with a NetworkError if the broker cannot be reached, will not answer, or is another broker. */
export async function probeBroker(dial: Dial, address: Address, brokerId: number): Promise<BrokerProbe> {
  const client = dial(address);
  try {
    const release = releaseOf(await client.versions(TIMEOUT_MS));
    const resource = { resourceType: ResourceType.BROKER, resourceName: String(brokerId), configurationKeys: null };
    const request = { resources: [resource], includeSynonyms: true };
    const [result] = (await client.call(DescribeConfigs, request, { timeoutMs: TIMEOUT_MS })).results;
    if (result?.errorCode !== 0) {
      const why = result ? `${errorNameOf(result.errorCode)}, ${result.errorMessage ?? "no detail"}` : "an empty reply";
      throw new NetworkError(address, `it will not describe broker ${brokerId} (${why})`);
    }
    const settings = new Map(result.configs.flatMap(({ name, value }) => (value ? [[name, value] as const] : [])));
    return {
      brokerId,
      release,
      protocolVersion: settings.get("inter.broker.protocol.version"),
      settings,
      layers: layersOf(result.configs),
    };
  } finally {
    client.close();
  }
}

/** Why the bridge cannot drive this broker, as a clause that follows "broker 1". Undefined if it can. */
export function unsupportedReason(probe: BrokerProbe): string | undefined {
  if (probe.release === undefined) return "is not in ZooKeeper mode";
  if (!isAtLeast(probe.release, "2.8")) return `runs Kafka ${probe.release}, and Pontoon supports 2.8 to 3.9`;
  // 2.8-IV0 is the one step of 2.8 whose control requests lack topic ids.
  if (!hasProtocol(probe, 2, 8) || /^2\.8\b.*-IV0$/.test(probe.protocolVersion ?? "")) {
    return `has inter.broker.protocol.version ${probe.protocolVersion ?? "unset"}, and Pontoon needs 2.8 or later`;
  }
  return undefined;
}

/** Whether the broker's protocol version is this one or later. */
export function hasProtocol({ protocolVersion }: BrokerProbe, major: number, minor: number): boolean {
  const match = /^(\d+)\.(\d+)/.exec(protocolVersion ?? "");
  return match !== null && (Number(match[1]) - major || Number(match[2]) - minor) >= 0;
}

export function hasSeveralLogDirs({ settings }: BrokerProbe): boolean {
  return splitList(settings.get("log.dirs") ?? settings.get("log.dir") ?? "").length > 1;
}

export function releaseOf(versions: ReadonlyMap<number, VersionRange>): ReleaseRange | undefined {
  const leaderAndIsr = versions.get(LeaderAndIsr.key)?.max;
  const alterPartition = versions.get(AlterPartition.key)?.max ?? 0;
  if (leaderAndIsr === undefined) return undefined;
  if (leaderAndIsr < 5) return "2.7 or older";
  if (!versions.has(AllocateProducerIds.key)) return "2.8";
  if (leaderAndIsr === 5) return (versions.get(Fetch.key)?.max ?? 0) < 13 ? "3.0" : "3.1";
  if (leaderAndIsr === 6) return alterPartition < 2 ? "3.2" : "3.3";
  return alterPartition < 3 ? "3.4" : "3.5 to 3.9";
}
