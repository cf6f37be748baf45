import type { RequestDraft } from "../../../src/protocol/message.ts";
import { Heartbeat } from "../../../src/protocol/messages/heartbeat.ts";
import { JoinGroup } from "../../../src/protocol/messages/join-group.ts";
import { LeaveGroup } from "../../../src/protocol/messages/leave-group.ts";
import { SyncGroup } from "../../../src/protocol/messages/sync-group.ts";
import { Writer } from "../../../src/protocol/writer.ts";
import { codeOf, GROUP, type SimulatedCoordinator } from "./simulated-coordinator.ts";

export const SESSION_MS = 10_000;
export const REBALANCE_MS = 60_000;

export function subscription(...topics: string[]) {
  const writer = new Writer();
  writer.int16(0);
  writer.int32(topics.length);
  for (const topic of topics) writer.string(topic, false);
  writer.int32(-1);
  return writer.finish();
}

export function offering(...names: string[]) {
  return { protocols: names.map((name) => ({ name, metadata: subscription("orders") })) };
}

/** A member that sends each request when the test says so, and remembers its id and generation. */
export class ScriptedMember {
  memberId = "";
  generationId = -1;
  readonly #coordinator: SimulatedCoordinator;
  readonly #options: RequestDraft<typeof JoinGroup>;

  constructor(coordinator: SimulatedCoordinator, options: RequestDraft<typeof JoinGroup> = {}) {
    this.#coordinator = coordinator;
    this.#options = options;
  }

  get identity() {
    const { memberId, generationId } = this;
    return { groupId: GROUP, memberId, generationId, groupInstanceId: this.#options.groupInstanceId ?? null };
  }

  /** One request. */
  async askToJoin(changes: RequestDraft<typeof JoinGroup> = {}, version?: number) {
    const usual = { sessionTimeoutMs: SESSION_MS, rebalanceTimeoutMs: REBALANCE_MS, protocolType: "consumer" };
    const request = { ...this.identity, ...usual, ...offering("range"), ...this.#options, ...changes };
    const reply = await this.#coordinator.call(JoinGroup, request, version);
    this.memberId = reply.memberId || this.memberId;
    if (reply.errorCode === 0) this.generationId = reply.generationId;
    return reply;
  }

  async join(changes: RequestDraft<typeof JoinGroup> = {}, version?: number) {
    const reply = await this.askToJoin(changes, version);
    return codeOf(reply) === "MEMBER_ID_REQUIRED" ? this.askToJoin(changes, version) : reply;
  }

  /** A leader names the members, and each is assigned its place in that list. */
  sync(members: ScriptedMember[] = [], changes: RequestDraft<typeof SyncGroup> = {}) {
    const assignments = members.map(({ memberId }, index) => ({ memberId, assignment: Buffer.from(`share ${index}`) }));
    return this.#coordinator.call(SyncGroup, { ...this.identity, assignments, ...changes });
  }

  async heartbeat() {
    return codeOf(await this.#coordinator.call(Heartbeat, this.identity));
  }

  async leave() {
    const reply = await this.#coordinator.call(LeaveGroup, { groupId: GROUP, members: [this.identity] });
    return codeOf(reply.members[0] ?? reply);
  }

  commit(offsets: Record<string, number>) {
    return this.#coordinator.commit(offsets, { ...this.identity, generationIdOrMemberEpoch: this.generationId });
  }
}

/** One member for each set of options, in a stable group that the first leads. */
export async function stableGroup(coordinator: SimulatedCoordinator, ...options: RequestDraft<typeof JoinGroup>[]) {
  const members = options.map((each) => new ScriptedMember(coordinator, each));
  const [leader, ...followers] = members;
  await leader.join();
  if (followers.length > 0) {
    const joins = followers.map((member) => member.join());
    await coordinator.pass(0);
    await Promise.all([leader.join(), ...joins]);
  }
  await Promise.all([leader.sync(members), ...followers.map((member) => member.sync())]);
  return members;
}

/** Lets a test see that a reply has not come yet. */
export function watch<T>(promise: Promise<T>) {
  const watched: { reply?: T } = {};
  void promise.then((reply) => {
    watched.reply = reply;
  });
  return watched;
}
