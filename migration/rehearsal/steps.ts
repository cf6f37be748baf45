import { every, systemClock } from "../../src/base/clock.ts";
import type { Traffic } from "./traffic.ts";
import type { Workspace } from "./workspace.ts";

const WATCH_INTERVAL_MS = 100;

export interface StepReport {
  readonly name: string;
  readonly passed: boolean;
  /** Since the rehearsal began. */
  readonly startMs: number;
  readonly ms: number;
  /** Among the records sent during the step. Null if no traffic ran, or the step failed. */
  readonly longestStallMs: number | null;
}

/** Runs a rehearsal's steps in turn, and keeps the time and the stall of each. */
export class Steps {
  readonly reports: StepReport[] = [];
  readonly beganWallMs = systemClock.wallMs();
  readonly #beganMs = systemClock.nowMs();
  /** While this is set, each step measures its stall. */
  traffic: Traffic | undefined;
  readonly #workspace: Workspace;
  readonly #say: (line: string) => void;
  readonly #onEnd: ((step: StepReport) => void) | undefined;

  constructor(workspace: Workspace, say: (line: string) => void, onEnd?: (step: StepReport) => void) {
    this.#workspace = workspace;
    this.#say = say;
    this.#onEnd = onEnd;
  }

  /** A step also fails as soon as any server or client dies unasked. */
  async run<T>(name: string, work: () => Promise<T>): Promise<T> {
    this.#say(`${name} ...`);
    const elapsedMs = (): number => Math.round(systemClock.nowMs() - this.#beganMs);
    const startMs = elapsedMs();
    const record = (passed: boolean, longestStallMs: number | null): void => {
      const report = { name, passed, startMs, ms: elapsedMs() - startMs, longestStallMs };
      this.reports.push(report);
      this.#onEnd?.(report);
    };
    try {
      const { result, longestStallMs } = await this.#unlessOneDies(this.#measure(work));
      record(true, longestStallMs);
      return result;
    } catch (error) {
      record(false, null);
      throw error;
    }
  }

  async #measure<T>(work: () => Promise<T>): Promise<{ result: T; longestStallMs: number | null }> {
    const { traffic } = this;
    if (!traffic) return { result: await work(), longestStallMs: null };
    const mark = await traffic.mark();
    const result = await work();
    return { result, longestStallMs: (await traffic.since(mark)).longestStallMs };
  }

  #unlessOneDies<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const watch = (): void => {
        const dead = this.#workspace.services.find((child) => child.died);
        if (!dead) return;
        stopWatching();
        reject(dead.failure());
      };
      const stopWatching = every(systemClock, WATCH_INTERVAL_MS, watch);
      work.finally(watch).finally(stopWatching).then(resolve, reject);
    });
  }
}
