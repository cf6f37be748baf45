import type { Context } from "./context.ts";
import type { Call, Outcome } from "./messages.ts";
import { Calls, type Move, type Role } from "./role.ts";

/** Knows no leader. It asks every voter for one with a fetch, whose reply also shows whether that voter is empty. */
export class Unattached implements Role {
  readonly calls: Calls;
  readonly #context: Context;
  readonly #explainAtMs: number;
  readonly #roundEndsAtMs: number;
  #standAtMs: number;

  constructor(context: Context, standAtMs: number) {
    this.#context = context;
    this.calls = new Calls(context);
    this.#standAtMs = standAtMs;
    this.#explainAtMs = context.nowMs + context.fetchTimeoutMs;
    this.#roundEndsAtMs = context.nowMs + context.electionTimeoutMs;
  }

  /**
   * It has just voted for another, who needs a few fsyncs to announce a win. Backing a rival meanwhile would let two
   * voters depose each other without end, since each win makes the winner's log the better one.
   */
  awaitsRivalOf(candidateId: number): boolean {
    const { store, nodeId, nowMs } = this.#context;
    const { votedId = nodeId } = store.election;
    return votedId !== nodeId && votedId !== candidateId && nowMs < this.#roundEndsAtMs;
  }

  /** A rival with a worse log is standing, so waiting out the timeout would only prolong the outage. */
  hurry(): void {
    if (this.#context.store.election.votedId !== undefined) return;
    this.#standAtMs = Math.min(this.#standAtMs, this.#context.randomDeadline(0, 0.05));
  }

  poll(): Move | undefined {
    const context = this.#context;
    const { store, log, peerIds } = context;
    if (store.membership.standing === "undecided" && peerIds.every((id) => context.emptyPeerIds.has(id))) this.#found();
    if (context.mayStand && context.isDue(this.#standAtMs)) return { to: "prospective" };
    if (!context.isMember && context.isDue(this.#explainAtMs)) this.#explain();
    if (log.syncedOffset < log.end.endOffset) return undefined;
    for (const id of peerIds) {
      if (this.calls.isReady(id))
        this.calls.send(id, context.isMember ? context.fetchRequest(0) : context.probeRequest());
    }
    return undefined;
  }

  onOutcome({ to }: Call, outcome: Outcome): void {
    const { store, emptyPeerIds } = this.#context;
    this.calls.pause(to);
    if (typeof outcome === "string" || outcome.voterEndOffset === undefined) return;
    if (outcome.voterEndOffset === 0n) emptyPeerIds.add(to);
    else if (store.membership.standing === "undecided") store.saveMembership({ standing: "rejoining" });
  }

  #found(): void {
    const context = this.#context;
    const { store, epoch, nodeId } = context;
    // Before losing a disk it may have voted in any epoch that it has just heard of, so it spends this one's vote.
    if (epoch > 0) store.saveElection({ ...store.election, votedId: nodeId });
    store.saveMembership({ standing: "member" });
    context.inform({ voters: context.voterIds }, "every voter is empty, so this one is a founder of the quorum");
    // The other voters get a moment to see the same, before the first leader writes.
    if (context.peerIds.length > 0) this.#standAtMs = context.randomDeadline(0.1, 0.3);
  }

  #explain(): void {
    const context = this.#context;
    if (context.store.membership.standing === "undecided") {
      context.warnOnce(
        { waitingFor: context.peerIds.filter((id) => !context.emptyPeerIds.has(id)) },
        "this voter is empty, and a new quorum forms only once every voter has been seen empty: start the missing voters",
      );
    } else {
      context.warnOnce(
        { otherVoters: context.peerIds, needed: context.majority },
        "this voter started empty beside an existing log, so it cannot vote: it waits for the others to elect a leader",
      );
    }
  }
}
