// What `--faults` adds to a rehearsal.
import { systemRandom } from "../../../src/base/random.ts";
import type { ClusterOptions, KafkaCluster } from "../cluster.ts";
import type { RehearsalRequest } from "../rehearse.ts";
import type { Route } from "../script.ts";
import type { Steps } from "../steps.ts";
import type { TrafficOptions } from "../traffic.ts";
import type { ChurnCounts } from "./churn.ts";
import type { InjectedFault } from "./injector.ts";
import { Links } from "./links.ts";
import { BROKER_PROPERTIES, Ordeal, startRig } from "./ordeal.ts";
import { migrateUnderFaults } from "./script.ts";

const RANDOM_SEEDS = 1_000_000;

export interface FaultRequest {
  readonly faults?: boolean;
  /** A random one by default. */
  readonly seed?: number;
}

export interface FaultReport {
  readonly seed: number;
  /** The command that gives the same plan of faults. */
  readonly replay: string;
  readonly injected: readonly InjectedFault[];
  /** What made the operator try a step again. */
  readonly setbacks: readonly string[];
  readonly adminChanges: ChurnCounts;
}

export class FaultyRehearsal {
  /** Every byte passes through this process, and a fault catches records in flight at this rate too. */
  readonly trafficOptions: TrafficOptions = { recordsPerSecond: 15, partitions: 3 };
  readonly #seed: number;
  readonly #replay: string;
  readonly #say: (line: string) => void;
  readonly #links = new Links();
  readonly #ending = new AbortController();
  readonly #injected: InjectedFault[] = [];
  readonly #setbacks: string[] = [];
  #ordeal: Ordeal | undefined;

  constructor(request: RehearsalRequest, say: (line: string) => void) {
    this.#seed = request.seed ?? systemRandom.below(RANDOM_SEEDS);
    this.#replay = replayCommand(request, this.#seed);
    this.#say = say;
    say(`The faults are those of: ${this.#replay}`);
  }

  get report(): FaultReport {
    return {
      seed: this.#seed,
      replay: this.#replay,
      injected: this.#injected,
      setbacks: this.#setbacks,
      adminChanges: this.#ordeal?.churn.counts ?? { acknowledged: 0, unanswered: 0 },
    };
  }

  clusterOptions(properties: ClusterOptions["properties"]): ClusterOptions {
    return {
      properties: { ...properties, ...BROKER_PROPERTIES },
      prepare: (cluster) => this.#links.divertBrokers(cluster),
    };
  }

  async migrate(steps: Steps, cluster: KafkaCluster, route: Route): Promise<void> {
    try {
      const rig = await steps.run("Start 3 Pontoon controllers (migrate init)", () =>
        startRig(cluster, this.#links, this.#ending.signal),
      );
      this.#ordeal = new Ordeal(rig, {
        seed: this.#seed,
        beganWallMs: steps.beganWallMs,
        onFault: (fault) => {
          this.#injected.push(fault);
          this.#say(`  ${fault.description}, for ${fault.forMs} ms ...`);
        },
        onSetback: (what) => {
          if (this.#setbacks.at(-1) === what) return;
          this.#setbacks.push(what);
          this.#say(`  Trying again after: ${what} ...`);
        },
      });
      await migrateUnderFaults({ steps, rig, ordeal: this.#ordeal, route });
    } finally {
      // Any fault that is left ends now, so that the records can be read back after a failure too.
      this.#ending.abort();
    }
  }

  close(): Promise<void> {
    return this.#links.close();
  }
}

function replayCommand(request: RehearsalRequest, seed: number): string {
  const { from, to, rollback, secure, shape, zookeeperRelease, kafkaHome = [] } = request;
  const valued = (flag: string, value: string | undefined): string[] =>
    value ? [flag, /^[\w.,/-]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`] : [];
  return [
    `pontoon rehearse --faults --seed ${seed}`,
    ...valued("--from", from),
    ...valued("--to", to),
    ...(rollback ? ["--rollback"] : []),
    ...(secure ? ["--secure"] : []),
    ...valued("--shape", shape?.join()),
    ...valued("--zookeeper-release", zookeeperRelease),
    ...kafkaHome.flatMap((home) => valued("--kafka-home", home)),
  ].join(" ");
}
