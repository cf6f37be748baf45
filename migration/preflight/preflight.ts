import { MetadataLevel } from "../../src/metadata/metadata-version.ts";
import type { Dial } from "../../src/network/client.ts";
import { hasSeveralLogDirs, unsupportedReason } from "../legacy/probe.ts";
import { type StockLimit, stockLimit, targetsOf } from "../legacy/targets.ts";
import { RAISED_LEVEL } from "../mirror/level.ts";
import { MalformedZnode } from "../zookeeper/json.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import {
  absentBrokers,
  checkBrokersAnswer,
  checkBrokersUp,
  checkListeners,
  checkRacks,
  checkReleases,
} from "./checks/brokers.ts";
import { checkBrokerPlugIns, checkOldConsumers, checkRetiredSettings } from "./checks/left-behind.ts";
import { checkEntities, checkPartitions, checkTopics, checkZnodes } from "./checks/metadata.ts";
import { checkAuthorizer, checkControllerIsAsStrict, checkLogins, checkScramClients } from "./checks/security.ts";
import { checkDefaults, checkFeatures } from "./checks/settings.ts";
import { checkClusterId, checkControllerIds, checkOtherMigrations } from "./checks/takeover.ts";
import { checkZooKeeperClients } from "./checks/zookeeper-clients.ts";
import { type Facts, gatherFacts, type Plan } from "./facts.ts";
import type { Finding, PreflightReport } from "./finding.ts";
import { Sample } from "./sample.ts";

export interface PreflightOptions extends Plan {
  readonly zookeeper: ZooKeeper;
  /** Without it no broker is asked anything. */
  readonly dial: Dial | undefined;
}

const CHECKS: readonly ((facts: Facts, plan: Plan) => Finding[])[] = [
  checkClusterId,
  checkOtherMigrations,
  checkControllerIds,
  checkBrokersUp,
  checkBrokersAnswer,
  checkReleases,
  checkListeners,
  checkLogins,
  checkAuthorizer,
  checkControllerIsAsStrict,
  checkRacks,
  checkFeatures,
  checkBrokerPlugIns,
  checkRetiredSettings,
  checkDefaults,
  checkZooKeeperClients,
  checkOldConsumers,
  checkZnodes,
  checkEntities,
  checkTopics,
  checkPartitions,
];

/** Only reads. What is wrong with the cluster is a finding; losing ZooKeeper rejects with a ZooKeeperError. */
export async function runPreflight({ zookeeper, dial, ...plan }: PreflightOptions): Promise<PreflightReport> {
  try {
    return judge(await gatherFacts(zookeeper, dial, plan), plan);
  } catch (error) {
    if (!(error instanceof MalformedZnode)) throw error;
    const findings = checkZnodes({ malformed: Sample.of([`${error.path} (${error.problem})`]) });
    return { passed: false, findings, targets: [] };
  }
}

export function judge(facts: Facts, plan: Plan): PreflightReport {
  const limit = stockLimitOf(facts);
  const targets = limit ? targetsOf(limit) : [];
  const findings = [...CHECKS.flatMap((check) => check(facts, plan)), ...checkScramClients(facts, targets)];
  if (limit?.reason) findings.push({ check: "targets", level: "ok", saw: limit.reason });
  return { passed: findings.every(({ level }) => level !== "error"), findings, targets };
}

/** Undefined while no broker can be replaced at all. */
function stockLimitOf(facts: Facts): StockLimit | undefined {
  const { probes } = facts;
  if (probes.length === 0 || probes.some(unsupportedReason)) return undefined;
  // Under a running bridge, a broker that is not in ZooKeeper may just be upgraded.
  const allAreKnown = facts.unreachable.count === 0 && (facts.marker?.isLive || absentBrokers(facts).length === 0);
  const level = facts.entities.needsRaisedLevel || probes.some(hasSeveralLogDirs) ? RAISED_LEVEL : MetadataLevel.BRIDGE;
  return stockLimit([...probes.map(({ release }) => release), ...(allAreKnown ? [] : [undefined])], level);
}
