import { cpSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Clock, systemClock } from "../../src/base/clock.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { systemRandom } from "../../src/base/random.ts";
import type { Workers } from "../../src/base/workers.ts";
import { firstAtOrAfter, lookInBatch, newestIn, type Search } from "../../src/broker/replicas/time-search.ts";
import { entriesIn } from "../../src/protocol/log-entry.ts";
import { recordsIn } from "../../src/protocol/records.ts";
import { type LogDisk, systemLogDisk } from "../../src/storage/data/log-disk.ts";
import type { DataLog } from "../../src/storage/data-log.ts";
import type { DiskFile } from "../../src/storage/disk.ts";
import { type LogConfig, parseLogConfig, type StoreSettings } from "../../src/storage/log-config.ts";
import {
  type Catalog,
  type LogStore,
  type LogStoreOptions,
  openLogStore,
  openLogStoreOnThreads,
} from "../../src/storage/log-store.ts";

export const TOPIC_ID = "b3JkZXJzLXRvcGljLWlkAQ";
export const ORDERS = { topicName: "orders", topicId: TOPIC_ID, index: 0 };
export const FIRST_SEGMENT = join("orders-0", "00000000000000000000.log");

export const STORE_SETTINGS: StoreSettings = {
  producerIdExpirationMs: 86_400_000,
  cleanerBackoffMs: 15_000,
  cleanerBytesPerSecond: Infinity,
  keyMapBytes: 1 << 20,
  moveBytesPerSecond: Infinity,
};

export function configWith(settings: Record<string, string | number> = {}): LogConfig {
  const all = { "cleanup.policy": "delete", "compression.type": "producer", ...settings };
  return parseLogConfig((key) => String(all[key] ?? -1));
}

/** The real file system, less the waits for syncs. It shows each change to `before`, and knows what is unsynced. */
export class WatchedDisk {
  before: (operation: string, path: string) => void = () => {};
  readonly openPaths: string[] = [];
  /** How much of each file that has been written would survive a power cut. */
  readonly syncedBytes = new Map<string, number>();
  readBytes = 0;

  readonly disk: LogDisk = {
    ...systemLogDisk,
    open: (path, mode) => this.#open(path, mode),
    rename: (from, to) => {
      this.before("rename", from);
      systemLogDisk.rename(from, to);
    },
    remove: (path) => {
      this.before("remove", path);
      systemLogDisk.remove(path);
    },
    removeInBackground: async (path) => rmSync(path, { recursive: true, force: true }),
    syncDirectory: (path) => this.before("sync", path),
  };

  #open(path: string, mode: "read" | "write"): DiskFile {
    const file = systemLogDisk.open(path, mode);
    this.openPaths.push(path);
    const sync = () => {
      this.before("sync", path);
      this.syncedBytes.delete(path);
    };
    return {
      size: () => file.size(),
      read: (position, length) => {
        const bytes = file.read(position, length);
        this.readBytes += bytes.length;
        return bytes;
      },
      write: (position, bytes) => {
        this.before("write", path);
        this.syncedBytes.set(path, Math.min(position, this.syncedBytes.get(path) ?? position));
        file.write(position, bytes);
      },
      truncate: (sizeBytes) => {
        this.before("truncate", path);
        file.truncate(sizeBytes);
      },
      sync,
      syncInBackground: (done) => {
        const unsyncedFrom = this.syncedBytes.get(path);
        const sizeBytes = file.size();
        setImmediate(() => {
          if (unsyncedFrom !== undefined && this.syncedBytes.get(path) === unsyncedFrom) {
            this.syncedBytes.set(path, sizeBytes);
          }
          try {
            this.before("sync", path);
          } catch (error) {
            return done(error as Error);
          }
          done(null);
        });
      },
      close: () => {
        this.openPaths.splice(this.openPaths.indexOf(path), 1);
        file.close();
      },
    };
  }
}

/** Its timers run only in `advance`. */
export class ManualClock implements Clock {
  readonly timers = new Set<{ atMs: number; action: () => void }>();
  #nowMs = 0;

