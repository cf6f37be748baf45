import assert from "node:assert/strict";
import { AdminClient } from "../../api/index.ts";
import { FaultProxy } from "../../migration/rehearsal/faults/proxy.ts";
import { parseAddress } from "../../src/base/address.ts";
import { systemClock } from "../../src/base/clock.ts";
import { bigintsAsText } from "../../src/base/text.ts";
import { ControlClient } from "../../src/control/client.ts";
import { PARTITIONS, TOPICS } from "../../src/control/methods.ts";
import { all, assertDone, controlOf, errorsOf } from "../support/control.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

describe("the admin services", () => {
  let cluster: PontoonCluster;
  let admin: AdminClient;
  let raw: (method, request) => Promise<Record<string, never>>;
  before(async () => {
    cluster = await PontoonCluster.start({ brokers: 3, metadataLevel: 17 });
    admin = new AdminClient(controlOf(cluster));
    const client = new ControlClient({ addresses: [parseAddress(controlOf(cluster))], clock: systemClock });
    raw = (method, request) => client.call(method, request, systemClock.nowMs() + 10_000);
    // Broker 3 stays down, so that a move to it never ends.
    await create("stranded", [
      [3, 1],
      [1, 3],
      [1, 2],
    ]);
    await admin.reassign([{ topic: "stranded", partition: 0, replicas: [3] }]);
    await cluster.broker(3).stop();
  });
  after(() => cluster?.close());

  const create = async (name, assignment = [[1]]) =>
    assertDone((await admin.createTopics([{ name, assignment }])).results);
  const configOf = async (resource) =>
    (await admin.describeConfigs(resource)).map(({ key, value }) => `${key}=${value}`);

  it("creates the good topics of a batch, and gives each bad one the Kafka API's error", async () => {
    const { results, topics } = await admin.createTopics([
      { name: "good", partitions: 3, replicationFactor: 2, configs: { "retention.ms": "5" } },
      { name: "stranded" },
      { name: "no/slash" },
      { name: "wide", replicationFactor: 9 },
      { name: "odd", configs: { "retention.ms": "soon" } },
    ]);
    assert.deepEqual(errorsOf(results), {
      good: "",
      stranded: "TOPIC_ALREADY_EXISTS",
      "no/slash": "INVALID_TOPIC_EXCEPTION",
      wide: "INVALID_REPLICATION_FACTOR",
      odd: "INVALID_CONFIG",
    });
    assert.deepEqual(topics, (await admin.describeTopics(["good"])).topics);
    assert.deepEqual([topics[0].partitions, topics[0].id], [3, cluster.image().topics.get("good").id]);
    assert.deepEqual(await configOf({ topic: "good" }), ["retention.ms=5"]);
  });

  it("changes nothing in a dry run, and refuses a value that Kafka's protocol cannot carry", async () => {
    const { topics } = await admin.createTopics([{ name: "planned", partitions: 4 }], { validateOnly: true });
    assert.deepEqual([topics[0].partitions, cluster.image().topics.has("planned")], [4, false]);
    await assert.rejects(admin.createTopics([{ name: "x", replicationFactor: 70_000 }]), {
      kind: "usage",
      message: /does not fit/,
    });
  });

  it("deletes by id, so that it never takes a later topic of the same name", async () => {
    await create("reborn");
    const [first] = (await admin.describeTopics(["reborn"])).topics;
    assert.deepEqual(errorsOf(await admin.deleteTopics(["reborn", "unborn"])), {
      reborn: "",
      unborn: "UNKNOWN_TOPIC_OR_PARTITION",
    });
    await create("reborn");
    assert.deepEqual(errorsOf(await admin.deleteTopics([first])), { reborn: "UNKNOWN_TOPIC_ID" });
    const { id } = cluster.image().topics.get("reborn");
    await assert.rejects(admin.deleteTopics([{ name: "other", id }]), { kind: "usage" });
    assert.ok(cluster.image().topics.has("reborn"));
  });

  it("pages topics and partitions in order, each once, while topics come and go", async () => {
    for (const name of ["page-c", "page-a", "page-e", "page-d"]) await create(name, [[1], [2], [1]]);
    const first = await raw(TOPICS.ListTopics, { contains: "PAGE-", page: { size: 2 } });
    await admin.deleteTopics(["page-c", "page-d"]);
    const second = await raw(TOPICS.ListTopics, { contains: "page-", page: { size: 2, token: first.nextPageToken } });
    assert.deepEqual(
      [...first.topics, ...second.topics].map(({ name }) => name),
      ["page-a", "page-c", "page-e"],
    );
    assert.deepEqual([first.matchCount, second.nextPageToken], [4, ""]);

    const paged = [];
    for (let token = "", isFirst = true; isFirst || token; isFirst = false) {
      const page = await raw(PARTITIONS.ListPartitions, { page: { size: 2, token } });
      paged.push(...page.partitions);
      token = page.nextPageToken;
    }
    assert.deepEqual(paged, await all(admin.listPartitions()));
    assert.equal(paged.length, cluster.image().partitionCount);
    await assert.rejects(raw(PARTITIONS.ListPartitions, { page: { token: "?" } }), { kind: "usage" });
  });

  it("finds what is offline or under-replicated", async () => {
    const numbers = async (filter) =>
      (await all(admin.listPartitions({ topic: "stranded", ...filter }))).map((each) => each.partition);
    assert.deepEqual(
      [await numbers({ offline: true }), await numbers({ underReplicated: true }), await numbers({ broker: 2 })],
      [[0], [1], [2]],
    );
    const unhealthy = await all(admin.listTopics({ unhealthy: true, contains: "str" }));
    assert.deepEqual(
      unhealthy.map(({ name, offline, underReplicated }) => [name, offline, underReplicated]),
      [["stranded", 1, 1]],
    );
    await assert.rejects(all(admin.listPartitions({ topic: "unborn" })), /no such topic/);
  });

  it("says where each config comes from, and never sends a secret", async () => {
    await create("tuned");
    assertDone(await admin.alterConfigs({ cluster: true }, { set: { "log.retention.ms": "77000" } }));
    const inherited = await admin.describeConfigs({ topic: "tuned" }, { inherited: true });
    const entry = (key) => inherited.find((each) => each.key === key);
    assert.deepEqual([entry("retention.ms").value, entry("retention.ms").source], ["77000", "cluster"]);
    assert.deepEqual([entry("cleanup.policy").source, await configOf({ topic: "tuned" })], ["default", []]);
    assertDone(await admin.alterConfigs({ cluster: true }, { unset: ["log.retention.ms"] }));
    assert.deepEqual(await configOf({ cluster: true }), []);

    const key = "listener.name.other.ssl.keystore.password";
    assertDone(await admin.alterConfigs({ broker: 3 }, { set: { [key]: "hunter2" } }));
    assert.deepEqual(await admin.describeConfigs({ broker: 3 }), [
      { key, value: "", source: "broker", sensitive: true },
    ]);
    assert.doesNotMatch(JSON.stringify(cluster.activeController().lines, bigintsAsText), /hunter2/);
    await assert.rejects(admin.describeConfigs({ broker: 9 }), /not registered/);
    await assert.rejects(admin.describeConfigs({ broker: 1, topic: "tuned" }), { kind: "usage" });
  });

  it("starts, throttles, lists and cancels a move, and lifts the throttle", async () => {
    await create("moving", [[1], [1]]);
    const moves = [
      { topic: "moving", partition: 0, replicas: [3] },
      { topic: "moving", partition: 1, replicas: [9] },
    ];
    const started = await admin.reassign(moves, { throttleBytesPerSecond: 1000 });
    assert.deepEqual(errorsOf(started), { "moving-0": "", "moving-1": "INVALID_REPLICA_ASSIGNMENT" });
    const listed = await all(admin.listPartitions({ reassigning: true }));
    assert.deepEqual(
      listed.map(({ partition, adding, removing }) => [partition, adding, removing]),
      [[0, [3], [1]]],
    );
    assert.deepEqual(await configOf({ topic: "moving" }), [
      "follower.replication.throttled.replicas=0:3",
      "leader.replication.throttled.replicas=0:1",
    ]);
    assertDone(await admin.throttleReassignments(5000));
    assert.deepEqual(await configOf({ broker: 1 }), [
      "follower.replication.throttled.rate=5000",
      "leader.replication.throttled.rate=5000",
    ]);
    assert.deepEqual(errorsOf(await admin.cancelReassignments(moves)), {
      "moving-0": "",
      "moving-1": "NO_REASSIGNMENT_IN_PROGRESS",
    });
    assert.deepEqual(
      await admin.throttleReassignments(0, { topics: ["stranded"] }),
      [],
      "another topic needs the rates",
    );
    assertDone(await admin.throttleReassignments(0));
    assert.deepEqual([await configOf({ broker: 1 }), await configOf({ topic: "moving" })], [[], []]);
    assert.deepEqual(cluster.partition("moving", 0).replicas, [1]);
  });

  it("elects preferred leaders, and counts an election that is not needed as done", async () => {
    await create("elected", [
      [1, 2],
      [1, 2],
    ]);
    await admin.reassign([{ topic: "elected", partition: 0, replicas: [2, 1] }]);
    const misled = await all(admin.listPartitions({ topic: "elected", notPreferred: true }));
    assertDone(await admin.electLeaders([...misled, { topic: "elected", partition: 1 }]));
    assert.deepEqual([misled.length, cluster.partition("elected", 0).leader], [1, 2]);
    const unclean = await admin.electLeaders([{ topic: "stranded", partition: 0 }], { unclean: true });
    assert.deepEqual(errorsOf(unclean), { "stranded-0": "ELIGIBLE_LEADERS_NOT_AVAILABLE" });
  });

  it("describes brokers and the quorum, and raises a feature but does not lower it", async () => {
    const brokers = await admin.listBrokers();
    assert.deepEqual(
      brokers.map(({ id, kind, state }) => `${id} ${kind} ${state}`),
      ["1 pontoon up", "2 pontoon up", "3 pontoon down"],
    );
    assert.deepEqual(errorsOf(await admin.unregisterBroker(1)), { "broker 1": "INVALID_REQUEST" });
    const { leader, members } = await admin.describeQuorum();
    assert.deepEqual([leader, members[0].role, members[0].lag, members[1].role], [3000, "leader", "0", "observer"]);
    assertDone(await admin.upgradeFeature("metadata.version", 18));
    assert.equal((await admin.upgradeFeature("metadata.version", 8))[0].ok, false);
    assert.deepEqual(await admin.listFeatures(), [{ name: "metadata.version", level: 18, maxLevel: 21 }]);
  });

  for (const fault of ["the reply is lost", "the controller steps down"]) {
    it(`reports no false failure when a change is applied and ${fault}`, async () => {
      const proxy = await FaultProxy.start(parseAddress(controlOf(cluster)));
      const leadership = cluster.activeController().controllerNode.controller.active();
      const through = new AdminClient(proxy.hostPort);
      const broken = async (change: () => Promise<never>) => {
        const strike = () => (fault === "the reply is lost" ? proxy.reset() : leadership.failHeldReplies());
        leadership.events.prependOnceListener("released", strike);
        const results = await change();
        assert.deepEqual(
          results.map(({ ok, message }) => [ok, message]),
          [[true, "It was already so."]],
        );
      };
      try {
        await broken(async () => (await through.createTopics([{ name: "shaky", assignment: [[1]] }])).results);
        await broken(() => through.addPartitions("shaky", 2));
        await admin.reassign([{ topic: "shaky", partition: 0, replicas: [3] }]);
        await broken(() => through.cancelReassignments([{ topic: "shaky", partition: 0 }]));
        await broken(() => through.deleteTopics(["shaky"]));
      } finally {
        await proxy.close();
      }
    });
  }

  it("still fails a repeated creation if the topic is not the one that was asked for", async () => {
    const { results } = await raw(TOPICS.CreateTopics, { topics: [{ name: "stranded", partitions: 7 }], retry: true });
    assert.deepEqual(errorsOf(results), { stranded: "TOPIC_ALREADY_EXISTS" });
  });

  it("does not take a missing number for broker 0 or partition 0", async () => {
    await assert.rejects(admin.unregisterBroker(undefined), { kind: "usage" });
    await assert.rejects(admin.electLeaders([{ topic: "stranded" }], { unclean: true }), { kind: "usage" });
    await assert.rejects(admin.throttleReassignments(Number.NaN), { kind: "usage" });
  });

  it("unregisters a broker that is stopped", async () => {
    assertDone(await admin.unregisterBroker(3));
    await waitFor("it to be gone", async () => (await admin.listBrokers()).length === 2);
    assert.deepEqual(errorsOf(await admin.unregisterBroker(3)), { "broker 3": "BROKER_ID_NOT_REGISTERED" });
  });
});
