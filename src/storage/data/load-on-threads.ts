// Shares the loading of a broker's logs among the worker threads, at start.
import { OperatorError } from "../../base/errors.ts";
import { MAX_WORKER_THREADS, type Workers } from "../../base/workers.ts";
import { loadLogsJob } from "./load-job.ts";
import type { LogDirectory } from "./log-directory.ts";
import type { StoredLog } from "./stored-log.ts";

/** After a clean stop, fewer than this are opened on first use sooner than a thread could start. */
export const MIN_STOPPED_LOGS_FOR_THREADS = 500;
const MAX_LOGS_PER_JOB = 64;
/** Many small jobs, so that no thread is left with all the large logs. */
const JOBS_PER_THREAD = 16;

interface Share {
  readonly directory: LogDirectory;
  readonly logs: readonly StoredLog[];
}

/** Once the signal aborts, no further job begins. However it ends, no thread is still at work. */
export async function loadOnThreads(
  directories: readonly LogDirectory[],
  workers: Workers,
  signal: AbortSignal,
): Promise<void> {
  const isMany = directories.reduce((sum, { logs }) => sum + logs.size, 0) >= MIN_STOPPED_LOGS_FOR_THREADS;
  const shares = sharesOf(directories.filter(({ hasCrashed }) => hasCrashed || isMany)).values();
  const work = async (): Promise<void> => {
    for (const share of shares) if (share.directory.isOnline && !signal.aborted) await load(share, workers);
  };
  const outcomes = await Promise.allSettled(Array.from({ length: MAX_WORKER_THREADS }, work));
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
}

/** The directories take turns, so that all the disks work at once. */
function sharesOf(directories: readonly LogDirectory[]): Share[] {
  const numbered = directories.flatMap((directory) => {
    const logs = [...directory.logs.values()];
    const size = Math.min(Math.floor(logs.length / (MAX_WORKER_THREADS * JOBS_PER_THREAD)) + 1, MAX_LOGS_PER_JOB);
    return Array.from({ length: Math.ceil(logs.length / size) }, (_, turn) => ({
      turn,
      directory,
      logs: logs.slice(turn * size, (turn + 1) * size),
    }));
  });
  return numbered.sort((one, other) => one.turn - other.turn);
}

async function load({ directory, logs }: Share, workers: Workers): Promise<void> {
  const leftAs = directory.hasCrashed ? "crashed" : "stopped";
  const outcomes = await workers
    .run(
      loadLogsJob,
      logs.map(({ path, state }) => ({ path, leftAs, state }) as const),
    )
    .catch((error: unknown) => directory.fail(error));
  for (const [at, { lines, result }] of (outcomes ?? []).entries()) {
    for (const [level, fields, message] of lines) directory.logger[level](fields, message);
    if ("state" in result) logs[at]?.adopt(result.state);
    // After a clean stop the damage is met again on first use, unless the partition is set aside before that.
    else if (directory.hasCrashed) directory.fail(new OperatorError(result.damage.message, result.damage.fix));
  }
}
