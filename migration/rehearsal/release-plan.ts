import { OperatorError } from "../../src/base/errors.ts";
import { PONTOON_TARGET } from "../legacy/targets.ts";
import {
  compareVersions,
  LEGACY_VERSION,
  type ReleaseChoice,
  releaseFromHome,
  requireVersion,
  STOCK_VERSION,
} from "./release.ts";

export interface ReleaseRequest {
  readonly from?: string;
  readonly to?: string;
  readonly kafkaHome?: readonly string[];
}

/**
 * Which releases a rehearsal runs. A Kafka home serves as the source if it has ZooKeeper mode, and otherwise as the
 * target. Whether Pontoon supports the source is left to preflight, as it would be for a real cluster.
 */
export function planReleases(request: ReleaseRequest): {
  from: ReleaseChoice;
  to: ReleaseChoice | typeof PONTOON_TARGET;
} {
  const homes = (request.kafkaHome ?? []).map((path) => ({ path, release: releaseFromHome(path) }));
  const atHand = homes.map(({ release }) => release.version).sort(compareVersions);

  const from = requireVersion(request.from ?? atHand.find(hasZooKeeperMode) ?? LEGACY_VERSION);
  if (!hasZooKeeperMode(from) || compareVersions(from, "2.8") < 0) {
    throw usage(`A migration cannot start from Kafka ${from}.`, "Give --from a release from 2.8 to 3.9.");
  }
  const otherHome = atHand.findLast((version) => version !== from && canReplace(version));
  const to = request.to ?? otherHome ?? PONTOON_TARGET;
  if (to !== PONTOON_TARGET) checkStockTarget(from, requireVersion(to));

  const unused = homes.find(({ release }) => release.version !== from && release.version !== to);
  if (unused) {
    throw usage(
      `${unused.path} holds Kafka ${unused.release.version}, but this rehearsal goes from ${from} to ${to}.`,
      "Leave that --kafka-home out, or name its release with --from or --to.",
    );
  }
  const choose = (version: string): ReleaseChoice =>
    homes.find(({ release }) => release.version === version)?.release ?? version;
  return { from: choose(from), to: choose(to) };
}

/** The controller would refuse the last two as well, but only after a broker had been stopped. */
function checkStockTarget(from: string, to: string): void {
  if (!canReplace(to)) {
    throw usage(`Kafka ${to} cannot run on Pontoon's quorum.`, `Give --to 3.9 or later, such as ${STOCK_VERSION}.`);
  }
  if (to === "4.2.0") {
    throw usage("Kafka 4.2.0 stalls transactions beside brokers in ZooKeeper mode.", "Give --to 4.2.1 or later.");
  }
  if (compareVersions(from, "3.1") < 0) {
    throw usage(`Kafka ${to} cannot replicate from Kafka ${from}.`, "Give --to pontoon.");
  }
  if (compareVersions(from, "3.5") < 0 && compareVersions(to, "4.1") >= 0) {
    throw usage(
      `Kafka ${to} writes group offsets that Kafka ${from} may not read.`,
      "Give --to 4.0.1, or --to pontoon.",
    );
  }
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
