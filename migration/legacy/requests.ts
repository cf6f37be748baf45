// What a legacy broker must be sent to get from one released image to another.
import { groupBy } from "../../src/base/group-by.ts";
import type { Uuid } from "../../src/base/uuid.ts";
import type { Broker, Image, Topic } from "../../src/metadata/image.ts";
import type { Partition } from "../../src/metadata/partition-table.ts";
import { isOnlineIn } from "../../src/metadata/replica-state.ts";
import { lazyElements } from "../../src/protocol/generate-codec.ts";
import type { RequestDraft } from "../../src/protocol/message.ts";
import type { StopReplica } from "../../src/protocol/messages/stop-replica.ts";
import { indexesBelow, runsOf } from "../mirror/read-topics.ts";
import { type Removal, removalOf, removalsOf } from "../mirror/removals.ts";
import { stateOf } from "../mirror/state.ts";
import { type Vacated, vacatedBy } from "../mirror/vacated.ts";
import {
  type Changes,
  changesByRequest,
  hasLostReplica,
  hasStartedAt,
  type Known,
  MAX_PARTITIONS_PER_REQUEST,
  newsByRequest,
  notLedBy,
} from "./changes.ts";
import type { LegacyConfig } from "./config.ts";
import type { ControlHeader, LeaderAndIsrBody, UpdateMetadataBody } from "./sliced-requests.ts";

export type ControlRequest =
  | { readonly api: "UpdateMetadata"; readonly body: UpdateMetadataBody }
  | { readonly api: "LeaderAndIsr"; readonly body: LeaderAndIsrBody; readonly hasLostReplica: boolean }
  | {
      readonly api: "StopReplica";
      readonly body: RequestDraft<typeof StopReplica>;
      readonly removals: readonly Removal[];
    };

/** Undefined where much was looked through and nothing is to be sent yet, so that other work can have a turn. */
export type ControlSteps = Iterable<ControlRequest | undefined>;

export interface Recipient {
  readonly config: LegacyConfig;
  readonly controllerEpoch: number;
  readonly broker: Broker;
}

/** Partitions that the broker should stop listing. */
export interface Forgotten {
  readonly name: string;
  readonly topicId: Uuid;
  readonly indexes: readonly number[];
}

/** As a leader or a leader epoch, this means that the topic is being deleted. */
const DELETED = -2;
const ANY_LEADER_EPOCH = -1;
const NONE: readonly number[] = [];

/** The order matters: a follower ignores a LeaderAndIsr whose leader no UpdateMetadata has listed. */
export function* controlRequests(to: Recipient, known: Known, image: Image): ControlSteps {
  const { id, shuttingDown } = to.broker;
  if (!known || known.delta.brokers.size > 0 || listsGateway(known.image) !== listsGateway(image))
    yield updateMetadata(to, image, []);
  if (known) yield* forgetRequests(to, image, deletedTopics(known, image));
  yield* removalRequests(to, known, image);

  for (const own of newsByRequest(id, known, image)) {
    yield own.length > 0 ? leaderAndIsr(to, own, known !== undefined) : undefined;
    // Otherwise it would catch up again, and its leaders would keep asking to have it back in their ISRs.
    const leaving = shuttingDown ? notLedBy(id, own) : [];
    if (leaving.length > 0) yield stopFetching(to, leaving);
  }
  yield* vacateRequests(to, image, known ? movedAway(id, known, image) : vacatedBy(id, image));
  for (const run of changesByRequest(known, image)) {
    const topicStates = topicStatesOf(run, (partition, partitionIndex) => ({
      partitionIndex,
      controllerEpoch: to.controllerEpoch,
      leader: partition.leader,
      leaderEpoch: partition.leaderEpoch,
      isr: partition.isr,
      zkVersion: partition.partitionEpoch,
      replicas: partition.replicas,
      offlineReplicas: partition.replicas.filter(
        (replica, slot) => !isOnlineIn(image.brokers.get(replica), partition.directories[slot] as Uuid),
      ),
    }));
    yield updateMetadata(to, image, topicStates);
  }
}

/** They change nothing on a broker that has been sent the image, but it answers for each of its replicas. */
export function* replicaChecks(to: Recipient, image: Image): ControlSteps {
  for (const own of newsByRequest(to.broker.id, undefined, image)) {
    yield own.length > 0 ? leaderAndIsr(to, own, false) : undefined;
  }
}

/** A group coordinator also drops the committed offsets of these partitions. */
export function* forgetRequests(to: Recipient, image: Image, topics: readonly Forgotten[]): Generator<ControlRequest> {
  for (const run of runsOf(topics, ({ indexes }) => indexes.length, MAX_PARTITIONS_PER_REQUEST)) {
    const topicStates = run.map(({ name: topicName, topicId, indexes }) => ({
      topicName,
      topicId,
      partitionStates: indexes.map((partitionIndex) => ({ partitionIndex, leader: DELETED, leaderEpoch: DELETED })),
    }));
    yield updateMetadata(to, image, topicStates);
  }
}

function deletedTopics({ image: before, delta }: NonNullable<Known>, image: Image): Forgotten[] {
  return [...delta.topics.keys()].flatMap((name) => {
    const topic = before.topics.get(name);
    if (!topic || topic.id === image.topics.get(name)?.id) return [];
    return [{ name, topicId: topic.id, indexes: indexesBelow(topic.partitions.size) }];
  });
}

