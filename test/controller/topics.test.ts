import assert from "node:assert/strict";
import { AlterConfigs, ConfigOperation, IncrementalAlterConfigs } from "../../src/protocol/messages/alter-configs.ts";
import { CreatePartitions } from "../../src/protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { controllerPerTest, errorOf } from "../support/controller.ts";

describe("the controller's topics", () => {
  const start = controllerPerTest();

  it("takes the configured defaults, and uses a broker that is down only when it must", async () => {
    const controller = await start({ "num.partitions": "3", "default.replication.factor": "2" });
    await controller.addBrokers(1, 2);
    await controller.register(3);
    await controller.create("two", {});
    await controller.create("three", { replicationFactor: 3 });
    for (const index of [0, 1, 2]) {
      assert.deepEqual(controller.partition("two", index).replicas.toSorted(), [1, 2]);
      assert.deepEqual(controller.partition("three", index).isr.toSorted(), [1, 2]);
    }
  });

  it("refuses each bad topic with Kafka's code, and creates none of them", async () => {
    const controller = await start();
    await controller.addBrokers(1, 2);
    await controller.create("a.b", {});
    const cases = [
      ["a.b", {}, "TOPIC_ALREADY_EXISTS"],
      ["a_b", {}, "INVALID_TOPIC_EXCEPTION"],
      ["..", {}, "INVALID_TOPIC_EXCEPTION"],
      ["with/slash", {}, "INVALID_TOPIC_EXCEPTION"],
      ["x".repeat(250), {}, "INVALID_TOPIC_EXCEPTION"],
      ["t", { numPartitions: 0 }, "INVALID_PARTITIONS"],
      ["t", { numPartitions: 2 ** 31 - 1 }, "POLICY_VIOLATION"],
      ["t", { replicationFactor: 3 }, "INVALID_REPLICATION_FACTOR"],
      ["t", [[1, 1]], "INVALID_REPLICA_ASSIGNMENT"],
      ["t", [[1, 9]], "INVALID_REPLICA_ASSIGNMENT"],
      ["t", [[1], [1, 2]], "INVALID_REPLICA_ASSIGNMENT"],
      ["t", [[]], "INVALID_REPLICA_ASSIGNMENT"],
      ["t", { configs: [{ name: "retention.ms", value: "soon" }] }, "INVALID_CONFIG"],
      ["t", { configs: [{ name: "no.such.key", value: "1" }] }, "INVALID_CONFIG"],
    ];
    for (const [name, spec, expected] of cases)
      assert.equal(errorOf(await controller.create(name, spec)), expected, name);
    assert.deepEqual([...controller.image().topics.keys()], ["a.b"]);
  });

  it("serves a request of more records than a batch holds, and lets a bad item fail alone", async () => {
    const controller = await start();
    await controller.addBrokers(1);
    const topics = ["a", "twice", "b", "twice", "c"].map((name) => ({
      name,
      numPartitions: 6_000,
      replicationFactor: 1,
    }));
    const checked = await controller.call(CreateTopics, { topics, validateOnly: true });
    assert.equal(controller.image().partitionCount, 0);
    const created = await controller.call(CreateTopics, { topics });
    assert.deepEqual(created.topics.map(errorOf), ["NONE", "INVALID_REQUEST", "NONE", "NONE"]);
    assert.deepEqual(checked.topics.map(errorOf), created.topics.map(errorOf));
    assert.equal(controller.image().partitionCount, 18_000);
  });

  it("adds partitions, and never takes any away", async () => {
    const controller = await start();
    await controller.addBrokers(1, 2);
    await controller.create("t", [[1, 2]]);
    const grow = async (count, assignments = null) =>
      errorOf((await controller.call(CreatePartitions, { topics: [{ name: "t", count, assignments }] })).results[0]);
    assert.equal(await grow(1), "INVALID_PARTITIONS");
    assert.equal(await grow(2, [{ brokerIds: [2] }]), "INVALID_REPLICA_ASSIGNMENT");
    assert.equal(await grow(2, [{ brokerIds: [2, 1] }]), "NONE");
    assert.equal(await grow(3), "NONE");
    assert.deepEqual([controller.partition("t", 1).leader, controller.partition("t", 2).replicas.length], [2, 2]);
  });

  it("deletes by name or by id, with the config, and frees the name", async () => {
    const controller = await start();
    await controller.addBrokers(1);
    const { topicId } = await controller.create("a.b", { configs: [{ name: "retention.ms", value: "1" }] });
    await controller.create("c", {});
    const { responses } = await controller.call(DeleteTopics, { topics: [{ topicId }, { name: "c" }, { name: "d" }] });
    assert.deepEqual(responses.map(errorOf), ["NONE", "NONE", "UNKNOWN_TOPIC_OR_PARTITION"]);
    assert.equal(errorOf(await controller.create("a_b", {})), "NONE");
    assert.equal(controller.image().topics.size, 1);
  });

  it("deletes nothing when deletion is turned off", async () => {
    const controller = await start({ "delete.topic.enable": "false" });
    await controller.addBrokers(1);
    await controller.create("t", {});
    const { responses } = await controller.call(DeleteTopics, { topics: [{ name: "t" }] });
    assert.deepEqual([errorOf(responses[0]), controller.image().topics.size], ["TOPIC_DELETION_DISABLED", 1]);
  });

  it("edits single keys and lists, or replaces a whole config", async () => {
    const controller = await start();
    await controller.addBrokers(1);
    await controller.create("t", { configs: [{ name: "retention.ms", value: "1" }] });
    const config = () => Object.fromEntries(controller.image().topics.get("t").config);
    const alter = async (api, ...configs) =>
      errorOf(
        (await controller.call(api, { resources: [{ resourceType: 2, resourceName: "t", configs }] })).responses[0],
      );
    const edit = (operation, name, value) =>
      alter(IncrementalAlterConfigs, { name, value, configOperation: ConfigOperation[operation] });

    await edit("APPEND", "cleanup.policy", "compact");
    assert.deepEqual(config(), { "retention.ms": "1", "cleanup.policy": "delete,compact" });
    await edit("SUBTRACT", "cleanup.policy", "delete");
    await edit("DELETE", "retention.ms", null);
    assert.equal(await edit("APPEND", "retention.ms", "5"), "INVALID_CONFIG");
    assert.equal(await edit("SET", "min.insync.replicas", "0"), "INVALID_CONFIG");
    assert.deepEqual(config(), { "cleanup.policy": "compact" });
    await alter(AlterConfigs, { name: "segment.ms", value: "9" });
    assert.deepEqual(config(), { "segment.ms": "9" });
  });

  it("deletes a key for a broker that is not registered, and sets none", async () => {
    const controller = await start();
    const edit = async (configOperation) => {
      const configs = [{ name: "leader.replication.throttled.rate", value: "1", configOperation }];
      const resources = [{ resourceType: 4, resourceName: "7", configs }];
      return errorOf((await controller.call(IncrementalAlterConfigs, { resources })).responses[0]);
    };
    assert.deepEqual(
      [await edit(ConfigOperation.DELETE), await edit(ConfigOperation.SET)],
      ["NONE", "BROKER_ID_NOT_REGISTERED"],
    );
  });
});
