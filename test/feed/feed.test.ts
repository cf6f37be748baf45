import assert from "node:assert/strict";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { packagePath } from "../../src/base/package.ts";
import { Settings } from "../../src/base/settings.ts";
import { feedConfigOf } from "../../src/feed/config.ts";
import { entriesOf } from "../../src/feed/entries.ts";
import { FeedStore } from "../../src/feed/store.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/alter-configs.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { controllerPerTest, errorOf } from "../support/controller.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { requireProgram } from "../support/programs.ts";
import { RedisServer } from "../support/redis.ts";
import { waitFor } from "../support/wait.ts";

const URL_KEY = "pontoon.feed.redis.url";
const HASHES = ["brokers", "topics", "partitions"];
const configOf = (url) => feedConfigOf(new Settings(new Map([[URL_KEY, url]]), "the test"));

describe("the Redis feed", () => {
  const startController = controllerPerTest();
  let workspace: Workspace;
  let redis: RedisServer;
  before(function () {
    requireProgram(this, "redis-server");
  });
  beforeEach(async () => {
    workspace = new Workspace();
    redis = await RedisServer.start(workspace);
  });
  afterEach(() => {
    redis.client.disconnect();
    return workspace.close();
  });

  const meta = () => redis.client.hgetall("pontoon:meta");
  const readHashes = async () =>
    Object.fromEntries(
      await Promise.all(HASHES.map(async (hash) => [hash, await redis.client.hgetall(`pontoon:${hash}`)])),
    );
  const topics = async () => (await redis.client.hkeys("pontoon:topics")).sort();

  async function start(properties = {}) {
    const controller = await startController({ [URL_KEY]: redis.url, ...properties });
    await controller.addBrokers(1, 2);
    const caughtUp = () =>
      waitFor("the feed", async () => (await meta()).offset === String(controller.image().endOffset));
    const remove = (name) => controller.call(DeleteTopics, { topics: [{ name }] });
    return { ...controller, caughtUp, remove };
  }

  it("leaves out a topic's unknown keys, which an import can bring", async () => {
    const controller = await start();
    await controller.create("a", { assignments: [{ brokerIds: [1] }] });
    const image = controller.image();
    const config = new Map(Object.entries({ "retention.ms": "5", "archive.password": "hunter2" }));
    const topics = new Map([["a", { ...image.topics.get("a"), config }]]);
    const { value } = [...entriesOf({ ...image, topics })].find(({ hash }) => hash === "topics");
    assert.deepEqual(JSON.parse(value).config, { "retention.ms": "5" });
  });

  it("holds brokers, topics and partitions, and no broker's config", async () => {
    const controller = await start();
    const { topicId } = await controller.create("a.b-0", {
      assignments: [{ brokerIds: [2, 1] }],
      configs: [{ name: "retention.ms", value: "5" }],
    });
    const configs = [{ name: "ssl.key.password", value: "hunter2" }];
    await controller.call(IncrementalAlterConfigs, { resources: [{ resourceType: 4, resourceName: "1", configs }] });
    await controller.heartbeat(2, { wantFence: true });
    await controller.caughtUp();

    const hashes = await readHashes();
    assert.deepEqual(JSON.parse(hashes.topics["a.b-0"]), {
      id: topicId,
      partitions: 1,
      config: { "retention.ms": "5" },
    });
    assert.deepEqual(JSON.parse(hashes.partitions["a.b-0/0"]), {
      leader: 1,
      leaderEpoch: 1,
      replicas: [2, 1],
      isr: [1],
    });
    assert.deepEqual(
      [1, 2].map((id) => JSON.parse(hashes.brokers[id]).alive),
      [true, false],
    );
    assert.equal((await meta()).phase, "finalized");
    assert.doesNotMatch(JSON.stringify([hashes, await redis.client.xrange("pontoon:changes", "-", "+")]), /hunter2/);
  });

  it("lets a reader go from the hashes to the stream with no gap", async () => {
    const controller = await start();
    await controller.create("kept", { numPartitions: 3, replicationFactor: 2 });
    await controller.create("replaced", { numPartitions: 1_500 });
    await controller.caughtUp();
    const { position, generation } = await meta();
    await controller.remove("replaced");
    const copy = await readHashes();
    await controller.create("replaced", { numPartitions: 2 });
    await controller.heartbeat(1, { wantFence: true });
    await controller.caughtUp();

    let [sequence, lastOffset] = [Number(position.split("-")[1]), 0];
    for (const [id, [, hash, , field, , value, , offset]] of await redis.client.xrange(
      "pontoon:changes",
      `(${position}`,
      "+",
    )) {
      assert.equal(id, `${generation}-${++sequence}`);
      assert.ok(Number(offset) >= lastOffset);
      lastOffset = Number(offset);
      if (value) copy[hash][field] = value;
      else delete copy[hash][field];
    }
    assert.deepEqual(copy, await readHashes());
    assert.equal(Object.keys(copy.partitions).length, 5);
  });

  it("caps the stream", async () => {
    const controller = await start({ "pontoon.feed.stream.max.length": "50" });
    await controller.caughtUp();
    await controller.create("wide", { numPartitions: 200 });
    await controller.caughtUp();
    assert.equal(await redis.client.xlen("pontoon:changes"), 50);
  });

  it("rebuilds itself, with nothing changing, after a flush or the loss of one key", async () => {
    const controller = await start();
    await controller.create("t", {});
    await controller.caughtUp();
    const whole = await readHashes();
    for (const damage of [() => redis.client.flushall(), () => redis.client.del("pontoon:partitions")]) {
      const { generation } = await meta();
      await damage();
      await waitFor("a new generation", async () => {
        const now = await meta();
        return now.state === "ready" && Number(now.generation) > Number(generation);
      });
      assert.deepEqual(await readHashes(), whole);
    }
  });

  it("never holds the controller up, and catches up with a Redis that was frozen or comes back from an old dump", async () => {
    const controller = await start();
    await controller.create("saved", {});
    await controller.caughtUp();
    await redis.client.save();
    redis.process.signal("SIGSTOP");
    assert.equal(errorOf(await controller.create("while-frozen", {})), "NONE");
    await redis.kill();
    await controller.remove("saved");
    await redis.start();
    await controller.caughtUp();
    assert.deepEqual(await topics(), ["while-frozen"]);
  });

  it("keeps out another cluster, and a controller that was deposed", async () => {
    await (await start()).caughtUp();
    const { clusterId, logIdentity, epoch, generation } = await meta();
    const store = new FeedStore(configOf(redis.url));
    await store.connect();
    await assert.rejects(store.begin({ clusterId: "other", logIdentity, epoch: 99 }), /in use by another cluster/);
    await assert.rejects(store.begin({ clusterId, logIdentity, epoch: Number(epoch) - 1 }), /a later controller/);
    await assert.rejects(
      store.begin({ clusterId, logIdentity: "another log", epoch: 99 }),
      /in use by another cluster/,
    );
    store.close();
    assert.equal((await meta()).generation, generation);
  });

  it("does not fall back to database 0 from one that Redis lacks", async () => {
    const store = new FeedStore(configOf(`${redis.url}/99`));
    await assert.rejects(
      store.connect().finally(() => store.close()),
      /DB index is out of range/,
    );
  });

  it("serves the example that replaces a watch, across a controller's restart", async () => {
    const controller = await start();
    await controller.create("first", {});
    await controller.caughtUp();
    const watcher = workspace.spawn("watcher", {
      program: process.execPath,
      args: [packagePath("examples", "watch-topics.js"), redis.url],
    });
    await watcher.waitForLog("the list", /^topics: first$/m);
    await controller.create("second", {});
    await controller.remove("first");
    await watcher.waitForLog("the changes", /^created: second\ndeleted: first$/m);
    await controller.restart();
    await watcher.waitForLog("the list again", /^topics: second$/m);
  });

  it("refuses a URL that is not Redis's without repeating it", () => {
    for (const url of [
      "localhost:6379",
      "http://:hunter2@host",
      "redis://:hunter2@host/db",
      "redis://:hunter2%be@host",
    ]) {
      assert.throws(
        () => configOf(url),
        (error) => /not a Redis URL/.test(error.message) && !/hunter2/.test(error.message + error.fix),
      );
    }
  });
});

