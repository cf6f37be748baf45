import type { MethodDefinition } from "@grpc/proto-loader";
import type { Clock } from "../base/clock.ts";
import type { Random } from "../base/random.ts";
import { MIN_SCRAM_ITERATIONS, type ScramName, saltPassword } from "../security/sasl/scram.ts";
import { wholeNumber } from "./arguments.ts";
import { ControlClient, type ControlClientOptions } from "./client.ts";
import { OffsetOutOfRange } from "./errors.ts";
import type * as Message from "./messages.ts";
import { ACCESS, CLUSTER, CONFIGS, METADATA, PARTITIONS, TOPICS } from "./methods.ts";

const PAGE_SIZE = 10_000;
/** For topics and partitions, where a page costs only what it holds. A larger one stalls the controller's collector. */
const IMAGE_PAGE_SIZE = 2_000;
/** Keeps a request under the controllers' limit of 1 MiB, even with the longest names. */
const ITEMS_PER_REQUEST = 2_000;
const SALT_BYTES = 24;

export interface AdminClientOptions extends ControlClientOptions {
  /** For each request, and so for each page of a list. */
  readonly timeoutMs: number;
  readonly random: Random;
}

export interface DryRun {
  /** Check the change, and do not make it. */
  readonly validateOnly?: boolean;
}

export interface Edit<Value> extends DryRun {
  readonly set?: Readonly<Record<string, Value>>;
  readonly unset?: readonly string[];
}

/** The replicas of each partition. */
export type Assignment = readonly (readonly number[])[];

export interface TopicSpec {
  readonly name: string;
  readonly partitions?: number;
  readonly replicationFactor?: number;
  readonly assignment?: Assignment;
  readonly configs?: Readonly<Record<string, string>>;
}

export interface UserSpec {
  readonly name: string;
  readonly password: string;
  readonly mechanism: ScramName;
  readonly iterations?: number;
}

export interface WatchOptions {
  /** With `logId`, as the last complete update had them. */
  readonly offset?: string;
  readonly logId?: string;
  /** By default it never ends. */
  readonly timeoutMs?: number;
}

type Results = Promise<Message.Result[]>;
type Method<Request, Response> = MethodDefinition<Request, never, unknown, Response>;

/**
 * The admin services, from afar. Each call finds the active controller and carries on through a failover. An item
 * that fails is a result, and a call that fails is an OperatorError.
 */
export class AdminClient {
  readonly #control: ControlClient;
  readonly #clock: Clock;
  readonly #random: Random;
  readonly #timeoutMs: number;

  constructor(options: AdminClientOptions) {
    this.#control = new ControlClient(options);
    this.#clock = options.clock;
    this.#random = options.random;
    this.#timeoutMs = options.timeoutMs;
  }

  listTopics(filter: Omit<Message.ListTopicsRequest, "page"> = {}): AsyncGenerator<Message.Topic> {
    return this.#list(TOPICS.ListTopics, filter, ({ topics }) => topics, IMAGE_PAGE_SIZE);
  }

  async describeTopics(names: readonly string[]): Promise<{ topics: Message.Topic[]; failures: Message.Result[] }> {
    const replies = await this.#inBatches(TOPICS.DescribeTopics, names, (batch) => ({ names: batch }));
    return { topics: replies.flatMap(({ topics }) => topics), failures: replies.flatMap(({ failures }) => failures) };
  }

