import assert from "node:assert/strict";
import { EffectiveSettings } from "../../src/admin/effective-settings.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { PartitionTable } from "../../src/metadata/partition-table.ts";

type Layers = Partial<Record<"file" | "cluster" | "broker" | "otherBroker" | "topic", Record<string, string>>>;

function valueWith(key: string, layers: Layers) {
  const layer = (name: keyof Layers) => new Map(Object.entries(layers[name] ?? {}));
  const brokerConfigs = new Map(Object.entries({ "": layer("cluster"), 1: layer("broker"), 2: layer("otherBroker") }));
  const topic = { id: "", name: "orders", partitions: PartitionTable.EMPTY, config: layer("topic") };
  return new EffectiveSettings(1, layer("file")).topicValue({ ...EMPTY_IMAGE, brokerConfigs }, topic, key);
}

describe("the setting in force", () => {
  it("is the topic's, then the broker's, the cluster's, the file's, and the default", () => {
    const layers: Layers = { otherBroker: { "message.max.bytes": "9" } };
    assert.equal(valueWith("max.message.bytes", layers), "1048588");
    for (const [name, value] of [
      ["file", "1"],
      ["cluster", "2"],
      ["broker", "3"],
    ] as const) {
      layers[name] = { "message.max.bytes": value };
      assert.equal(valueWith("max.message.bytes", layers), value);
    }
    assert.equal(valueWith("max.message.bytes", { ...layers, topic: { "max.message.bytes": "4" } }), "4");
  });

  it("takes an empty cleanup policy as one, and not as the default that deletes", () => {
    assert.equal(valueWith("cleanup.policy", { cluster: { "log.cleanup.policy": "" } }), "");
  });

  it("prefers milliseconds to minutes to hours, and reads any negative retention as for ever", () => {
    const retention = (file: Record<string, string>) => valueWith("retention.ms", { file });
    assert.equal(retention({}), "604800000");
    assert.equal(retention({ "log.retention.hours": "2" }), "7200000");
    assert.equal(retention({ "log.retention.hours": "2", "log.retention.minutes": "3" }), "180000");
    assert.equal(retention({ "log.retention.minutes": "3", "log.retention.ms": "5" }), "5");
    assert.equal(retention({ "log.retention.hours": "-1" }), "-1");
  });

  it("passes over a broker's stored value that cannot be parsed", () => {
    const layers = { cluster: { "min.insync.replicas": "two" }, file: { "min.insync.replicas": "2" } };
    assert.equal(valueWith("min.insync.replicas", layers), "2");
  });

  it("keeps an old topic's limit on timestamps under its retired name", () => {
    const topic = { "message.timestamp.difference.max.ms": "5" };
    assert.equal(valueWith("message.timestamp.before.max.ms", { topic }), "5");
    assert.equal(valueWith("message.timestamp.after.max.ms", { topic }), "5");
  });
});
