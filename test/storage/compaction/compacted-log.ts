// A compacted log whose passes run on the test's own thread, one step at a time.
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type Logger, silentLogger } from "../../../src/base/logger.ts";
import { entriesIn } from "../../../src/protocol/log-entry.ts";
import { ATTRIBUTE } from "../../../src/protocol/record-batch.ts";
import { markerOf, producerOf, recordsIn } from "../../../src/protocol/records.ts";
import type { Compactor } from "../../../src/storage/compaction/compactor.ts";
import { Pass } from "../../../src/storage/compaction/pass.ts";
import type { DataLog } from "../../../src/storage/data-log.ts";
import type { StoreSettings } from "../../../src/storage/log-config.ts";
import type { LogStore } from "../../../src/storage/log-store.ts";
import { type BatchOptions, batchOf, markerBatch } from "../../support/batches.ts";
import {
  configWith,
  ManualClock,
  ORDERS,
  readAll,
  STORE_SETTINGS,
  type TestStores,
  WatchedDisk,
} from "../test-store.ts";

export const DELETE_RETENTION_MS = 1_000_000;
type TopicSettings = Record<string, string | number>;

export function compactedConfig(settings: TopicSettings = {}) {
  return configWith({
    "cleanup.policy": "compact",
    "segment.bytes": 1000,
    "min.compaction.lag.ms": 0,
    "min.cleanable.dirty.ratio": 0,
    "delete.retention.ms": DELETE_RETENTION_MS,
    ...settings,
  });
}

/** `k=v`, or `k=` for a tombstone. */
export function keyed(pairs: string[], timestampMs = 1000) {
  return pairs.map((pair) => pair.split("=")).map(([key, value]) => ({ key, value: value || undefined, timestampMs }));
}

export class CompactedLog {
  readonly clock = new ManualClock();
  readonly watched = new WatchedDisk();
  readonly store: LogStore;
  readonly log: DataLog;
  readonly path: string;
  readonly errors: string[] = [];
  /** Runs when the compactor has taken a step, before the cleaner hears of it. */
  afterStep: (step: "map" | "rewrite") => void = () => {};
  passCount = 0;
  runningCompactors = 0;
  #config;

  constructor(stores: TestStores, topic: TopicSettings = {}, options: Partial<StoreSettings> & { path?: string } = {}) {
    this.#config = compactedConfig(topic);
    this.path = options.path ?? stores.newPath();
    const logger: Logger = { ...silentLogger, error: (fields) => void this.errors.push(String(fields["cause"])) };
    this.store = stores.open(this.path, {
      clock: this.clock,
      disk: this.watched.disk,
      logger,
      settings: { ...STORE_SETTINGS, ...options },
      configOf: () => this.#config,
      startCompactor: () => this.#compactor(),
    });
    this.log = this.store.log(ORDERS);
  }

  get directory() {
    return join(this.path, "orders-0");
  }

  configure(topic: TopicSettings) {
    this.#config = compactedConfig(topic);
    this.store.onTopicConfigChange(ORDERS.topicName);
  }

  /** Appends, and takes it for replicated. */
  append(entry: Buffer) {
    this.log.appendAsFollower(entry, 9);
    this.log.setHighWatermark(this.log.endOffset);
  }

  write(pairs: string[], options: BatchOptions = {}) {
    this.append(batchOf(keyed(pairs, this.clock.wallMs()), { ...options, baseOffset: this.log.endOffset }));
  }

  writeInTransaction(id: number, sequence: number, pairs: string[]) {
    this.write(pairs, { producer: { id, sequence }, attributes: ATTRIBUTE.transactional });
  }

  end(id: number, isCommit: boolean) {
    this.append(markerBatch(id, isCommit, { baseOffset: this.log.endOffset }));
  }

  /** With a record that fills a segment by itself, and that `records` leaves out. */
  roll() {
    this.write([`~=${"~".repeat(1000)}`]);
  }

  /** Lets rolled segments be synced, and the cleaner do all that it then wants to. */
  async clean(afterMs = STORE_SETTINGS.cleanerBackoffMs) {
    await this.clock.advance(0);
    await this.clock.advance(afterMs);
  }

  records() {
    return recordsOf(this.log);
  }

  batches() {
    return [...entriesIn(readAll(this.log))];
  }

  leftovers() {
    return existsSync(this.directory) ? readdirSync(this.directory).filter((name) => /cleaned|swap/.test(name)) : [];
  }

  #compactor(): Compactor {
    let pass: Pass;
    this.runningCompactors++;
    let isRunning = true;
    return {
      mapKeys: async (plan) => {
        this.passCount++;
        pass = new Pass(this.watched.disk, plan, () => {});
        this.afterStep("map");
        return pass.mappedOffset;
      },
      rewrite: async (baseOffsets) => {
        const rewritten = pass.rewrite(baseOffsets);
        this.afterStep("rewrite");
        return rewritten;
      },
      stop: async () => {
        if (isRunning) this.runningCompactors--;
        isRunning = false;
      },
    };
  }
}

/** Each as `offset:k=v`, and markers as `offset:commit` or `offset:abort`. */
export function recordsOf(log: DataLog) {
  return [...entriesIn(readAll(log))].flatMap((entry) =>
    [...recordsIn(entry)].flatMap(({ offset, key, value }) => {
      if (entry.isControl) return `${offset}:${markerOf(entry)?.isCommit ? "commit" : "abort"}`;
      return String(key) === "~" ? [] : `${offset}:${key}=${value ?? ""}`;
    }),
  );
}

/** The table that a read_committed consumer builds, told of aborts as a fetch of one segment at a time is. */
export function tableOf(log: DataLog) {
  const table = new Map<string, string>();
  for (let offset = log.startOffset; offset < log.endOffset; ) {
    const { bytes, nextOffset } = log.read({ offset, endOffset: log.endOffset, maxBytes: 1e6, atLeastOneBatch: true });
    assert.ok(nextOffset > offset, `a reader is stuck at ${offset}`);
    const aborts = log.abortedTransactions(offset, nextOffset).sort((a, b) => Number(a.firstOffset - b.firstOffset));
    const aborting = new Set<bigint>();
    for (const entry of entriesIn(bytes)) {
      while (aborts[0]?.firstOffset < entry.endOffset) aborting.add(aborts.shift().producerId);
      const producer = producerOf(entry.bytes);
      if (markerOf(entry)?.isCommit === false) aborting.delete(producer.producerId);
      if (entry.isControl || (producer?.isTransactional && aborting.has(producer.producerId))) continue;
      for (const { key, value } of recordsIn(entry)) {
        if (value) table.set(String(key), String(value));
        else table.delete(String(key));
      }
    }
    offset = nextOffset;
  }
  table.delete("~");
  return table;
}
