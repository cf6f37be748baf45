// Chooses which log to compact next. It looks only at those that were written, were reconfigured, or whose time has come.
import { delay } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { Pace, SLOW_STEP } from "../../base/pace.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { Shared } from "../data/log-directory.ts";
import type { StoredLog } from "../data/stored-log.ts";
import { type Assessment, assess, overdueMs } from "./assess.ts";
import { compactLog } from "./compact-log.ts";
import type { Compactor } from "./compactor.ts";

const BACKOFF_MS = { min: 10, max: 2 ** 31 - 1 };
const RETRY_AFTER_FAILURE_MS = 10 * 60_000;

export class Cleaner {
  readonly #shared: Shared;
  readonly #startCompactor: () => Compactor;
  /** By the wall clock. */
  readonly #failedAtMs = new WeakMap<StoredLog, number>();
  readonly #stopped: Promise<void>;
  /** Runs only while there is work, since it holds a thread and the keys of a pass. */
  #compactor: Compactor | undefined;
  #pause = new AbortController();
  #isStopping = false;

  constructor(shared: Shared, startCompactor: () => Compactor) {
    this.#shared = shared;
    this.#startCompactor = startCompactor;
    this.#stopped = this.#run();
  }

  /** Ends the present wait, whose length may have changed. */
  wake(): void {
    this.#pause.abort();
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    this.wake();
    await this.#compactor?.stop();
    await this.#stopped;
  }

  async #run(): Promise<void> {
    const shared = this.#shared;
    for (let isBusy = false; !this.#isStopping; ) {
      const backoffMs = Math.min(Math.max(shared.settings.cleanerBackoffMs, BACKOFF_MS.min), BACKOFF_MS.max);
      this.#pause = new AbortController();
      if (!isBusy) await delay(shared.clock, backoffMs, this.#pause.signal);
      const logs = await this.#dirtiestFirst();
      // Only after a whole wait without work, so that a steady flow does not start a thread each time.
      if (logs.length === 0 && !isBusy) await this.#stopCompactor();
      isBusy = false;
      for (const log of logs) isBusy = (await this.#compact(log)) || isBusy;
    }
  }

  async #dirtiestFirst(): Promise<StoredLog[]> {
    const { clock, compactionDueMs } = this.#shared;
    const found: { log: StoredLog; dirtyRatio: number }[] = [];
    const pace = new Pace(clock);
    for (const [log, dueMs] of [...compactionDueMs]) {
      const assessment = dueMs <= clock.wallMs() ? this.#review(log) : undefined;
      if (assessment) found.push({ log, dirtyRatio: assessment.dirtyRatio });
      if (pace.isDue(SLOW_STEP)) await pace.rest();
    }
    return found.sort((one, other) => other.dirtyRatio - one.dirtyRatio).map(({ log }) => log);
  }

  /** Notes when to look at the log again, and returns its assessment if it is worth a pass now. */
  #review(log: StoredLog): Assessment | undefined {
    const { clock, compactionDueMs, configOf } = this.#shared;
    const [config, wallMs] = [configOf(log.topicName), clock.wallMs()];
    compactionDueMs.delete(log);
    if (this.#isStopping || !config?.isCompacted || !log.isOnline || !log.isOnDisk) return undefined;
    const retryAtMs = (this.#failedAtMs.get(log) ?? -Infinity) + RETRY_AFTER_FAILURE_MS;
    if (log.state.isMoving || retryAtMs > wallMs) {
      compactionDueMs.set(log, retryAtMs);
      return undefined;
    }
    try {
      return log.visit((open) => {
        // Otherwise the last records of a log that has fallen silent would never be compacted.
        if (overdueMs(open.segments.slice(-1), config) <= wallMs) open.roll();
        const assessment = assess(open.segments, log.state, config, wallMs);
        const dueMs = Math.min(assessment.dueMs, overdueMs(open.segments.slice(-1), config));
        if (assessment.isHeldBack || dueMs < Infinity) compactionDueMs.set(log, assessment.isHeldBack ? wallMs : dueMs);
        return assessment.dueMs <= wallMs ? assessment : undefined;
      });
    } catch (error) {
      // A damaged log or a failed directory has reported itself.
      if (error instanceof KafkaError) return undefined;
      throw error;
    }
  }

  /** Says whether it got further into the log, which may then have more to do. */
  async #compact(log: StoredLog): Promise<boolean> {
    const { clock, logger, random, settings, configOf } = this.#shared;
    const [assessment, config] = [this.#review(log), configOf(log.topicName)];
    if (!assessment || !config) return false;
    const { topicName: topic, index: partition, state } = log;
    const [startedAtMs, bytesBefore] = [clock.nowMs(), state.sizeBytes];
    try {
      this.#compactor ??= this.#startCompactor();
      if (await compactLog(log, this.#compactor, { assessment, config, settings, random })) {
        const ms = Math.round(clock.nowMs() - startedAtMs);
        logger.info({ topic, partition, bytesBefore, bytesAfter: state.sizeBytes, ms }, "compacted a log");
        return state.dirtyOffset > assessment.dirtyOffset;
      }
    } catch (error) {
      this.#failedAtMs.set(log, clock.wallMs());
      const fields = { directory: log.path, cause: messageOf(error), retryInMs: RETRY_AFTER_FAILURE_MS };
      if (!this.#isStopping) logger.error(fields, "cannot compact a log; it loses nothing, but keeps growing");
    }
    await this.#stopCompactor();
    return false;
  }

  async #stopCompactor(): Promise<void> {
    await this.#compactor?.stop();
    this.#compactor = undefined;
  }
}
