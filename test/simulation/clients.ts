// Producers and administrators. They try one node after another, so deposed leaders and controllers get requests too.
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/alter-configs.ts";
import { AlterPartitionReassignments } from "../../src/protocol/messages/alter-partition-reassignments.ts";
import { AlterClientQuotas } from "../../src/protocol/messages/client-quotas.ts";
import { CreatePartitions } from "../../src/protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { encodeBatch } from "../../src/protocol/record-batch.ts";
import { BROKER_IDS, CREATED_CONFIG, LASTING_TOPICS, MOVED_TOPIC, PASSING_TOPICS } from "./cluster.ts";
import { BROKER_PORT, type Host } from "./host.ts";
import { unlessUnanswered } from "./network.ts";
import { Process } from "./process.ts";
import type { World } from "./world.ts";

const TIMEOUT_MS = 2500;

export class Clients {
  /** While false, there are only writes to the lasting topics. */
  isAdministering = true;
  readonly #process: Process;
  #sent = 0;

  constructor(readonly world: World) {
    this.#process = new Process("clients", world);
    for (const [name, assignment] of Object.entries(LASTING_TOPICS)) {
      for (const index of assignment.keys()) this.#process.spawn(this.#keepProducing(name, index));
    }
    for (const key of ["retention.ms", "retention.bytes"]) this.#keepDoing(3000, () => this.#configure(key));
    for (const key of ["producer_byte_rate", "consumer_byte_rate"]) this.#keepDoing(4000, () => this.#limit(key));
    this.#keepDoing(3000, () => this.#create());
    this.#keepDoing(5000, () => this.#grow());
    this.#keepDoing(3000, () => this.#delete());
    this.#keepDoing(4000, () => this.#autoCreate());
    this.#keepDoing(8000, () => this.#reassign());
    this.#keepDoing(1500, () => this.#drawProducerId());
    this.#keepDoing(2000, () => this.#produce(world.pick(world.brokers), world.pick(PASSING_TOPICS), 0, "passing"));
  }

