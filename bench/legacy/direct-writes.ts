import { announcedWrite, configPathOf, topicResource } from "../../migration/mirror/configs.ts";
import { Paths } from "../../migration/zookeeper/paths.ts";
import type { ZooKeeper } from "../../migration/zookeeper/zookeeper.ts";
import { Wakeup } from "../../src/base/concurrency.ts";

const PATIENCE_MS = 60_000;

/**
 * Changes a topic's config as a legacy broker would, again and again while the load lasts. A write counts as adopted
 * when the marker moves, which is once its records are committed.
 */
export async function slowestAdoptionMs(zookeeper: ZooKeeper, load: Promise<void>): Promise<number> {
  const resource = topicResource("topic-0");
  let isLoaded = true;
  let slowestMs = 0;
  const keepWriting = async (): Promise<void> => {
    for (let retentionMs = 1; isLoaded; retentionMs++) {
      const moved = new Wakeup();
      const [znode] = await Promise.all([
        zookeeper.get(configPathOf(resource)),
        zookeeper.get(Paths.marker, moved.raise),
      ]);
      const startMs = performance.now();
      await zookeeper.multi(announcedWrite(resource, new Map([["retention.ms", String(retentionMs)]]), znode));
      await moved.wait(AbortSignal.timeout(PATIENCE_MS));
      slowestMs = Math.max(slowestMs, performance.now() - startMs);
    }
  };
  const loading = load.finally(() => {
    isLoaded = false;
  });
  await Promise.all([loading, keepWriting()]);
  return slowestMs;
}
