import type { Clock } from "../../base/clock.ts";
import { OperatorError } from "../../base/errors.ts";
import type { Logger } from "../../base/logger.ts";
import type { DiskFile } from "../disk.ts";
import type { LogDisk } from "./log-disk.ts";
import type { RecentlyUsed } from "./recently-used.ts";

/** What the logs of one directory work with. */
export interface LogResources {
  readonly disk: LogDisk;
  readonly clock: Clock;
  readonly logger: Logger;
  /** By path, for the whole store. A file from here is good only until the next is asked for. */
  readonly files: RecentlyUsed<string, DiskFile>;
  /** A failure of the work takes the directory offline, and the store's `close` waits for it. */
  inBackground(work: Promise<void>): void;
}

/** Data that was once durable is wrong or gone. Cutting it away could lose what was acknowledged. */
export function damagedLog(path: string, problem: string): OperatorError {
  return new OperatorError(
    `${path} is damaged: ${problem}. Nothing was removed.`,
    "Check the disk. If another broker has this partition in sync, stop this one, move the partition's directory out " +
      "of the log directory and start it again: it copies the partition back. Otherwise restore it from a backup.",
  );
}
