// What clients have been told, against the store that counts: ZooKeeper until finalize, and then the log.
import { topicInfoOf } from "../../migration/mirror/plan-assignment.ts";
import { Paths } from "../../migration/zookeeper/paths.ts";
import type { Image, Topic } from "../../src/metadata/image.ts";
import { check } from "../support/simulation/history.ts";
import { CREATED_CONFIG, configIn, LASTING_TOPICS, MOVED_TOPIC, partitionsIn, topicIn, topicsIn } from "./cluster.ts";
import { partitionsOf } from "./invariants.ts";
import { MovePromise } from "./move-promise.ts";
import type { World } from "./world.ts";

const CHANGE_KEPT = "no acknowledged admin change is lost";

function loggedConfig({ topics, access }: Image, entity: string) {
  const [type, name] = entity.split("/");
  if (type === "topics") return topics.get(name).config;
  const values = access.quotas.find((quota) => quota.entity.user === name)?.values ?? [];
  return new Map([...values].map(([key, value]) => [key, String(value)]));
}

function loggedTopic(topic: Topic) {
  return { name: topic.name, ...topicInfoOf(topic) };
}

export class Promises {
  /** By topic id. While a deletion has no known outcome, either will do. */
  readonly topics = new Map<string, "exists" | "either" | "deleted">();
  /** By topic id: the most partitions that a client was told of. */
  readonly #sizes = new Map<string, number>();
  /** By topic id: whether it must have the config that it was created with. */
  readonly #createdConfigs = new Map<string, boolean>();
  /** By name: the ids of the topics that were written directly, and have no partition state yet. */
  readonly #unstarted = new Map<string, string>();
  readonly move = new MovePromise(LASTING_TOPICS[MOVED_TOPIC][0]);
  /** By `topic-index`, and then by offset. */
  readonly records = new Map<string, Map<bigint, string>>();
  /** By `entity key`: the last value that was acknowledged, and those whose requests may yet take effect. */
  readonly #configs = new Map<string, { acknowledged?: string; readonly possible: Set<string | undefined> }>();

  constructor(readonly world: World) {}

  get store() {
    const { zookeeper, invariants } = this.world;
    const { image, isFinalized } = invariants;
    const topics = () => topicsIn(zookeeper.tree).filter(({ isDeleted }) => !isDeleted);
    return {
      topics: () => (isFinalized ? [...image.topics.values()].map(loggedTopic) : topics()),
      configOf: (entity: string) => (isFinalized ? loggedConfig(image, entity) : configIn(zookeeper.tree, entity)),
      partitions: () =>
        isFinalized ? partitionsOf(image) : topics().flatMap((one) => partitionsIn(zookeeper.tree, one)),
    };
  }

  topicIdOf(name: string) {
    return this.store.topics().find((topic) => topic.name === name)?.topicId;
  }

  get moveTarget() {
    const { assignment, reassignments } = this.store.topics().find(({ name }) => name === MOVED_TOPIC);
    return assignment[0].filter((id) => !reassignments.get(0)?.removing.includes(id));
  }

  /** A topic that was written directly, and has not started, loses to one that the controller was creating meanwhile. */
  topicWritten(name: string, isDirect: boolean) {
    const { tree } = this.world.zookeeper;
    const topicId = topicIn(tree, name)?.topicId;
    const earlier = this.#unstarted.get(name);
    if (!isDirect && earlier && topicId && topicId !== earlier) this.topics.set(earlier, "either");
    if (isDirect && topicId && !tree.get(Paths.partitions(name))) this.#unstarted.set(name, topicId);
    else this.#unstarted.delete(name);
  }

  grown(topicId: string, size: number) {
    this.#sizes.set(topicId, Math.max(size, this.#sizes.get(topicId) ?? 0));
  }

  createdWithConfig(topicId: string) {
    if (!this.#createdConfigs.has(topicId)) this.#createdConfigs.set(topicId, true);
  }

  /** By a legacy broker that lost the race to create the topic, as it would under Kafka's controller. */
  blankedBlindly(topicId: string) {
    this.#createdConfigs.set(topicId, false);
  }

  configAsked(entity: string, key: string, value: string | undefined) {
    const entry = this.#configs.get(`${entity} ${key}`) ?? { possible: new Set() };
    this.#configs.set(`${entity} ${key}`, entry);
    entry.possible.add(value);
    return entry;
  }

  configSet(entity: string, key: string, value: string) {
    const entry = this.configAsked(entity, key, value);
    entry.possible.delete(value);
    entry.acknowledged = value;
  }

  /** Two legacy brokers can do this to each other, so it is excused. */
  overwrittenBlindly(entity: string, key: string, value: string | undefined) {
    this.configAsked(entity, key, value);
  }

  recordAcknowledged(topicName: string, index: number, offset: bigint, value: string) {
    const records = this.records.get(`${topicName}-${index}`) ?? new Map();
    check(!records.has(offset), "no acknowledged record is lost", () => `${topicName}-${index} gave ${offset} twice.`);
    this.records.set(`${topicName}-${index}`, records.set(offset, value));
  }

  checkChanges() {
    const { store } = this;
    const topics = store.topics();
    const topicIds = topics.map(({ topicId }) => topicId);
    for (const { name, topicId, assignment } of topics) {
      const size = this.#sizes.get(topicId) ?? 0;
      check(assignment.length >= size, CHANGE_KEPT, () => `${name} has ${assignment.length} partitions, not ${size}.`);
      const hasConfig = () => store.configOf(`topics/${name}`).get(CREATED_CONFIG.name) === CREATED_CONFIG.value;
      check(!this.#createdConfigs.get(topicId) || hasConfig(), CHANGE_KEPT, () => `${name} has lost its config.`);
    }
    this.move.check(CHANGE_KEPT, this.moveTarget);
    for (const [id, fate] of this.topics) {
      const isKept = fate === "either" || topicIds.includes(id) === (fate === "exists");
      check(
        isKept,
        CHANGE_KEPT,
        () => `A client was told that the topic ${id} ${fate === "exists" ? fate : "is gone"}.`,
      );
    }
    for (const [path, { acknowledged, possible }] of this.#configs) {
      const [entity, key] = path.split(" ");
      const found = store.configOf(entity).get(key);
      check(
        found === acknowledged || possible.has(found),
        CHANGE_KEPT,
        () => `${path} is ${found}, not ${acknowledged}.`,
      );
    }
  }

  /** Any member of an ISR may be the next leader, so each must hold them all. */
  checkRecords() {
    for (const { topicName, index, isr } of this.store.partitions()) {
      const records = this.records.get(`${topicName}-${index}`);
      for (const brokerId of records ? isr : []) {
        const values = this.world.hostOf(brokerId).valuesOf(topicName, index);
        for (const [offset, value] of records) {
          const details = () => `Broker ${brokerId} is in sync for ${topicName}-${index}, and lacks offset ${offset}.`;
          check(values.get(offset) === value, "no acknowledged record is lost", details);
        }
      }
    }
  }
}
