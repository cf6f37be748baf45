// The groups of one broker, called through their real routes, on a manual clock and a log in memory.
import { setImmediate } from "node:timers/promises";
import { BROKER_SETTINGS } from "../../../src/admin/broker-settings.ts";
import type { Clock } from "../../../src/base/clock.ts";
import { silentLogger } from "../../../src/base/logger.ts";
import { seededRandom } from "../../../src/base/random.ts";
import { randomUuid } from "../../../src/base/uuid.ts";
import type { BrokerContext, BrokerPart } from "../../../src/broker/context.ts";
import { createGroups } from "../../../src/broker/groups/groups.ts";
import type { LedPartition } from "../../../src/broker/internal-topic.ts";
import { Delta } from "../../../src/metadata/delta.ts";
import { EMPTY_IMAGE, type Image } from "../../../src/metadata/image.ts";
import { PartitionTable } from "../../../src/metadata/partition-table.ts";
import { OFFSETS_TOPIC } from "../../../src/metadata/topic-names.ts";
import { wholeFrame } from "../../../src/network/reply.ts";
import { type ErrorName, errorNameOf, KafkaError } from "../../../src/protocol/error-codes.ts";
import { readResponseHeader } from "../../../src/protocol/headers.ts";
import { entriesIn } from "../../../src/protocol/log-entry.ts";
import type { Api, RequestDraft, ResponseOf } from "../../../src/protocol/message.ts";
import { DescribeGroups } from "../../../src/protocol/messages/describe-groups.ts";
import { OffsetCommit } from "../../../src/protocol/messages/offset-commit.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { Reader } from "../../../src/protocol/reader.ts";
import { placeBatch } from "../../../src/protocol/record-batch.ts";
import { recordsIn } from "../../../src/protocol/records.ts";
import { encodeMarker, type Marker } from "../../../src/protocol/transactional-batch.ts";
import { Writer } from "../../../src/protocol/writer.ts";
import { testPeer } from "../../support/peer.ts";

export const GROUP = "shop";
export const START_WALL_MS = 1_700_000_000_000;
export const DAY_MS = 86_400_000;
const MAX_BATCH_BYTES = 1024 * 1024;

export const codeOf = ({ errorCode }: { errorCode: number }) => errorNameOf(errorCode);

export class SimulatedCoordinator {
  /** The one partition of __consumer_offsets. */
  readonly log: Buffer[] = [];
  readonly autoCreated: string[] = [];
  /** While set, appends fail with it and write nothing. */
  refuseWith: ErrorName | undefined;
  readonly #part: BrokerPart;
  readonly #random = seededRandom(1);
  readonly #timers = new Set<{ atMs: number; action: () => void }>();
  #nowMs = 0;
  #image: Image = EMPTY_IMAGE;
  #listener: (partition: LedPartition) => void;
  #writeMarker: (marker: Marker) => void;
  #epoch = new AbortController();
  #disk: Promise<void> = Promise.resolve();

  /** Leads from the start, and has the topics `orders` and `refunds`. */
  static async start(settings: Record<string, string> = {}, log: Buffer[] = []) {
    const coordinator = new SimulatedCoordinator({ "group.initial.rebalance.delay.ms": "0", ...settings });
    coordinator.createTopic(OFFSETS_TOPIC, 1);
    coordinator.createTopic("orders", 3);
    coordinator.createTopic("refunds", 1);
    coordinator.log.push(...log);
    await coordinator.lead();
    return coordinator;
  }

