// The groups of one partition of __consumer_offsets, for one leader epoch: the shell that gives the core its turns.
import { type Cancel, delay } from "../../base/clock.ts";
import { Lane } from "../../base/concurrency.ts";
import { messageOf } from "../../base/errors.ts";
import type { Logger } from "../../base/logger.ts";
import { ErrorCode, KafkaError } from "../../protocol/error-codes.ts";
import type { Marker } from "../../protocol/transactional-batch.ts";
import type { BrokerContext } from "../context.ts";
import type { LedPartition } from "../internal-topic.ts";
import type { LedShard } from "../led-shards.ts";
import type { TransactionalProducer } from "../transactions/ports.ts";
import { Group } from "./core/group.ts";
import { dismiss, passTime } from "./core/liveness.ts";
import { rebalance } from "./core/rebalance.ts";
import { expire, forgetTopics } from "./core/removal.ts";
import { restoreMembership } from "./core/stored-group.ts";
import type { Turn, Write } from "./core/turn.ts";
import { type LoadedGroup, loadGroups } from "./load.ts";
import type { GroupSettings } from "./settings.ts";
import { clientCodeOf, store } from "./store.ts";
import { TouchedGroups } from "./touched-groups.ts";

/** No group is created in a partition that has this many. All that the log holds are loaded, however many. */
export const MAX_GROUPS = 100_000;
const GROUPS_PER_SLICE = 500;
const MAX_TIMER_MS = 2 ** 31 - 1;

type Step<T> = (group: Group, turn: Turn) => T;

export class Shard implements LedShard {
  readonly #context: BrokerContext;
  readonly #settings: GroupSettings;
  readonly #partition: LedPartition;
  readonly #logger: Logger;
  readonly #groups = new Map<string, Group>();
  readonly #timers = new Map<Group, { readonly atMs: number; readonly cancel: Cancel }>();
  readonly #touched = new TouchedGroups();
  /** The load, the outcomes of writes and the markers reach the core in the order of the log. */
  readonly #outcomes = new Lane();
  /** Gives the topics that were deleted while the partition was not served. */
  readonly #takeDeleted: () => ReadonlySet<string>;
  readonly #closing = new AbortController();
  readonly #running: Promise<void>;
  #refusal: number | undefined = ErrorCode.COORDINATOR_LOAD_IN_PROGRESS;

