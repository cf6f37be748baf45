// What the active controller does without being asked.

import { every } from "../base/clock.ts";
import { metadataLevelRecord } from "../metadata/build-records.ts";
import { type Image, metadataLevelOf } from "../metadata/image.ts";
import type { Release } from "../metadata/ledger.ts";
import { MetadataLevel } from "../metadata/metadata-version.ts";
import { fenceBrokers } from "./brokers.ts";
import type { Slices } from "./decision.ts";
import { preferAllLeaders, repairAll, UNCLEAN_ELECTION_KEY } from "./elections.ts";
import type { Leadership } from "./leadership.ts";
import { SLICE_VISITS } from "./sweep.ts";
import { removeExpiredTokens } from "./tokens.ts";

const LEASE_CHECK_INTERVAL_MS = 250;
/** A check that comes this late means that the process was paused, with heartbeats unread. */
const PAUSE_MS = 2_000;
/** The writes that waited out the election go ahead of a term's first sweep, if that takes several turns. */
const LONG_SWEEP_DELAY_MS = 100;

export function startDuties(leadership: Leadership): void {
  const { clock, config } = leadership.context;
  leadership.inBackground(leadership.decide(bootstrap));
  if (leadership.ledger.working.partitionCount > SLICE_VISITS) leadership.delayExclusive(LONG_SWEEP_DELAY_MS);
  repairPartitions(leadership);
  leadership.events.on("released", (release) => {
    if (changesUncleanElection(release)) repairPartitions(leadership);
  });

  const timers = [every(clock, LEASE_CHECK_INTERVAL_MS, leaseChecker(leadership))];
  if (config.rebalanceIntervalMs !== undefined) {
    const rebalance = (): void => leadership.inBackground(leadership.decideExclusively(preferAllLeaders));
    timers.push(every(clock, config.rebalanceIntervalMs, rebalance));
  }
  if (config.access.tokens) {
    const sweep = (): void =>
      leadership.inBackground(leadership.decide((image) => removeExpiredTokens(image, clock.wallMs())));
    timers.push(every(clock, config.access.tokens.expiryCheckIntervalMs, sweep));
  }
  leadership.ended.addEventListener("abort", () => {
    for (const cancel of timers) cancel();
  });
}

export function repairPartitions(leadership: Leadership): void {
  leadership.inBackground(leadership.decideExclusively((image) => repairAll(image, leadership.config)));
}

function* bootstrap(image: Image): Slices<void> {
  if (metadataLevelOf(image) === 0) yield [metadataLevelRecord(MetadataLevel.LATEST)];
}

function changesUncleanElection({ delta }: Release): boolean {
  for (const keys of delta.brokerConfigKeys.values()) if (keys.has(UNCLEAN_ELECTION_KEY)) return true;
  for (const { configKeys } of delta.topics.values()) if (configKeys.has(UNCLEAN_ELECTION_KEY)) return true;
  return false;
}

function leaseChecker(leadership: Leadership): () => void {
  const { leases, config } = leadership;
  const { clock, logger } = leadership.context;
  let lastCheckMs = clock.nowMs();
  let checking = false;

  function* fenceExpired(image: Image): Slices<void> {
    const expired = [...image.brokers.values()].filter(
      (broker) => !broker.fenced && leases.hasExpired(broker, clock.nowMs()),
    );
    if (expired.length === 0) return;
    logger.warn({ brokerIds: expired.map(({ id }) => id) }, "fencing brokers that stopped heartbeating");
    yield* fenceBrokers(image, expired, config);
  }

  return () => {
    if (clock.nowMs() - lastCheckMs > PAUSE_MS) leases.renewAll(clock.nowMs());
    lastCheckMs = clock.nowMs();
    if (checking) return;
    checking = true;
    const check = leadership.decideExclusively(fenceExpired).finally(() => {
      checking = false;
    });
    leadership.inBackground(check);
  };
}
