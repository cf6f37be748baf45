// ZooKeeper to log. Legacy brokers write topics and configs there directly, and for any key that the log does not owe,
// ZooKeeper wins.
import { every } from "../../src/base/clock.ts";
import { Wakeup } from "../../src/base/concurrency.ts";
import { configOf, type Image } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { Paths } from "../zookeeper/paths.ts";
import { findUnsupportedMetadata, type UnsupportedMetadata } from "../zookeeper/unsupported.ts";
import { MalformedZnode } from "../zookeeper/znodes.ts";
import { brokerConfigRecords, producerIdRecords, readClusterView } from "./cluster-wide.ts";
import { allTopicNames, readViews, slicesOf, type TopicView } from "./compare.ts";
import { announcedWrite, entityPathOf, resourceOf, topicResource } from "./entities.ts";
import { readNotices, watchForHints } from "./hints.ts";
import { type AdoptionStep, planAdoption } from "./plan-adoption.ts";
import { removalOf } from "./removals.ts";
import { onRelease, type Tenure, untilCaughtUp } from "./tenure.ts";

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

export class Adoption {
  /** What ZooKeeper has gained since the import that the bridge cannot carry. */
  unsupported: readonly UnsupportedMetadata[] = [];
  /** Why each topic that ZooKeeper has is not in the log yet. */
  readonly waiting = new Map<string, string>();
  readonly #tenure: Tenure;
  readonly #controllerIds: readonly number[];
  readonly #onDirectWrite: () => void;
  readonly #work = new Wakeup();
  readonly #hinted = new Set<string>();
  readonly #forSecondLook = new Set<string>();
  /** Blanked configs that have had their wait for a notice: the zxid of the write, by topic. */
  readonly #suspects = new Map<string, bigint>();
  #clusterWideHinted = false;
  #fullComparisonDue = true;

  constructor(tenure: Tenure, controllerIds: readonly number[], onDirectWrite: () => void) {
    this.#tenure = tenure;
    this.#controllerIds = controllerIds;
    this.#onDirectWrite = onDirectWrite;
  }

  /** Runs until the tenure ends. */
  async run(): Promise<void> {
    const { leadership, scope } = this.#tenure;
    const { clock } = leadership.context;
    scope.onEnd(every(clock, FULL_COMPARISON_INTERVAL_MS, () => this.compareAllSoon()));
    scope.onEnd(
      every(clock, SECOND_LOOK_MS, () => this.#hint([...this.waiting.keys(), ...drain(this.#forSecondLook)])),
    );
    // Nothing announces the blanking of a new topic's config, so each is looked at again.
    onRelease(this.#tenure, ({ before, after, delta }) => {
      for (const name of delta.topics.keys()) {
        if (!before.topics.has(name) && after.topics.get(name)?.config.size) this.#forSecondLook.add(name);
      }
    });
    await watchForHints(this.#tenure, {
      topics: (names) => this.#hint(names),
      entity: (path) => this.#hintEntity(path),
    });

