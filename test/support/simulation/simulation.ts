import { inspect } from "node:util";
import type { Random } from "../../../src/base/random.ts";
import { seededRandom } from "../../../src/base/random.ts";
import { History } from "./history.ts";
import { Timeline } from "./timeline.ts";

/** PONTOON_SEEDS=17 replays one seed, and PONTOON_SEEDS=1-5000 runs a range. */
export function seedRange(fallback: string) {
  const text = process.env["PONTOON_SEEDS"] ?? fallback;
  if (!/^\d+(-\d+)?$/.test(text)) throw new Error(`PONTOON_SEEDS is "${text}". Give a seed, or a range like 1-5000.`);
  const [first, last = first] = text.split("-").map(Number);
  return [first, last];
}

/** What every simulated world has. All that happens in one follows from the seed. */
export class Simulation {
  readonly timeline = new Timeline();
  readonly history = new History();
  readonly random: Random;
  readonly #notes: [atMs: number, nodeId: number | string, message: string, fields?: object][] = [];

  constructor(seed: number) {
    this.random = seededRandom(seed);
  }

  pick<T>(choices: readonly T[]) {
    return choices[this.random.below(choices.length)] as T;
  }

  /** At random intervals, until the action returns false. */
  repeat(maxIntervalMs: number, action: () => unknown) {
    this.timeline.after(1 + this.random.below(maxIntervalMs), () => {
      if (action() !== false) this.repeat(maxIntervalMs, action);
    });
  }

  note(nodeId: number | string, message: string, fields?: object) {
    this.#notes.push([this.timeline.nowMs, nodeId, message, fields]);
  }

  transcript() {
    const show = (fields?: object) => (fields ? inspect(fields, { breakLength: Infinity }) : "");
    return this.#notes.map(([atMs, nodeId, message, fields]) => `${atMs} ms, ${nodeId}: ${message} ${show(fields)}`);
  }
}
