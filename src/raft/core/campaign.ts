import { ErrorCode } from "../../protocol/error-codes.ts";
import type { Context } from "./context.ts";
import type { Call, Outcome } from "./messages.ts";
import { Calls, type Move, type Role } from "./role.ts";

/** One round of asking for votes. A pre-vote comes first, so that a voter that cannot win disturbs no epoch. */
export class Campaign implements Role {
  readonly calls: Calls;
  readonly #context: Context;
  readonly #preVote: boolean;
  readonly #granted: Set<number>;
  readonly #denied = new Set<number>();
  #giveUpAtMs: number;

  constructor(context: Context, { preVote }: { preVote: boolean }) {
    this.#context = context;
    this.calls = new Calls(context);
    this.#preVote = preVote;
    this.#granted = new Set([context.nodeId]);
    this.#giveUpAtMs = context.randomDeadline(1, 2);
  }

  /** A rival with a worse log is standing too, so it has no leader now, whatever it said before. */
  hurry(rivalId: number): void {
    if (this.#preVote) this.#denied.delete(rivalId);
  }

  poll(): Move | undefined {
    const context = this.#context;
    if (!context.mayStand) return { to: "unattached" };
    if (this.#granted.size >= context.majority) {
      return this.#preVote ? { to: "candidate" } : { to: "leader", grantedBy: [...this.#granted] };
    }
    if (context.isDue(this.#giveUpAtMs)) {
      const { leaderId } = context.store.election;
      const hadLeader = leaderId !== undefined && leaderId !== context.nodeId;
      return hadLeader ? { to: "follower", leaderId, inTouch: false } : { to: "prospective" };
    }
    for (const id of context.peerIds) {
      if (this.#granted.has(id) || this.#denied.has(id) || !this.calls.isReady(id)) continue;
      this.calls.send(id, { kind: "vote", ...context.sender, preVote: this.#preVote, logEnd: context.log.end });
    }
    return undefined;
  }

  onOutcome({ to }: Call, outcome: Outcome): void {
    const context = this.#context;
    if (outcome === "failed") this.calls.pause(to);
    else if (outcome !== "refused" && outcome.errorCode === ErrorCode.NONE && outcome.voteGranted)
      this.#granted.add(to);
    else this.#denied.add(to);
    if (context.voterIds.length - this.#denied.size < context.majority) {
      this.#giveUpAtMs = Math.min(this.#giveUpAtMs, context.randomDeadline(0.05, 0.25));
    }
  }
}
