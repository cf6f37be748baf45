// One voter's part in KIP-595, as a synchronous step from an input to effects. Every change of role is made here:
//
//   unattached, follower, resigned -> prospective -> candidate -> leader -> resigned
//   follower -> candidate, as the first choice of a leader that has resigned
//   any role -> follower, on learning the leader of its epoch or a later one
//   any role -> unattached, on learning of a later epoch with no leader, or on casting a vote
//   prospective -> follower or prospective, and candidate -> prospective, on losing
import { OperatorError } from "../../base/errors.ts";
import type { Uuid } from "../../base/uuid.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { QuorumStatus } from "../quorum.ts";
import { Campaign } from "./campaign.ts";
import { Context, type ReplicaOptions } from "./context.ts";
import { Follower } from "./follower.ts";
import { Leader } from "./leader.ts";
import {
  type Answer,
  type Call,
  type Effect,
  type Input,
  isBehind,
  type Outcome,
  type Request,
  type VoteRequest,
} from "./messages.ts";
import type { Instant } from "./ports.ts";
import { Resigned } from "./resigned.ts";
import type { Move, Role } from "./role.ts";
import { Unattached } from "./unattached.ts";

export interface Step {
  readonly effects: readonly Effect[];
  /** When to step again, if nothing else happens first. */
  readonly wakeAtMs: number;
}

export class Replica {
  readonly context: Context;
  #role: Role;
  #leaderSeenAtMs: number;

  constructor(options: ReplicaOptions, now: Instant) {
    const context = new Context(options, now);
    const { leaderId } = context.store.election;
    this.context = context;
    this.#leaderSeenAtMs = context.nowMs;
    if (leaderId === context.nodeId) this.#role = new Resigned(context, context.peerIds);
    else if (leaderId !== undefined && context.isMember) this.#role = new Follower(context, leaderId, false);
    else
      this.#role = new Unattached(context, context.peerIds.length > 0 ? context.randomDeadline(0.1, 0.3) : now.nowMs);
  }

  get leader(): Leader | undefined {
    return this.#role instanceof Leader ? this.#role : undefined;
  }

  /** The leader that it is or follows. */
  get leaderId(): number | undefined {
    if (this.#role instanceof Follower) return this.#role.leaderId;
    return this.leader && this.context.nodeId;
  }

  /** After leading: another voter has taken over, or none can. */
  get isRelieved(): boolean {
    return this.#role instanceof Follower || (this.#role instanceof Resigned && this.#role.isAlone);
  }

  status(): QuorumStatus {
    const { context, leader, leaderId } = this;
    return {
      epoch: context.epoch,
      leaderId,
      highWatermark: leader ? (leader.highWatermark ?? -1n) : context.highWatermark,
      logIdentity: context.store.membership.identity,
      voters: leader?.voters() ?? [],
      observers: leader?.observers.list() ?? [],
    };
  }

  /** Throws OperatorError if the node must stop. */
  step(input: Input, now: Instant): Step {
    const { context } = this;
    context.beginStep(now);
    if (input.kind === "request") this.#onRequest(input.ticket, input.request);
    if (input.kind === "outcome") this.#onOutcome(input.call, input.outcome);
    for (let move = this.#role.poll(); move; move = this.#role.poll()) this.#move(move);
    if (this.#hasLiveLeader) this.#leaderSeenAtMs = context.nowMs;
    else if (context.mayStand && context.nowMs - this.#leaderSeenAtMs > context.fetchTimeoutMs * 2) {
      const fields = { voters: context.voterIds, needed: context.majority };
      context.warnOnce(fields, "the quorum has no leader: it needs a majority of its voters up and in reach");
    }
    return context.endStep();
  }

  /** Lets go of a half-fetched snapshot. */
  close(): void {
    this.#role.leave?.();
  }

  get #hasLiveLeader(): boolean {
    return this.#role instanceof Leader || (this.#role instanceof Follower && this.#role.inTouch);
  }

  #awaitsRivalOf(candidateId: number): boolean {
    return this.#role instanceof Unattached && this.#role.awaitsRivalOf(candidateId);
  }

  #onRequest(ticket: number, request: Request): void {
    const answer = this.#answer(ticket, request);
    if (!answer) return;
    const isProbe = request.kind === "fetch" && request.rejoinToken !== undefined;
    const voterEndOffset = isProbe ? this.context.log.end.endOffset : undefined;
    this.context.reply(ticket, this.leaderId, { ...answer, voterEndOffset });
  }

