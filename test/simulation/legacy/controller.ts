// Kafka's own controller: its election, its fence, and what it tells the brokers.
import { Paths } from "../../../migration/zookeeper/paths.ts";
import { decodeController, encodeController } from "../../../migration/zookeeper/znodes.ts";
import { Wakeup } from "../../../src/base/concurrency.ts";
import { groupBy } from "../../../src/base/group-by.ts";
import { route } from "../../../src/network/dispatch.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { AllocateProducerIds } from "../../../src/protocol/messages/allocate-producer-ids.ts";
import { AlterPartition } from "../../../src/protocol/messages/alter-partition.ts";
import { LeaderAndIsr } from "../../../src/protocol/messages/leader-and-isr.ts";
import { StopReplica } from "../../../src/protocol/messages/stop-replica.ts";
import { UpdateMetadata } from "../../../src/protocol/messages/update-metadata.ts";
import { BROKER_IDS, partitionsIn, topicsIn } from "../cluster.ts";
import { BROKER_PORT } from "../host.ts";
import { unlessUnanswered } from "../network.ts";
import type { ModelSession } from "../zookeeper.ts";
import type { LegacyBroker } from "./broker.ts";
import { takeIdBlock } from "./controller-calls.ts";
import { alterIsr, elect, liveBrokersIn, removeTopic } from "./controller-decisions.ts";

const DELETED = -2;

interface Reign {
  readonly epoch: number;
  /** The version of `/controller_epoch`, on which each of its writes is conditional. */
  readonly fence: number;
  /** ZooKeeper as of the last round. */
  view?: { readonly brokers: Map<number, bigint>; readonly partitions: object[]; readonly deleted: object[] };
  readonly vacated: object[];
  /** As `topicId/brokerId`. */
  readonly deletedBy: Set<string>;
}

export class KafkaController {
  #reign: Reign | undefined;
  readonly #work = new Wakeup();

  constructor(readonly broker: LegacyBroker) {}

  get isActive() {
    return this.#reign !== undefined;
  }

