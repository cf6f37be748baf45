import type { ReplicaProgress } from "../quorum.ts";
import type { Context } from "./context.ts";
import type { FetchRequest } from "./messages.ts";

/** Past this many, the one that fetched longest ago is no longer listed. It is still served. */
export const MAX_OBSERVERS = 10_000;
const FORGET_AFTER_MS = 300_000;

/** The observers that have fetched from this leader lately. A broker that is shutting down waits on their progress. */
export class Observers {
  readonly #context: Context;
  /** In the order of their last fetch. */
  readonly #byId = new Map<number, { readonly progress: ReplicaProgress; readonly seenAtMs: number }>();

  constructor(context: Context) {
    this.#context = context;
  }

  record({ from: id, logEnd: { endOffset } }: FetchRequest): void {
    if (id < 0) return;
    const { wallMs, nowMs, releasedOffset } = this.#context;
    const lastCaughtUpMs = endOffset >= releasedOffset ? wallMs : (this.#byId.get(id)?.progress.lastCaughtUpMs ?? -1);
    this.#byId.delete(id);
    this.#byId.set(id, { progress: { id, endOffset, lastFetchMs: wallMs, lastCaughtUpMs }, seenAtMs: nowMs });
    if (this.#byId.size > MAX_OBSERVERS) this.#byId.delete(this.#byId.keys().next().value ?? id);
  }

  list(): ReplicaProgress[] {
    return [...this.#byId.values()]
      .filter(({ seenAtMs }) => this.#context.nowMs - seenAtMs < FORGET_AFTER_MS)
      .map(({ progress }) => progress)
      .sort((a, b) => a.id - b.id);
  }
}
