// What must hold of the log, ZooKeeper and the brokers. Each method is called at the step that could break it.
import { decodeMarker } from "../../migration/mirror/marker.ts";
import { isMirrored, stateOf, upgradedBrokers } from "../../migration/mirror/state.ts";
import { Paths } from "../../migration/zookeeper/paths.ts";
import { decodeProducerIdBlock } from "../../migration/zookeeper/znodes.ts";
import { EMPTY_IMAGE, type Image } from "../../src/metadata/image.ts";
import { hasStarted } from "../../src/metadata/partition-table.ts";
import type { CommittedBatch } from "../../src/raft/quorum.ts";
import type { PartitionId } from "../../src/storage/data-log.ts";
import { check } from "../support/simulation/history.ts";
import { partitionsIn, stateIn, topicIn } from "./cluster.ts";
import type { World } from "./world.ts";

const ROLLBACK_VALID = "a rollback at this instant would be valid";
const TOPIC_PATH = /^\/brokers\/topics\/([^/]+)/;
const STATE_PATH = /^\/brokers\/topics\/([^/]+)\/partitions\/(\d+)\/state$/;

function stateText({ leader, leaderEpoch, isr }) {
  return `leader ${leader} in epoch ${leaderEpoch} with ISR ${isr}`;
}

export function partitionsOf({ topics }: Image) {
  return [...topics.values()].flatMap(({ name: topicName, id: topicId, partitions }) =>
    [...partitions.entries()].flatMap(([index, one]) =>
      hasStarted(one) ? [{ ...one, topicName, topicId, index }] : [],
    ),
  );
}

function imageText(image: Image) {
  const partitions = partitionsOf(image).map(
    (one) => `${one.topicId}-${one.index} on ${one.replicas}: ${stateText(one)}`,
  );
  const configs = [...image.topics.values()].map(({ name, config }) => `${name}: ${[...config].sort()}`);
  return [...partitions, ...configs].sort().join("; ");
}

export class Invariants {
  /** The latest that any voter has committed. */
  image = EMPTY_IMAGE;
  readonly #images = new Map<bigint, Image>();
  /** Every state that ZooKeeper has held, by `topicId-index` and then by the znode's version. */
  readonly #states = new Map<string, string[]>();
  readonly #leaderEpochs = new Map<string, number>();
  /** The version that each session's last claim gave `/controller_epoch`. */
  readonly #claims = new Map<bigint, number>();
  readonly #producerIds = new Set<bigint>();
  #markerOffset = 0n;

  constructor(readonly world: World) {}

  /** From here on the log alone counts. */
  get isFinalized() {
    return stateOf(this.image).stage === "finalized";
  }

  committed({ endOffset, values }: CommittedBatch, image: Image) {
    this.world.history.committed(
      endOffset,
      Array.from(values, (value) => value.toString("base64")),
    );
    if (endOffset <= this.image.endOffset) return;
    if (stateOf(image).stage !== stateOf(this.image).stage) this.world.onStageChange();
    this.image = image;
    this.#images.set(endOffset, image);
  }

