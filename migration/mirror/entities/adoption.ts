// ZooKeeper to log, for entities.

import { Wakeup } from "../../../src/base/concurrency.ts";
import { MalformedZnode } from "../../zookeeper/json.ts";
import { appendAdopted, type LevelRule } from "../level.ts";
import { type Tenure, untilCaughtUp } from "../tenure.ts";
import type { UnreadableZnodes } from "../unreadable.ts";
import { compareEntity, type EntityView, entitySlicesOf } from "./entities.ts";

export class EntityAdoption {
  /** Why the log cannot hold a znode's entries yet, by path. */
  readonly waiting = new Map<string, string>();
  readonly #tenure: Tenure;
  readonly #unreadable: UnreadableZnodes;
  readonly #levelRule: LevelRule;
  readonly #onDirectWrite: () => void;
  readonly #work = new Wakeup();
  readonly #hinted = new Set<string>();

  constructor(tenure: Tenure, unreadable: UnreadableZnodes, levelRule: LevelRule, onDirectWrite: () => void) {
    this.#tenure = tenure;
    this.#unreadable = unreadable;
    this.#levelRule = levelRule;
    this.#onDirectWrite = onDirectWrite;
  }

  /** Serves hints until the tenure ends. */
  async run(): Promise<void> {
    const { leadership, scope } = this.#tenure;
    for (;;) {
      await this.#work.wait(scope.signal);
      await untilCaughtUp(leadership, scope.signal, "released");
      const paths = [...this.#hinted];
      this.#hinted.clear();
      await this.#compare(paths);
    }
  }

  hint(path: string): void {
    this.#hinted.add(path);
    this.#work.raise();
  }

  async compareAll(): Promise<void> {
    const { claim, leadership, entities } = this.#tenure;
    await this.#compare(await entities.allPaths(claim.zookeeper, leadership.ledger.working));
  }

  async #compare(paths: Iterable<string>): Promise<void> {
    const { claim, leadership, entities, lane, scope } = this.#tenure;
    const { ledger } = leadership;
    for (const slice of entitySlicesOf(paths)) {
      await lane.run(async () => {
        const views = await entities.read(claim.zookeeper, slice);
        scope.signal.throwIfAborted();
        const owed = entities.owedBy(ledger.pending);
        for (const view of views) this.#adopt(view, owed.get(view.path));
      });
    }
  }

  #adopt(view: EntityView, owedKeys: ReadonlySet<string> | undefined): void {
    const { leadership } = this.#tenure;
    const { path, kind } = view;
    const image = leadership.ledger.working;
    const mismatch = compareEntity(image, view, owedKeys);
    this.#unreadable.note(path, mismatch instanceof MalformedZnode ? mismatch : undefined);
    if (mismatch instanceof MalformedZnode) return;
    this.waiting.delete(path);
    if (owedKeys) this.hint(path);
    if (mismatch.changes.size === 0) return;
    const records = kind.recordsFor(path, mismatch.changes, image, leadership.random);
    const obstacle = appendAdopted(leadership, records, this.#levelRule);
    if (obstacle) this.waiting.set(path, obstacle);
    if (leadership.ledger.working !== image) this.#onDirectWrite();
  }
}