  constructor(settings: Record<string, string> = {}) {
    const clock: Clock = {
      nowMs: () => this.#nowMs,
      wallMs: () => START_WALL_MS + this.#nowMs,
      after: (delayMs, action) => {
        const timer = { atMs: this.#nowMs + Math.max(delayMs, 0), action };
        this.#timers.add(timer);
        return () => this.#timers.delete(timer);
      },
    };
    const context: Partial<BrokerContext> = {
      nodeId: 0,
      clock,
      random: this.#random,
      logger: silentLogger,
      onFatal: (error) => {
        throw error;
      },
      image: () => this.#image,
      brokerSetting: (key) => settings[key] ?? BROKER_SETTINGS.get(key).fallback,
      autoCreateTopic: (name) => this.autoCreated.push(name),
    };
    this.#part = createGroups(context as BrokerContext, {
      onLeading: (_topic, listener) => {
        this.#listener = listener;
        return () => {};
      },
    });
  }

  get timerCount() {
    return this.#timers.size;
  }

  get records() {
    return this.log.flatMap((bytes) => [...entriesIn(bytes)].flatMap((batch) => [...recordsIn(batch)]));
  }

  /** Moves the clock, and stops at every timer on the way. */
  async pass(durationMs: number) {
    const endMs = this.#nowMs + durationMs;
    for (;;) {
      await setImmediate();
      const [timer] = [...this.#timers].filter(({ atMs }) => atMs <= endMs).sort((a, b) => a.atMs - b.atMs);
      this.#nowMs = timer?.atMs ?? endMs;
      if (!timer) return;
      this.#timers.delete(timer);
      timer.action();
    }
  }

  /** Reads and acknowledgements wait until the returned function is called. */
  stall() {
    let resume: () => void;
    this.#disk = new Promise((resolve) => {
      resume = resolve;
    });
    return () => {
      resume();
      return this.pass(0);
    };
  }

  endTransaction(producerId: bigint, isCommit: boolean) {
    this.#writeMarker({ producerId, producerEpoch: 0, coordinatorEpoch: 0, isCommit });
    return this.pass(0);
  }

  resign() {
    this.#epoch.abort();
  }

  /** Begins a new leader epoch, which loads the log again. */
  async lead() {
    this.resign();
    this.#epoch = new AbortController();
    const { signal: ended } = this.#epoch;
    const { log } = this;
    const wait = async () => {
      await this.#disk;
      if (ended.aborted) throw new KafkaError("NOT_LEADER_OR_FOLLOWER", "The epoch has ended.");
    };
    async function* readAll() {
      await wait();
      yield* log;
    }
    const append = async (bytes: Buffer) => {
      const refusal = bytes.length > MAX_BATCH_BYTES ? "MESSAGE_TOO_LARGE" : this.refuseWith;
      if (refusal) throw new KafkaError(refusal, "The append was refused.");
      const baseOffset = log.length === 0 ? 0n : [...entriesIn(log.at(-1))].at(-1).endOffset;
      log.push(placeBatch(bytes, baseOffset, 0).bytes);
      await wait();
      return baseOffset;
    };
    const transactions = {
      untilReplicated: wait,
      inTransaction: <T>(_producer: unknown, write: () => Promise<T>) => write(),
      onMarker: (listener: (marker: Marker) => void) => {
        this.#writeMarker = (marker) => {
          append(encodeMarker(marker, 0n)).catch(() => {});
          listener(marker);
        };
      },
    };
    this.#listener({ index: 0, leaderEpoch: 0, ended, readAll, append, ...transactions });
    await this.pass(0);
  }

  /** Partition N is led by broker N. */
  createTopic(name: string, partitionCount: number, { inSnapshot = false } = {}) {
    const rows = Array.from({ length: partitionCount }, (_, id) => {
      const epochs = { leaderEpoch: 0, partitionEpoch: 0 };
      return [id, { replicas: [id], directories: [], isr: [id], leader: id, recovering: false, ...epochs }] as const;
    });
    const topic = {
      id: randomUuid(this.#random),
      name,
      partitions: PartitionTable.EMPTY.with(new Map(rows)),
      config: new Map(),
    };
    this.change({ topics: this.#image.topics.set(name, topic) }, inSnapshot ? undefined : name);
    return topic.id;
  }

  /** In the image only. */
  setLeader(leader: number) {
    const topic = this.#image.topics.get(OFFSETS_TOPIC);
    const old = topic.partitions.get(0);
    const partitions = topic.partitions.with(new Map([[0, { ...old, leader, leaderEpoch: old.leaderEpoch + 1 }]]));
    this.change({ topics: this.#image.topics.set(OFFSETS_TOPIC, { ...topic, partitions }) }, OFFSETS_TOPIC);
  }

  deleteTopic(name: string, { inSnapshot = false } = {}) {
    this.change({ topics: this.#image.topics.delete(name) }, inSnapshot ? undefined : name);
  }

  /** Without a topic's name, the change arrives as a snapshot does. */
  change(parts: Partial<Image>, topicName?: string) {
    const before = this.#image;
    this.#image = { ...this.#image, ...parts };
    const delta = topicName === undefined ? Delta.ofWhole(before, this.#image) : new Delta();
    if (topicName !== undefined) delta.topic(topicName);
    this.#part.apply({ before, after: this.#image, delta });
  }

  async call<A extends Api>(api: A, request: RequestDraft<A>, apiVersion = api.versions.max): Promise<ResponseOf<A>> {
    const writer = new Writer();
    if (api.request.isFlexible(apiVersion)) writer.unsignedVarint(0);
    api.request.write(writer, request, apiVersion);
    const header = { apiKey: api.key, apiVersion, correlationId: 1, clientId: "app" };
    const peer = testPeer({ host: "::ffff:127.0.0.1" });
    const route = this.#part.routes("PLAINTEXT").find(({ key }) => key === api.key);
    const reader = new Reader(await wholeFrame(await route.serve(new Reader(writer.finish()), { header, peer })));
    readResponseHeader(reader, api, apiVersion);
    return api.response.read(reader, apiVersion) as ResponseOf<A>;
  }

  async describe(groupId = GROUP) {
    return (await this.call(DescribeGroups, { groups: [groupId] })).groups[0];
  }

  async state(groupId = GROUP) {
    return (await this.describe(groupId)).groupState;
  }

  /** Takes offsets such as `{ "orders-0": 5 }`, and gives the distinct outcomes, joined by commas. */
  async commit(offsets: Record<string, number>, request: RequestDraft<typeof OffsetCommit> = {}, version?: number) {
    const topics = Object.entries(offsets).map(([key, offset]) => {
      const [name, index] = key.split("-");
      return { name, partitions: [{ partitionIndex: Number(index), committedOffset: BigInt(offset) }] };
    });
    const reply = await this.call(OffsetCommit, { groupId: GROUP, topics, ...request }, version);
    return [...new Set(reply.topics.flatMap(({ partitions }) => partitions.map(codeOf)))].join();
  }

  /** Every offset of the group, in the form that `commit` takes; or the name of the refusal. */
  async offsets(groupId = GROUP) {
    const [group] = (await this.call(OffsetFetch, { groups: [{ groupId, topics: null }] })).groups;
    if (group.errorCode !== 0) return codeOf(group);
    return Object.fromEntries(
      group.topics.flatMap(({ name, partitions }) =>
        partitions.map((each) => [`${name}-${each.partitionIndex}`, Number(each.committedOffset)]),
      ),
    );
  }

  close() {
    return this.#part.close();
  }
}
