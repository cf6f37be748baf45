import type { Dial } from "../../src/network/client.ts";
import { unsupportedReason } from "../legacy/probe.ts";
import { MalformedZnode } from "../zookeeper/znodes.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import {
  absentBrokers,
  checkBrokersAnswer,
  checkBrokersUp,
  checkListeners,
  checkRacks,
  checkReleases,
} from "./checks/brokers.ts";
import { checkPartitions, checkTopics, checkUnsupportedMetadata, checkZnodes } from "./checks/metadata.ts";
import { checkDefaults, checkFeatures } from "./checks/settings.ts";
import { checkClusterId, checkControllerIds, checkOtherMigrations } from "./checks/takeover.ts";
import { type Facts, gatherFacts, type Plan } from "./facts.ts";
import type { Finding, PreflightReport } from "./finding.ts";
import { Sample } from "./sample.ts";

export interface PreflightOptions extends Plan {
  readonly zookeeper: ZooKeeper;
  readonly dial: Dial;
}

const CHECKS: readonly ((facts: Facts, plan: Plan) => Finding[])[] = [
  checkClusterId,
  checkOtherMigrations,
  checkControllerIds,
  checkBrokersUp,
  checkBrokersAnswer,
  checkReleases,
  checkListeners,
  checkRacks,
  checkFeatures,
  checkDefaults,
  checkZnodes,
  checkUnsupportedMetadata,
  checkTopics,
  checkPartitions,
];

/** What can replace a broker of any supported release. 4.2.0 stalls transactions on legacy leaders. */
const STOCK_TARGETS = ["3.9", "4.0", "4.1", "4.2.1 and later"];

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
  const findings = CHECKS.flatMap((check) => check(facts, plan));
  // Under a running bridge, a broker that is not in ZooKeeper may just be upgraded.
  const allAreKnown = facts.unreachable.count === 0 && (facts.marker?.isLive || absentBrokers(facts).length === 0);
  const allAreSupported = facts.probes.length > 0 && facts.probes.every((probe) => !unsupportedReason(probe));
  return {
    passed: findings.every(({ level }) => level !== "error"),
    findings,
    targets: allAreKnown && allAreSupported ? STOCK_TARGETS : [],
  };
}
