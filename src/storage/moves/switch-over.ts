import { join } from "node:path";
import type { Random } from "../../base/random.ts";
import { retiredName } from "../data/directory-files.ts";
import type { LogDirectory } from "../data/log-directory.ts";
import { noteDeparture } from "./departures.ts";
import { type FutureCopy, on } from "./future-copy.ts";

/**
 * Puts the copy in its log's place, in one turn. A start that finds a finished copy and no original takes the copy, so
 * a crash between the two renames loses nothing. Throws KAFKA_STORAGE_ERROR, with the log left where it was.
 */
export function switchOver(copy: FutureCopy, source: LogDirectory, random: Random): void {
  const { log, target } = copy;
  const { state, topicName, index } = log;
  const name = `${topicName}-${index}`;
  const retired = retiredName(topicName, index, "delete", random);
  copy.finish();
  try {
    target.logs.set(name, log);
    on(target, () => target.checkpoint());
    on(source, () => noteDeparture(source, log));
    rename(source, name, retired);
    try {
      rename(target, copy.name, name);
    } catch (error) {
      rename(source, retired, name);
      throw error;
    }
  } catch (error) {
    target.forget(name);
    throw error;
  }
  log.home = target;
  // Syncs and compactions that began in the old place count no more, and everything in the new one is synced.
  state.generation++;
  state.recoveryPoint = state.endOffset;
  target.hasChanges = true;
  source.flushDeadlinesMs.delete(log);
  source.forget(name);
  source.removeLater(retired);
}

function rename(directory: LogDirectory, from: string, to: string): void {
  const { disk, path } = directory;
  on(directory, () => {
    disk.rename(join(path, from), join(path, to));
    disk.syncDirectory(path);
  });
}
