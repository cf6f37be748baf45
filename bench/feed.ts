// How soon a change shows in Redis, and how long the feed takes to build, with 100,000 partitions.
import { waitUntil } from "../migration/rehearsal/child.ts";
import { Workspace } from "../migration/rehearsal/workspace.ts";
import { RedisServer } from "../test/support/redis.ts";
import { BenchCluster, PONTOON } from "./products.ts";

const TOPICS = 100;
const PARTITIONS_PER_TOPIC = 1_000;
const SAMPLES = 300;

await Workspace.use({}, async (workspace) => {
  const { client, url } = await RedisServer.start(workspace);
  const cluster = await BenchCluster.start(workspace, PONTOON, 1, { "pontoon.feed.redis.url": url });
  const meta = (): Promise<Record<string, string>> => client.hgetall("pontoon:meta");
  for (let index = 0; index < TOPICS; index++) await cluster.createTopic(`wide-${index}`, PARTITIONS_PER_TOPIC);
  await waitUntil("the feed", async () => (await client.hlen("pontoon:topics")) === TOPICS);

  const delaysMs: number[] = [];
  for (let index = 0; index < SAMPLES; index++) {
    const { position = "" } = await meta();
    const startMs = performance.now();
    const shown = client
      .xread("BLOCK", 0, "STREAMS", "pontoon:changes", position)
      .then(() => performance.now() - startMs);
    await cluster.createTopic(`sample-${index}`, 1);
    delaysMs.push(await shown);
  }
  delaysMs.sort((a, b) => a - b);
  const at = (share: number): string | undefined => delaysMs[Math.floor(share * SAMPLES)]?.toFixed(1);
  console.log(`From sending CreateTopics until a reader of the stream has it: p50 ${at(0.5)} ms, p99 ${at(0.99)} ms`);

  const flushedAtMs = performance.now();
  await client.flushall();
  await waitUntil("the rebuild", async () => (await meta())["state"] === "ready");
  const seconds = ((performance.now() - flushedAtMs) / 1000).toFixed(1);
  console.log(`From FLUSHALL until ${await client.hlen("pontoon:partitions")} partitions are back: ${seconds} s`);
  client.disconnect();
  cluster.close();
});
