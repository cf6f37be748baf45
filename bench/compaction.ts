// How fast a log is compacted, and how long the broker's own thread is held up by it.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { waitUntil } from "../migration/rehearsal/child.ts";
import { silentLogger } from "../src/base/logger.ts";
import { seededRandom } from "../src/base/random.ts";
import type { Codec } from "../src/protocol/compression.ts";
import { systemLogDisk } from "../src/storage/data/log-disk.ts";
import { compactedConfig } from "../test/storage/compaction/compacted-log.ts";
import { ORDERS, STORE_SETTINGS, TestStores } from "../test/storage/test-store.ts";
import { batchOf } from "../test/support/batches.ts";

const MIB = 1024 * 1024;
const RECORDS = 2_000_000;
const KEYS = 500_000;
const RECORDS_PER_BATCH = 100;
const SEGMENT_BYTES = 100 * MIB;

async function measure(stores: TestStores, codec: Codec): Promise<void> {
  const settings = { ...STORE_SETTINGS, keyMapBytes: 128 * MIB, cleanerBackoffMs: 10 };
  let config = compactedConfig({ "cleanup.policy": "delete", "segment.bytes": SEGMENT_BYTES });
  let passMs: number | undefined;
  const logger = {
    ...silentLogger,
    info(fields: object): void {
      if ("ms" in fields) passMs ??= Number(fields.ms);
    },
  };
  const store = stores.open(stores.newPath(), { disk: systemLogDisk, settings, logger, configOf: () => config });
  const log = store.log(ORDERS);
  const random = seededRandom(1);
  const record = (): { key: string; value: string } => ({
    key: String(random.below(KEYS)).padStart(36, "0"),
    value: String(random.below(1e9)).repeat(12).slice(0, 100),
  });
  for (let count = 0; count < RECORDS; count += RECORDS_PER_BATCH) {
    log.appendAsLeader(batchOf(Array.from({ length: RECORDS_PER_BATCH }, record), { codec }), 0);
  }
  // Rolls the last segment, and syncs them all.
  config = compactedConfig({ "cleanup.policy": "delete", "segment.ms": 1, "flush.ms": 0 });
  log.appendAsLeader(batchOf([{ ...record(), timestampMs: Date.now() }]), 0);
  log.setHighWatermark(log.endOffset);

  const [beforeMib, rssBytes] = [log.sizeBytes / MIB, process.memoryUsage.rss()];
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  config = compactedConfig({ "segment.bytes": SEGMENT_BYTES });
  store.onTopicConfigChange(ORDERS.topicName);
  let peakRssBytes = rssBytes;
  await waitUntil("the pass", () => {
    peakRssBytes = Math.max(peakRssBytes, process.memoryUsage.rss());
    return passMs !== undefined;
  });
  delays.disable();
  console.log(
    `${codec}: ${RECORDS} records, ${beforeMib.toFixed(0)} MiB to ${(log.sizeBytes / MIB).toFixed(0)} MiB in ${passMs} ms; ` +
      `memory +${((peakRssBytes - rssBytes) / MIB).toFixed(0)} MiB; the broker's thread was late by ` +
      `${(delays.percentile(99) / 1e6).toFixed(1)} ms at p99 and ${(delays.max / 1e6).toFixed(1)} ms at most`,
  );
}

for (const codec of ["none", "lz4"] as const) {
  const stores = new TestStores();
  await measure(stores, codec).finally(() => stores.close());
}