function* removalRequests(to: Recipient, known: Known, image: Image): Generator<ControlRequest> {
  const owed = removalsOf(image, known?.delta.notes).filter(
    ({ name, topicId, brokerIds }) =>
      brokerIds.includes(to.broker.id) && (!known || removalOf(known.image, name)?.topicId !== topicId),
  );
  const forgotten = owed.map((removal) => ({ ...removal, indexes: indexesBelow(removal.partitionCount) }));
  // The name is free as soon as the last broker confirms, so each must have stopped listing the old topic by then.
  if (!known) yield* forgetRequests(to, image, forgotten);
  for (const removals of runsOf(forgotten, ({ partitionCount }) => partitionCount, MAX_PARTITIONS_PER_REQUEST)) {
    const topicStates = removals.map(({ name: topicName, indexes }) => ({
      topicName,
      partitionStates: indexes.map((partitionIndex) => ({
        partitionIndex,
        leaderEpoch: DELETED,
        deletePartition: true,
      })),
    }));
    yield { api: "StopReplica", body: { topicStates, ...headerOf(to) }, removals };
  }
}

function* movedAway(brokerId: number, { image: known, delta }: NonNullable<Known>, image: Image): Generator<Vacated> {
  const holds = (topic: Topic, index: number): boolean | undefined =>
    topic.partitions.get(index)?.replicas.includes(brokerId);
  for (const [topicName, { partitions, replicasTouched }] of delta.topics) {
    const before = replicasTouched ? known.topics.get(topicName) : undefined;
    const after = before && image.topics.get(topicName);
    if (!before || after?.id !== before.id) continue;
    for (const index of partitions) if (holds(before, index) && !holds(after, index)) yield { topicName, index };
  }
}

/** The leader epoch keeps a request that is served late from deleting a replica that has since come back. */
function* vacateRequests(to: Recipient, image: Image, vacated: Iterable<Vacated>): Generator<ControlRequest> {
  for (const run of runsOf(vacated, () => 1, MAX_PARTITIONS_PER_REQUEST)) {
    const topicStates = groupBy(run, ({ topicName }) => topicName).map(([topicName, partitions]) => ({
      topicName,
      partitionStates: partitions.map(({ index }) => ({
        partitionIndex: index,
        leaderEpoch: image.topics.get(topicName)?.partitions.get(index)?.leaderEpoch ?? DELETED,
        deletePartition: true,
      })),
    }));
    yield { api: "StopReplica", body: { topicStates, ...headerOf(to) }, removals: [] };
  }
}

function leaderAndIsr(to: Recipient, run: readonly Changes[], canTellNew: boolean): ControlRequest {
  const topicStates = topicStatesOf(run, (partition, partitionIndex, changes) => ({
    partitionIndex,
    controllerEpoch: to.controllerEpoch,
    leader: partition.leader,
    leaderEpoch: partition.leaderEpoch,
    isr: partition.isr,
    replicas: partition.replicas,
    partitionEpoch: partition.partitionEpoch,
    leaderRecoveryState: Number(partition.recovering),
    addingReplicas: partition.reassignment?.adding ?? NONE,
    removingReplicas: partition.reassignment?.removing ?? NONE,
    // Said of an old partition, it would have a replica that was lost with its disk made again, empty, on another.
    isNew: isArriving(to.broker.id, partition) || (canTellNew && !hasStartedAt(changes.before, partitionIndex)),
  }));
  const body = { topicStates, ...headerOf(to) };
  return { api: "LeaderAndIsr", body, hasLostReplica: hasLostReplica(to.broker.id, run) };
}

function isArriving(brokerId: number, { reassignment, isr }: Partition): boolean {
  return reassignment?.adding.includes(brokerId) === true && !isr.includes(brokerId);
}

function stopFetching(to: Recipient, run: readonly Changes[]): ControlRequest {
  const topicStates = topicStatesOf(run, (_partition, partitionIndex) => ({
    partitionIndex,
    leaderEpoch: ANY_LEADER_EPOCH,
  }));
  return { api: "StopReplica", body: { topicStates, ...headerOf(to) }, removals: [] };
}

/** Each one replaces the list of live brokers. Brokers find the controller only in that list, so it is there too. */
function updateMetadata(to: Recipient, image: Image, topicStates: UpdateMetadataBody["topicStates"]): ControlRequest {
  const live = [...image.brokers.values()].filter(({ fenced }) => !fenced);
  const gateway = {
    id: to.config.nodeId,
    endpoints: to.config.gateway,
    rack: gatewayRack(image),
  };
  const liveBrokers = (listsGateway(image) ? [...live, gateway] : live).map(({ id, endpoints, rack }) => ({
    id,
    rack,
    endpoints: endpoints.map(({ name, ...endpoint }) => ({ ...endpoint, listener: name })),
  }));
  return { api: "UpdateMetadata", body: { topicStates, liveBrokers, ...headerOf(to) } };
}

/** Brokers cannot place replicas over a list in which only some have a rack. */
export function gatewayRack(image: Image): string | null {
  return [...image.brokers.values()].find(({ fenced, rack }) => !fenced && rack !== null)?.rack ?? null;
}

/** Brokers place new topics over their list until Kafka's controller replaces it, so the gateway leaves it first. */
function listsGateway(image: Image): boolean {
  return stateOf(image).stage !== "handing-back";
}

function headerOf({ config, controllerEpoch, broker }: Recipient): ControlHeader {
  return { controllerId: config.nodeId, controllerEpoch, brokerEpoch: broker.epoch };
}

function topicStatesOf<State>(
  run: readonly Changes[],
  stateOf: (partition: Partition, index: number, changes: Changes) => State,
): readonly { topicName: string; topicId: Uuid; partitionStates: State[] }[] {
  return lazyElements(run.length, (place) => {
    const changes = run[place] as Changes;
    const { name: topicName, id: topicId, partitions } = changes.topic;
    const partitionStates = changes.indexes.map((index) => stateOf(partitions.get(index) as Partition, index, changes));
    return { topicName, topicId, partitionStates };
  });
}
