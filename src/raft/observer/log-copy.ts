// An observer's copy of the metadata log. The quorum can replace it, so one that cannot be used is dropped, and only
// the identity of its history is kept.
import { join } from "node:path";
import { OperatorError } from "../../base/errors.ts";
import { isUuid, type Uuid } from "../../base/uuid.ts";
import { DecodeError } from "../../protocol/reader.ts";
import type { Batch } from "../../protocol/record-batch.ts";
import { readText, replaceFile } from "../../storage/files.ts";
import type { SnapshotId } from "../core/messages.ts";
import { MetadataLog, type MetadataLogOptions } from "../metadata-log.ts";
import { recoverSnapshots, snapshotPath, snapshotSlices } from "../snapshot-files.ts";
import { identityIn } from "../wire/fields.ts";

const IDENTITY_FILE = "pontoon-identity";
/** Apache's observers keep this, and Pontoon's do not. */
const STOCK_STATE_FILE = "quorum-state";
const SLICE_BYTES = 256 * 1024;

export class LogCopy {
  readonly log: MetadataLog;
  readonly #options: MetadataLogOptions;
  #identity: Uuid | undefined;

  constructor(options: MetadataLogOptions) {
    const { disk, directory, logger } = options;
    this.#options = options;
    disk.makeDirectory(directory);
    const stored = readText(disk, join(directory, IDENTITY_FILE))?.trim();
    this.#identity = stored !== undefined && isUuid(stored) ? stored : undefined;
    try {
      this.log = this.#open();
    } catch (error) {
      if (!(error instanceof OperatorError || error instanceof DecodeError)) throw error;
      logger.info({ directory, reason: error.message }, "fetching the metadata log again in place of this copy");
      this.#erase();
      this.log = new MetadataLog(options);
    }
  }

  get identity(): Uuid | undefined {
    return this.#identity;
  }

  /** Only the first counts. */
  adoptIdentity(identity: Uuid | undefined): void {
    if (this.#identity || !identity) return;
    replaceFile(this.#options.disk, join(this.#options.directory, IDENTITY_FILE), `${identity}\n`);
    this.#identity = identity;
  }

  /** The batches of a snapshot, a slice of the file at a time. Throws DecodeError unless it is whole. */
  *snapshotSlices(snapshotId: SnapshotId): Generator<Batch[]> {
    const { disk, directory } = this.#options;
    const file = disk.open(snapshotPath(directory, snapshotId), "read");
    try {
      yield* snapshotSlices(file);
    } finally {
      file.close();
    }
  }

  #open(): MetadataLog {
    const identities = recoverSnapshots(this.#options.disk, this.#options.directory).map((snapshotId) => {
      let identity: Uuid | undefined;
      for (const batches of this.snapshotSlices(snapshotId)) {
        for (const batch of batches) identity ??= identityIn(batch);
      }
      this.adoptIdentity(identity);
      return identity;
    });
    const log = new MetadataLog(this.#options);
    try {
      const { endOffset } = log.end;
      const [first] = log.partition.startOffset === 0n ? log.read(0n, endOffset, 0) : [];
      if (first) this.adoptIdentity(identityIn(first));
      if (this.#options.disk.exists(join(this.#options.directory, STOCK_STATE_FILE))) {
        throw new DecodeError("a stock broker left it, so its end may never have been committed");
      }
      if (identities.length > 0 && !identities.at(-1)) {
        throw new DecodeError("Apache Kafka wrote its snapshot, which therefore lacks Pontoon's own fields");
      }
      // Recovery trusts what was synced, and damage must be found before any of it is applied.
      for (let offset = log.latestSnapshot?.endOffset ?? 0n; offset < endOffset; ) {
        offset = log.read(offset, endOffset, SLICE_BYTES).at(-1)?.endOffset ?? endOffset;
      }
      return log;
    } catch (error) {
      log.partition.abandon();
      throw error;
    }
  }

  /** Newest last, so that a crash on the way never leaves what looks like a sound copy with a hole in it. */
  #erase(): void {
    const { disk, directory } = this.#options;
    const names = disk.list(directory).filter((name) => name !== IDENTITY_FILE);
    const rank = (name: string): number => (name === STOCK_STATE_FILE ? 2 : Number(name.endsWith(".checkpoint")));
    for (const name of names.sort().sort((a, b) => rank(a) - rank(b))) disk.remove(join(directory, name));
    disk.syncDirectory(directory);
  }
}