describeWithKafka("the Redis feed in a migration", (kafka) => {
  it("reports a wrong password once and in the status, and then follows the phase", async function () {
    requireProgram(this, "redis-server");
    const [redis, cluster] = await Promise.all([RedisServer.start(kafka.workspace), kafka.cluster({ brokers: 1 })]);
    try {
      await redis.client.config("SET", "requirepass", "right");
      const overrides = { [URL_KEY]: `redis://:hunter2@127.0.0.1:${redis.port}` };
      const controllers = await kafka.controllers(cluster, { count: 1, overrides });
      await waitFor("a second attempt", async () => (await redis.client.acl("LOG"))[0]?.[1] > 1);
      assert.match((await controllers.json("migrate", "status")).feedProblem, /Redis at 127.0.0.1:\d+: WRONGPASS/);
      const log = controllers.nodes[0].process.log();
      assert.equal(log.match(/the feed is not being written/g).length, 1);
      assert.doesNotMatch(log, /hunter2/);

      await redis.client.config("SET", "requirepass", "hunter2");
      const phaseIs = (phase) =>
        waitFor(phase, async () => (await redis.client.hget("pontoon:meta", "phase")) === phase);
      await phaseIs("zookeeper");
      assert.equal((await controllers.json("migrate", "start", "--yes")).feedProblem, "");
      await phaseIs("bridged");
      assert.equal(JSON.parse(await redis.client.hget("pontoon:brokers", "1")).kind, "legacy");

      // With no ZooKeeper, a restarted controller cannot tell how far it had released.
      const generation = await redis.client.hget("pontoon:meta", "generation");
      await controllers.nodes[0].restart({ "zookeeper.connect": `127.0.0.1:${await kafka.workspace.ports.take()}` });
      assert.match((await controllers.json("migrate", "status")).activity, /Waiting for ZooKeeper/);
      assert.equal(await redis.client.hget("pontoon:meta", "generation"), generation);
      await controllers.nodes[0].restart();

      await controllers.json("migrate", "rollback", "--yes");
      await phaseIs("zookeeper");
      assert.deepEqual(
        [await redis.client.hget("pontoon:meta", "state"), await redis.client.hlen("pontoon:brokers")],
        ["waiting", 0],
      );
    } finally {
      redis.client.disconnect();
    }
  });
});