    for (;;) {
      if (this.#fullComparisonDue) {
        this.#fullComparisonDue = false;
        await this.compareAll();
      }
      await this.#compareHinted();
      await this.#work.wait(scope.signal);
    }
  }

  compareAllSoon(): void {
    this.#fullComparisonDue = true;
    this.#work.raise();
  }

  #hint(names: Iterable<string>): void {
    for (const name of names) this.#hinted.add(name);
    if (this.#hinted.size > 0) this.#work.raise();
  }

  /** Hints are served between its slices, so that they do not wait for all of a large cluster. */
  async compareAll(): Promise<void> {
    const { claim, leadership } = this.#tenure;
    await claim.zookeeper.sync();
    this.#clusterWideHinted = true;
    const names = await allTopicNames(claim.zookeeper, leadership.ledger.working);
    for (const slice of slicesOf(names, leadership.ledger.working)) {
      await this.#compareTopics(slice);
      await this.#compareHinted();
    }
    await this.#compareHinted();
  }

  /** Adopts the topics that exist by now, without waiting for a watch. */
  async adoptNewTopics(): Promise<void> {
    const { claim, leadership } = this.#tenure;
    await claim.zookeeper.sync();
    const names = (await claim.zookeeper.children(Paths.topics)) ?? [];
    await this.#compareTopics(names.filter((name) => !leadership.ledger.working.topics.has(name)));
  }

  #hintEntity(entityPath: string): void {
    const resource = resourceOf(entityPath);
    if (resource?.type === ResourceType.TOPIC) this.#hinted.add(resource.name);
    else this.#clusterWideHinted = true;
    this.#work.raise();
  }

  async #compareHinted(): Promise<void> {
    const { leadership, scope } = this.#tenure;
    if (this.#hinted.size === 0 && !this.#clusterWideHinted) return;
    await untilCaughtUp(leadership, scope.signal, "released");
    for (const slice of slicesOf(drain(this.#hinted), leadership.ledger.working)) await this.#compareTopics(slice);
    if (!this.#clusterWideHinted) return;
    this.#clusterWideHinted = false;
    await this.#compareClusterWide().catch((error: unknown) => {
      if (!(error instanceof MalformedZnode)) throw error;
      leadership.context.logger.warn({ problem: error.message }, "cannot adopt a znode");
    });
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
        const steps = planAdoption(ledger.working, view, { config, random, controllerIds: this.#controllerIds });
        // A step that waits for ZooKeeper would leave the others with a stale image, so they come first.
        for (const step of steps) if (step.kind === "append") this.#adopt(step.records, step.owed);
        for (const step of steps) await this.#followUp(view, step);
      }
    });
  }

  async #followUp(view: TopicView, step: AdoptionStep): Promise<void> {
    const { claim, leadership } = this.#tenure;
    const { name, znodes } = view;
    if (step.kind === "wait") this.waiting.set(name, step.reason);
    else if (step.kind === "leave")
      leadership.context.logger.warn({ topic: name, problem: step.reason }, "cannot adopt a topic");
    else if (step.kind === "suspect-blanking") await this.#judgeBlanking(view, step.records);
    else if (step.kind === "discard-deletion" && znodes.deletion) {
      await claim.write([[{ type: "delete", path: Paths.deleteTopic(name), version: znodes.deletion.version }]]);
    }
  }

  /** A broker announces a config that it was asked to change, but not one that it writes to create a topic. */
  async #judgeBlanking({ name, znodes }: TopicView, records: readonly MetadataRecord[]): Promise<void> {
    const { claim, leadership } = this.#tenure;
    const resource = topicResource(name);
    const zxid = znodes.config?.modifiedZxid ?? 0n;
    const config = configOf(leadership.ledger.released, resource);
    const notices = await readNotices(claim.zookeeper, (await claim.zookeeper.children(Paths.configChanges)) ?? []);
    const waited = this.#suspects.get(name) === zxid;
    this.#suspects.delete(name);
    if (configOf(leadership.ledger.working, resource) !== config) {
      this.#hint([name]);
    } else if (notices.some((notice) => notice.entityPath === entityPathOf(resource) && notice.zxid >= zxid)) {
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

  async #compareClusterWide(): Promise<void> {
    const { claim, leadership, lane } = this.#tenure;
    const { ledger } = leadership;
    this.unsupported = await findUnsupportedMetadata(claim.zookeeper);
    await lane.run(async () => {
      const view = await readClusterView(claim.zookeeper, ledger.working);
      const settled = view.brokerConfigs.filter(
        ({ resource }) => configOf(ledger.released, resource) === configOf(ledger.working, resource),
      );
      if (settled.length < view.brokerConfigs.length) this.#hintEntity("brokers");
      // An encrypted password means nothing to an upgraded broker.
      const carried = settled.filter(
        ({ resource }) => !this.unsupported.some(({ path }) => path === Paths.config(entityPathOf(resource))),
      );
      this.#adopt(brokerConfigRecords(ledger.working, carried), false);
      leadership.append(producerIdRecords(ledger.working, view), { adopted: true });
    });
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
