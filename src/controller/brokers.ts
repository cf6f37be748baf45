// Decisions about a broker's life. They must run one at a time, since each ends by repairing the partitions.
import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import { brokerChangeRecord, registerBrokerRecord } from "../metadata/build-records.ts";
import { isReservedDirectory } from "../metadata/directories.ts";
import { type Broker, type Image, metadataLevelOf } from "../metadata/image.ts";
import { MetadataLevel } from "../metadata/metadata-version.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import type { RequestOf } from "../protocol/message.ts";
import type { BrokerRegistration } from "../protocol/messages/broker-registration.ts";
import type { ControllerConfig } from "./config.ts";
import type { Rules, Slices } from "./decision.ts";
import { outdateReplicas, repairAll } from "./elections.ts";
import { type DiskChanges, forgetLostReplicas, NO_DISK_CHANGES, reviewDisks } from "./missing-disks.ts";

export interface BrokerIdentity {
  readonly brokerId: number;
  readonly brokerEpoch: bigint;
}

/**
 * Given to a broker that registers while still in ZooKeeper mode, which the log does not record: it is alive only as
 * long as a plug-in vouches for it. No registration is ever at this offset.
 */
export const MIGRATING_BROKER_EPOCH = 0n;

/** The broker that sent a request, if that is its current registration. */
export function senderOf(image: Image, { brokerId, brokerEpoch }: BrokerIdentity): Broker {
  const broker = image.brokers.get(brokerId);
  if (broker?.epoch === brokerEpoch) return broker;
  throw new KafkaError("STALE_BROKER_EPOCH", `Broker ${brokerId} is not registered with epoch ${brokerEpoch}.`);
}

/** Returns the broker's epoch. It is registered as fenced. */
export function* registerBroker(
  start: Image,
  request: RequestOf<typeof BrokerRegistration>,
  rules: Rules,
  isRunning: (broker: Broker) => boolean,
): Slices<bigint> {
  const { brokerId: id, incarnationId, features, rack, lockId } = request;
  const previous = start.brokers.get(id);
  const repeated = previous?.incarnationId === incarnationId && !previous.vouched;
  const isKnownDead = lockId !== ZERO_UUID && previous?.lockId === lockId;
  if (previous && !repeated && (!previous.fenced || isRunning(previous)) && !isKnownDead) {
    throw new KafkaError("DUPLICATE_BROKER_REGISTRATION", `Another broker with id ${id} is still running.`);
  }
  checkRegistration(start, request);

  const brokerAt = (epoch: bigint, { missingDirs, newDirs }: DiskChanges): Broker => ({
    id,
    epoch,
    incarnationId,
    features,
    rack,
    firstEpoch: previous && !previous.vouched ? previous.firstEpoch : epoch,
    endpoints: request.listeners,
    logDirs: metadataLevelOf(start) >= MetadataLevel.DIRECTORIES ? request.logDirs : [],
    fenced: repeated ? previous.fenced : true,
    shuttingDown: repeated && previous.shuttingDown,
    vouched: false,
    kind: request.isPontoon ? "pontoon" : "stock",
    lockId,
    startDirs: request.isPontoon ? request.logDirs : [],
    missingDirs,
    newDirs,
  });
  rules.check({ kind: "broker", broker: brokerAt(start.endOffset, NO_DISK_CHANGES) }, start);
  if (repeated) {
    yield [registerBrokerRecord(brokerAt(previous.epoch, previous))];
    return previous.epoch;
  }
  // The old process leaves its ISRs, and what it said of its disks is weighed again.
  let image = previous && !previous.fenced ? yield* fenceBrokers(start, [previous], rules.config) : start;
  let changes = NO_DISK_CHANGES;
  if (request.isPontoon) ({ image, changes } = yield* reviewDisks(image, id, request.logDirs));
  else if (previous?.kind === "pontoon" || previous?.vouched) image = yield* forgetLostReplicas(image, id);
  yield [registerBrokerRecord(brokerAt(image.endOffset, changes))];
  return image.endOffset;
}

