// A group's state. The other files of this folder change it, each in one synchronous turn.
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { ResponseDraft } from "../../../protocol/message.ts";
import type { JoinGroup } from "../../../protocol/messages/join-group.ts";
import type { SyncGroup } from "../../../protocol/messages/sync-group.ts";
import type { TopicPartition } from "../../placement.ts";
import { OffsetTable } from "./offset-table.ts";
import { PendingOffsets } from "./pending-offsets.ts";
import type { Change, Turn, Write } from "./turn.ts";

export const NO_BYTES: Buffer = Buffer.alloc(0);

export type JoinReply = ResponseDraft<typeof JoinGroup>;
export type SyncReply = ResponseDraft<typeof SyncGroup>;

/** Takes the answer to a request, in this turn or a later one. It must not call back into the core. */
export type Respond<Reply> = (reply: Reply) => void;

export interface Protocol {
  readonly name: string;
  readonly metadata: Buffer;
}

export interface Member {
  readonly id: string;
  /** Null for a dynamic member. */
  readonly instanceId: string | null;
  readonly clientId: string;
  readonly clientHost: string;
  sessionTimeoutMs: number;
  rebalanceTimeoutMs: number;
  /** Most preferred first. */
  protocols: readonly Protocol[];
  assignment: Buffer;
  sessionDeadlineMs: number;
  /** It has not yet been part of a generation. */
  isNew: boolean;
  awaitingJoin: Respond<JoinReply> | undefined;
  awaitingSync: Respond<SyncReply> | undefined;
}

/**
 * Empty -> PreparingRebalance (members join) -> CompletingRebalance (the leader assigns) -> Stable. Any change of
 * members leads back to PreparingRebalance, and from there to Empty if none is left. A group is Dead while its
 * tombstone is being written.
 */
type Phase =
  | { readonly state: "Empty" | "Stable" | "Dead" }
  | {
      readonly state: "PreparingRebalance";
      deadlineMs: number;
      /** Set when the group was empty. It then waits for more members, until this time at the latest. */
      readonly gatherUntilMs: number | undefined;
    }
  | { readonly state: "CompletingRebalance"; isStoring: boolean };

export interface Identity {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
}

export class Group {
  readonly id: string;
  phase: Phase = { state: "Empty" };
  /** When the phase began. Old records do not say. */
  phaseWallMs: number | undefined;
  generation = 0;
  /** The log may have a record of its membership. */
  hasRecord = false;
  /** Empty for a group that only stores offsets. */
  protocolType = "";
  protocolName: string | null = null;
  leaderId: string | null = null;
  readonly members = new Map<string, Member>();
  /** The member id that each static member has now. */
  readonly instances = new Map<string, string>();
  /** Ids given out with MEMBER_ID_REQUIRED, and when each lapses. */
  readonly invited = new Map<string, number>();
  /** Members of this generation that have not asked for their assignment, and must by `syncDeadlineMs`. */
  readonly unsynced = new Set<string>();
  syncDeadlineMs = Infinity;
  /** What this generation consumes; undefined if that cannot be told. */
  subscribedTopics: ReadonlySet<string> | undefined;
  /** Holds only what was loaded or has been replicated. */
  offsets = new OffsetTable();
  pending = new PendingOffsets();
  /** Writes whose outcome is not yet known. */
  readonly writing = new Set<Write>();
  /** No deadline falls before this. It may be early, so that a heartbeat need not move a timer. */
  wakeAtMs = Infinity;

  constructor(id: string) {
    this.id = id;
  }

  /** Neither the log nor any client knows of it, so it can be forgotten. */
  get isBlank(): boolean {
    const hasOffsets = !this.offsets.isEmpty || !this.pending.isEmpty;
    const isAwaited = this.invited.size > 0 || this.writing.size > 0;
    return this.phase.state === "Empty" && !this.hasRecord && !hasOffsets && !isAwaited;
  }

  /** A transaction may yet change the offset. A write on its way counts, since the partition's next owner may ask first. */
  isUnstable(wanted: TopicPartition): boolean {
    const isWanted = (change: Change): boolean =>
      "topic" in change && change.topic === wanted.topic && change.partition === wanted.partition;
    return (
      this.pending.has(wanted) || [...this.writing].some(({ producer, changes }) => producer && changes.some(isWanted))
    );
  }

  enter(phase: Phase, turn: Turn): void {
    this.phase = phase;
    this.phaseWallMs = turn.wallMs;
  }

  /** Every deadline passes through here. */
  deadlineAt(timeMs: number): number {
    this.wakeAtMs = Math.min(this.wakeAtMs, timeMs);
    return timeMs;
  }

  renewSession(member: Member, turn: Turn): void {
    member.sessionDeadlineMs = this.deadlineAt(turn.nowMs + member.sessionTimeoutMs);
  }

  add(member: Member): void {
    this.members.set(member.id, member);
    if (member.instanceId !== null) this.instances.set(member.instanceId, member.id);
  }

  /** Whatever the member was waiting for fails with the code. */
  remove(member: Member, errorCode: number = ErrorCode.UNKNOWN_MEMBER_ID): void {
    answerJoin(member, { errorCode });
    answerSync(member, { errorCode });
    this.members.delete(member.id);
    this.unsynced.delete(member.id);
    if (member.instanceId !== null) this.instances.delete(member.instanceId);
  }

  staticMember(instanceId: string | null): Member | undefined {
    const id = instanceId === null ? undefined : this.instances.get(instanceId);
    return id === undefined ? undefined : this.members.get(id);
  }

  /** The member that a request comes from, or the code to refuse it with. */
  identify({ memberId, groupInstanceId }: Identity, generation = this.generation): Member | number {
    if (this.phase.state === "Dead") return ErrorCode.COORDINATOR_NOT_AVAILABLE;
    const member = groupInstanceId === null ? this.members.get(memberId) : this.staticMember(groupInstanceId);
    if (!member) return ErrorCode.UNKNOWN_MEMBER_ID;
    if (member.id !== memberId) return ErrorCode.FENCED_INSTANCE_ID;
    return generation === this.generation ? member : ErrorCode.ILLEGAL_GENERATION;
  }
}

export function answerJoin(member: Member, reply: JoinReply): void {
  member.awaitingJoin?.(reply);
  member.awaitingJoin = undefined;
}

export function answerSync(member: Member, reply: SyncReply): void {
  member.awaitingSync?.(reply);
  member.awaitingSync = undefined;
}
