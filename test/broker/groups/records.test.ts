import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { JavaProgram } from "../../../migration/rehearsal/java-program.ts";
import { STOCK_VERSION } from "../../../migration/rehearsal/release.ts";
import { partitionFor } from "../../../src/broker/placement.ts";
import { CODECS } from "../../../src/protocol/compression.ts";
import { DeleteGroups } from "../../../src/protocol/messages/delete-groups.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { encodeBatch } from "../../../src/protocol/record-batch.ts";
import { describeWithKafka } from "../../support/kafka.ts";
import { REBALANCE_MS, ScriptedMember, SESSION_MS, stableGroup, subscription } from "./scripted-member.ts";
import { codeOf, DAY_MS, GROUP, SimulatedCoordinator, START_WALL_MS } from "./simulated-coordinator.ts";

const tombstone = (partition: number) => ({ type: 1, key: { group: GROUP, topic: "orders", partition } });

function offsetRecord(partition: number, offset: number, version = 3, changes = {}) {
  const own = version === 1 ? { expireTimestamp: -1 } : version >= 3 ? { leaderEpoch: -1 } : {};
  return {
    ...tombstone(partition),
    version,
    value: { offset, metadata: "", commitTimestamp: START_WALL_MS, ...own, ...changes },
  };
}

function groupRecord(version: number, memberId: string, groupInstanceId: string | null) {
  const member = {
    memberId,
    groupInstanceId,
    clientId: "app",
    clientHost: "/127.0.0.1",
    rebalanceTimeout: REBALANCE_MS,
    sessionTimeout: SESSION_MS,
    subscription: subscription("orders").toString("base64"),
    assignment: btoa("share 0"),
  };
  const value = { protocolType: "consumer", generation: 1, protocol: "range", leader: memberId, members: [member] };
  return { type: 2, key: { group: GROUP }, version, value: { ...value, currentStateTimestamp: START_WALL_MS } };
}

