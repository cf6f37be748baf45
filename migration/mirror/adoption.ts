// ZooKeeper to log. Legacy brokers write topics and entities there directly, and for any key that the log does not owe,
// ZooKeeper wins.

import { every } from "../../src/base/clock.ts";
import { Wakeup } from "../../src/base/concurrency.ts";
import { configOf, type Image } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { Paths } from "../zookeeper/paths.ts";
import { allTopicNames, readViews, slicesOf, type TopicView } from "./compare.ts";
import { announcedWrite, configPathOf, topicResource } from "./configs.ts";
import { EntityAdoption } from "./entities/adoption.ts";
import { type HintSink, watchForHints, watchTopicZnodes } from "./hints.ts";
import type { LevelRule } from "./level.ts";
import { purgeNotices, readNotices } from "./notices.ts";
import { type AdoptionStep, planAdoption } from "./plan-adoption.ts";
import { removalOf } from "./removals.ts";
import { onRelease, type Tenure, untilCaughtUp } from "./tenure.ts";
import { giveIds } from "./topic-ids.ts";
import { UnreadableZnodes } from "./unreadable.ts";

const FULL_COMPARISON_INTERVAL_MS = 60_000;
/** Also how long a broker gets to announce a config that it has written. */
const SECOND_LOOK_MS = 1_000;

/** No record has touched the topic since the image that ZooKeeper holds, so it is safe to compare. */
export function isSettled(released: Image, working: Image, name: string): boolean {
  return (
    released.topics.get(name) === working.topics.get(name) &&
    removalOf(released, name)?.topicId === removalOf(working, name)?.topicId
  );
}

export interface AdoptionOptions {
  readonly controllerIds: readonly number[];
  readonly levelRule: LevelRule;
  readonly onDirectWrite: () => void;
}

export class Adoption {
  readonly entities: EntityAdoption;
  readonly unreadable: UnreadableZnodes;
  /** Why each topic that ZooKeeper has is not in the log yet. */
  readonly waiting = new Map<string, string>();
  /** Why each topic that differs in ZooKeeper is left so, until someone mends it. */
  readonly left = new Map<string, string>();
  readonly #tenure: Tenure;
  readonly #controllerIds: readonly number[];
  readonly #onDirectWrite: () => void;
  readonly #work = new Wakeup();
  readonly #hinted = new Set<string>();
  readonly #forSecondLook = new Set<string>();
  /** Blanked configs that have had their wait for a notice: the zxid of the write, by topic. */
  readonly #suspects = new Map<string, bigint>();
  readonly #fullComparisonDue = new Wakeup();

  constructor(tenure: Tenure, { controllerIds, levelRule, onDirectWrite }: AdoptionOptions) {
    this.unreadable = new UnreadableZnodes(tenure.leadership.context.logger);
    this.entities = new EntityAdoption(tenure, this.unreadable, levelRule, onDirectWrite);
    this.#tenure = tenure;
    this.#controllerIds = controllerIds;
    this.#onDirectWrite = onDirectWrite;
  }

