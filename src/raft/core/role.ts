import type { Context } from "./context.ts";
import type { Call, Outcome, Request } from "./messages.ts";

/** A change of role. `Replica` makes it, and saves what it must first. */
export type Move =
  | { readonly to: "unattached" | "prospective" | "candidate" }
  | { readonly to: "follower"; readonly leaderId: number; readonly inTouch: boolean }
  | { readonly to: "leader"; readonly grantedBy: readonly number[] }
  | { readonly to: "resigned"; readonly successors: readonly number[] };

export interface Role {
  readonly calls: Calls;
  /** Sends what is due. Runs at the end of every step. */
  poll(): Move | undefined;
  /** Only for this role's own calls, and only if the reply has not ended the role. */
  onOutcome(call: Call, outcome: Outcome): void;
  /** A voter with a worse log than this one's is standing. */
  hurry?(rivalId: number): void;
  leave?(): void;
}

/** One role's requests: at most one in flight to each peer, with a pause between them when asked. */
export class Calls {
  readonly #context: Context;
  readonly #inFlight = new Map<number, Call>();
  readonly #pausedUntilMs = new Map<number, number>();

  constructor(context: Context) {
    this.#context = context;
  }

  isReady(peerId: number): boolean {
    return !this.#inFlight.has(peerId) && this.#context.isDue(this.#pausedUntilMs.get(peerId) ?? -Infinity);
  }

  send(to: number, request: Request): void {
    const call = { to, request };
    this.#inFlight.set(to, call);
    this.#context.emit({ kind: "call", call });
  }

  /** Says whether the call was this role's. */
  settle(call: Call): boolean {
    return this.#inFlight.get(call.to) === call && this.#inFlight.delete(call.to);
  }

  pause(peerId: number, pauseMs = this.#context.electionTimeoutMs / 20): void {
    this.#pausedUntilMs.set(peerId, this.#context.nowMs + pauseMs);
  }
}
