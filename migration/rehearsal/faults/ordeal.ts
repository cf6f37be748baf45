import { delay, systemClock } from "../../../src/base/clock.ts";
import { seededRandom } from "../../../src/base/random.ts";
import type { KafkaBroker } from "../broker.ts";
import type { ClusterOptions, KafkaCluster } from "../cluster.ts";
import { Controllers } from "../controllers.ts";
import { Churn } from "./churn.ts";
import { Injector, type InjectorOptions, type Rig } from "./injector.ts";
import type { Links } from "./links.ts";
import { Operator } from "./operator.ts";
import { type Cue, FaultPlan, type Scene, SESSION_MS } from "./plan.ts";
import { Watcher } from "./watcher.ts";

const LEASE_MS = "3000";

/** Short, so that a fault of a few seconds is noticed. The clients keep Kafka's defaults. */
export const BROKER_PROPERTIES: NonNullable<ClusterOptions["properties"]> = {
  "zookeeper.session.timeout.ms": String(SESSION_MS),
  // A broker that starts during a fault must outwait it.
  "zookeeper.connection.timeout.ms": "30000",
  "broker.heartbeat.interval.ms": "500",
  "broker.session.timeout.ms": LEASE_MS,
  "replica.lag.time.max.ms": "3000",
  "replica.fetch.backoff.ms": "250",
  "controlled.shutdown.retry.backoff.ms": "1000",
  "offsets.topic.num.partitions": "3",
  "transaction.state.log.num.partitions": "3",
  // A write to a topic that a fault has delayed must not create it.
  "auto.create.topics.enable": "false",
};

/** A failover takes well under a session, or each one would set off the dead man's switch. */
const CONTROLLER_OVERRIDES = {
  "zookeeper.connection.timeout.ms": String(SESSION_MS),
  "broker.session.timeout.ms": LEASE_MS,
  "controller.quorum.fetch.timeout.ms": "1500",
  "controller.quorum.election.timeout.ms": "750",
};

export interface OrdealOptions extends InjectorOptions {
  readonly seed: number;
}

export interface Round extends Partial<Pick<Scene, "cues" | "isControllerBusy">> {
  /** The operator has this broker in hand, so no fault is aimed at it. */
  readonly swapping?: KafkaBroker;
  /** Each of the cues must be given, or its faults wait until the work is done. */
  readonly work?: (cue: (cue: Cue) => void) => Promise<unknown>;
}

/** Starts three controllers beside a cluster whose brokers' links are diverted already. */
export async function startRig(cluster: KafkaCluster, links: Links, ended: AbortSignal): Promise<Rig> {
  const { workspace, firstBroker } = cluster;
  const controllers = await Controllers.init(workspace, firstBroker.configFile, { overrides: CONTROLLER_OVERRIDES });
  await links.divertControllers(controllers.nodes, cluster);
  await controllers.start();
  const watcher = new Watcher(workspace, controllers);
  await watcher.look();
  return { cluster, controllers, links, watcher, ended };
}

/** Rounds of faults, each over some of the operator's work and some admin changes. */
export class Ordeal {
  readonly operator: Operator;
  readonly churn: Churn;
  readonly #rig: Rig;
  readonly #plan: FaultPlan;
  readonly #injector: Injector;

  constructor(rig: Rig, options: OrdealOptions) {
    this.#rig = rig;
    this.operator = new Operator(rig, options.onSetback);
    this.churn = new Churn(rig.cluster);
    this.#plan = new FaultPlan(seededRandom(options.seed));
    this.#injector = new Injector(rig, options);
  }

  /** Returns once the work is done, the faults are over, and the cluster has recovered. */
  async round({ cues = ["begin"], isControllerBusy, swapping, work }: Round = {}): Promise<void> {
    const { cluster, ended } = this.#rig;
    const idsOf = (isUpgraded: boolean): number[] =>
      cluster.brokers
        .filter((each) => each !== swapping && this.operator.isUpgraded(each) === isUpgraded)
        .map(({ id }) => id);
    const hasZooKeeper = cluster.zookeeper.running;
    const faults = this.#plan.deal({
      cues,
      isControllerBusy,
      legacy: idsOf(false),
      upgraded: idsOf(true),
      hasZooKeeper,
    });

    const given = new EventTarget();
    const cue = (name: Cue): void => void given.dispatchEvent(new Event(name));
    const after = (name: Cue, delayMs: number): Promise<void> =>
      new Promise((resolve) => given.addEventListener(name, resolve, { once: true })).then(() =>
        delay(systemClock, delayMs, ended),
      );
    const struck = faults.map((fault) => after(fault.cue, fault.afterMs).then(() => this.#injector.inject(fault)));
    // They set out with the first fault, so that it catches some on their way.
    const changed = Promise.race(faults.map((fault) => after(fault.cue, fault.afterMs))).then(() => this.churn.turn());
    cue("begin");
    await Promise.all([Promise.resolve(work?.(cue)).then(() => cues.forEach(cue)), changed, ...struck]);
    await this.operator.settle();
  }
}