  constructor(
    context: BrokerContext,
    settings: GroupSettings,
    partition: LedPartition,
    takeDeleted: () => ReadonlySet<string>,
  ) {
    this.#takeDeleted = takeDeleted;
    this.#context = context;
    this.#settings = settings;
    this.#partition = partition;
    this.#logger = context.logger.child({ offsetsPartition: partition.index, leaderEpoch: partition.leaderEpoch });
    partition.onMarker((marker) => this.#inOrder(async () => this.#endTransaction(marker)));
    this.#running = this.#loadThenExpire().catch(context.onFatal);
  }

  get refusal(): number | undefined {
    return this.#refusal;
  }

  get groups(): ReadonlyMap<string, Group> {
    return this.#groups;
  }

  hasRoomFor(groupId: string): boolean {
    if (this.#groups.size < MAX_GROUPS || this.#groups.has(groupId)) return true;
    this.#logger.warn({ group: groupId, limit: MAX_GROUPS }, "refused a new group, since its partition is full");
    return false;
  }

  /** Runs one step of the core and performs its effects. A group that does not exist is a blank one. */
  run<T>(groupId: string, step: Step<T>): T {
    const group = this.#groups.get(groupId) ?? new Group(groupId);
    const { clock, random } = this.#context;
    const turn: Turn = {
      nowMs: clock.nowMs(),
      wallMs: clock.wallMs(),
      random,
      settings: this.#settings,
      writes: [],
      notes: [],
    };
    const result = step(group, turn);
    if (group.isBlank) {
      this.#groups.delete(groupId);
      this.#cancelTimer(group);
    } else {
      this.#groups.set(groupId, group);
      this.#setTimer(group, turn.nowMs);
    }
    for (const { fields, message } of turn.notes) this.#logger.info({ group: groupId, ...fields }, message);
    for (const write of turn.writes) this.#perform(group, write, turn);
    return result;
  }

  /** Calls `write` at a moment when the producer's transaction is open here. Resolves to its code, or to the refusal. */
  async inTransaction(producer: TransactionalProducer, write: () => Promise<number>): Promise<number> {
    try {
      return await this.#partition.inTransaction(producer, async () => this.#refusal ?? write());
    } catch (error) {
      if (error instanceof KafkaError) return clientCodeOf(error.code, []);
      throw error;
    }
  }

  forgetTopics(names: ReadonlySet<string>): void {
    if (names.size === 0) return;
    for (const id of this.#groups.keys()) {
      this.run(id, (group, turn) => forgetTopics(group, (name) => names.has(name), turn));
    }
  }

  close(): Promise<void> {
    this.#refusal = ErrorCode.NOT_COORDINATOR;
    this.#closing.abort();
    for (const group of this.#groups.values()) {
      this.#cancelTimer(group);
      dismiss(group);
    }
    this.#groups.clear();
    return this.#running;
  }

  async #loadThenExpire(): Promise<void> {
    const { clock } = this.#context;
    const { signal } = this.#closing;
    if (!(await this.#outcomes.run(() => this.#load()))) return;
    while (!signal.aborted) {
      await delay(clock, Math.min(this.#settings.retentionCheckIntervalMs, MAX_TIMER_MS), signal);
      await this.#inSlices([...this.#groups.keys()], (id) => this.run(id, expire));
    }
  }

  async #load(): Promise<boolean> {
    const { clock } = this.#context;
    const { signal } = this.#closing;
    const startMs = clock.nowMs();
    let loaded: Map<string, LoadedGroup>;
    try {
      loaded = await loadGroups(this.#partition.readAll(), this.#touched, signal);
    } catch (error) {
      if (signal.aborted) return false;
      // Serving what was read so far would hand out stale offsets, or none, and consumers would reset.
      this.#refusal = ErrorCode.COORDINATOR_NOT_AVAILABLE;
      const fix = "Move the leadership of this partition of __consumer_offsets to another replica.";
      this.#logger.error(
        { problem: messageOf(error), fix },
        "cannot load the groups of a partition, and will not serve them",
      );
      return false;
    }
    await this.#inSlices(loaded, ([id, stored]) => this.run(id, (group, turn) => this.#restore(group, stored, turn)));
    if (signal.aborted) return false;
    this.#refusal = undefined;
    this.forgetTopics(this.#takeDeleted());
    const fields = { groups: this.#groups.size, ms: Math.round(clock.nowMs() - startMs) };
    this.#logger[this.#groups.size > 0 ? "info" : "debug"](fields, "loaded the groups of a partition");
    return true;
  }

  #restore(group: Group, { membership, offsets, pending }: LoadedGroup, turn: Turn): void {
    const { topics } = this.#context.image();
    for (const { topic, value } of [...offsets.entries(), ...pending.entries()]) {
      const currentId = topics.get(topic)?.id;
      if (value.topicId && currentId && value.topicId !== currentId) value.topicDeleted = true;
    }
    group.offsets = offsets;
    group.pending = pending;
    if (membership) restoreMembership(group, membership, turn);
    if (group.members.size > turn.settings.maxSize) rebalance(group, turn, "the group is larger than group.max.size");
    // An image in which this broker leads has every topic that an earlier leader knew, unless it was deleted.
    forgetTopics(group, (name) => !topics.has(name), turn);
  }

  async #inSlices<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
    const { signal } = this.#closing;
    let count = 0;
    for (const item of items) {
      if (++count % GROUPS_PER_SLICE === 0) await delay(this.#context.clock, 0, signal);
      if (signal.aborted) return;
      visit(item);
    }
  }

  #perform(group: Group, write: Write, turn: Turn): void {
    const outcome = store(this.#partition, group.id, write, turn).then(
      () => ErrorCode.NONE,
      (error: unknown) => this.#failureCode(group, write, error),
    );
    this.#inOrder(async () => {
      const errorCode = await outcome;
      if (write.producer && errorCode === ErrorCode.NONE) this.#touched.add(write.producer.producerId, group.id);
      // After the end only the client's answer matters, and the effects are dropped.
      if (this.#closing.signal.aborted) write.settle(errorCode, { ...turn, writes: [], notes: [] });
      else this.run(group.id, (_group, later) => write.settle(errorCode, later));
    });
  }

  /** A marker that came during the load may have been read too, and then finds nothing to do. */
  #endTransaction({ producerId, isCommit }: Marker): void {
    if (this.#refusal !== undefined) return;
    for (const id of this.#touched.take(producerId)) {
      this.run(id, ({ pending, offsets }) => pending.end(producerId, isCommit, offsets));
    }
  }

  #inOrder(task: () => Promise<void>): void {
    this.#outcomes.run(task).catch(this.#context.onFatal);
  }

  #failureCode(group: Group, { changes }: Write, error: unknown): number {
    if (!(error instanceof KafkaError)) {
      this.#context.onFatal(error);
      return ErrorCode.NOT_COORDINATOR;
    }
    const errorCode = clientCodeOf(error.code, changes);
    const level = errorCode === ErrorCode.NOT_COORDINATOR ? "debug" : "warn";
    this.#logger[level]({ group: group.id, problem: error.message }, "could not write a group's records");
    return errorCode;
  }

  #setTimer(group: Group, nowMs: number): void {
    const atMs = group.wakeAtMs;
    if (atMs >= (this.#timers.get(group)?.atMs ?? Infinity)) return;
    this.#cancelTimer(group);
    const cancel = this.#context.clock.after(Math.min(Math.ceil(atMs - nowMs), MAX_TIMER_MS), () => {
      this.#timers.delete(group);
      this.run(group.id, passTime);
    });
    this.#timers.set(group, { atMs, cancel });
  }

  #cancelTimer(group: Group): void {
    this.#timers.get(group)?.cancel();
    this.#timers.delete(group);
  }
}