  async createTopics(
    specs: readonly TopicSpec[],
    { validateOnly }: DryRun = {},
  ): Promise<{ results: Message.Result[]; topics: Message.Topic[] }> {
    const wanted = specs.map((spec) => ({
      ...spec,
      assignment: replicaLists(spec.assignment),
      configs: pairsOf(spec.configs),
    }));
    const replies = await this.#inBatches(TOPICS.CreateTopics, wanted, (topics, retry) => ({
      topics,
      validateOnly,
      retry,
    }));
    return { results: resultsOf(replies), topics: replies.flatMap(({ topics }) => topics) };
  }

  /** Names are first turned into ids, so that a repeat cannot delete a topic that has since taken the name. */
  async deleteTopics(targets: readonly (string | Pick<Message.Topic, "name" | "id">)[]): Results {
    const named = await this.describeTopics(targets.filter((target) => typeof target === "string"));
    const all = [...targets.filter((target) => typeof target !== "string"), ...named.topics];
    const replies = await this.#inBatches(TOPICS.DeleteTopics, all, (topics, retry) => ({ topics, retry }));
    return [...resultsOf(replies), ...named.failures];
  }

  async addPartitions(
    topic: string,
    total: number,
    options: DryRun & { readonly assignment?: Assignment } = {},
  ): Results {
    const request = {
      ...options,
      topic,
      total: wholeNumber("total", total),
      assignment: replicaLists(options.assignment),
    };
    return this.#change(TOPICS.AddPartitions, (retry) => ({ ...request, retry }));
  }

  async describeConfigs(resource: Message.ConfigResource, { inherited = false } = {}): Promise<Message.ConfigEntry[]> {
    return (await this.#call(CONFIGS.DescribeConfigs, () => ({ resource, inherited }))).configs;
  }

  alterConfigs(resource: Message.ConfigResource, { set, unset = [], validateOnly }: Edit<string>): Results {
    return this.#change(CONFIGS.AlterConfigs, () => ({ resource, set: pairsOf(set), unset: [...unset], validateOnly }));
  }

  listPartitions(filter: Omit<Message.ListPartitionsRequest, "page"> = {}): AsyncGenerator<Message.Partition> {
    return this.#list(PARTITIONS.ListPartitions, filter, ({ partitions }) => partitions, IMAGE_PAGE_SIZE);
  }

  async reassign(wanted: readonly Message.Move[], { throttleBytesPerSecond: rate = 0 } = {}): Results {
    const all = wanted.map((move) => ({ ...idOf(move), replicas: brokerIds(move.replicas) }));
    const throttleBytesPerSecond = rateOf(rate);
    return this.#changeAll(PARTITIONS.StartReassignments, all, (moves) => ({ moves, throttleBytesPerSecond }));
  }

  async cancelReassignments(all: readonly Message.PartitionId[]): Results {
    return this.#changeAll(PARTITIONS.CancelReassignments, all.map(idOf), (partitions, retry) => ({
      partitions,
      retry,
    }));
  }

  /** 0 lifts the limits. Without `topics`, it is for all of them. */
  async throttleReassignments(rate: number, { topics = [] }: { readonly topics?: readonly string[] } = {}): Results {
    const request = { bytesPerSecond: rateOf(rate), topics: [...topics] };
    return this.#change(PARTITIONS.ThrottleReassignments, () => request);
  }

  async electLeaders(all: readonly Message.PartitionId[], { unclean = false } = {}): Results {
    const flags = { unclean: unclean === true };
    return this.#changeAll(PARTITIONS.ElectLeaders, all.map(idOf), (partitions) => ({ partitions, ...flags }));
  }

  async listBrokers(): Promise<Message.Broker[]> {
    return (await this.#call(CLUSTER.ListBrokers, () => ({}))).brokers;
  }

  async unregisterBroker(id: number): Results {
    wholeNumber("A broker's id", id);
    return this.#change(CLUSTER.UnregisterBroker, (retry) => ({ id, retry }));
  }

  describeQuorum(): Promise<Message.QuorumStatus> {
    return this.#call(CLUSTER.DescribeQuorum, () => ({}));
  }

  async listFeatures(): Promise<Message.Feature[]> {
    return (await this.#call(CLUSTER.ListFeatures, () => ({}))).features;
  }

  upgradeFeature(name: string, level: number, { validateOnly }: DryRun = {}): Results {
    return this.#change(CLUSTER.UpgradeFeature, () => ({ name, level, validateOnly }));
  }

  listAcls(filter: Message.AclDraft = {}): AsyncGenerator<Message.Acl> {
    return this.#list(ACCESS.ListAcls, { filter }, ({ acls }) => acls);
  }

  createAcls(all: readonly Message.Acl[]): Results {
    return this.#changeAll(ACCESS.CreateAcls, all, (acls) => ({ acls }));
  }

  deleteAcls(all: readonly Message.Acl[]): Results {
    return this.#changeAll(ACCESS.DeleteAcls, all, (acls) => ({ acls }));
  }

  listQuotas(filter: Message.QuotaEntity = {}): AsyncGenerator<Message.Quota> {
    return this.#list(ACCESS.ListQuotas, { filter }, ({ quotas }) => quotas);
  }

  alterQuota(entity: Message.QuotaEntity, { set, unset = [], validateOnly }: Edit<number>): Results {
    return this.#change(ACCESS.AlterQuota, () => ({ entity, set: pairsOf(set), unset: [...unset], validateOnly }));
  }

  listUsers({ name = "" } = {}): AsyncGenerator<Message.User> {
    return this.#list(ACCESS.ListUsers, { name }, ({ users }) => users);
  }

  /** The password is salted here, and never sent. */
  async setUser({ name, password, mechanism, iterations = MIN_SCRAM_ITERATIONS }: UserSpec): Results {
    const salt = this.#random.bytes(SALT_BYTES);
    const saltedPassword = await saltPassword(mechanism, password, { salt, iterations });
    return this.#change(ACCESS.SetUser, () => ({ user: { name, mechanism, iterations }, salt, saltedPassword }));
  }

  deleteUser({ name, mechanism }: Pick<Message.User, "name" | "mechanism">): Results {
    return this.#change(ACCESS.DeleteUser, (retry) => ({ name, mechanism, retry }));
  }

  listTokens(): AsyncGenerator<Message.Token> {
    return this.#list(ACCESS.ListTokens, {}, ({ tokens }) => tokens);
  }

  /** Fails if it cannot begin at the offset given. If it later cannot resume, it begins again with `reset`. */
  async *watchMetadata({
    offset,
    logId,
    timeoutMs = Infinity,
  }: WatchOptions = {}): AsyncGenerator<Message.MetadataUpdate> {
    const deadlineMs = this.#clock.nowMs() + timeoutMs;
    let from: WatchOptions = { offset, logId };
    for (let hasBegun = false; ; from = {}) {
      try {
        for await (const update of this.#control.stream(METADATA.WatchMetadata, () => from, deadlineMs)) {
          hasBegun = true;
          if (update.reset || update.offset !== undefined) from = { offset: update.offset, logId: update.logId };
          yield update;
        }
      } catch (error) {
        if (!(hasBegun && error instanceof OffsetOutOfRange)) throw error;
      }
    }
  }

  #call<Request extends object, Response>(
    method: Method<Request, Response>,
    requestOf: (retry: boolean) => NoInfer<Request>,
  ): Promise<Response> {
    return this.#control.call(method, requestOf, this.#clock.nowMs() + this.#timeoutMs);
  }

  async #change<Request extends object>(
    method: Method<Request, { results: Message.Result[] }>,
    requestOf: (retry: boolean) => NoInfer<Request>,
  ): Results {
    return (await this.#call(method, requestOf)).results;
  }

  async #changeAll<Request extends object, Item>(
    method: Method<Request, { results: Message.Result[] }>,
    items: readonly Item[],
    requestOf: (batch: Item[], retry: boolean) => NoInfer<Request>,
  ): Results {
    return resultsOf(await this.#inBatches(method, items, requestOf));
  }

  async #inBatches<Request extends object, Response, Item>(
    method: Method<Request, Response>,
    items: readonly Item[],
    requestOf: (batch: Item[], retry: boolean) => NoInfer<Request>,
  ): Promise<Response[]> {
    const replies: Response[] = [];
    for (let start = 0; start < items.length; start += ITEMS_PER_REQUEST) {
      replies.push(
        await this.#call(method, (retry) => requestOf(items.slice(start, start + ITEMS_PER_REQUEST), retry)),
      );
    }
    return replies;
  }

  async *#list<Request extends object, Response extends { nextPageToken: string }, Item>(
    method: Method<Request, Response>,
    request: NoInfer<Request>,
    itemsOf: (response: Response) => Item[],
    size = PAGE_SIZE,
  ): AsyncGenerator<Item> {
    let token = "";
    do {
      const response = await this.#call(method, () => ({ ...request, page: { size, token } }));
      yield* itemsOf(response);
      token = response.nextPageToken;
    } while (token !== "");
  }
}

function resultsOf(replies: readonly { readonly results: Message.Result[] }[]): Message.Result[] {
  return replies.flatMap(({ results }) => results);
}

function pairsOf<Value>(values: Readonly<Record<string, Value>> = {}): { key: string; value: Value }[] {
  return Object.entries(values).map(([key, value]) => ({ key, value }));
}

function replicaLists(assignment: Assignment = []): { brokers: number[] }[] {
  return assignment.map((brokers) => ({ brokers: brokerIds(brokers) }));
}

function brokerIds(ids: readonly number[]): number[] {
  return ids.map((id) => wholeNumber("A broker's id", id));
}

function idOf({ topic, partition }: Message.PartitionId): Message.PartitionId {
  return { topic, partition: wholeNumber("A partition's number", partition) };
}

function rateOf(bytesPerSecond: number): number {
  return wholeNumber("The throttle", bytesPerSecond, { max: Number.MAX_SAFE_INTEGER });
}
