// In place of a ZooKeeper watch on /brokers/topics: prints the topics, and then each that is created or deleted.
//
//     node examples/watch-topics.js redis://127.0.0.1:6379
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";

const redis = new Redis(process.argv[2], { maxRetriesPerRequest: null });

/** Returns when the feed has been rebuilt, or the stream has been trimmed past this reader. */
async function watch() {
  const { state, position, generation } = await redis.hgetall("pontoon:meta");
  const topics = new Set(await redis.hkeys("pontoon:topics"));
  if (state !== "ready" || generation !== (await redis.hget("pontoon:meta", "generation"))) return;
  console.log("topics:", [...topics].sort().join(" "));

  for (let sequence = Number(position.split("-")[1]); ; ) {
    const reply = await redis.xread(
      "COUNT",
      1000,
      "BLOCK",
      0,
      "STREAMS",
      "pontoon:changes",
      `${generation}-${sequence}`,
    );
    for (const [id, [, hash, , name, , value]] of reply[0][1]) {
      if (id !== `${generation}-${++sequence}`) return;
      if (hash !== "topics" || topics.has(name) === (value !== "")) continue;
      console.log(value ? "created:" : "deleted:", name);
      if (value) topics.add(name);
      else topics.delete(name);
    }
  }
}

for (;;) {
  await watch();
  await sleep(100);
}