describeWithKafka("__consumer_offsets, against Apache's classes", (kafka) => {
  let apache: JavaProgram;
  before(async () => {
    const source = fileURLToPath(new URL("ApacheGroupRecords.java", import.meta.url));
    apache = await JavaProgram.start(kafka.workspace, STOCK_VERSION, source);
  });

  const logOf = (...batches: object[]) =>
    Promise.all(
      batches.map(async (batch, index) =>
        Buffer.from(await apache.call<string>("write", { ...batch, offset: index * 10 }), "base64"),
      ),
    );
  const load = async (...batches: object[]) => SimulatedCoordinator.start({}, await logOf(...batches));

  it("places a group where Java does", async () => {
    // The hash of the third is the one negative number that has no opposite.
    for (const key of ["", "orders-consumer-group", "polygenelubricants", "日本語🛶", "console-consumer-12345"]) {
      assert.equal(partitionFor(key, 50), await apache.call("partitionFor", { key, count: 50 }), key);
    }
  });

  it("writes one record for each change, in the versions that 2.8 reads", async () => {
    const coordinator = await SimulatedCoordinator.start();
    const [member] = await stableGroup(coordinator, { groupInstanceId: "a" });
    await member.commit({ "orders-0": 5 });
    await member.heartbeat();
    await member.leave();
    await coordinator.commit({ "orders-1": 6 }, { retentionTimeMs: 1000n }, 4);
    await coordinator.call(DeleteGroups, { groupsNames: [GROUP] });
    const stable = groupRecord(3, member.memberId, "a");
    assert.deepEqual(await apache.call("read", { log: Buffer.concat(coordinator.log).toString("base64") }), [
      stable,
      offsetRecord(0, 5),
      { ...stable, value: { ...stable.value, generation: 2, protocol: null, leader: null, members: [] } },
      offsetRecord(1, 6, 1, { expireTimestamp: START_WALL_MS + 1000 }),
      tombstone(0),
      tombstone(1),
      { type: 2, key: stable.key },
    ]);
  });

  for (const version of [0, 1, 2, 3, 4]) {
    it(`carries on a group whose values have version ${version}`, async () => {
      const groupInstanceId = version >= 3 ? "a" : null;
      const coordinator = await load({
        records: [groupRecord(version, "m", groupInstanceId), offsetRecord(0, 5, version)],
      });
      const member = Object.assign(new ScriptedMember(coordinator, { groupInstanceId }), {
        memberId: "m",
        generationId: 1,
      });
      assert.equal(String((await member.sync()).assignment), "share 0");
      assert.deepEqual(await coordinator.offsets(), { "orders-0": 5 });
    });
  }

  for (const format of [
    ...CODECS.map((codec) => ({ codec, magic: 2 })),
    { codec: "none", magic: 0 },
    { codec: "gzip", magic: 1 },
  ]) {
    it(`reads batches of magic ${format.magic} with the codec ${format.codec}`, async () => {
      const records = [offsetRecord(0, 1), offsetRecord(1, 2), offsetRecord(0, 3), tombstone(1)];
      assert.deepEqual(await (await load({ ...format, records })).offsets(), { "orders-0": 3 });
    });
  }

  it("reads the oldest offset key, and skips the records of newer kinds of group", async () => {
    const newer = { type: 3, key: { groupId: GROUP }, version: 0, value: { epoch: 4 } };
    const coordinator = await load({ records: [newer, { ...offsetRecord(0, 5, 0), type: 0 }] });
    assert.deepEqual(await coordinator.offsets(), { "orders-0": 5 });
  });

  it("keeps the offsets that follow a group's tombstone", async () => {
    const coordinator = await load({
      records: [groupRecord(3, "m", null), { type: 2, key: { group: GROUP } }, offsetRecord(0, 5)],
    });
    assert.deepEqual([await coordinator.state(), await coordinator.offsets()], ["Empty", { "orders-0": 5 }]);
  });

  it("hides an offset that Kafka 4.1 took for an earlier topic of the same name", async () => {
    const coordinator = await SimulatedCoordinator.start();
    const ids = [coordinator.createTopic("orders", 2), coordinator.createTopic("orders", 2)];
    coordinator.log.push(
      ...(await logOf({ records: ids.map((topicId, index) => offsetRecord(index, 5, 4, { topicId })) })),
    );
    await coordinator.lead();
    assert.deepEqual(await coordinator.offsets(), { "orders-1": 5 });
  });

  it("applies a transaction's offsets at its commit, unless a later record replaced them", async () => {
    const coordinator = await load(
      { producerId: 1, records: [offsetRecord(0, 10), offsetRecord(1, 11)] },
      { producerId: 2, records: [offsetRecord(0, 20), offsetRecord(2, 22)] },
      { records: [offsetRecord(1, 31)] },
      { producerId: 2, marker: "ABORT" },
      { producerId: 1, marker: "COMMIT" },
      { producerId: 2, marker: "COMMIT" },
    );
    assert.deepEqual(await coordinator.offsets(), { "orders-0": 10, "orders-1": 31 });
  });

  it("reports an offset as unstable while a transaction is open on it, and does not expire it", async () => {
    const log = await logOf({ records: [offsetRecord(0, 1)] }, { producerId: 1, records: [offsetRecord(0, 2)] });
    const coordinator = await SimulatedCoordinator.start(
      { "offsets.retention.check.interval.ms": String(DAY_MS) },
      log,
    );
    await coordinator.pass(8 * DAY_MS);
    const { topics } = await coordinator.call(OffsetFetch, { groupId: GROUP, topics: null, requireStable: true }, 7);
    assert.equal(codeOf(topics[0].partitions[0]), "UNSTABLE_OFFSET_COMMIT");
    assert.deepEqual(await coordinator.offsets(), { "orders-0": 1 });
  });

  it("serves nothing from a partition with a damaged batch or a value that it cannot read", async () => {
    const [good, damaged] = await logOf({ records: [offsetRecord(0, 1)] }, { records: [offsetRecord(0, 2)] });
    damaged[damaged.length - 5] ^= 1;
    const [{ key }] = (await SimulatedCoordinator.start({}, [good])).records;
    for (const bad of [damaged, encodeBatch([{ key, value: Buffer.from([0, 5, 0, 0]) }], 0n)]) {
      assert.equal(await (await SimulatedCoordinator.start({}, [good, bad])).offsets(), "COORDINATOR_NOT_AVAILABLE");
    }
  });
});
