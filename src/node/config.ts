import { createHash } from "node:crypto";
import { type BrokerSetting, NETWORK_SETTINGS } from "../admin/broker-settings.ts";
import { type Address, formatAddress, type Listener, parseAddress } from "../base/address.ts";
import { OperatorError } from "../base/errors.ts";
import type { Settings } from "../base/settings.ts";
import { type ControllerConfig, controllerConfigOf } from "../controller/config.ts";
import { type ListenerLimits, listenerLimitsOf } from "../network/limits.ts";
import type { Voter } from "../raft/quorum.ts";
import { callerPortOf } from "../security/callers/config.ts";

export const VOTERS_KEY = "controller.quorum.voters";
const BOOTSTRAP_KEY = "controller.quorum.bootstrap.servers";
export const CONTROL_KEY = "pontoon.control.listener";

export interface NodeConfig {
  readonly settings: Settings;
  readonly nodeId: number;
  readonly voters: readonly Voter[];
  readonly listener: Listener;
  readonly limits: ListenerLimits;
  readonly controlListener: Address;
  readonly controlWarning: string | undefined;
  /** Where others reach the control listener. */
  readonly controlAddress: string;
  readonly directory: string;
  readonly controller: ControllerConfig;
  /** Only what the config sets. */
  readonly quorumTuning: Readonly<Record<string, number>>;
}

const TUNING_KEYS = {
  fetchTimeoutMs: { key: "controller.quorum.fetch.timeout.ms", min: 100 },
  electionTimeoutMs: { key: "controller.quorum.election.timeout.ms", min: 50 },
  snapshotEveryBytes: { key: "metadata.log.max.record.bytes.between.snapshots", min: 1 },
  segmentBytes: { key: "metadata.log.segment.bytes", min: 1024 },
} as const;

/** A controller's config. In a combined node, the listeners that are not its own are the broker's. */
export function nodeConfigOf(settings: Settings, { isCombined = false } = {}): NodeConfig {
  const nodeId = settings.integer("node.id");
  const voters = votersOf(settings);
  const self = voters.find(({ id }) => id === nodeId);
  if (!self) {
    throw new OperatorError(
      `${settings.source} has node.id ${nodeId}, which is not in ${VOTERS_KEY} (${voters.map(({ id }) => id).join(", ")}).`,
      "Give the node one of those ids, or add it to the voters of every controller.",
    );
  }
  checkRules(settings, Object.entries(NETWORK_SETTINGS));
  const listener = listenerOf(settings, self, isCombined);
  const usualControl = { host: listener.host, port: listener.port + 1 };
  const { address: controlListener, warning } = callerPortOf(settings, CONTROL_KEY, usualControl, {
    hostSuffices: true,
  });
  const tuning = Object.entries(TUNING_KEYS).filter(([, { key }]) => settings.optional(key) !== undefined);
  return {
    settings,
    nodeId,
    voters,
    listener,
    limits: listenerLimitsOf(settings),
    controlListener,
    controlWarning: warning,
    controlAddress: formatAddress(reachableAt(controlListener, self)),
    directory: directoryOf(settings),
    controller: controllerConfigOf(settings, nodeId),
    quorumTuning: Object.fromEntries(tuning.map(([name, { key, min }]) => [name, settings.integer(key, { min })])),
  };
}

export function checkRules(settings: Settings, declared: Iterable<readonly [string, BrokerSetting]>): void {
  for (const [key, { rule }] of declared) {
    const value = settings.optional(key);
    if (value !== undefined && !rule.accepts(value.trim())) throw settings.invalid(key, rule.wanted);
  }
}

/** A listener on every interface is reached by the host name that the quorum knows this node by. */
export function reachableAt<T extends Address>(listener: T, self: Voter): T {
  return ["", "0.0.0.0", "::"].includes(listener.host) ? { ...listener, host: self.host } : listener;
}

export function formatVoters(voters: readonly Voter[]): string {
  return voters.map((voter) => `${voter.id}@${formatAddress(voter)}`).join(",");
}

/** For a new cluster that names no id: every voter derives the same one, so there is no format step. */
export function derivedClusterId(voters: readonly Voter[]): string {
  const digest = createHash("sha256")
    .update(formatVoters(voters.toSorted((a, b) => a.id - b.id)))
    .digest();
  // A leading dash would read as a flag on a command line.
  digest.writeUInt8(digest.readUInt8(0) & 0x7f, 0);
  return digest.toString("base64url", 0, 16);
}

export function votersOf(settings: Settings): Voter[] {
  if (!settings.optional(VOTERS_KEY) && settings.optional(BOOTSTRAP_KEY)) {
    throw new OperatorError(
      `${settings.source} has ${BOOTSTRAP_KEY} and no ${VOTERS_KEY}, as at kraft.version 1, which Pontoon does not implement.`,
      `If \`kafka-features describe\` shows kraft.version 0, set ${VOTERS_KEY}. Otherwise run Apache Kafka on this node.`,
      "refused",
    );
  }
  const voters = settings.list(VOTERS_KEY, "a list of ID@HOST:PORT", (text) => {
    const [, id, rest = ""] = /^(\d{1,9})@(.+)$/.exec(text) ?? [];
    const address = parseAddress(rest);
    return address?.host && address.port ? { id: Number(id), ...address } : undefined;
  });
  const isDistinct = (keyOf: (voter: Voter) => unknown): boolean => new Set(voters.map(keyOf)).size === voters.length;
  if (isDistinct(({ id }) => id) && isDistinct(formatAddress)) return voters;
  throw settings.invalid(VOTERS_KEY, "a list in which each voter has an id and an address of its own");
}

export function controllerListenerNameOf(settings: Settings): string {
  return (settings.optional("controller.listener.names") ?? "CONTROLLER").toUpperCase();
}

function listenerOf(settings: Settings, { host, port }: Voter, isCombined: boolean): Listener {
  const name = controllerListenerNameOf(settings);
  const all = settings.listeners("listeners", [{ name, host, port }]);
  const [listener = { name, host, port }, extra] = all.filter((each) => !isCombined || each.name === name);
  if (listener.name !== name || extra) {
    throw settings.invalid(
      "listeners",
      `the one listener that controller.listener.names gives, as ${name}://HOST:PORT`,
    );
  }
  return listener;
}

/** As in Kafka, the first log directory stands in for a missing metadata.log.dir. */
export function directoryOf(settings: Settings): string {
  const fallback = (settings.optional("log.dirs") ?? settings.optional("log.dir"))?.split(",")[0]?.trim();
  return settings.parsed("metadata.log.dir", "a directory on a disk that lasts", (text) => text, fallback);
}
