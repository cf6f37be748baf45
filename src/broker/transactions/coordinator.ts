// Serves the transactional ids of the partitions of __transaction_state that this broker leads.
import { type Cancel, every } from "../../base/clock.ts";
import { within } from "../../base/concurrency.ts";
import { TRANSACTIONS_TOPIC } from "../../metadata/topic-names.ts";
import { HangUp, type Peer } from "../../network/dispatch.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { BrokerContext } from "../context.ts";
import { fitsRecord } from "../coordinator-records.ts";
import type { InternalTopics, LedPartition } from "../internal-topic.ts";
import { LedShards } from "../led-shards.ts";
import type { TopicPartition } from "../placement.ts";
import { ProducerConnections } from "./connections.ts";
import { isPrepared, type Transaction } from "./core/transaction.ts";
import { addPartitions, end, type Initialization, initialize, needsProducerId, verify } from "./core/transitions.ts";
import type { Markers } from "./markers.ts";
import type { Claim, TransactionalProducer } from "./ports.ts";
import { ProducerIds } from "./producer-ids.ts";
import { Shard } from "./shard.ts";

/** A producer that is ahead of its last transaction's markers is held this long, which spares it a back-off. */
const MAX_HOLD_MS = 1_000;

export class Coordinator {
  readonly context: BrokerContext;
  readonly producerIds: ProducerIds;
  readonly #shards: LedShards<Shard>;
  readonly #connections = new ProducerConnections();
  readonly #timers: readonly Cancel[];

  constructor(context: BrokerContext, internalTopics: InternalTopics, markers: Markers) {
    const { clock, brokerSetting, onFatal } = context;
    this.context = context;
    this.producerIds = new ProducerIds(context);
    const open = (partition: LedPartition): Shard => new Shard(context, partition, markers);
    this.#shards = new LedShards(context, internalTopics, TRANSACTIONS_TOPIC, open);
    this.#timers = [
      every(clock, Number(brokerSetting("transaction.abort.timed.out.transaction.cleanup.interval.ms")), () => {
        for (const shard of this.shards) shard.abortTimedOut();
      }),
      every(clock, Number(brokerSetting("transaction.remove.expired.transaction.cleanup.interval.ms")), () => {
        const sinceWallMs = clock.wallMs() - Number(brokerSetting("transactional.id.expiration.ms"));
        for (const shard of this.shards) shard.expireUnusedSince(sinceWallMs).catch(onFatal);
      }),
    ];
  }

  get shards(): Shard[] {
    return [...this.#shards.byIndex.values()];
  }

  /** The shard that serves the id, or the code to refuse its request with. */
  shardFor(id: string): Shard | number {
    return id !== "" && fitsRecord(id) ? this.#shards.serving(id) : ErrorCode.INVALID_REQUEST;
  }

  /** Gives the id a new epoch, after aborting what an earlier producer left open. */
  async initialize(id: string, request: Initialization): Promise<Transaction | number> {
    const shard = this.shardFor(id);
    if (typeof shard === "number") return shard;
    const attempt = async (): Promise<Transaction | number> => {
      await this.#hold(shard, id);
      const spareId = needsProducerId(shard.transactions.get(id)) ? await this.producerIds.take() : undefined;
      return shard.change(id, (current, wallMs) => initialize(current, request, spareId, wallMs));
    };
    const isEnding = (outcome: Transaction | number): boolean => typeof outcome !== "number" && isPrepared(outcome);
    const first = await attempt();
    const last = isEnding(first) ? await attempt() : first;
    return isEnding(last) ? ErrorCode.CONCURRENT_TRANSACTIONS : last;
  }

  /** Without a peer, the request is not the producer's own. */
  async addPartitions(
    producer: TransactionalProducer,
    wanted: readonly TopicPartition[],
    peer?: Peer,
  ): Promise<number> {
    const { transactionalId: id } = producer;
    const shard = this.shardFor(id);
    if (typeof shard === "number") return shard;
    await this.#hold(shard, id);
    const outcome = await shard.change(id, (current, wallMs) => {
      const next = addPartitions(current, producer, wanted, wallMs);
      if (peer && (typeof next !== "number" || next === ErrorCode.NONE)) this.#connections.note(id, peer);
      return next;
    });
    return codeOf(outcome);
  }

  /** Never held: by the time that it was let go, the next transaction could have begun. */
  async end(producer: TransactionalProducer, isCommit: boolean, peer: Peer): Promise<number> {
    const { transactionalId: id } = producer;
    const shard = this.shardFor(id);
    if (typeof shard === "number") return shard;
    const outcome = await shard.change(id, (current, wallMs) => {
      const next = end(current, producer, isCommit, wallMs);
      // A producer that does mean it sends it again, over a new connection.
      if (typeof next !== "number" && this.#connections.hasLeft(id, peer)) {
        throw new HangUp("an EndTxn came over a connection that its producer has left");
      }
      return next;
    });
    return codeOf(outcome);
  }

  verify(claim: Claim): number {
    const { producer } = claim;
    const shard = this.shardFor(producer.transactionalId);
    return typeof shard === "number"
      ? shard
      : verify(shard.transactions.get(producer.transactionalId), producer, claim);
  }

  close(): Promise<void> {
    for (const cancel of this.#timers) cancel();
    return this.#shards.close();
  }

  async #hold(shard: Shard, id: string): Promise<void> {
    const { clock } = this.context;
    const untilMs = clock.nowMs() + MAX_HOLD_MS;
    for (let step = shard.busyWith(id); step && clock.nowMs() < untilMs; step = shard.busyWith(id)) {
      await within(clock, Math.ceil(untilMs - clock.nowMs()), step);
    }
  }
}

function codeOf(outcome: Transaction | number): number {
  return typeof outcome === "number" ? outcome : ErrorCode.NONE;
}
