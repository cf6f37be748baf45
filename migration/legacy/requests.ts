// What a legacy broker must be sent to get from one released image to another.
import { groupBy } from "../../src/base/group-by.ts";
import type { Uuid } from "../../src/base/uuid.ts";
import type { Delta } from "../../src/metadata/delta.ts";
import type { Broker, Image, Topic } from "../../src/metadata/image.ts";
import { hasStarted, type Partition } from "../../src/metadata/partition-table.ts";
import { isOnline } from "../../src/metadata/replica-state.ts";
import type { RequestDraft } from "../../src/protocol/message.ts";
import type { LeaderAndIsr } from "../../src/protocol/messages/leader-and-isr.ts";
import type { StopReplica } from "../../src/protocol/messages/stop-replica.ts";
import type { UpdateMetadata } from "../../src/protocol/messages/update-metadata.ts";
import { indexesBelow, runsOf } from "../mirror/read-topics.ts";
import { type Removal, removalOf, removalsOf } from "../mirror/removals.ts";
import { stateOf } from "../mirror/state.ts";
import { type Vacated, vacatedBy } from "../mirror/vacated.ts";
import type { LegacyConfig } from "./config.ts";

export type ControlRequest =
  | { readonly api: "UpdateMetadata"; readonly body: RequestDraft<typeof UpdateMetadata> }
  | { readonly api: "LeaderAndIsr"; readonly body: RequestDraft<typeof LeaderAndIsr> }
  | {
      readonly api: "StopReplica";
      readonly body: RequestDraft<typeof StopReplica>;
      readonly removals: readonly Removal[];
    };

export interface Recipient {
  readonly config: LegacyConfig;
  readonly controllerEpoch: number;
  readonly broker: Broker;
}

/** What the broker was last sent, and what has been touched since. Undefined if it has been sent nothing. */
export type Known = { readonly image: Image; readonly delta: Delta } | undefined;

/** Partitions that the broker should stop listing. */
export interface Forgotten {
  readonly name: string;
  readonly topicId: Uuid;
  readonly indexes: readonly number[];
}

interface Change {
  readonly topic: Topic;
  readonly index: number;
  readonly partition: Partition;
  readonly before: Partition | undefined;
}

const MAX_PARTITIONS_PER_REQUEST = 10_000;
/** As a leader or a leader epoch, this means that the topic is being deleted. */
const DELETED = -2;
const ANY_LEADER_EPOCH = -1;

/** The order matters: a follower ignores a LeaderAndIsr whose leader no UpdateMetadata has listed. */
export function* controlRequests(to: Recipient, known: Known, image: Image): Generator<ControlRequest> {
  const { id, shuttingDown } = to.broker;
  if (!known || known.delta.brokers.size > 0 || listsGateway(known.image) !== listsGateway(image))
    yield updateMetadata(to, image, []);
  if (known) yield* forgetRequests(to, image, deletedTopics(known, image));
  yield* removalRequests(to, known, image);

  const byRequest = (): Iterable<Change[]> => runsOf(changesOf(known, image), () => 1, MAX_PARTITIONS_PER_REQUEST);
  for (const changes of byRequest()) {
    // A broker ignores a LeaderAndIsr that does not raise the leader epoch.
    const own = changes.filter(
      ({ partition, before }) => partition.replicas.includes(id) && partition.leaderEpoch !== before?.leaderEpoch,
    );
    if (own.length > 0) yield leaderAndIsr(to, own, known !== undefined);
    // Otherwise it would catch up again, and its leaders would keep asking to have it back in their ISRs.
    const leaving = shuttingDown ? own.filter(({ partition }) => partition.leader !== id) : [];
    if (leaving.length > 0) yield stopFetching(to, leaving);
  }
  yield* vacateRequests(to, image, known ? movedAway(id, changesOf(known, image)) : vacatedBy(id, image));
  for (const changes of byRequest()) {
    const topicStates = byTopic(changes, (change) => ({
      ...partitionStateOf(to, change),
      zkVersion: change.partition.partitionEpoch,
      offlineReplicas: change.partition.replicas.filter((replica) => !isOnline(image, change.partition, replica)),
    }));
    yield updateMetadata(to, image, topicStates);
  }
}

/** They change nothing on a broker that has been sent the image, but it answers for each of its replicas. */
export function* replicaChecks(to: Recipient, image: Image): Generator<ControlRequest> {
  for (const changes of runsOf(changesOf(undefined, image), () => 1, MAX_PARTITIONS_PER_REQUEST)) {
    const own = changes.filter(({ partition }) => partition.replicas.includes(to.broker.id));
    if (own.length > 0) yield leaderAndIsr(to, own, false);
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
    yield { api: "StopReplica", body: { ...headerOf(to), topicStates }, removals };
  }
}

