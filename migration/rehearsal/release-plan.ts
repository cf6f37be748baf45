import { OperatorError } from "../../src/base/errors.ts";
import { splitList } from "../../src/base/settings.ts";
import { PONTOON_TARGET } from "../legacy/targets.ts";
import {
  compareVersions,
  LEGACY_VERSION,
  type ReleaseChoice,
  releaseFromHome,
  requireVersion,
  STOCK_VERSION,
} from "./release.ts";
import type { Shape } from "./shapes.ts";

const BROKER_COUNT = 3;

export interface ReleaseRequest {
  /** One release, or several with commas between them, for a cluster of mixed releases. */
  readonly from?: string;
  readonly zookeeperRelease?: string;
  readonly to?: string;
  readonly kafkaHome?: readonly string[];
  /** Ends with Apache's controllers and brokers alone. */
  readonly leave?: boolean;
  /** With TLS, SCRAM, ACLs and a secured ZooKeeper, and a client that must be refused throughout. */
  readonly secure?: boolean;
  readonly shape?: readonly Shape[];
}

/**
 * Which releases a rehearsal runs. A Kafka home serves as the source if it has ZooKeeper mode, and otherwise as the
 * target. Whether Pontoon supports the source is left to preflight, as it would be for a real cluster.
 */
export function planReleases(request: ReleaseRequest): {
  from: ReleaseChoice[];
  /** What replaces the brokers that are in ZooKeeper mode. */
  to: ReleaseChoice | typeof PONTOON_TARGET;
  leaveTo?: ReleaseChoice;
} {
  const homes = (request.kafkaHome ?? []).map((path) => ({ path, release: releaseFromHome(path) }));
  const atHand = homes.map(({ release }) => release.version).sort(compareVersions);

  const from = sourcesOf(request.from ?? atHand.find(hasZooKeeperMode) ?? LEGACY_VERSION);
  if (request.zookeeperRelease !== undefined) checkZooKeeper(request.zookeeperRelease);
  const otherHome = atHand.findLast((version) => !from.includes(version) && canReplace(version));
  const to = request.to ?? otherHome ?? (request.leave ? STOCK_VERSION : PONTOON_TARGET);
  if (to !== PONTOON_TARGET) checkStockTarget(requireVersion(to));
  else if (request.leave)
    throw usage("--leave ends on Apache Kafka.", `Give --to a release, such as ${STOCK_VERSION}.`);
  const [closure] = to === PONTOON_TARGET ? [] : from.flatMap((source) => closureOf(source, to, request) ?? []);
  if (closure && !request.leave) throw closure;

  const unused = homes.find(({ release }) => !from.includes(release.version) && release.version !== to);
  if (unused) {
    throw usage(
      `${unused.path} holds Kafka ${unused.release.version}, but this rehearsal goes from ${from} to ${to}.`,
      "Leave that --kafka-home out, or name its release with --from or --to.",
    );
  }
  const choose = (version: string): ReleaseChoice =>
    homes.find(({ release }) => release.version === version)?.release ?? version;
  const ending = request.leave ? { leaveTo: choose(to) } : {};
  return { from: from.map(choose), to: closure ? PONTOON_TARGET : choose(to), ...ending };
}

function sourcesOf(text: string): string[] {
  const sources = splitList(text).map(requireVersion);
  if (sources.length === 0 || sources.length > BROKER_COUNT) {
    throw usage(
      `--from names ${sources.length} releases.`,
      `Give one, or up to one for each of the ${BROKER_COUNT} brokers.`,
    );
  }
  const unfit = sources.find((version) => !hasZooKeeperMode(version) || compareVersions(version, "2.8") < 0);
  if (unfit) throw usage(`A migration cannot start from Kafka ${unfit}.`, "Give --from a release from 2.8 to 3.9.");
  return sources;
}

function checkZooKeeper(version: string): void {
  if (/^3\.[5-9]\.\d{1,3}$/.test(version)) return;
  throw usage(
    `${JSON.stringify(version)} is not a release of ZooKeeper that Kafka runs on.`,
    "Give --zookeeper-release all three numbers of a release from 3.5 on, such as 3.7.2.",
  );
}

function checkStockTarget(to: string): void {
  if (canReplace(to)) return;
  throw usage(`Kafka ${to} cannot run on Pontoon's quorum.`, `Give --to 3.9 or later, such as ${STOCK_VERSION}.`);
}

/** Why the target cannot run beside the source. The controller would refuse most of these only after a broker's stop. */
function closureOf(from: string, to: string, { secure, shape }: ReleaseRequest): OperatorError | undefined {
  if (to === "4.2.0") {
    return usage("Kafka 4.2.0 stalls transactions beside brokers in ZooKeeper mode.", "Give --to 4.2.1 or later.");
  }
  if (compareVersions(from, "3.5") >= 0) return undefined;
  if (compareVersions(from, "3.1") < 0) {
    return usage(`Kafka ${to} cannot replicate from Kafka ${from}.`, "Give --to pontoon, or add --leave.");
  }
  if (secure || shape?.includes("log-dirs")) {
    return usage(
      `With SCRAM users or several log directories, Kafka ${to} cannot replicate from Kafka ${from}.`,
      "Give --to pontoon, or add --leave.",
    );
  }
  if (compareVersions(to, "4.1") < 0) return undefined;
  return usage(
    `Kafka ${to} writes group offsets that Kafka ${from} may not read.`,
    "Give --to 4.0.1 or --to pontoon, or add --leave.",
  );
}

function hasZooKeeperMode(version: string): boolean {
  return compareVersions(version, "4") < 0;
}

function canReplace(version: string): boolean {
  return compareVersions(version, "3.9") >= 0;
}

function usage(message: string, fix: string): OperatorError {
  return new OperatorError(message, fix, "usage");
}
