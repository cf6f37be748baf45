// A legacy broker's partitions: what LeaderAndIsr and StopReplica do to them, and their replication.
import { EffectiveSettings } from "../../../src/admin/effective-settings.ts";
import { groupBy } from "../../../src/base/group-by.ts";
import { EMPTY_IMAGE } from "../../../src/metadata/image.ts";
import { route } from "../../../src/network/dispatch.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { encodeBatch } from "../../../src/protocol/record-batch.ts";
import type { PartitionId } from "../../../src/storage/data-log.ts";
import { readText } from "../../../src/storage/files.ts";
import { parseLogConfig } from "../../../src/storage/log-config.ts";
import type { LogStore } from "../../../src/storage/log-store.ts";
import { TOPIC_ID_FILE } from "../../../src/storage/topic-id-file.ts";
import { DATA_DIRECTORY } from "../../support/simulation/voter-files.ts";
import { BROKER_IDS } from "../cluster.ts";
import { unlessUnanswered } from "../network.ts";
import type { LegacyBroker } from "./broker.ts";
import { Replica } from "./replica.ts";

const FETCH_VERSION = 13;
const FETCH_WAIT_MS = 500;
const ANY_EPOCH = -1;
const DEFAULTS = new EffectiveSettings(0, new Map());
const LOG_CONFIG = parseLogConfig((key) => DEFAULTS.topicValue(EMPTY_IMAGE, { config: new Map() }, key));

export class Replicas {
  readonly #replicas = new Map<string, Replica>();
  readonly #waiters = new Set<() => void>();