  /** Until the session ends. Nothing but the existence of `/controller` keeps a broker from running for it. */
  async standForElection(session: ModelSession) {
    const { process } = this.broker;
    const { signal } = new AbortController();
    session.onStateChange(this.#work.raise);
    const watcher = session.relayed(this.#work.raise);
    while (session.state !== "ended") {
      const won = await this.broker.atZooKeeper((tree) => this.#run(tree, session.id, watcher));
      if (won === false) this.#reign = undefined;
      else if (won && won.epoch !== this.#reign?.epoch) this.#begin(won);
      const reign = this.#reign;
      if (reign) reign.view = (await this.#fenced((tree) => this.#decide(tree, reign, watcher))) ?? reign.view;
      if (reign) this.broker.replicas.changed();
      const cancel = process.clock.after(reign || won === undefined ? 500 : 5000, this.#work.raise);
      await this.#work.wait(signal).finally(cancel);
    }
    this.#reign = undefined;
  }

  routes() {
    const asController = (api, decide) =>
      route(api, async (request) => {
        const decideIfCurrent = (tree) =>
          liveBrokersIn(tree).get(request.brokerId) === request.brokerEpoch
            ? decide(tree, request)
            : { errorCode: ErrorCode.STALE_BROKER_EPOCH };
        return (await this.#fenced(decideIfCurrent)) ?? { errorCode: ErrorCode.NOT_CONTROLLER };
      });
    const isrChanges = asController(AlterPartition, (tree, { topics }) => ({
      topics: topics.map(({ topicId, topicName, partitions }) => {
        const name = topicName || topicsIn(tree).find((topic) => topic.topicId === topicId)?.name;
        return {
          topicId,
          topicName,
          partitions: partitions.map((one) => alterIsr(tree, name, one, this.#reign?.epoch ?? 0)),
        };
      }),
    }));
    const idBlocks = asController(AllocateProducerIds, (tree, { brokerId }) => ({
      producerIdStart: takeIdBlock(tree, brokerId),
    }));
    return this.broker.world.legacyRelease === "2.8" ? [isrChanges] : [isrChanges, idBlocks];
  }

  #run(tree, sessionId: bigint, watcher) {
    const { id, process } = this.broker;
    const [holder, last] = [tree.get(Paths.controller), tree.get(Paths.controllerEpoch)];
    if (!holder) {
      const data = Buffer.from(String(Number(last?.data ?? 0) + 1));
      const claim = { type: "create", path: Paths.controller, data: encodeController(id, process.clock.wallMs()) };
      const raise = { type: last ? "set" : "create", path: Paths.controllerEpoch, data, version: -1 };
      tree.multi([{ ...claim, mode: "ephemeral" }, raise], sessionId);
    }
    if (decodeController("", tree.get(Paths.controller, watcher).data) !== id) return false;
    const { data, version } = tree.get(Paths.controllerEpoch);
    return { epoch: Number(data), fence: version };
  }

  #begin({ epoch, fence }) {
    const reign: Reign = { epoch, fence, vacated: [], deletedBy: new Set() };
    this.#reign = reign;
    this.broker.process.logger.info({ epoch }, "became Kafka's controller");
    for (const id of BROKER_IDS) this.broker.process.spawn(this.#keepTold(reign, id));
  }

  async #fenced(action) {
    const fence = this.#reign?.fence;
    if (fence === undefined) return undefined;
    return this.broker.atZooKeeper((tree) =>
      tree.get(Paths.controllerEpoch).version === fence ? action(tree) : undefined,
    );
  }

  #decide(tree, reign: Reign, watcher) {
    for (const path of [Paths.brokerIds, Paths.topics, Paths.deleteTopics]) tree.children(path, watcher);
    const brokers = liveBrokersIn(tree);
    // A broker with a new epoch has failed, and then started.
    const stayed = [...brokers]
      .filter(([id, epoch]) => (reign.view?.brokers.get(id) ?? epoch) === epoch)
      .map(([id]) => id);
    for (const ids of [stayed, [...brokers.keys()]]) reign.vacated.push(...elect(tree, ids, reign.epoch));
    for (const { name, topicId, isDeleted } of topicsIn(tree)) {
      if (isDeleted && BROKER_IDS.every((id) => reign.deletedBy.has(`${topicId}/${id}`))) removeTopic(tree, name);
    }
    for (const name of tree.children(Paths.deleteTopics)) if (!tree.get(Paths.topic(name))) removeTopic(tree, name);
    const topics = topicsIn(tree);
    const partitions = topics.filter(({ isDeleted }) => !isDeleted).flatMap((topic) => partitionsIn(tree, topic));
    const view = { brokers, partitions, deleted: topics.filter(({ isDeleted }) => isDeleted) };
    const text = JSON.stringify([String([...brokers]), partitions, view.deleted]);
    return text === reign.view?.text ? reign.view : { ...view, text };
  }

  async #keepTold(reign: Reign, brokerId: number) {
    const { replicas, process } = this.broker;
    const client = this.broker.dial(brokerId);
    let told: Reign["view"];
    const hasNews = () => reign.view !== told && reign.view.brokers.has(brokerId);
    const sendAll = async (view) => {
      for (const [api, request] of this.#requests(reign, view, brokerId)) {
        const reply =
          this.#reign === reign && (await client.call(api, request, { timeoutMs: 4000 }).catch(unlessUnanswered));
        if (!reply || reply.errorCode !== ErrorCode.NONE) return process.sleep(200);
      }
      for (const { topicId } of view.deleted) reign.deletedBy.add(`${topicId}/${brokerId}`);
      told = view;
    };
    while (this.#reign === reign) {
      await (hasNews() ? sendAll(reign.view) : replicas.until(hasNews, 5000));
    }
    client.close();
  }

  *#requests({ epoch, vacated }: Reign, { brokers, partitions, deleted }, brokerId: number) {
    const { id, world } = this.broker;
    const header = { controllerId: id, controllerEpoch: epoch, brokerEpoch: brokers.get(brokerId) };
    const byTopic = (some) =>
      groupBy(some, ({ topicName }) => topicName).map(([topicName, states]) => ({
        topicName,
        topicId: states[0].topicId,
        partitionStates: states.map((state) => ({
          ...{ ...state, partitionIndex: state.index, zkVersion: state.partitionEpoch, deletePartition: true },
        })),
      }));
    const gone = deleted.flatMap(({ name: topicName, topicId, assignment }) =>
      assignment.map((_, index) => ({ topicName, topicId, index, leader: DELETED, leaderEpoch: DELETED })),
    );
    const liveBrokers = [...brokers.keys()].map((id) => ({
      id,
      endpoints: [{ host: world.hostOf(id).name, port: BROKER_PORT, listener: "PLAINTEXT" }],
    }));
    const own = partitions.filter(({ replicas }) => replicas.includes(brokerId));
    const stopped = [...gone, ...vacated.filter((replica) => replica.brokerId === brokerId)];
    yield [UpdateMetadata, { ...header, liveBrokers, topicStates: byTopic([...partitions, ...gone]) }];
    yield [LeaderAndIsr, { ...header, topicStates: byTopic(own) }];
    if (stopped.length > 0) yield [StopReplica, { ...header, topicStates: byTopic(stopped) }];
  }
}