function checkRegistration(image: Image, request: RequestOf<typeof BrokerRegistration>): void {
  if (request.isMigratingZkBroker) {
    const message = "This broker is in ZooKeeper mode, which the cluster does not use. Start it in KRaft mode.";
    throw new KafkaError("BROKER_ID_NOT_REGISTERED", message);
  }
  if (request.brokerId < 0 || request.listeners.length === 0) {
    throw new KafkaError("INVALID_REGISTRATION", "A broker needs an id of 0 or more, and a listener.");
  }
  for (const [name, level] of image.features) {
    const range = request.features.find((feature) => feature.name === name);
    if (!range || level < range.minSupportedVersion || level > range.maxSupportedVersion) {
      throw new KafkaError("UNSUPPORTED_VERSION", `The cluster is at ${name} ${level}, which this broker lacks.`);
    }
  }
  if (metadataLevelOf(image) < MetadataLevel.DIRECTORIES) return;
  const { logDirs } = request;
  const others = [...image.brokers.values()].filter((broker) => broker.id !== request.brokerId);
  const unusable = (id: Uuid, index: number): boolean =>
    isReservedDirectory(id) || logDirs.indexOf(id) !== index || others.some((broker) => broker.logDirs.includes(id));
  if (logDirs.length === 0 || logDirs.some(unusable)) {
    throw new KafkaError("INVALID_REGISTRATION", "Each log directory needs a directory.id of its own.");
  }
}

/**
 * For the brokers that a plug-in vouches for. One that arrives with a new epoch is a new process, so the old one
 * leaves its ISRs first. All departures are weighed together, and then all arrivals: one at a time, a broker that is
 * already gone, or less in sync than one about to arrive, could be elected.
 */
export function* replaceVouchedBrokers(
  start: Image,
  gone: readonly Broker[],
  arrived: readonly Broker[],
  config: ControllerConfig,
): Slices<void> {
  const superseded = arrived.flatMap(({ id, epoch }) => {
    const previous = start.brokers.get(id);
    return previous && previous.epoch !== epoch ? [previous] : [];
  });
  const departed = [...gone, ...superseded];
  let image = yield* fenceBrokers(start, departed, config);
  // One that only lost its session may have taken a leader epoch, and failed before it began to fetch. It ignores that
  // epoch from then on, and fencing raises only those of the ISRs that it was in.
  const mayRun = departed.filter(({ fenced, shuttingDown }) => !fenced && !shuttingDown).map(({ id }) => id);
  if (mayRun.length > 0) image = yield* outdateReplicas(image, start, mayRun);
  for (const { id, kind } of superseded) if (kind === "pontoon") image = yield* forgetLostReplicas(image, id);
  const records = arrived.map((broker) => {
    const previous = image.brokers.get(broker.id);
    const goesOn = previous?.vouched && !previous.fenced;
    return registerBrokerRecord(goesOn ? { ...broker, shuttingDown: previous.shuttingDown } : broker);
  });
  if (records.length > 0) yield* repairAll(yield records, config);
}

/** Also repairs after brokers that were fenced already, in case the leader that fenced them did not finish. */
export function* fenceBrokers(start: Image, brokers: readonly Broker[], config: ControllerConfig): Slices<Image> {
  const records = brokers.filter(({ fenced }) => !fenced).map((broker) => brokerChangeRecord(broker, { fenced: true }));
  return yield* repairAll(records.length > 0 ? yield records : start, config);
}

/** A broker that was away may have lost data, so it must be out of every ISR that can spare it before it is back. */
export function* unfenceBroker(start: Image, sender: BrokerIdentity, config: ControllerConfig): Slices<void> {
  if (!senderOf(start, sender).fenced) return;
  const broker = senderOf(yield* repairAll(start, config), sender);
  yield* repairAll(yield [brokerChangeRecord(broker, { fenced: false })], config);
}

/** Moves the broker's leaderships away. Returns the end offset of the last change. */
export function* beginShutdown(start: Image, sender: BrokerIdentity, config: ControllerConfig): Slices<bigint> {
  const image = yield [brokerChangeRecord(senderOf(start, sender), { shuttingDown: true })];
  return (yield* repairAll(image, config)).endOffset;
}

export function* takeDirectoriesOffline(
  start: Image,
  sender: BrokerIdentity,
  offline: readonly Uuid[],
  config: ControllerConfig,
): Slices<void> {
  const broker = senderOf(start, sender);
  const logDirs = broker.logDirs.filter((id) => !offline.includes(id));
  // The record cannot say "none left", and Kafka stops a broker in that state.
  if (logDirs.length === 0) yield* fenceBrokers(start, [broker], config);
  else yield* repairAll(yield [brokerChangeRecord(broker, { logDirs })], config);
}

export function* unregisterBroker(start: Image, brokerId: number, config: ControllerConfig): Slices<void> {
  const broker = start.brokers.get(brokerId);
  if (!broker) throw new KafkaError("BROKER_ID_NOT_REGISTERED", `Broker ${brokerId} is not registered.`);
  // A running broker never registers again, so it would heartbeat in vain.
  if (!broker.fenced) throw new KafkaError("INVALID_REQUEST", `Broker ${brokerId} is running. Stop it first.`);
  yield* repairAll(yield [{ type: "UnregisterBroker", brokerId, brokerEpoch: broker.epoch }], config);
}
