// Takes followers back into the ISRs of partitions that were never written. Everyone holds all of an empty log, so it is
// enough that the follower is eligible and has a sparse session. The change itself is a leader's ordinary proposal.
import { delay } from "../../base/clock.ts";
import { isEligible } from "../../controller/elections.ts";
import type { Topic } from "../../metadata/image.ts";
import type { Partition } from "../../metadata/partition-table.ts";
import type { Holdings } from "./holdings.ts";
import { Leader } from "./leader.ts";
import type { Sender, SparseSessions } from "./sparse-sessions.ts";

/** Changes that the image does not yet show. It bounds their memory, and how long any other ISR change waits. */
export const MAX_BLANK_ISR_CHANGES = 6_000;
const VISITS_PER_TURN = 2_000;
const ROOM_CHECK_INTERVAL_MS = 10;

export class BlankIsrs {
  readonly #holdings: Holdings;
  readonly #sessions: SparseSessions;
  readonly #find: (topic: Topic, index: number) => Leader | number;
  readonly #closed: AbortSignal;
  /** The topics of which this broker may lead a partition whose ISR is short. */
  readonly #short = new Set<string>();
  /** Those in which a follower may be ready to join. */
  readonly #due = new Set<string>();
  #underWay: Leader[] = [];
  #isRunning = false;

  constructor(
    holdings: Holdings,
    sessions: SparseSessions,
    find: (topic: Topic, index: number) => Leader | number,
    closed: AbortSignal,
  ) {
    this.#holdings = holdings;
    this.#sessions = sessions;
    this.#find = find;
    this.#closed = closed;
  }

  /** For each change to a partition that this broker leads. */
  onChange({ name }: Topic, partition: Partition): void {
    if (!isShort(partition) || this.#due.has(name)) return;
    this.#short.add(name);
    if (this.#joiners(partition).length > 0) this.#visitSoon(name);
  }

  /** For when a broker has opened a session, or its registration has changed. */
  onFollowerChange(): void {
    for (const name of this.#short) this.#visitSoon(name);
  }

  #visitSoon(name: string): void {
    this.#due.add(name);
    if (this.#isRunning) return;
    this.#isRunning = true;
    this.#run().catch(this.#holdings.context.onFatal);
  }

  async #run(): Promise<void> {
    const holdings = this.#holdings;
    let visits = 0;
    await this.#pause();
    for (const name of this.#due) {
      this.#due.delete(name);
      this.#short.delete(name);
      for (let index = 0, topic = holdings.image.topics.get(name); topic && index < topic.partitions.size; index++) {
        if (this.#closed.aborted) return;
        this.#visit(topic, index);
        if (++visits % VISITS_PER_TURN !== 0) continue;
        await this.#pause();
        topic = holdings.image.topics.get(name);
      }
    }
    this.#underWay = [];
    this.#isRunning = false;
  }

  /** Gives other work a turn, and lasts until the next turn's changes would fit. */
  async #pause(): Promise<void> {
    for (let delayMs = 0; !this.#closed.aborted; delayMs = ROOM_CHECK_INTERVAL_MS) {
      await delay(this.#holdings.context.clock, delayMs, this.#closed);
      this.#underWay = this.#underWay.filter((leader) => !leader.isEnded && leader.isAheadOfImage);
      if (this.#underWay.length + VISITS_PER_TURN <= MAX_BLANK_ISR_CHANGES) return;
    }
  }

  #visit(topic: Topic, index: number): void {
    const partition = topic.partitions.get(index);
    if (partition?.leader !== this.#holdings.context.nodeId || !isShort(partition)) return;
    this.#short.add(topic.name);
    const joiners = this.#joiners(partition);
    const leader = joiners.length > 0 ? this.#find(topic, index) : undefined;
    if (!(leader instanceof Leader) || leader.log.endOffset > 0n) return;
    for (const { replicaId, replicaEpoch } of joiners) {
      leader.onFollowerFetch(replicaId, { fetchOffset: 0n, logStartOffset: 0n, brokerEpoch: replicaEpoch });
    }
    this.#underWay.push(leader);
  }

  #joiners(partition: Partition): Sender[] {
    const { image } = this.#holdings;
    const joiners: Sender[] = [];
    for (const replicaId of partition.replicas) {
      if (partition.isr.includes(replicaId) || !isEligible(image, partition, replicaId)) continue;
      const replicaEpoch = image.brokers.get(replicaId)?.epoch ?? -1n;
      if (this.#sessions.has(replicaId, replicaEpoch)) joiners.push({ replicaId, replicaEpoch });
    }
    return joiners;
  }
}

function isShort({ isr, replicas }: Partition): boolean {
  return isr.length < replicas.length;
}
