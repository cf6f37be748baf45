import type { Tuning } from "../../src/raft/driver.ts";
import { Simulation } from "../support/simulation/simulation.ts";
import { BrokerHost } from "./broker-host.ts";
import { BROKER_IDS, plantCluster } from "./cluster.ts";
import { ControllerHost } from "./controller-host.ts";
import { Invariants } from "./invariants.ts";
import { Network } from "./network.ts";
import { Promises } from "./promises.ts";
import { ModelZooKeeper } from "./zookeeper.ts";

/** ZooKeeper, three legacy brokers and a quorum that has yet to take over. */
export class World extends Simulation {
  readonly legacyRelease = this.pick(["2.8", "3.9", "3.9"]);
  readonly maxSyncMs = this.pick([3, 30, 100]);
  /** At 0, each group of a push is a multi of its own, so faults fall between them. */
  readonly packedBytes = this.pick([0, undefined]);
  readonly tuning: Tuning = {
    fetchTimeoutMs: 2000,
    electionTimeoutMs: 1000,
    snapshotEveryBytes: this.pick([2000, 1_000_000]),
    segmentBytes: this.pick([2000, 1_000_000]),
  };
  readonly voters = this.pick([[3000], ...Array(4).fill([3000, 3001, 3002])]).map((id) => ({
    id,
    host: `controller-${id}`,
    port: 9093,
  }));
  readonly network = new Network(this);
  readonly zookeeper = new ModelZooKeeper(this);
  readonly invariants = new Invariants(this);
  readonly promises = new Promises(this);
  readonly controllers = this.voters.map(({ id, host }) => new ControllerHost(id, host, this));
  readonly brokers = BROKER_IDS.map((id) => new BrokerHost(id, `broker-${id}`, this));
  onStageChange = () => {};
  #failure: { error: unknown } | undefined;

  constructor(seed: number) {
    super(seed);
    const { tree } = this.zookeeper;
    plantCluster(tree, this.random);
    tree.onCommit = (paths, sessionId) => this.judge((invariants) => invariants.written(paths, sessionId));
    this.repeat(2000, () => this.promises.checkRecords());
  }

  /** Of those that believe that they lead, the one with the latest epoch. */
  get leader(): ControllerHost | undefined {
    const epochOf = ({ node }: ControllerHost) => node.controller.active().epoch;
    return this.controllers.filter(({ node }) => node?.controller.isActive).sort((a, b) => epochOf(b) - epochOf(a))[0];
  }

  hostOf(nodeId: number) {
    return [...this.brokers, ...this.controllers].find(({ id }) => id === nodeId);
  }

  pickSome<T>(choices: readonly T[], count: number) {
    const left = [...choices];
    return Array.from({ length: count }, () => left.splice(this.random.below(left.length), 1)[0]);
  }

  /** Ends the run after this event. Throwing would not, as production code may catch it. */
  fail(error: unknown) {
    this.#failure ??= { error };
  }

  judge(look: (invariants: Invariants) => void) {
    try {
      look(this.invariants);
    } catch (error) {
      this.fail(error);
    }
  }

  /** After each event, every promise that can settle does, so nothing depends on the machine's timing. */
  async run(forMs: number) {
    const endMs = this.timeline.nowMs + forMs;
    do {
      // A tick that is asked for from a microtask runs only once there are no more of those.
      await Promise.resolve();
      await new Promise((resolve) => process.nextTick(resolve));
      if (this.#failure) throw this.#failure.error;
    } while (this.timeline.step(endMs));
  }

  /** `obstacle` says what is missing, or nothing. */
  async runUntil(progress: string, withinMs: number, obstacle: () => string | undefined | false) {
    const endMs = this.timeline.nowMs + withinMs;
    for (let missing = obstacle(); missing; missing = obstacle()) {
      if (this.timeline.nowMs > endMs) throw new Error(`Violated: ${progress}. After ${withinMs} ms, ${missing}.`);
      await this.run(250);
    }
  }
}
