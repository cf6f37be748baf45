// Carries a planned fault out on real processes and links, and then undoes it.
import { delay, systemClock } from "../../../src/base/clock.ts";
import { OperatorError } from "../../../src/base/errors.ts";
import type { Phase } from "../../mirror/phase.ts";
import type { KafkaBroker } from "../broker.ts";
import type { KafkaCluster } from "../cluster.ts";
import type { Controllers } from "../controllers.ts";
import type { Service } from "../service.ts";
import { startLegacy } from "./legacy-start.ts";
import type { LinkKind, Links } from "./links.ts";
import type { Action, Fault, Target } from "./plan.ts";
import type { Watcher } from "./watcher.ts";

/** Another fault may have left no controller to ask. The last answer then stands. */
const LOOK_TIMEOUT_MS = 500;

const WORDING: Record<Action, (whom: string) => string> = {
  kill: (whom) => `kill -9 ${whom}`,
  pause: (whom) => `SIGSTOP ${whom}`,
  isolate: (whom) => `Cut every link of ${whom}`,
  "cut-quorum": (whom) => `Cut ${whom} off from the quorum`,
  "expire-session": (whom) => `Cut ${whom} off from ZooKeeper until its session expires`,
  "lose-replies": (whom) => `Lose the replies on every link of ${whom}`,
};
const LINKS_CUT: Partial<Record<Action, LinkKind>> = { "cut-quorum": "quorum", "expire-session": "zookeeper" };

export interface InjectedFault {
  readonly action: Action;
  readonly target: Target;
  /** The processes, named as their logs are. */
  readonly victims: readonly string[];
  readonly description: string;
  /** As the active controller last gave it. */
  readonly phase: Phase;
  /** Since the rehearsal began. */
  readonly atMs: number;
  /** As planned. A killed process then needs time to start. */
  readonly forMs: number;
}

/** The running parts of a rehearsal with faults. */
export interface Rig {
  readonly cluster: KafkaCluster;
  readonly controllers: Controllers;
  readonly links: Links;
  readonly watcher: Watcher;
  readonly ended: AbortSignal;
}

type Victim = Service & { readonly id?: number; start(): Promise<void> };

export interface InjectorOptions {
  readonly beganWallMs: number;
  readonly onFault: (fault: InjectedFault) => void;
  readonly onSetback: (what: string) => void;
  /** These are paused in place of being killed. */
  readonly spared?: readonly Service[];
}

export class Injector {
  readonly #rig: Rig;
  readonly #options: InjectorOptions;

  constructor(rig: Rig, options: InjectorOptions) {
    this.#rig = rig;
    this.#options = options;
  }

  /** Returns once the links are whole, and the victims run again. */
  async inject({ target, action: planned, brokerId, forMs }: Fault): Promise<void> {
    const { cluster, watcher, links, ended } = this.#rig;
    const { beganWallMs, onFault, onSetback, spared = [] } = this.#options;
    await watcher.look(LOOK_TIMEOUT_MS).catch((error: unknown) => {
      if (!(error instanceof OperatorError)) throw error;
    });
    const { whom, victims } = await this.#aim(target, brokerId);
    if (ended.aborted) return;
    const action = planned === "kill" && victims.some((victim) => spared.includes(victim)) ? "pause" : planned;
    const names = victims.map(({ name }) => name);
    const atMs = systemClock.wallMs() - beganWallMs;
    const description = WORDING[action](whom);
    onFault({ action, target, victims: names, description, phase: watcher.last.phase, atMs, forMs });

    const hold = (): Promise<void> => delay(systemClock, forMs, ended);
    if (action === "kill") {
      await Promise.all([...victims.map((victim) => victim.kill()), hold()]);
      const isLegacy = brokerId !== undefined && target === "legacy-broker";
      if (isLegacy) await startLegacy(cluster, cluster.broker(brokerId), onSetback);
      else await Promise.all(victims.map((victim) => victim.start()));
    } else if (action === "pause") {
      for (const victim of victims) victim.process.signal("SIGSTOP");
      await hold();
      for (const victim of victims) victim.process.signal("SIGCONT");
    } else {
      const proxies = victims.flatMap(({ id }) => (id === undefined ? [] : links.of(id, LINKS_CUT[action])));
      for (const proxy of proxies) proxy.stall(...(action === "lose-replies" ? (["replies"] as const) : []));
      await hold();
      for (const proxy of proxies) {
        if (action === "lose-replies") proxy.reset();
        proxy.heal();
      }
    }
  }

  async #aim(target: Target, brokerId: number | undefined): Promise<{ whom: string; victims: readonly Victim[] }> {
    const { cluster, controllers, watcher } = this.#rig;
    if (brokerId !== undefined) {
      const broker = cluster.broker(brokerId);
      return { whom: `${softwareOf(broker, target)} broker ${brokerId}`, victims: [broker] };
    }
    if (target === "every-controller") return { whom: "every controller", victims: controllers.nodes };
    if (target === "zookeeper") {
      if (cluster.zookeepers.length === 1) return { whom: "ZooKeeper", victims: cluster.zookeepers };
      return { whom: "ZooKeeper's leader", victims: [await cluster.zookeeperLeader()] };
    }
    const active = controllers.node(watcher.last.activeController);
    if (target === "active-controller") return { whom: `the active controller ${active.id}`, victims: [active] };
    const standby = controllers.nodes.findLast((node) => node !== active) ?? active;
    return { whom: `the standby controller ${standby.id}`, victims: [standby] };
  }
}

function softwareOf(broker: KafkaBroker, target: Target): string {
  if (target === "legacy-broker") return "legacy";
  return broker.isPontoon ? "Pontoon" : "stock";
}