function* movedAway(brokerId: number, changes: Iterable<Change>): Generator<Vacated> {
  for (const { topic, index, partition, before } of changes) {
    if (before?.replicas.includes(brokerId) && !partition.replicas.includes(brokerId))
      yield { topicName: topic.name, index };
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
    yield { api: "StopReplica", body: { ...headerOf(to), topicStates }, removals: [] };
  }
}

function* changesOf(known: Known, image: Image): Generator<Change> {
  for (const name of known?.delta.topics.keys() ?? image.topics.keys()) {
    const topic = image.topics.get(name);
    if (!topic) continue;
    const previous = known?.image.topics.get(name);
    const same = previous?.id === topic.id ? previous : undefined;
    for (const index of (same && known?.delta.topics.get(name)?.partitions) ?? indexesBelow(topic.partitions.size)) {
      const partition = topic.partitions.get(index);
      if (partition && hasStarted(partition)) yield { topic, index, partition, before: same?.partitions.get(index) };
    }
  }
}

function leaderAndIsr(to: Recipient, changes: readonly Change[], canTellNew: boolean): ControlRequest {
  const topicStates = byTopic(changes, (change) => ({
    ...partitionStateOf(to, change),
    partitionEpoch: change.partition.partitionEpoch,
    leaderRecoveryState: Number(change.partition.recovering),
    addingReplicas: change.partition.reassignment?.adding ?? [],
    removingReplicas: change.partition.reassignment?.removing ?? [],
    // Said of an old partition, it would have a replica that was lost with its disk made again, empty, on another.
    isNew: isArriving(to.broker.id, change.partition) || (canTellNew && !(change.before && hasStarted(change.before))),
  }));
  return { api: "LeaderAndIsr", body: { ...headerOf(to), topicStates } };
}

function isArriving(brokerId: number, { reassignment, isr }: Partition): boolean {
  return reassignment?.adding.includes(brokerId) === true && !isr.includes(brokerId);
}

function stopFetching(to: Recipient, changes: readonly Change[]): ControlRequest {
  const topicStates = byTopic(changes, ({ index }) => ({ partitionIndex: index, leaderEpoch: ANY_LEADER_EPOCH }));
  return { api: "StopReplica", body: { ...headerOf(to), topicStates }, removals: [] };
}

/** Each one replaces the list of live brokers. Brokers find the controller only in that list, so it is there too. */
function updateMetadata(
  to: Recipient,
  image: Image,
  topicStates: RequestDraft<typeof UpdateMetadata>["topicStates"],
): ControlRequest {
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
  return { api: "UpdateMetadata", body: { ...headerOf(to), topicStates, liveBrokers } };
}

/** Brokers cannot place replicas over a list in which only some have a rack. */
export function gatewayRack(image: Image): string | null {
  return [...image.brokers.values()].find(({ fenced, rack }) => !fenced && rack !== null)?.rack ?? null;
}

/** Brokers place new topics over their list until Kafka's controller replaces it, so the gateway leaves it first. */
function listsGateway(image: Image): boolean {
  return stateOf(image).stage !== "handing-back";
}

function headerOf({ config, controllerEpoch, broker }: Recipient): {
  controllerId: number;
  controllerEpoch: number;
  brokerEpoch: bigint;
} {
  return { controllerId: config.nodeId, controllerEpoch, brokerEpoch: broker.epoch };
}

function partitionStateOf(
  { controllerEpoch }: Recipient,
  { index: partitionIndex, partition: { leader, leaderEpoch, isr, replicas } }: Change,
): Pick<Partition, "leader" | "leaderEpoch" | "isr" | "replicas"> & {
  partitionIndex: number;
  controllerEpoch: number;
} {
  return { partitionIndex, controllerEpoch, leader, leaderEpoch, isr, replicas };
}

/** Changes come with each topic's partitions together. */
function byTopic<State>(
  changes: readonly Change[],
  stateFor: (change: Change) => State,
): { topicName: string; topicId: Uuid; partitionStates: State[] }[] {
  const topics: { topicName: string; topicId: Uuid; partitionStates: State[] }[] = [];
  for (const change of changes) {
    const { id: topicId, name: topicName } = change.topic;
    if (topics.at(-1)?.topicId !== topicId) topics.push({ topicName, topicId, partitionStates: [] });
    topics.at(-1)?.partitionStates.push(stateFor(change));
  }
  return topics;
}