  /** After each of ZooKeeper's transactions. Kafka's models write under no session, except to claim or to register. */
  written(paths: readonly string[], sessionId: bigint) {
    const { tree } = this.world.zookeeper;
    const fence = tree.get(Paths.controllerEpoch)?.version;
    if (paths.includes(Paths.controllerEpoch)) this.#claims.set(sessionId, fence);
    const fenced = paths.find((path) => !path.startsWith(Paths.brokerIds) && path !== Paths.controller);
    const isHolder = sessionId === 0n || this.#claims.get(sessionId) === fence;
    // `migrate release` removes the marker without a claim.
    const isRelease = fenced === Paths.marker && !tree.get(Paths.marker);
    check(!fenced || isHolder || isRelease, "only the holder of the claim writes ZooKeeper", () => `${paths}`);
    for (const path of paths) {
      const [, name, index] = STATE_PATH.exec(path) ?? [];
      const state = name && stateIn(tree, name, Number(index));
      if (!state) continue;
      const key = `${topicIn(tree, name).topicId}-${index}`;
      const states = this.#states.get(key) ?? [];
      const fell = state.leaderEpoch < (this.#leaderEpochs.get(key) ?? 0);
      check(!fell, ROLLBACK_VALID, () => `The leader epoch of ${name}-${index} fell to ${state.leaderEpoch}.`);
      this.#leaderEpochs.set(key, state.leaderEpoch);
      states[state.partitionEpoch] = stateText(state);
      this.#states.set(key, states);
    }
    const topicNames = new Set(paths.flatMap((path) => TOPIC_PATH.exec(path)?.[1] ?? []));
    for (const name of topicNames) {
      this.world.promises.topicWritten(name, sessionId === 0n);
      if (sessionId !== 0n) this.#topicWritten(name);
    }
    if (paths.some((path) => STATE_PATH.test(path))) this.world.promises.checkRecords();
    if (paths.includes(Paths.marker) && tree.get(Paths.marker)) this.#markerMoved();
    this.world.promises.checkChanges();
  }

  /** A broker has been given this state to act on. */
  stateSeen(topicId: string, index: number, state) {
    this.#epochSeen(topicId, index, state.partitionEpoch);
    const held = this.#states.get(`${topicId}-${index}`)[state.partitionEpoch];
    const details = () => `At ${state.partitionEpoch}, ${topicId}-${index} had ${held}, not ${stateText(state)}.`;
    check(held === stateText(state), "a state znode's version is its partition epoch", details);
  }

  /** A leader's ISR change was accepted. The push that held it may have held the topic's deletion in its place. */
  isrChangeSeen(topicId: string, index: number, partitionEpoch: number) {
    const isDeleted =
      this.#states.has(`${topicId}-${index}`) &&
      !this.world.promises.store.topics().some((topic) => topic.topicId === topicId);
    if (!isDeleted) this.#epochSeen(topicId, index, partitionEpoch);
  }

  #epochSeen(topicId: string, index: number, partitionEpoch: number) {
    const isHeld = partitionEpoch < (this.#states.get(`${topicId}-${index}`)?.length ?? 0);
    check(isHeld, "no broker acts on what ZooKeeper lacks", () => `${topicId}-${index} at epoch ${partitionEpoch}`);
  }

  /** An upgraded broker has been given this image. */
  imageSeen(image: Image) {
    const { stage } = stateOf(image);
    const committed = this.#images.get(image.endOffset);
    const isWhole =
      (isMirrored(stage) || stage === "finalized") && committed && imageText(committed) === imageText(image);
    check(isWhole, "no broker sees a partial image", () => `At ${image.endOffset}, in the stage ${stage}.`);
    if (this.isFinalized) return;
    for (const partition of partitionsOf(image)) this.stateSeen(partition.topicId, partition.index, partition);
  }

  producerIdGiven(id: bigint) {
    check(!this.#producerIds.has(id), "producer ids are unique", () => `${id} was given twice.`);
    this.#producerIds.add(id);
    const next = decodeProducerIdBlock("", this.world.zookeeper.tree.get(Paths.producerIdBlock).data);
    check(this.isFinalized || id < next, "no broker acts on what ZooKeeper lacks", () => `the producer id ${id}`);
  }

  /** A legacy broker is about to delete this log. */
  logDeleted(brokerId: number, { topicId, index }: PartitionId) {
    const partition = this.world.promises.store
      .partitions()
      .find((one) => one.topicId === topicId && one.index === index);
    const details = () =>
      `Broker ${brokerId} deletes ${partition.topicName}-${index}, which has ${stateText(partition)}.`;
    check(!partition?.isr.includes(brokerId), "no broker deletes a log that is in sync", details);
  }

  /** Also between two multis of one push, Kafka's controller must find states that go with the assignment. */
  #topicWritten(name: string) {
    const { tree } = this.world.zookeeper;
    const topic = topicIn(tree, name);
    if (!topic || topic.isDeleted) return;
    for (const index of (tree.children(Paths.partitions(name)) ?? []).map(Number)) {
      const [state, replicas] = [stateIn(tree, name, index), topic.assignment[index]];
      const isSound =
        state?.isr.length > 0 &&
        state.isr.every((id) => replicas?.includes(id)) &&
        (state.leader < 0 || state.isr.includes(state.leader));
      check(isSound, ROLLBACK_VALID, () => `${name}-${index} is on ${replicas}, with ${state && stateText(state)}.`);
    }
  }

  /** Kafka's controller would find just what the brokers may have been told, and can take over only if it is safe. */
  #markerMoved() {
    const { tree } = this.world.zookeeper;
    const { offset } = decodeMarker(tree.get(Paths.marker).data);
    check(offset >= this.#markerOffset, "the marker never falls", () => `${offset} after ${this.#markerOffset}`);
    const hasRisen = offset > this.#markerOffset;
    this.#markerOffset = offset;
    const image = this.#images.get(offset);
    check(image, "the marker is at a committed batch");
    const { stage } = stateOf(image);
    // A hand-back can follow half an import.
    if (!isMirrored(stage) || stage === "handing-back") return;
    const isPersistent = !tree.get(Paths.controller)?.ephemeral;
    check(
      isPersistent || upgradedBrokers(image).length === 0,
      "the claim outlives the quorum beside an upgraded broker",
    );
    // A claim writes the marker where it stands, and may find half a push beyond it.
    for (const logged of hasRisen ? partitionsOf(image) : []) {
      const topic = topicIn(tree, logged.topicName);
      const held = topic && partitionsIn(tree, topic).find(({ index }) => index === logged.index);
      const text = (one) => one && `${one.topicId} on ${one.replicas} at ${one.partitionEpoch}, ${stateText(one)}`;
      const details = () => `ZooKeeper has ${logged.topicName}-${logged.index} as ${text(held)}, not ${text(logged)}.`;
      check(text(held) === text(logged), ROLLBACK_VALID, details);
    }
  }
}
