import { delay } from "../base/clock.ts";
import { Wakeup } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import type { Leadership } from "../controller/leadership.ts";
import { Delta } from "../metadata/delta.ts";
import { EMPTY_IMAGE, type Image } from "../metadata/image.ts";
import type { FeedConfig } from "./config.ts";
import { changedEntries, type Entry, entriesOf } from "./entries.ts";
import { FeedStore, type Goal } from "./store.ts";

/** Small enough that neither Redis nor the event loop is held up for long. */
const ENTRIES_PER_WRITE = 1_000;
/** How soon a flush is noticed when nothing changes. */
const CHECK_INTERVAL_MS = 1_000;
const RETRY_MS = 500;

export interface Standing {
  readonly phase: string;
  /** False while the image does not describe the cluster, as before a takeover. Then only the phase is published. */
  readonly isCurrent: boolean;
}

/** Copies the released images of one leadership to Redis. The controller never waits for it. */
export class Feed {
  /** Why the feed is not being written, and the fix. Empty while it is. */
  problem = "";
  readonly #config: FeedConfig;
  readonly #leadership: Leadership;
  readonly #standingOf: (image: Image) => Standing;
  readonly #changed = new Wakeup();
  /** Keys, not changes, and none while Redis is away: it is rebuilt when it returns. */
  #touched: Delta | undefined;

  constructor(config: FeedConfig, leadership: Leadership, standingOf: (image: Image) => Standing) {
    this.#config = config;
    this.#leadership = leadership;
    this.#standingOf = standingOf;
    leadership.events.on("released", ({ delta }) => {
      this.#touched?.include(delta);
      this.#changed.raise();
    });
  }

  /** Runs until the leadership ends. */
  async run(): Promise<void> {
    const { ledger, ended, context } = this.#leadership;
    // After a restart the released image can be older than what Redis holds, until a plug-in says how far it had come.
    const { endOffset } = ledger.committed;
    await this.#changed.until(() => ledger.released.endOffset >= endOffset, ended, context.clock);
    while (!ended.aborted) {
      const store = new FeedStore(this.#config);
      const close = (): void => store.close();
      ended.addEventListener("abort", close);
      try {
        await store.connect();
        await this.#publish(store);
      } catch (error) {
        if (!ended.aborted) this.#report(error);
      }
      ended.removeEventListener("abort", close);
      close();
      this.#touched = undefined;
      await delay(context.clock, this.problem ? RETRY_MS : 0, ended);
    }
  }

  /** Builds the keys, then follows the images. Returns when they must be built again. */
  async #publish(store: FeedStore): Promise<void> {
    const { ledger, quorum, epoch, ended, context } = this.#leadership;
    await store.begin({ clusterId: context.clusterId, logIdentity: quorum.status().logIdentity ?? "", epoch });
    this.#touched = new Delta();
    let goal = this.#goalOf(ledger.released, true);
    let entries = entriesOf(goal.image);
    while (await this.#write(store, entries, goal)) {
      if (this.problem) context.logger.info({ redis: this.#config.host }, "the feed is being written again");
      this.problem = "";
      await this.#changed.until(() => ledger.released.endOffset > goal.offset, ended, context.clock, CHECK_INTERVAL_MS);
      const next = this.#goalOf(ledger.released, false);
      if ((next.image === EMPTY_IMAGE) !== (goal.image === EMPTY_IMAGE)) return;
      entries = changedEntries(goal.image, next.image, next.image === EMPTY_IMAGE ? new Delta() : this.#touched);
      this.#touched = new Delta();
      goal = next;
    }
    if (goal.building) throw new Error("its keys were evicted or overwritten while they were being built");
    // Something that empties the keys all the time must not keep the controller rebuilding them.
    await delay(context.clock, RETRY_MS, ended);
  }

  #goalOf(released: Image, building: boolean): Goal {
    const { phase, isCurrent } = this.#standingOf(released);
    return { image: isCurrent ? released : EMPTY_IMAGE, offset: released.endOffset, phase, building };
  }

  async #write(store: FeedStore, entries: Iterable<Entry>, goal: Goal): Promise<boolean> {
    const slice: Entry[] = [];
    for (const entry of entries) {
      if (slice.push(entry) === ENTRIES_PER_WRITE && !(await store.write(slice.splice(0), goal, false))) return false;
    }
    return store.write(slice, goal, true);
  }

  /** Once for each outage. */
  #report(error: unknown): void {
    const isFirst = !this.problem;
    const cause = messageOf(error).replace(/\.$/, "") || "no connection";
    this.problem = `Cannot write the feed to Redis at ${this.#config.host}: ${cause}. Check Redis, and the pontoon.feed.redis settings.`;
    if (isFirst) this.#leadership.context.logger.warn({ problem: this.problem }, "the feed is not being written");
  }
}
