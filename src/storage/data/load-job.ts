// Loads logs on a worker thread: it recovers those that crashed, finds where each ends, and closes them again.
import { rmSync } from "node:fs";
import { systemClock } from "../../base/clock.ts";
import { OperatorError } from "../../base/errors.ts";
import type { Logger } from "../../base/logger.ts";
import type { Job } from "../../base/workers.ts";
import { DecodeError } from "../../protocol/reader.ts";
import type { LeftAs } from "./load-log.ts";
import { systemLogDisk } from "./log-disk.ts";
import { LogState, type StateFields } from "./log-state.ts";
import { OpenLog } from "./open-log.ts";
import { RecentlyUsed } from "./recently-used.ts";
import { damagedLog, type LogResources } from "./resources.ts";

const MAX_OPEN_FILES = 32;

export interface UnloadedLog {
  readonly path: string;
  readonly leftAs: LeftAs;
  /** What the checkpoints say. */
  readonly state: StateFields;
}

export interface LoadOutcome {
  /** For the caller to log. */
  readonly lines: [level: "debug" | "info" | "warn" | "error", fields: object, message: string][];
  readonly result: { readonly state: StateFields } | { readonly damage: Pick<OperatorError, "message" | "fix"> };
}

/** A fault of the disk itself is thrown. */
export const loadLogsJob: Job<readonly UnloadedLog[], LoadOutcome[]> = {
  module: import.meta.url,
  name: "loadLogsJob",
  run: (logs) => logs.map(loadOne),
};

function loadOne({ path, leftAs, state: checkpointed }: UnloadedLog): LoadOutcome {
  const lines: LoadOutcome["lines"] = [];
  const resources = resourcesFor(lines);
  const state = Object.assign(new LogState(), checkpointed);
  try {
    const log = new OpenLog(resources, path, state, leftAs);
    if (leftAs === "crashed") log.flush();
    log.close();
    return { lines, result: { state } };
  } catch (thrown) {
    const error = thrown instanceof DecodeError ? damagedLog(path, thrown.message) : thrown;
    if (!(error instanceof OperatorError)) throw error;
    return { lines, result: { damage: { message: error.message, fix: error.fix } } };
  } finally {
    resources.files.closeWhere(() => true);
  }
}

function resourcesFor(lines: LoadOutcome["lines"]): LogResources {
  const logger: Logger = {
    debug: (...line) => void lines.push(["debug", ...line]),
    info: (...line) => void lines.push(["info", ...line]),
    warn: (...line) => void lines.push(["warn", ...line]),
    error: (...line) => void lines.push(["error", ...line]),
    child: () => logger,
  };
  // Nothing may touch a log once the job has ended, so no work is left for the background.
  const removeInBackground = (path: string): Promise<void> =>
    Promise.resolve(rmSync(path, { recursive: true, force: true }));
  return {
    disk: Object.assign({}, systemLogDisk, { removeInBackground }),
    clock: systemClock,
    logger,
    files: new RecentlyUsed(MAX_OPEN_FILES, (file) => file.close()),
    inBackground: () => {},
  };
}
