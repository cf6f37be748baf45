// Everything that the store does unasked. It has a few timers, however many partitions there are.
import { type Cancel, every } from "../../base/clock.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { LogDirectory, Shared } from "./log-directory.ts";

const FLUSH_CHECK_INTERVAL_MS = 250;
const CHECKPOINT_INTERVAL_MS = 5000;
/** A log or a file that goes unused for between one and two of these is closed. */
const IDLE_INTERVAL_MS = 30_000;
/** Retention gives other work a turn after this long. */
const SLICE_MS = 5;

export interface UpkeepOptions {
  /** `log.retention.check.interval.ms`; five minutes by default. */
  readonly retentionCheckIntervalMs?: number;
}

export function startUpkeep(
  directories: readonly LogDirectory[],
  shared: Shared,
  { retentionCheckIntervalMs = 300_000 }: UpkeepOptions,
): Cancel {
  const { clock, files, openLogs } = shared;
  function* retain(): Generator<void> {
    for (const directory of directories) {
      for (const log of directory.logs.values()) {
        try {
          log.applyRetention(clock.wallMs(), clock.wallMs() - shared.settings.producerIdExpirationMs);
        } catch (error) {
          // A damaged log or a failed directory has reported itself.
          if (!(error instanceof KafkaError)) throw error;
        }
        yield;
      }
    }
  }
  const runSlice = (pass: Generator<void>): void => {
    const deadlineMs = clock.nowMs() + SLICE_MS;
    let isDone = false;
    while (!isDone && clock.nowMs() < deadlineMs) isDone = pass.next().done ?? false;
    cancelRetention = isDone ? awaitPass() : clock.after(0, () => runSlice(pass));
  };
  // Node runs a longer timer at once.
  const awaitPass = (): Cancel =>
    clock.after(Math.min(retentionCheckIntervalMs, 2 ** 31 - 1), () => runSlice(retain()));
  let cancelRetention = awaitPass();

  const cancels = [
    () => cancelRetention(),
    every(clock, FLUSH_CHECK_INTERVAL_MS, () => {
      for (const directory of directories) directory.flushWhatIsDue();
    }),
    every(clock, CHECKPOINT_INTERVAL_MS, () => {
      for (const directory of directories) directory.checkpointInBackground();
    }),
    every(clock, IDLE_INTERVAL_MS, () => {
      openLogs.closeIdle();
      files.closeIdle();
    }),
  ];
  return () => {
    for (const cancel of cancels) cancel();
  };
}
