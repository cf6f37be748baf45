import type { Tuning } from "../../../src/raft/driver.ts";
import type { ObserverAccess } from "../../../src/raft/quorum.ts";
import { Values } from "../../../src/raft/values.ts";
import { check } from "../../support/simulation/history.ts";
import { Simulation } from "../../support/simulation/simulation.ts";
import { Network } from "./network.ts";
import { SimulatedObserver } from "./observer.ts";
import { SimulatedVoter } from "./voter.ts";

/** A quorum with a writer, a lagging release gate and two observers. Everything in it follows from the seed. */
export class World extends Simulation {
  readonly network: Network;
  readonly voterIds: number[];
  readonly voters: SimulatedVoter[];
  readonly observers = [1, 2].map((id) => new SimulatedObserver(id, this));
  readonly tuning: Tuning;
  readonly isGated: boolean;
  readonly maxSyncMs: number;
  isWriting = true;
  #written = 0;

  constructor(seed: number, size?: number, isGated?: boolean) {
    super(seed);
    this.voterIds = Array.from(
      { length: size ?? this.pick([1, 2, 3, 3, 3, 3, 3, 4, 5, 5]) },
      (_, index) => 3000 + index,
    );
    this.isGated = isGated ?? this.random.below(2) > 0;
    this.maxSyncMs = this.pick([3, 30, 200]);
    this.tuning = {
      fetchTimeoutMs: 2000,
      electionTimeoutMs: 1000,
      snapshotEveryBytes: this.pick([400, 3000, 1_000_000]),
      segmentBytes: this.pick([300, 2000, 1_000_000]),
    };
    this.voters = this.voterIds.map((id) => new SimulatedVoter(id, this));
    this.network = new Network(this.timeline, this.random, new Map(this.voters.map((voter) => [voter.id, voter])));

    for (const voter of this.voters) this.timeline.after(this.random.below(500), () => voter.start());
    for (const observer of this.observers) {
      observer.fetch();
      this.timeline.after(this.random.below(15_000), () => {
        observer.floorOffset = this.random.below(3) ? this.history.committedOffset : 0n;
      });
    }
    this.repeat(150, () => this.#write());
    this.repeat(300, () => this.#release());
    this.repeat(200, () => this.pick(this.voters).checkFiles());
  }

  /** The voters whose state machines believe that they lead. */
  get leaders() {
    return this.voters.filter(({ process }) => process?.machine.leadingEpoch !== undefined);
  }

  run(forMs: number) {
    this.timeline.run(forMs, () => false);
  }

  runUntil(progress: string, withinMs: number, isReached: () => boolean) {
    check(this.timeline.run(withinMs, isReached), progress, () => `Waited ${withinMs} ms.`);
  }

  /** A new write commits, and then every voter and observer comes to hold all that was ever committed. */
  requireProgress(withinMs: number) {
    const { history } = this;
    const written = this.#written;
    this.runUntil("a new write commits", withinMs, () => Number(history.values.at(-1)) > written);
    this.isWriting = false;
    const isLevel = (offset: bigint | undefined) => offset === history.committedOffset;
    this.runUntil(
      "every voter counts and every replica catches up",
      withinMs,
      () =>
        this.voters.every((voter) => isLevel(voter.process?.machine.releasedOffset) && voter.isMember) &&
        this.observers.every(({ highWatermark }) => isLevel(highWatermark)),
    );
    for (const { process } of this.voters) {
      check(process?.machine.texts.join() === history.values.join(), "every committed write survives");
    }
  }

  accessOf(replicaId: number): ObserverAccess {
    const floorOffset = this.observers.find(({ id }) => id === replicaId)?.floorOffset;
    return floorOffset === undefined ? { admitted: false } : { admitted: true, floorOffset };
  }

  #write() {
    // An Apache leader goes on writing NoOp records, and a voter that has lost its disk needs one.
    const isAwaited = () => this.voters.some((voter) => !voter.isMember);
    for (const leader of this.leaders.filter(({ process }) => this.isWriting || (process.isApache && isAwaited()))) {
      const values = Array.from({ length: 1 + this.random.below(3) }, () => Buffer.from(String(++this.#written)));
      leader.act(({ driver }) => driver.append(Values.of(values)));
    }
  }

  /** Each leader goes on from its own released offset, which may be behind its predecessor's. */
  #release() {
    for (const leader of this.isGated ? this.leaders : []) {
      leader.act(({ machine }) => {
        const boundaries = [...machine.boundaries.keys()];
        const endOffset = this.random.below(2) ? machine.endOffset : this.pick(boundaries);
        if (endOffset > this.history.releasedOffset) this.history.releasedOffset = endOffset;
        machine.release(endOffset);
      });
    }
  }
}
