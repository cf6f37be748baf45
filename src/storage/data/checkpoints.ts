// The files in which a log directory keeps one offset for each partition.
import { join } from "node:path";
import { OperatorError } from "../../base/errors.ts";
import type { Disk } from "../disk.ts";
import { readText, replaceFile, withFile } from "../files.ts";
import { synced } from "./log-disk.ts";
import type { StoredLog } from "./stored-log.ts";

const FILES = [
  ["recoveryPoint", "recovery-point-offset-checkpoint"],
  ["startOffset", "log-start-offset-checkpoint"],
  ["highWatermark", "replication-offset-checkpoint"],
  ["dirtyOffset", "cleaner-offset-checkpoint"],
] as const;

export class Checkpoints {
  readonly #disk: Disk;
  readonly #directory: string;
  readonly #logs: ReadonlyMap<string, StoredLog>;
  /** By file name. */
  readonly #written = new Map<string, string>();
  /** Rises with each `write`, which an older write in the background must not replace. */
  #generation = 0;
  isWritingInBackground = false;

  /** `logs` has those on disk, by the names of their directories. */
  constructor(disk: Disk, directory: string, logs: ReadonlyMap<string, StoredLog>) {
    this.#disk = disk;
    this.#directory = directory;
    this.#logs = logs;
  }

  /** Gives each log its offsets. */
  read(): void {
    for (const [field, name] of FILES) {
      const path = join(this.#directory, name);
      const text = readText(this.#disk, path);
      if (!text) continue;
      const [version, count, ...lines] = text.trim().split(/\r?\n/);
      const entries = lines.map((line) => /^(\S+) (\d+) (-?\d+)$/.exec(line));
      if (version !== "0" || Number(count) !== lines.length || entries.includes(null)) throw malformed(path, field);
      for (const entry of entries) {
        const log = this.#logs.get(`${entry?.[1]}-${entry?.[2]}`);
        if (log && !entry?.[3]?.startsWith("-")) log.state[field] = BigInt(entry?.[3] ?? 0);
      }
    }
  }

  /** Durable on return. */
  write(): void {
    this.#generation++;
    for (const [name, text] of this.#changed()) {
      replaceFile(this.#disk, join(this.#directory, name), text);
      this.#written.set(name, text);
    }
    // For a file that was last renamed in the background.
    this.#disk.syncDirectory(this.#directory);
  }

  /** A sync can take long on a busy disk. After a power cut the files may be the old ones, which is safe. One at a time. */
  async writeInBackground(): Promise<void> {
    this.isWritingInBackground = true;
    const generation = this.#generation;
    for (const [name, text] of this.#changed()) {
      const path = join(this.#directory, name);
      await withFile(this.#disk, `${path}.next`, "write", (file) => {
        file.truncate(0);
        file.write(0, Buffer.from(text, "latin1"));
        return synced(file);
      });
      if (generation !== this.#generation) {
        this.#disk.remove(`${path}.next`);
        break;
      }
      this.#disk.rename(`${path}.next`, path);
      this.#written.set(name, text);
    }
    this.isWritingInBackground = false;
  }

  #changed(): (readonly [string, string])[] {
    const contents = FILES.map(([field, name]) => {
      const logs = [...this.#logs.values()].filter(({ state }) => field !== "dirtyOffset" || state.dirtyOffset > 0n);
      const lines = logs.map((log) => `${log.topicName} ${log.index} ${log.state[field]}\n`);
      return [name, `0\n${lines.length}\n${lines.join("")}`] as const;
    });
    return contents.filter(([name, text]) => text !== this.#written.get(name));
  }
}

function malformed(path: string, field: string): OperatorError {
  const cost =
    field === "startOffset" ? "records that DeleteRecords removed may reappear" : "no record is lost by that";
  return new OperatorError(`${path} is malformed.`, `Restore it, or remove it: ${cost}.`);
}
