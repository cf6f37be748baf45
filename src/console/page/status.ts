// What the status means to an operator, in a few words.

import type { DescribeQuorumResponse__Output } from "../../../generated/pontoon/v1/DescribeQuorumResponse.ts";
import type { MigrationStatus__Output } from "../../../generated/pontoon/v1/MigrationStatus.ts";
import type { QuorumMember__Output as Member } from "../../../generated/pontoon/v1/QuorumMember.ts";
import type { NodeView } from "../views.ts";
import { count, type Tone } from "./parts.tsx";

/** The fields that the page shows. */
export type Status = Pick<
  MigrationStatus__Output,
  | "phase"
  | "clusterId"
  | "brokers"
  | "next"
  | "mirrorLag"
  | "directWrites"
  | "activity"
  | "notice"
  | "feedProblem"
  | "canRollBack"
  | "canFinalize"
  | "canUpgradeBrokers"
  | "targets"
  | "closedTargets"
>;
export type QuorumView = DescribeQuorumResponse__Output;

/** A healthy voter fetches at least twice a second. */
const SILENT_AFTER_MS = 3_000;

export const PHASE_MEANINGS: Readonly<Record<string, string>> = {
  zookeeper: "Kafka's own controller is in charge. Pontoon only reads.",
  importing: "Pontoon is copying the metadata and taking over.",
  bridged: "Pontoon is the controller, and keeps ZooKeeper up to date.",
  upgraded: "No broker needs ZooKeeper. It is kept up to date as the way back.",
  finalized: "The cluster does not use ZooKeeper.",
  "rolling-back": "Pontoon hands back once every broker is in ZooKeeper mode.",
};

/** `PHASE_ROLLING_BACK` is `rolling-back`, as the commands print it. */
export function wordOf(enumName: string, prefix: string): string {
  return enumName.slice(prefix.length).toLowerCase().replaceAll("_", "-");
}

export function phaseOf({ phase }: Status): string {
  return wordOf(phase, "PHASE_");
}

export function votersOf(quorum: QuorumView | undefined): Member[] {
  return quorum?.members.filter(({ role }) => role !== "observer") ?? [];
}

export function isHeardFrom({ lastFetchMsAgo }: Member): boolean {
  return Number(lastFetchMsAgo) >= 0 && Number(lastFetchMsAgo) < SILENT_AFTER_MS;
}

/** The worst thing that is known. */
export function verdictOf(
  status: Status,
  node: NodeView,
  quorum: QuorumView | undefined,
): { readonly tone: Tone; readonly text: string } {
  const down = status.brokers.filter(({ alive }) => !alive).length;
  const troubled = status.brokers.filter(({ alive, problem }) => alive && problem).length;
  const silent = votersOf(quorum).filter((voter) => !isHeardFrom(voter)).length;
  const hasPartitions = holdsPartitions(status);
  if (hasPartitions && node.offlinePartitions > 0) {
    return { tone: "bad", text: `${count(node.offlinePartitions, "partition")} offline` };
  }
  if (status.notice) return { tone: "bad", text: "Needs attention" };
  if (troubled > 0) return { tone: "bad", text: `${count(troubled, "broker")} in trouble` };
  if (down > 0) return { tone: "warning", text: `${count(down, "broker")} down` };
  if (hasPartitions && node.underReplicatedPartitions > 0) {
    return { tone: "warning", text: `${count(node.underReplicatedPartitions, "partition")} under-replicated` };
  }
  if (silent > 0) return { tone: "warning", text: `${count(silent, "controller")} silent` };
  if (status.activity) return { tone: "warning", text: "Working or waiting" };
  return hasPartitions ? { tone: "good", text: "Healthy" } : { tone: "plain", text: "Not started" };
}

/** Until an import has ended, the log holds nothing current of the partitions. */
export function holdsPartitions({ phase }: Status): boolean {
  return phase !== "PHASE_ZOOKEEPER" && phase !== "PHASE_IMPORTING";
}
