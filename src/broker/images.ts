// The image that a broker acts on. There is none until one holds this very process's registration, so no partition is
// ever judged against an image that is stale or partial.
import type { Clock } from "../base/clock.ts";
import type { Uuid } from "../base/uuid.ts";
import { Delta } from "../metadata/delta.ts";
import { EMPTY_IMAGE, type Image } from "../metadata/image.ts";
import type { Release } from "../metadata/ledger.ts";

export interface ImagesOptions {
  readonly nodeId: number;
  readonly incarnationId: Uuid;
  readonly clock: Clock;
  readonly apply: (release: Release) => void;
  /** Another process has taken this broker's id, or the id has been unregistered. */
  readonly onDisplaced: () => void;
}

export class Images {
  readonly #options: ImagesOptions;
  readonly #waiters = new Set<() => void>();
  #current = EMPTY_IMAGE;
  #isClosed = false;

  constructor(options: ImagesOptions) {
    this.#options = options;
  }

  get current(): Image {
    return this.#current;
  }

  offer(after: Image, delta: Delta | undefined): void {
    const { nodeId, incarnationId, apply, onDisplaced } = this.#options;
    const before = this.#current;
    if (this.#isClosed) return;
    if (after.brokers.get(nodeId)?.incarnationId !== incarnationId) {
      if (before !== EMPTY_IMAGE) onDisplaced();
      return;
    }
    this.#current = after;
    apply({ before, after, delta: delta && before !== EMPTY_IMAGE ? delta : Delta.ofWhole(before, after) });
    for (const check of this.#waiters) check();
  }

  /** Resolves when the condition holds, at the timeout, or on `close`. */
  until(condition: (image: Image) => boolean, timeoutMs?: number): Promise<void> {
    if (this.#isClosed || condition(this.#current)) return Promise.resolve();
    return new Promise((resolve) => {
      const finish = (): void => {
        cancel?.();
        this.#waiters.delete(check);
        resolve();
      };
      const check = (): void => {
        if (this.#isClosed || condition(this.#current)) finish();
      };
      const cancel = timeoutMs === undefined ? undefined : this.#options.clock.after(timeoutMs, finish);
      this.#waiters.add(check);
    });
  }

  close(): void {
    this.#isClosed = true;
    for (const check of this.#waiters) check();
  }
}