  #keepDoing(maxPauseMs: number, action: () => Promise<unknown>) {
    const loop = async () => {
      while (this.isAdministering) {
        await action();
        this.world.judge(() => this.world.promises.checkChanges());
        await this.#process.sleep(this.world.random.below(maxPauseMs));
      }
    };
    this.#process.spawn(loop());
  }

  async #call({ name: host }: Host, api, request) {
    const client = this.#process.dial({ host, port: BROKER_PORT });
    const reply = await client.call(api, request, { timeoutMs: TIMEOUT_MS }).catch(unlessUnanswered);
    client.close();
    return reply;
  }

  /** Often the one that leads, since most others only refuse. */
  #anyNode() {
    const { world } = this;
    return (
      (world.random.below(2) && world.leader) || world.pick([...world.controllers, ...world.brokers, ...world.brokers])
    );
  }

  async #produce(broker: Host, name: string, index: number, value: string) {
    const records = encodeBatch([{ key: null, value: Buffer.from(value) }], BigInt(this.#process.clock.wallMs()));
    const request = { acks: -1, timeoutMs: TIMEOUT_MS, topicData: [{ name, partitionData: [{ index, records }] }] };
    const result = (await this.#call(broker, Produce, request))?.responses[0].partitionResponses[0];
    return result?.errorCode === ErrorCode.NONE ? result.baseOffset : undefined;
  }

  async #keepProducing(name: string, index: number) {
    const { world } = this;
    for (; ; await this.#process.sleep(world.random.below(1500))) {
      const claimants = world.brokers.filter((broker) => broker.leads(name, index));
      const value = String(++this.#sent);
      const offset = await this.#produce(
        world.pick(claimants.length > 0 ? claimants : world.brokers),
        name,
        index,
        value,
      );
      if (offset !== undefined) world.judge(() => world.promises.recordAcknowledged(name, index, offset, value));
    }
  }

  #configure(name: string) {
    const resourceName = this.world.pick(Object.keys(LASTING_TOPICS));
    return this.#set(`topics/${resourceName}`, name, async (node, value) => {
      const resources = [{ resourceType: ResourceType.TOPIC, resourceName, configs: [{ name, value }] }];
      return (await this.#call(node, IncrementalAlterConfigs, { resources }))?.responses[0].errorCode;
    });
  }

  #limit(key: string) {
    return this.#set("users/alice", key, async (node, value) => {
      const entries = [{ entity: [{ entityType: "user", entityName: "alice" }], ops: [{ key, value: Number(value) }] }];
      return (await this.#call(node, AlterClientQuotas, { entries }))?.entries[0].errorCode;
    });
  }

  /** Each key has one writer, and each value is new. */
  async #set(entity: string, key: string, send: (node: Host, value: string) => Promise<number | undefined>) {
    const { promises } = this.world;
    const value = String(1_000_000 + ++this.#sent);
    const node = this.#anyNode();
    promises.configAsked(entity, key, value);
    if ((await send(node, value)) === ErrorCode.NONE) promises.configSet(entity, key, value);
    // A Pontoon broker forwards again after a lost reply, so its first try may still be on its way.
    if (node.kind === "pontoon") promises.configAsked(entity, key, value);
  }

  async #grow() {
    const { world } = this;
    const topic = { name: world.pick(PASSING_TOPICS), count: 2 + world.random.below(2), assignments: null };
    const topicId = world.promises.topicIdOf(topic.name);
    const reply = await this.#call(this.#anyNode(), CreatePartitions, { topics: [topic], timeoutMs: TIMEOUT_MS });
    // The reply names no id. If this one is gone, another topic may have grown, and nothing is asked of either.
    if (topicId && reply?.results[0].errorCode === ErrorCode.NONE) world.promises.grown(topicId, topic.count);
  }

  async #create() {
    const { world } = this;
    const topic = { name: world.pick(PASSING_TOPICS), numPartitions: 1 + world.random.below(2), replicationFactor: 2 };
    const configs = [CREATED_CONFIG];
    const result = (await this.#call(this.#anyNode(), CreateTopics, { topics: [{ ...topic, configs }] }))?.topics[0];
    if (result?.errorCode !== ErrorCode.NONE) return;
    const { promises } = world;
    if (!promises.topics.has(result.topicId)) promises.topics.set(result.topicId, "exists");
    // The model of Kafka makes one partition with no config, and does not describe it.
    if (result.numPartitions < 1) return;
    promises.grown(result.topicId, topic.numPartitions);
    promises.createdWithConfig(result.topicId);
  }

  async #delete() {
    const { promises } = this.world;
    const passing = promises.store.partitions().filter(({ topicName }) => PASSING_TOPICS.includes(topicName));
    if (passing.length === 0) return;
    const { topicId } = this.world.pick(passing);
    promises.topics.set(topicId, "either");
    const reply = await this.#call(this.#anyNode(), DeleteTopics, { topics: [{ topicId }], timeoutMs: TIMEOUT_MS });
    if (reply?.responses[0].errorCode === ErrorCode.NONE) promises.topics.set(topicId, "deleted");
  }

  #autoCreate() {
    const { world } = this;
    return this.#call(world.pick(world.brokers), Metadata, { topics: [{ name: world.pick(PASSING_TOPICS) }] });
  }

  async #reassign() {
    const { world } = this;
    const { promises } = world;
    const node = this.#anyNode();
    // The model of Kafka takes no reassignments.
    if (node.kind === "legacy" || !node.process) return;
    const replicas = world.random.below(5) ? world.pickSome(BROKER_IDS, 2) : null;
    const topics = [{ name: MOVED_TOPIC, partitions: [{ partitionIndex: 0, replicas }] }];
    promises.move.asked(replicas);
    const reply = await this.#call(node, AlterPartitionReassignments, { topics });
    if (!reply) return;
    const errorCode = reply.errorCode || reply.responses[0].partitions[0].errorCode;
    promises.move.answered(errorCode === ErrorCode.NONE, promises.moveTarget);
    if (node.kind === "pontoon") promises.move.asked(replicas);
  }

  async #drawProducerId() {
    const { world } = this;
    const request = { transactionalId: null, transactionTimeoutMs: 60_000 };
    const reply = await this.#call(world.pick(world.brokers), InitProducerId, request);
    if (reply?.errorCode === ErrorCode.NONE) world.judge((invariants) => invariants.producerIdGiven(reply.producerId));
  }
}
