import { invariant } from "../base/errors.ts";
import type { Values } from "../raft/values.ts";
import type { TopicDelta } from "./delta.ts";
import { directoriesOf } from "./directories.ts";
import type { Topic } from "./image.ts";
import { type Partition, type PartitionTable, reassignmentOf } from "./partition-table.ts";
import { replayPlainRun } from "./plain/replay.ts";
import { LEADER_UNCHANGED, type RecordOf } from "./records.ts";

/** One topic while a batch is replayed. Changes are gathered, so that a page of its table is not copied for each. */
export class TopicDraft {
  /** The draft's own copy. It is in the new image already, and is completed in place. */
  readonly topic: { -readonly [K in keyof Topic]: Topic[K] };
  readonly delta: TopicDelta;
  readonly sizeBefore: number;
  #gathered: Map<number, Partition> | undefined;
  #config: Map<string, string> | undefined;

  constructor({ id, name, partitions, config }: Topic, delta: TopicDelta) {
    this.topic = { id, name, partitions, config };
    this.delta = delta;
    this.sizeBefore = partitions.size;
  }

  /** Returns the place of the first value that it left. No record may overtake one that was gathered. */
  takePlainRun(values: Values, first: number): number {
    return this.#gathered ? first : replayPlainRun(this.topic, this.delta, values, first);
  }

  setPartition(record: RecordOf<"Partition">): void {
    const { replicas, directories, lostSlots, isr, leader, leaderEpoch, partitionEpoch } = record;
    this.delta.replicasTouched = true;
    this.#gather(record.partitionId, {
      replicas,
      directories: directories.length === 0 && lostSlots.length > 0 ? directoriesOf(replicas, lostSlots) : directories,
      reassignment: reassignmentOf(record.addingReplicas, record.removingReplicas),
      isr,
      leader,
      leaderEpoch,
      partitionEpoch,
      recovering: record.leaderRecoveryState === 1,
    });
  }

  /** The record carries no epochs: each one is a step of the partition epoch, and naming a leader is one of its own. */
  changePartition(record: RecordOf<"PartitionChange">): void {
    const before = this.#gathered?.get(record.partitionId) ?? this.topic.partitions.get(record.partitionId);
    invariant(before, `a record changes the unknown partition ${this.topic.name}-${record.partitionId}`);
    const namesLeader = record.leader !== LEADER_UNCHANGED;
    const replicas = record.replicas ?? before.replicas;
    this.delta.replicasTouched ||= record.replicas !== null;
    this.#gather(record.partitionId, {
      replicas,
      directories:
        record.directories ?? (record.lostSlots ? directoriesOf(replicas, record.lostSlots) : before.directories),
      reassignment: reassignmentOf(
        record.addingReplicas ?? before.reassignment?.adding ?? [],
        record.removingReplicas ?? before.reassignment?.removing ?? [],
      ),
      isr: record.isr ?? before.isr,
      leader: namesLeader ? record.leader : before.leader,
      leaderEpoch: before.leaderEpoch + Number(namesLeader),
      partitionEpoch: before.partitionEpoch + 1,
      recovering: record.leaderRecoveryState < 0 ? before.recovering : record.leaderRecoveryState === 1,
    });
  }

  setConfig(name: string, value: string | null): void {
    this.#config ??= new Map(this.topic.config);
    this.topic.config = this.#config;
    if (value === null) this.#config.delete(name);
    else this.#config.set(name, value);
    this.delta.addConfigKey(name);
  }

  /** A partition has come ahead of one with a lower index. */
  get hasGap(): boolean {
    if (!this.#gathered) return false;
    let size = this.topic.partitions.size;
    while (this.#gathered.has(size)) size++;
    for (const index of this.#gathered.keys()) if (index > size) return true;
    return false;
  }

  finish(): PartitionTable {
    if (this.#gathered) this.topic.partitions = this.topic.partitions.with(this.#gathered);
    return this.topic.partitions;
  }

  #gather(index: number, partition: Partition): void {
    this.#gathered ??= new Map();
    this.#gathered.set(index, partition);
    this.delta.partitions.add(index);
  }
}
