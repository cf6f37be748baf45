import assert from "node:assert/strict";
import { defaultsRecords, staticDefaultsOf } from "../../../migration/legacy/defaults.ts";
import {
  compareCluster,
  compareListing,
  compareTopicConfig,
} from "../../../migration/phases/verify/compare-metadata.ts";
import { compareBrokerSettings, compareControllerDefaults } from "../../../migration/phases/verify/compare-settings.ts";
import { Settings } from "../../../src/base/settings.ts";
import { ZERO_UUID } from "../../../src/base/uuid.ts";
import { EMPTY_IMAGE } from "../../../src/metadata/image.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { ConfigSource } from "../../../src/protocol/messages/describe-configs.ts";

const mapOf = (values = {}) => new Map(Object.entries(values));
const said = (found) => found.map(({ inLog, says }) => `${inLog} | ${says}`);
const layers = ({ file, defaults, own, shared, changeable = [] } = {}) => ({
  ...{ file: mapOf(file), defaults: mapOf(defaults), own: mapOf(own), shared: mapOf(shared) },
  changeable: new Set(changeable),
});

/** A log in which broker 1 had these settings in ZooKeeper mode. */
function imageAfter(legacy, brokerConfigs = {}) {
  const [{ notes }] = defaultsRecords(EMPTY_IMAGE, { brokerId: 1, layers: layers(legacy) });
  return {
    ...EMPTY_IMAGE,
    notes: EMPTY_IMAGE.notes.merge(notes.map(({ key, value }) => [key, value])),
    brokers: new Map([
      [1, { id: 1, fenced: false }],
      [2, { id: 2, fenced: true }],
    ]),
    brokerConfigs: mapOf(brokerConfigs),
  };
}

describe("what a broker says of its settings, against the log", () => {
  it("has the same defaults however they are spelled", () => {
    const defaults = { "log.retention.hours": "168", "log.message.timestamp.after.max.ms": "9223372036854775807" };
    const file = {
      "log.retention.minutes": "2",
      "log.message.timestamp.difference.max.ms": "5",
      "delete.topic.enable": "TRUE",
    };
    assert.deepEqual(Object.fromEntries(staticDefaultsOf(layers({ file, defaults }))), {
      "log.retention.ms": "120000",
      "log.message.timestamp.before.max.ms": "5",
      "log.message.timestamp.after.max.ms": "5",
      "delete.topic.enable": "true",
    });
  });

  it("differs when min.insync.replicas fell with the swap, unless a dynamic value rules", () => {
    const legacy = { file: { "min.insync.replicas": "2" } };
    const now = { defaults: { "min.insync.replicas": "1" } };
    assert.deepEqual(said(compareBrokerSettings(imageAfter(legacy), 1, layers(now))), [
      "the default min.insync.replicas=2 in ZooKeeper mode | the default min.insync.replicas=1",
    ]);
    const shared = { "min.insync.replicas": "2" };
    assert.deepEqual(
      compareBrokerSettings(imageAfter(legacy, { "": mapOf(shared) }), 1, layers({ ...now, shared })),
      [],
    );
  });

  it("differs in a dynamic value that it lacks, kept or altered, and shows no secret", () => {
    const image = imageAfter(
      {},
      { 1: mapOf({ lacked: "1", altered: "1", spelled: "A, b", unknown: "1", password: "hunter2" }) },
    );
    const own = { altered: "2", spelled: "a,b", password: null, kept: null };
    assert.deepEqual(said(compareBrokerSettings(image, 1, layers({ own, changeable: ["lacked"] }))), [
      "lacked=1 | no lacked",
      "altered=1 | altered=2",
      "no kept | kept=(secret)",
    ]);
  });

  it("differs for a controller that would give new topics one replica", () => {
    const image = imageAfter({ file: { "default.replication.factor": "3" } });
    assert.deepEqual(said(compareControllerDefaults(image, new Settings(new Map(), "controller.properties"))), [
      "the default default.replication.factor=3 in ZooKeeper mode | the default default.replication.factor=1",
    ]);
  });
});

describe("what a broker tells clients, against the log", () => {
  const partition = { replicas: [1, 2], isr: [1, 2], leader: 1, leaderEpoch: 4, partitionEpoch: 7 };
  const topic = {
    id: "id",
    name: "orders",
    partitions: new Map([[0, partition]]),
    config: mapOf({ a: "0.50", b: "1" }),
  };
  const entry = { partitionIndex: 0, replicaNodes: [1, 2], isrNodes: [2, 1], leaderId: 1, leaderEpoch: 4 };
  const listed = (change = {}, ...partitions) => ({ errorCode: 0, topicId: "id", partitions, ...change });

  it("agrees whatever the order of the ISR, without a topic id, and where the controller may not look", () => {
    const views = [
      listed({}, entry),
      listed({ topicId: ZERO_UUID }, entry),
      listed({ errorCode: ErrorCode.TOPIC_AUTHORIZATION_FAILED }),
    ];
    for (const view of views) assert.deepEqual(compareListing("orders", topic, view), []);
  });

  it("differs in a leader, an epoch, an ISR or the order of the replicas", () => {
    for (const change of [{ leaderId: 2 }, { leaderEpoch: 3 }, { isrNodes: [1] }, { replicaNodes: [2, 1] }]) {
      const found = compareListing("orders", topic, listed({}, { ...entry, ...change }));
      assert.deepEqual(
        found.map(({ path }) => path),
        ["/brokers/topics/orders/partitions/0/state"],
      );
    }
  });

  it("differs in a topic that it lacks, still lists, or knows by another id", () => {
    const found = [
      compareListing("orders", topic, undefined),
      compareListing("orders", undefined, listed({}, entry)),
      compareListing("orders", topic, listed({ topicId: "old" }, entry)),
    ];
    assert.deepEqual(said(found.flat()), [
      "topic id, 1 partition(s) | nothing",
      "nothing | topic id, 1 partition(s)",
      "topic id, 1 partition(s) | topic old, 1 partition(s)",
    ]);
  });

  it("differs in a topic's setting that it does not have as the topic's own", () => {
    const configs = [
      { name: "a", value: "0.5", configSource: ConfigSource.TOPIC },
      { name: "b", value: "1", configSource: ConfigSource.DEFAULT },
    ];
    assert.deepEqual(said(compareTopicConfig(topic, { errorCode: 0, configs })), ["b=1 | no b"]);
  });

  it("differs in a dead broker that it still lists, but not in the gateway", () => {
    const listing = { clusterId: "ours", brokers: [{ nodeId: 3000 }, { nodeId: 2 }, { nodeId: 1 }] };
    assert.deepEqual(said(compareCluster(imageAfter({}), "ours", [3000], listing)), [
      "live brokers [1] | live brokers [1,2]",
    ]);
  });
});