  /** Undefined if the leader role has taken the ticket. */
  #answer(ticket: number, request: Request): Answer | undefined {
    const { context } = this;
    const { from, epoch } = request;
    const isVoter = context.peerIds.includes(from);
    if (this.#isForeign(from, request.identity, isVoter && request.kind === "beginEpoch")) {
      return { errorCode: ErrorCode.INCONSISTENT_CLUSTER_ID };
    }
    if (epoch < context.epoch) return { errorCode: ErrorCode.FENCED_LEADER_EPOCH };
    if (request.kind === "fetch" || request.kind === "fetchSnapshot") {
      const { leader } = this;
      if (epoch > context.epoch && leader && !isVoter) {
        context.warnOnce(
          { broker: from, theirEpoch: epoch, ourEpoch: context.epoch },
          "a broker is at a later epoch than this leader: if that lasts, its __cluster_metadata-0 is from another quorum",
        );
      }
      if (epoch > context.epoch) return { errorCode: ErrorCode.UNKNOWN_LEADER_EPOCH };
      if (!leader) return { errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER };
      if (request.maxBytes < 0) return { errorCode: ErrorCode.INVALID_REQUEST };
      if (request.kind === "fetchSnapshot") return leader.onFetchSnapshot(request);
      const { logEnd, maxWaitMs } = request;
      if (maxWaitMs < 0 || logEnd.endOffset < 0n || logEnd.epoch < 0 || logEnd.epoch > epoch) {
        return { errorCode: ErrorCode.INVALID_REQUEST };
      }
      leader.onFetch(ticket, request);
      return undefined;
    }
    if (!isVoter) {
      context.warnOnce(
        { node: from, voters: context.voterIds },
        "refused a node that acts as a voter but is not one here",
      );
      return { errorCode: ErrorCode.INCONSISTENT_VOTER_SET };
    }
    if (request.kind === "vote") return this.#onVote(request);
    this.#learn(epoch, from, from);
    if (!(this.#role instanceof Follower) || this.#role.leaderId !== from)
      return { errorCode: ErrorCode.INVALID_REQUEST };
    if (request.kind === "endEpoch") this.#role.onEpochEnded(request.successors);
    return {};
  }

  #onVote({ from, epoch, preVote, logEnd }: VoteRequest): Answer {
    const { context } = this;
    if (logEnd.endOffset < 0n || logEnd.epoch < 0 || logEnd.epoch > (preVote ? epoch : epoch - 1)) {
      return { errorCode: ErrorCode.INVALID_REQUEST };
    }
    const isEligible = context.isMember && !isBehind(logEnd, context.log.end);
    // A vote is saved together with its epoch, which spares an election one round of fsyncs.
    if (preVote || !isEligible) this.#learn(epoch, undefined, from);
    if (!isEligible) {
      if (context.isMember) this.#role.hurry?.(from);
      return { voteGranted: false };
    }
    if (preVote) return { voteGranted: !this.#hasLiveLeader && !this.#awaitsRivalOf(from) };
    const { leaderId, votedId } = context.store.election;
    if (epoch > context.epoch || (leaderId === undefined && votedId === undefined)) {
      context.store.saveElection({ epoch, votedId: from });
      this.#move({ to: "unattached" });
    }
    return { voteGranted: context.store.election.votedId === from };
  }

  #onOutcome(call: Call, received: Outcome): void {
    let outcome = received;
    if (typeof outcome !== "string") {
      if (this.#isForeign(call.to, outcome.identity, outcome.leaderId === call.to)) outcome = "refused";
      else this.#learn(outcome.epoch, outcome.leaderId, call.to);
    }
    if (this.#role.calls.settle(call)) this.#role.onOutcome(call, outcome);
  }

  /** Takes in what a voter has said of the epoch and its leader. */
  #learn(epoch: number, namedId: number | undefined, speakerId: number): void {
    const { context } = this;
    const { store } = context;
    // A voter that has lost its disk may hear that it leads.
    const leaderId = namedId !== undefined && context.peerIds.includes(namedId) ? namedId : undefined;
    if (epoch < context.epoch) return;
    if (epoch > context.epoch) {
      store.saveElection({ epoch, leaderId });
    } else if (leaderId !== undefined && store.election.leaderId === undefined) {
      store.saveElection({ ...store.election, leaderId });
    } else if (leaderId !== speakerId || leaderId !== store.election.leaderId || this.#role instanceof Follower) {
      // Only the leader's own word brings back a voter that has given up on it.
      return;
    }
    if (leaderId === undefined) {
      this.#move({ to: "unattached" });
    } else {
      this.#move({ to: "follower", leaderId, inTouch: leaderId === speakerId });
      context.inform({ epoch, leader: leaderId }, "following the quorum's leader");
    }
  }

  /** A node of another history is ignored. If it leads and this one has no leader, this one is the stranger. */
  #isForeign(nodeId: number, theirs: Uuid | undefined, isLeader: boolean): boolean {
    const { store } = this.context;
    const ours = store.membership.identity;
    if (theirs === undefined || ours === undefined || theirs === ours) return false;
    if (isLeader && !this.#hasLiveLeader) {
      throw new OperatorError(
        `${store.directory} holds the history ${ours}, but the quorum's leader, voter ${nodeId}, has the history ` +
          `${theirs}. They are different logs, and nothing was erased.`,
        "If the leader's is the one to keep, move this node's data directory aside and start it again. " +
          "If not, stop the other voters and give them back their directories.",
      );
    }
    this.context.warnOnce({ node: nodeId, theirs, ours }, "ignoring a node whose log has another history");
    return true;
  }

