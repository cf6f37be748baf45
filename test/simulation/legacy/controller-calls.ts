// What a legacy broker asks of whichever controller it knows: ISR changes and producer ids.
import { Paths } from "../../../migration/zookeeper/paths.ts";
import { decodeProducerIdBlock, encodeProducerIdBlock } from "../../../migration/zookeeper/znodes.ts";
import { groupBy } from "../../../src/base/group-by.ts";
import type { Client } from "../../../src/network/client.ts";
import { route } from "../../../src/network/dispatch.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { AllocateProducerIds } from "../../../src/protocol/messages/allocate-producer-ids.ts";
import { AlterPartition } from "../../../src/protocol/messages/alter-partition.ts";
import { InitProducerId } from "../../../src/protocol/messages/init-producer-id.ts";
import { unlessUnanswered } from "../network.ts";
import type { ZnodeTree } from "../znode-tree.ts";
import type { LegacyBroker } from "./broker.ts";
import type { Replica } from "./replica.ts";

const BLOCK_SIZE = 1000;
/** It uses only this many ids of a block, so that blocks run out often. */
const IDS_USED = 3;

/** Returns the block's first id. */
export function takeIdBlock(tree: ZnodeTree, brokerId: number) {
  const path = Paths.producerIdBlock;
  const start = decodeProducerIdBlock(path, tree.get(path).data);
  tree.multi([{ type: "set", path, data: encodeProducerIdBlock(brokerId, start, BLOCK_SIZE), version: -1 }]);
  return start;
}

export class ControllerCalls {
  /** Each purpose keeps its controller's address until a request to it fails. */
  readonly #clients = new Map<string, Client>();
  readonly #ids: bigint[] = [];

  constructor(readonly broker: LegacyBroker) {
    broker.process.spawn(this.#sendProposals());
  }

  routes() {
    return [
      route(InitProducerId, async () => {
        const start = this.#ids.length === 0 ? await this.#takeBlock() : undefined;
        for (let used = 0; start !== undefined && used < IDS_USED; used++) this.#ids.push(start + BigInt(used));
        const producerId = this.#ids.shift();
        return producerId === undefined ? { errorCode: ErrorCode.COORDINATOR_LOAD_IN_PROGRESS } : { producerId };
      }),
    ];
  }

  /** Undefined unless the request as a whole succeeded. */
  async attempt(purpose: string, api, request, version?: number) {
    const { controllerId, liveBrokers } = this.broker;
    const client = this.#clients.get(purpose) ?? (liveBrokers.has(controllerId) && this.broker.dial(controllerId));
    if (!client) return undefined;
    this.#clients.set(purpose, client);
    const reply = await client.call(api, request, { version, timeoutMs: 4000 }).catch(unlessUnanswered);
    const results = reply ? [reply, ...(reply.topics ?? []).flatMap(({ partitions }) => partitions)] : [];
    if (reply && results.every(({ errorCode }) => errorCode !== ErrorCode.NOT_CONTROLLER)) {
      return reply.errorCode === ErrorCode.NONE ? reply : undefined;
    }
    client.close();
    this.#clients.delete(purpose);
    return undefined;
  }

  async #takeBlock() {
    const { id: brokerId, epoch: brokerEpoch, world } = this.broker;
    if (world.legacyRelease === "2.8") return this.broker.atZooKeeper((tree) => takeIdBlock(tree, brokerId));
    return (await this.attempt("ids", AllocateProducerIds, { brokerId, brokerEpoch }))?.producerIdStart;
  }

  async #sendProposals() {
    const { replicas, process, id: brokerId, world } = this.broker;
    const proposing = () =>
      replicas.all.filter(({ isLeader, proposal }) => isLeader && proposal && !proposal.isRefused);
    for (; ; await process.sleep(100)) {
      await replicas.until(() => proposing().length > 0, 60_000);
      const asked = proposing();
      if (asked.length === 0) continue;
      const topics = groupBy(asked, ({ id }) => id.topicId).map(([topicId, ofTopic]) => ({
        topicId,
        topicName: ofTopic[0].id.topicName,
        partitions: ofTopic.map(({ id, role, proposal }) => ({
          ...role,
          partitionIndex: id.index,
          newIsr: proposal.isr,
        })),
      }));
      const request = { brokerId, brokerEpoch: this.broker.epoch, topics };
      const reply = await this.attempt("isr", AlterPartition, request, world.legacyRelease === "2.8" ? 0 : 2);
      for (const { topicId, topicName, partitions } of reply?.topics ?? []) {
        for (const result of partitions) {
          const replica = asked.find(
            ({ id }) => (id.topicId === topicId || id.topicName === topicName) && id.index === result.partitionIndex,
          );
          if (replica?.isLeader) this.#take(replica, result);
        }
      }
      replicas.changed();
    }
  }

  #take(replica: Replica, { errorCode, leaderEpoch, partitionEpoch, isr }) {
    const { role, id } = replica;
    if (errorCode === ErrorCode.NONE && leaderEpoch === role.leaderEpoch && partitionEpoch >= role.partitionEpoch) {
      this.broker.world.judge((invariants) => invariants.isrChangeSeen(id.topicId, id.index, partitionEpoch));
      Object.assign(role, { isr, partitionEpoch });
      replica.proposal = undefined;
    } else {
      replica.proposal =
        errorCode === ErrorCode.INELIGIBLE_REPLICA ? undefined : { ...replica.proposal, isRefused: true };
    }
    replica.advance();
  }
}