  /** Runs until the tenure ends. Hints are served at once, and what reads every topic waits for `mayReadAll`. */
  async run(mayReadAll: () => Promise<void>): Promise<void> {
    const { leadership, scope } = this.#tenure;
    const { clock } = leadership.context;
    scope.onEnd(every(clock, FULL_COMPARISON_INTERVAL_MS, () => this.compareAllSoon()));
    scope.onEnd(every(clock, SECOND_LOOK_MS, () => this.#lookAgain()));
    scope.spawn(this.entities.run());
    // Nothing announces the blanking of a new topic's config, so each is looked at again.
    onRelease(this.#tenure, ({ before, after, delta }) => {
      for (const name of delta.topics.keys()) {
        if (!before.topics.has(name) && after.topics.get(name)?.config.size) this.#forSecondLook.add(name);
      }
    });
    const sink: HintSink = {
      topics: (names) => this.#hint(names),
      entity: (path) => this.entities.hint(path),
      everything: () => this.compareAllSoon(),
    };
    await watchForHints(this.#tenure, sink);
    scope.spawn(this.#serveHints());

    await mayReadAll();
    await watchTopicZnodes(this.#tenure, sink);
    for (;;) {
      await this.compareAll();
      await purgeNotices(this.#tenure);
      await this.#fullComparisonDue.wait(scope.signal);
    }
  }

  compareAllSoon(): void {
    this.#fullComparisonDue.raise();
  }

  /** Nothing announces the end of a wait, or a repair by hand. */
  #lookAgain(): void {
    this.#hint([...this.waiting.keys(), ...this.left.keys(), ...drain(this.#forSecondLook)]);
    for (const path of [...this.unreadable.paths, ...this.entities.waiting.keys()]) this.entities.hint(path);
  }

  #hint(names: Iterable<string>): void {
    for (const name of names) this.#hinted.add(name);
    if (this.#hinted.size > 0) this.#work.raise();
  }

  /** It takes the lane a slice at a time, so that hints do not wait for all of a large cluster. */
  async compareAll(): Promise<void> {
    const { claim, leadership } = this.#tenure;
    await claim.zookeeper.sync();
    await this.entities.compareAll();
    const names = await allTopicNames(claim.zookeeper, leadership.ledger.working, leadership.context.clock);
    for (const slice of slicesOf(names, leadership.ledger.working)) await this.#compareTopics(slice);
  }

  /** Adopts the topics that exist by now, without waiting for a watch. */
  async adoptNewTopics(): Promise<void> {
    const { claim, leadership } = this.#tenure;
    await claim.zookeeper.sync();
    const names = (await claim.zookeeper.children(Paths.topics)) ?? [];
    await this.#compareTopics(names.filter((name) => !leadership.ledger.working.topics.has(name)));
  }

  /** The same for these names alone. It waits for the lane only if one of them is there. */
  async adoptIfWritten(names: readonly string[]): Promise<void> {
    const { claim, leadership } = this.#tenure;
    const unknown = names.filter((name) => !leadership.ledger.working.topics.has(name));
    if (unknown.length === 0) return;
    await claim.zookeeper.sync();
    const znodes = await claim.zookeeper.getMany(unknown.map(Paths.topic));
    const written = unknown.filter((_name, at) => znodes[at]);
    for (const slice of slicesOf(written, leadership.ledger.working)) await this.#compareTopics(slice);
  }

  async #serveHints(): Promise<void> {
    const { leadership, scope } = this.#tenure;
    for (;;) {
      await this.#work.wait(scope.signal);
      await untilCaughtUp(leadership, scope.signal, "released");
      for (const slice of slicesOf(drain(this.#hinted), leadership.ledger.working)) await this.#compareTopics(slice);
    }
  }

  #compareTopics(names: readonly string[]): Promise<void> {
    const { claim, leadership, lane } = this.#tenure;
    const { ledger, config, random } = leadership;
    return lane.run(async () => {
      for (const view of await readViews(claim.zookeeper, names)) {
        if (!isSettled(ledger.released, ledger.working, view.name)) {
          this.#hint([view.name]);
          continue;
        }
        this.waiting.delete(view.name);
        for (const path of [Paths.topic(view.name), configPathOf(topicResource(view.name))]) {
          this.unreadable.note(path, view.malformed?.path === path ? view.malformed : undefined);
        }
        const steps = planAdoption(ledger.working, view, { config, random, controllerIds: this.#controllerIds });
        if (!steps.some(({ kind }) => kind === "leave")) this.left.delete(view.name);
        // A step that waits for ZooKeeper would leave the others with a stale image, so they come first.
        for (const step of steps) if (step.kind === "append") this.#adopt(step.records, step.owed);
        for (const step of steps) await this.#followUp(view, step);
      }
    });
  }

  async #followUp(view: TopicView, step: AdoptionStep): Promise<void> {
    const { claim } = this.#tenure;
    const { name, znodes } = view;
    if (step.kind === "wait") this.waiting.set(name, step.reason);
    else if (step.kind === "leave") this.#leave(name, step.reason);
    else if (step.kind === "restore-id") await giveIds(this.#tenure, [view]);
    else if (step.kind === "suspect-blanking") await this.#judgeBlanking(view, step.records);
    else if (step.kind === "discard-deletion" && znodes.deletion) {
      await claim.write([[{ type: "delete", path: Paths.deleteTopic(name), version: znodes.deletion.version }]]);
    }
  }

  #leave(name: string, reason: string): void {
    const { logger } = this.#tenure.leadership.context;
    if (!this.left.has(name)) logger.warn({ topic: name, problem: reason }, "cannot adopt a topic");
    this.left.set(name, reason);
  }

  /** A broker announces a config that it was asked to change, but not one that it writes to create a topic. */
  async #judgeBlanking({ name, znodes }: TopicView, records: readonly MetadataRecord[]): Promise<void> {
    const { claim, leadership } = this.#tenure;
    const resource = topicResource(name);
    const zxid = znodes.config?.modifiedZxid ?? 0n;
    const config = configOf(leadership.ledger.released, resource);
    const noticeNames = (await claim.zookeeper.children(Paths.configChanges)) ?? [];
    const notices = await readNotices(claim.zookeeper, Paths.configChanges, noticeNames);
    const waited = this.#suspects.get(name) === zxid;
    this.#suspects.delete(name);
    if (configOf(leadership.ledger.working, resource) !== config) {
      this.#hint([name]);
    } else if (
      notices.some((notice) => "subject" in notice && notice.subject === configPathOf(resource) && notice.zxid >= zxid)
    ) {
      this.#adopt(records, false);
    } else if (waited) {
      leadership.context.logger.warn({ topic: name }, "restoring a config that a racing topic creation blanked");
      if (!(await claim.write([announcedWrite(resource, config, znodes.config)]))) this.#hint([name]);
    } else {
      const cancel = leadership.context.clock.after(SECOND_LOOK_MS, () => {
        this.#tenure.scope.signal.removeEventListener("abort", cancel);
        this.#suspects.set(name, zxid);
        this.#hint([name]);
      });
      this.#tenure.scope.onEnd(cancel);
    }
  }

  #adopt(records: readonly MetadataRecord[], owed: boolean): void {
    this.#tenure.scope.signal.throwIfAborted();
    this.#tenure.leadership.append(records, { adopted: !owed });
    if (records.length > 0) this.#onDirectWrite();
  }
}

function drain<T>(set: Set<T>): T[] {
  const items = [...set];
  set.clear();
  return items;
}
