// Which faults a seed gives. Nothing here depends on time, or on what the cluster does.
import type { Random } from "../../../src/base/random.ts";

/** ZooKeeper's sessions. Upgraded brokers' leases are shorter, so a long fault outlasts both. */
export const SESSION_MS = 4_000;
const SHORT = { minMs: 300, spreadMs: 1_700 };
const LONG = { minMs: SESSION_MS + 1_000, spreadMs: 1_000 };
const SECOND_FAULT_ONE_IN = 2;

/** What may be done to each target. */
const ACTIONS = {
  "active-controller": ["kill", "pause", "isolate", "cut-quorum", "expire-session", "lose-replies"],
  "standby-controller": ["kill", "pause"],
  "every-controller": ["kill", "pause"],
  "legacy-broker": ["kill", "pause", "isolate", "expire-session", "lose-replies"],
  "upgraded-broker": ["kill", "pause", "isolate", "cut-quorum", "lose-replies"],
  zookeeper: ["kill", "pause"],
} as const;

export type Target = keyof typeof ACTIONS;
export type Action = (typeof ACTIONS)[Target][number];

/** An instant in the operator's work, from which a fault is timed. */
export type Cue = "begin" | "importing" | "stopping" | "starting";

/** So that a fault falls inside the work that follows its cue. */
const SPREAD_AFTER_MS: Record<Cue, number> = { begin: 1_000, importing: 400, stopping: 700, starting: 2_500 };

/** A stretch of the operator's work, during which faults strike. */
export interface Scene {
  readonly cues: readonly Cue[];
  /** The brokers that may be struck. */
  readonly legacy: readonly number[];
  readonly upgraded: readonly number[];
  readonly hasZooKeeper: boolean;
  /** The work is the active controller's, so the first fault is aimed at it, or at ZooKeeper. */
  readonly isControllerBusy?: boolean;
}

export interface Fault {
  readonly target: Target;
  readonly action: Action;
  /** Only for a broker. */
  readonly brokerId: number | undefined;
  readonly cue: Cue;
  readonly afterMs: number;
  readonly forMs: number;
}

type Card = Pick<Fault, "target" | "action">;

/** Deals from a shuffled deck of every kind of fault, so that even one seed has few repeats. */
export class FaultPlan {
  readonly #random: Random;
  readonly #deck: Card[] = [];

  constructor(random: Random) {
    this.#random = random;
    for (const target of Object.keys(ACTIONS) as Target[]) {
      for (const action of ACTIONS[target])
        this.#deck.splice(random.below(this.#deck.length + 1), 0, { target, action });
    }
  }

  /** One fault, or two that overlap and never strike the same process. */
  deal(scene: Scene): Fault[] {
    const first = this.#draw(scene, ({ target }) => !scene.isControllerBusy || isInControllersWay(target));
    const isAlone = this.#random.below(SECOND_FAULT_ONE_IN) !== 0;
    const isApart = ({ target }: Card): boolean => first.every((other) => groupOf(other.target) !== groupOf(target));
    return isAlone ? first : [...first, ...this.#draw(scene, isApart)];
  }

  #draw(scene: Scene, isWanted: (card: Card) => boolean): Fault[] {
    const card = this.#deck.find((each) => isPossible(each, scene) && isWanted(each));
    if (!card) return [];
    this.#deck.push(...this.#deck.splice(this.#deck.indexOf(card), 1));
    const cue = this.#pick(scene.cues) ?? "begin";
    const { minMs, spreadMs } = this.#lengthOf(card);
    return [
      {
        ...card,
        brokerId: this.#pick(brokersOf(card.target, scene) ?? []),
        cue,
        afterMs: this.#random.below(SPREAD_AFTER_MS[cue]),
        forMs: minMs + this.#random.below(spreadMs),
      },
    ];
  }

  #lengthOf({ action }: Card): typeof SHORT {
    if (action === "expire-session") return LONG;
    return action === "lose-replies" || this.#random.below(3) === 0 ? SHORT : LONG;
  }

  #pick<T>(choices: readonly T[]): T | undefined {
    return choices[this.#random.below(choices.length)];
  }
}

function brokersOf(target: Target, { legacy, upgraded }: Scene): readonly number[] | undefined {
  return target === "legacy-broker" ? legacy : target === "upgraded-broker" ? upgraded : undefined;
}

function isPossible({ target, action }: Card, scene: Scene): boolean {
  if (target === "zookeeper" || action === "expire-session") {
    if (!scene.hasZooKeeper) return false;
  }
  return brokersOf(target, scene)?.length !== 0;
}

function groupOf(target: Target): string {
  return target.endsWith("-controller") ? "controller" : target;
}

function isInControllersWay(target: Target): boolean {
  return target === "active-controller" || target === "every-controller" || target === "zookeeper";
}