  #move(move: Move): void {
    const { context, leader } = this;
    const { store, nodeId } = context;
    this.#role.leave?.();
    switch (move.to) {
      case "unattached":
        this.#role = new Unattached(context, context.randomDeadline(1, 2));
        break;
      case "follower":
        if (store.membership.standing === "undecided") store.saveMembership({ standing: "rejoining" });
        this.#role = new Follower(context, move.leaderId, move.inTouch);
        break;
      case "prospective":
        this.#role = new Campaign(context, { preVote: true });
        break;
      case "candidate":
        store.saveElection({ epoch: context.epoch + 1, votedId: nodeId });
        this.#role = new Campaign(context, { preVote: false });
        context.inform({ epoch: context.epoch }, "standing for election");
        break;
      case "leader":
        store.saveElection({ ...store.election, leaderId: nodeId });
        this.#role = new Leader(context, move.grantedBy);
        context.inform({ epoch: context.epoch, votes: move.grantedBy }, "elected leader of the quorum");
        break;
      case "resigned":
        this.#role = new Resigned(context, move.successors);
        context.inform({ epoch: context.epoch, successors: move.successors }, "resigned as leader of the quorum");
        break;
    }
    const errorCode = move.to === "resigned" ? ErrorCode.NOT_LEADER_OR_FOLLOWER : ErrorCode.FENCED_LEADER_EPOCH;
    for (const ticket of leader?.abandonFetches() ?? []) context.reply(ticket, this.leaderId, { errorCode });
  }
}