  nowMs = () => this.#nowMs;
  wallMs = () => this.#nowMs;

  after(delayMs: number, action: () => void) {
    const timer = { atMs: this.#nowMs + delayMs, action };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  async advance(byMs: number) {
    this.#nowMs += byMs;
    for (const timer of [...this.timers]) if (timer.atMs <= this.#nowMs && this.timers.delete(timer)) timer.action();
    // Lets syncs in the background finish.
    for (let turn = 0; turn < 5; turn++) await new Promise(setImmediate);
  }
}

export type TestOptions = Partial<LogStoreOptions> & Partial<Catalog> & { config?: LogConfig };

function storeOptions(path: string | string[], options: TestOptions): LogStoreOptions {
  return {
    directories: [path].flat(),
    nodeId: 1,
    clusterId: "test-cluster",
    source: "server.properties",
    mayReturnToZooKeeper: true,
    clock: systemClock,
    random: systemRandom,
    logger: silentLogger,
    settings: STORE_SETTINGS,
    ...options,
  };
}

/** Stores and folders that last until `close`. */
export class TestStores {
  readonly #stores: LogStore[] = [];
  #root: string | undefined;
  #folderCount = 0;

  newPath() {
    this.#root ??= mkdtempSync(join(tmpdir(), "pontoon-storage-"));
    return join(this.#root, `data-${this.#folderCount++}`);
  }

  open(path: string | string[], options: TestOptions = {}) {
    return this.#serve(openLogStore({ disk: new WatchedDisk().disk, ...storeOptions(path, options) }), options);
  }

  async openOnThreads(path: string | string[], workers: Workers, options: TestOptions & { signal?: AbortSignal } = {}) {
    const { signal = new AbortController().signal } = options;
    return this.#serve(await openLogStoreOnThreads(storeOptions(path, options), workers, signal), options);
  }

  #serve(store: LogStore, { config = configWith(), ...options }: TestOptions) {
    this.#stores.push(store);
    store.serve({ assignedTopicId: () => TOPIC_ID, configOf: () => config, ...options });
    return store;
  }

  /** The directory as kill -9 would leave it now. */
  killedCopy(path: string) {
    const copy = this.newPath();
    cpSync(path, copy, { recursive: true });
    return copy;
  }

  /** Leaves their files. */
  async closeStores() {
    for (const store of this.#stores.splice(0)) await store.close();
  }

  async close() {
    await this.closeStores();
    if (this.#root) rmSync(this.#root, { recursive: true, force: true });
    this.#root = undefined;
  }
}

export function useStores() {
  const stores = new TestStores();
  afterEach(() => stores.close());
  return stores;
}

export function readAll(log: DataLog, maxBytes = 1 << 20) {
  const parts: Buffer[] = [];
  for (let offset = log.startOffset; ; ) {
    const { bytes, nextOffset } = log.read({ offset, endOffset: log.endOffset, maxBytes, atLeastOneBatch: true });
    if (bytes.length === 0) return Buffer.concat(parts);
    parts.push(bytes);
    offset = nextOffset;
  }
}

export function valuesOf(log: DataLog) {
  return [...entriesIn(readAll(log))].flatMap((entry) => [...recordsIn(entry)].map(({ value }) => String(value)));
}

export function filesIn(directory: string, suffix: string) {
  return readdirSync(directory)
    .filter((name) => name.endsWith(suffix))
    .sort()
    .map((name) => ({ name, path: join(directory, name), sizeBytes: statSync(join(directory, name)).size }));
}

/** Finds nothing in a batch whose records cannot be read. */
function finish(search: Search) {
  for (let next = search.next(); ; ) {
    if (next.done) return next.value;
    const found = lookInBatch.run(next.value);
    next = search.next(found && "problem" in found ? undefined : found);
  }
}

export const findByTimestamp = (log: DataLog, timestampMs: bigint) => finish(firstAtOrAfter(log, timestampMs));
export const findMaxTimestamp = (log: DataLog) => finish(newestIn(log));
