import { basename, join } from "node:path";
import { larger } from "../../base/bigint.ts";
import { invariant } from "../../base/errors.ts";
import type { Random } from "../../base/random.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { DataSegment } from "../data/data-segment.ts";
import { futureName, UNFINISHED_FILE } from "../data/directory-files.ts";
import type { LogDirectory } from "../data/log-directory.ts";
import { synced } from "../data/log-disk.ts";
import { SCAN_BYTES, UNSYNCED } from "../data/segment-files.ts";
import type { StoredLog } from "../data/stored-log.ts";
import { withFile } from "../files.ts";
import { adoptTopicId, TOPIC_ID_FILE } from "../topic-id-file.ts";

const NOT_COPIED = [".cleaned", ".deleted", ".tmp", `.${UNSYNCED}`, TOPIC_ID_FILE, UNFINISHED_FILE];

interface Version {
  readonly sizeBytes: number;
  readonly modifiedMs: number;
}

/**
 * A `-future` directory that mirrors a log's files. It is good while the log's generation lasts and nothing compacts it,
 * since a `.log` file then only grows. Its members throw KAFKA_STORAGE_ERROR, having taken the disk at fault offline.
 */
export class FutureCopy {
  readonly log: StoredLog;
  readonly target: LogDirectory;
  readonly name: string;
  readonly generation: number;
  /** The copy has every record below it. */
  endOffset = 0n;
  /** It is whole and durable, and a start that finds no original takes it. */
  isFinished = false;
  readonly #path: string;
  readonly #copied = new Map<string, Version>();
  readonly #unsynced = new Set<string>();

  constructor(log: StoredLog, target: LogDirectory, random: Random) {
    const { topicId, topicName, index } = log;
    invariant(topicId, "a log that is moved has a topic id");
    this.log = log;
    this.target = target;
    this.name = futureName(topicName, index, random);
    this.generation = log.state.generation;
    this.#path = join(target.path, this.name);
    on(target, () => {
      target.makeFolder(this.name);
      withFile(target.disk, join(this.#path, UNFINISHED_FILE), "write", () => {});
      adoptTopicId(target.disk, this.#path, topicId);
    });
  }

  get sizeBytes(): number {
    return [...this.#copied].reduce((sum, [name, { sizeBytes }]) => sum + (name.endsWith(".log") ? sizeBytes : 0), 0);
  }

  /** Of the records that are still to be copied. */
  lackingBytes(): number {
    const lacking = ({ path, sizeBytes }: DataSegment): number =>
      sizeBytes - (this.#copied.get(basename(path))?.sizeBytes ?? 0);
    return this.log.use(({ segments }) => segments.reduce((sum, segment) => sum + lacking(segment), 0));
  }

  /** Copies what has changed, oldest segment first, and yields the size of each piece. The log may be written in between. */
  *catchUp(): Generator<number, void> {
    const { log, target } = this;
    const names = on(log.home, () => target.disk.list(log.path)).filter(isCopied);
    const present = new Set(names);
    for (const name of this.#copied.keys()) {
      if (present.has(name)) continue;
      on(target, () => target.disk.remove(join(this.#path, name)));
      this.#copied.delete(name);
      this.#unsynced.delete(name);
    }
    const { endOffset } = log.state;
    for (const name of names.sort()) {
      if (/^\d{20}\.log$/.test(name)) this.endOffset = larger(this.endOffset, BigInt(name.slice(0, 20)));
      yield* this.#copy(name);
    }
    this.endOffset = endOffset;
  }

  /** Stops early if the copy is given up meanwhile. */
  async syncInBackground(isWanted: () => boolean): Promise<void> {
    const { target } = this;
    for (const name of this.#unsynced) {
      if (!isWanted()) return;
      this.#unsynced.delete(name);
      const done = on(target, () => withFile(target.disk, join(this.#path, name), "write", synced));
      await done.catch((error) => target.fail(error));
    }
  }

  /** In one turn, so that no write slips in. On return the copy is whole and durable, and the log is closed. */
  finish(): void {
    const { log, target } = this;
    const { disk } = target;
    // Writes out its indexes and its producers.
    log.home.openLogs.close(log);
    for (const _ of this.catchUp());
    on(target, () => {
      for (const name of this.#unsynced) withFile(disk, join(this.#path, name), "write", (file) => file.sync());
      disk.syncDirectory(this.#path);
      disk.remove(join(this.#path, UNFINISHED_FILE));
      disk.syncDirectory(this.#path);
    });
    this.isFinished = true;
  }

  *#copy(name: string): Generator<number, void> {
    const { log, target } = this;
    const { disk } = target;
    const [from, to] = [join(log.path, name), join(this.#path, name)];
    const isThere = (): boolean => on(log.home, () => disk.exists(from));
    if (!isThere()) return;
    const wanted = on(log.home, () => disk.stat(from));
    const had = this.#copied.get(name);
    // A file's time is too coarse to show every change. Those that are replaced in place are small, and have no number.
    if (had?.sizeBytes === wanted.sizeBytes && had.modifiedMs === wanted.modifiedMs && /^\d/.test(name)) return;
    let position = name.endsWith(".log") ? (had?.sizeBytes ?? 0) : 0;
    do {
      const length = Math.min(SCAN_BYTES, wanted.sizeBytes - position);
      const bytes = on(log.home, () => withFile(disk, from, "read", (file) => file.read(position, length)));
      on(target, () =>
        withFile(disk, to, "write", (file) => {
          if (position === 0) file.truncate(0);
          file.write(position, bytes);
        }),
      );
      position += length;
      this.#unsynced.add(name);
      this.#copied.set(name, { sizeBytes: position, modifiedMs: wanted.modifiedMs });
      // Retention goes by it where messages have no timestamps.
      if (position === wanted.sizeBytes) on(target, () => disk.setModified(to, wanted.modifiedMs));
      yield length;
    } while (position < wanted.sizeBytes && isThere());
  }
}

function isCopied(name: string): boolean {
  return !NOT_COPIED.some((ending) => name.endsWith(ending));
}

/** Runs an action on that directory's disk. */
export function on<T>(directory: Pick<LogDirectory, "path" | "isOnline" | "fail">, action: () => T): T {
  try {
    if (directory.isOnline) return action();
  } catch (error) {
    directory.fail(error);
  }
  throw new KafkaError("KAFKA_STORAGE_ERROR", `The log directory ${directory.path} is offline.`);
}