  constructor(
    readonly broker: LegacyBroker,
    readonly logs: LogStore,
  ) {
    // It never removes a log that it has not been told to remove.
    logs.serve({ assignedTopicId: (name, index) => this.#storedTopicId(name, index), configOf: () => LOG_CONFIG });
    for (const id of BROKER_IDS) if (id !== broker.id) broker.process.spawn(this.#follow(id));
  }

  get all() {
    return [...this.#replicas.values()];
  }

  get(topicName: string, index: number) {
    return this.#replicas.get(`${topicName}-${index}`);
  }

  /** Returns the partition's error code. Much that is ignored is answered with NONE. */
  take(topicName: string, topicId: string, { partitionIndex: index, ...role }) {
    const { id: brokerId, liveBrokers, process } = this.broker;
    const known = this.get(topicName, index);
    const storedId = known?.id.topicId ?? this.#storedTopicId(topicName, index) ?? topicId;
    if (storedId !== topicId) return ErrorCode.INCONSISTENT_TOPIC_ID;
    if (known && role.leaderEpoch <= known.role.leaderEpoch) return ErrorCode.STALE_CONTROLLER_EPOCH;
    if (!role.replicas.includes(brokerId)) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    const id = { topicName, topicId, index };
    const log = this.#logWithFolder(id);
    if (role.leader !== brokerId && !liveBrokers.has(role.leader)) return ErrorCode.NONE;
    if (known && role.partitionEpoch < known.role.partitionEpoch) return ErrorCode.NONE;
    if (known) known.isEnded = true;
    this.#replicas.set(`${topicName}-${index}`, new Replica(brokerId, id, role, log, process.clock.nowMs));
    this.changed();
    return ErrorCode.NONE;
  }

  /** It goes by name alone. */
  stop(topicName: string, { partitionIndex: index, leaderEpoch, deletePartition }) {
    const known = this.get(topicName, index);
    if (known && leaderEpoch > ANY_EPOCH && leaderEpoch < known.role.leaderEpoch) return ErrorCode.FENCED_LEADER_EPOCH;
    if (known) Object.assign(known, { isFetching: false, isEnded: deletePartition });
    if (!deletePartition) return ErrorCode.NONE;
    this.#replicas.delete(`${topicName}-${index}`);
    const id = { topicName, index, topicId: known?.id.topicId ?? this.#storedTopicId(topicName, index) ?? "" };
    this.broker.world.judge((invariants) => invariants.logDeleted(this.broker.id, id));
    this.logs.delete(id);
    this.changed();
    return ErrorCode.NONE;
  }

  changed() {
    for (const look of [...this.#waiters]) look();
  }

  until(condition: () => boolean, timeoutMs: number) {
    return new Promise<void>((resolve) => {
      const finish = () => {
        cancel();
        this.#waiters.delete(look);
        resolve();
      };
      const look = () => condition() && finish();
      const cancel = this.broker.process.clock.after(timeoutMs, finish);
      this.#waiters.add(look);
      look();
    });
  }

  routes() {
    const versions = { min: FETCH_VERSION, max: FETCH_VERSION };
    return [
      route(Produce, (request) => this.#produce(request)),
      route(Fetch, (request) => this.#fetch(request), versions),
    ];
  }

  /** The simulated producers send one batch at a time, with acks=all. */
  async #produce({ topicData: [{ name, partitionData }], timeoutMs }) {
    const [{ index, records }] = partitionData;
    const reply = (outcome: object) => ({ responses: [{ name, partitionResponses: [{ index, ...outcome }] }] });
    const replica = this.get(name, index);
    if (!replica?.isLeader) return reply({ errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER });
    const { baseOffset, endOffset } = replica.log.appendAsLeader(records, replica.role.leaderEpoch);
    replica.advance();
    this.changed();
    const isReplicated = () => replica.isLeader && replica.log.highWatermark >= endOffset;
    await this.until(() => !replica.isLeader || isReplicated(), timeoutMs);
    return reply(isReplicated() ? { baseOffset } : { errorCode: ErrorCode.REQUEST_TIMED_OUT });
  }

  async #fetch({ replicaId, topics, maxWaitMs }) {
    const find = (topicId: string, index: number) =>
      this.all.find(({ id }) => id.topicId === topicId && id.index === index);
    const isLive = this.broker.liveBrokers.has(replicaId);
    const read = () =>
      topics.map(({ topicId, partitions }) => ({
        topicId,
        partitions: partitions.map((wanted) => ({
          partitionIndex: wanted.partition,
          ...(find(topicId, wanted.partition)?.serveFetch(replicaId, wanted, isLive) ?? {
            errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER,
          }),
        })),
      }));
    const isIdle = read().every(({ partitions }) => partitions.every(({ records }) => records?.length === 0));
    this.changed();
    const hasMore = ({ topicId, partitions }) =>
      partitions.some(({ partition, fetchOffset }) => find(topicId, partition)?.log.endOffset !== fetchOffset);
    if (isIdle) await this.until(() => topics.some(hasMore), maxWaitMs);
    return { responses: read() };
  }

  async #follow(leaderId: number) {
    const { process, id: replicaId } = this.broker;
    const client = this.broker.dial(leaderId);
    const followed = () => this.all.filter(({ role, isFetching }) => role.leader === leaderId && isFetching);
    for (;;) {
      await this.until(() => followed().length > 0, 60_000);
      const asked = followed();
      if (asked.length === 0) continue;
      const topics = groupBy(asked, ({ id }) => id.topicId).map(([topicId, replicas]) => ({
        topicId,
        partitions: replicas.map(({ id, role, log }) => ({
          partition: id.index,
          currentLeaderEpoch: role.leaderEpoch,
          fetchOffset: log.endOffset,
          lastFetchedEpoch: log.lastEpoch ?? -1,
          logStartOffset: 0n,
          partitionMaxBytes: 2000,
        })),
      }));
      const request = { replicaId, maxWaitMs: FETCH_WAIT_MS, minBytes: 1, topics };
      const reply = await client
        .call(Fetch, request, { version: FETCH_VERSION, timeoutMs: 3000 })
        .catch(unlessUnanswered);
      let served = 0;
      for (const { topicId, partitions } of reply?.responses ?? []) {
        for (const fetched of partitions.filter(({ errorCode }) => errorCode === ErrorCode.NONE)) {
          const replica = asked.find(({ id }) => id.topicId === topicId && id.index === fetched.partitionIndex);
          if (replica && !replica.isEnded) replica.takeFetched(fetched);
          served++;
        }
      }
      if (served < asked.length) await process.sleep(250);
    }
  }

  /** Kafka makes a replica's folder at once, and the store only for the first write. */
  #logWithFolder(id: PartitionId) {
    const log = this.logs.log(id);
    if (log.isOnDisk) return log;
    log.appendAsLeader(encodeBatch([{ key: null, value: null }], 0n), 0);
    log.truncateTo(0n);
    return log;
  }

  #storedTopicId(topicName: string, index: number) {
    const text = readText(this.broker.host.disk, `${DATA_DIRECTORY}/${topicName}-${index}/${TOPIC_ID_FILE}`);
    return text && /topic_id: (\S+)/.exec(text)?.[1];
  }
}
