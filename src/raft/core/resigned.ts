import type { Context } from "./context.ts";
import type { Call, Outcome } from "./messages.ts";
import { Calls, type Move, type Role } from "./role.ts";

/** Led this epoch, and never will again. It tells the others, so that they need not wait for a timeout. */
export class Resigned implements Role {
  readonly calls: Calls;
  readonly #context: Context;
  readonly #successors: readonly number[];
  readonly #untold: Set<number>;
  readonly #unreachable = new Set<number>();
  #standAtMs: number;

  constructor(context: Context, successors: readonly number[]) {
    this.#context = context;
    this.calls = new Calls(context);
    this.#successors = successors;
    this.#untold = new Set(context.peerIds);
    this.#standAtMs = context.peerIds.length > 0 ? context.randomDeadline(1, 2) : context.nowMs;
  }

  /** No other voter can be reached, so no successor is to be expected. */
  get isAlone(): boolean {
    return this.#unreachable.size === this.#context.peerIds.length;
  }

  /** Its log is better than a rival's. It still leaves a little time, since a successor may win without it. */
  hurry(): void {
    this.#standAtMs = Math.min(this.#standAtMs, this.#context.randomDeadline(0.4, 0.5));
  }

  poll(): Move | undefined {
    const context = this.#context;
    if (context.mayStand && context.isDue(this.#standAtMs)) return { to: "prospective" };
    for (const id of this.#untold) {
      if (this.calls.isReady(id))
        this.calls.send(id, { kind: "endEpoch", ...context.sender, successors: this.#successors });
    }
    return undefined;
  }

  onOutcome({ to }: Call, outcome: Outcome): void {
    if (typeof outcome === "string") {
      this.#unreachable.add(to);
      this.calls.pause(to);
    } else {
      this.#unreachable.delete(to);
      this.#untold.delete(to);
    }
  }
}
