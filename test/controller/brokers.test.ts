import assert from "node:assert/strict";
import { systemRandom } from "../../src/base/random.ts";
import { randomUuid } from "../../src/base/uuid.ts";
import { AllocateProducerIds } from "../../src/protocol/messages/allocate-producer-ids.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/alter-configs.ts";
import { AssignReplicasToDirs } from "../../src/protocol/messages/assign-replicas-to-dirs.ts";
import { ElectLeaders } from "../../src/protocol/messages/elect-leaders.ts";
import { UnregisterBroker } from "../../src/protocol/messages/unregister-broker.ts";
import { controllerPerTest, errorOf } from "../support/controller.ts";
import { waitFor } from "../support/wait.ts";

const state = ({ leader, isr, leaderEpoch }) => ({ leader, isr, leaderEpoch });

describe("the controller's brokers", () => {
  const start = controllerPerTest();

  it("unfences a broker only once it has read its own registration", async () => {
    const controller = await start();
    const { brokerEpoch } = await controller.register(1);
    const behind = await controller.heartbeat(1, { currentMetadataOffset: brokerEpoch - 1n });
    assert.deepEqual([behind.isCaughtUp, behind.isFenced], [false, true]);
    assert.equal((await controller.heartbeat(1, { wantFence: true })).isFenced, true);
    assert.equal((await controller.heartbeat(1)).isFenced, false);
    assert.equal(errorOf(await controller.heartbeat(1, { brokerEpoch: brokerEpoch + 1n })), "STALE_BROKER_EPOCH");
  });

  it("gives a repeated registration its old epoch, and refuses a second process with that id", async () => {
    const controller = await start();
    const incarnationId = randomUuid(systemRandom);
    const { brokerEpoch } = await controller.register(1, { incarnationId });
    await controller.heartbeat(1);
    assert.equal((await controller.register(1, { incarnationId })).brokerEpoch, brokerEpoch);
    assert.equal(errorOf(await controller.register(1)), "DUPLICATE_BROKER_REGISTRATION");
    assert.equal(controller.image().brokers.get(1).fenced, false);
  });

  it("refuses a broker of another cluster, without the cluster's level, or without directory ids", async () => {
    const controller = await start();
    const features = [{ name: "metadata.version", minSupportedVersion: 1, maxSupportedVersion: 20 }];
    assert.equal(errorOf(await controller.register(1, { clusterId: "other" })), "INCONSISTENT_CLUSTER_ID");
    assert.equal(errorOf(await controller.register(1, { features })), "UNSUPPORTED_VERSION");
    assert.equal(errorOf(await controller.register(1, { logDirs: [] })), "INVALID_REGISTRATION");
    assert.equal(controller.image().brokers.size, 0);
  });

  it("fences a silent broker, and raises the leader epoch even where it only followed", async () => {
    const controller = await start({ "broker.session.timeout.ms": "1500" });
    await controller.addBrokers(1, 2);
    await controller.create("t", [
      [1, 2],
      [2, 1],
    ]);
    await waitFor("broker 1 to be fenced", async () => {
      await controller.heartbeat(2);
      return controller.partition("t", 1).isr.length === 1;
    });
    for (const index of [0, 1])
      assert.deepEqual(state(controller.partition("t", index)), { leader: 2, isr: [2], leaderEpoch: 1 });
  });

  it("keeps the last leader in the ISR, and elects nobody else until it returns", async () => {
    const controller = await start();
    await controller.addBrokers(1, 2);
    await controller.create("t", [[1, 2]]);
    await controller.heartbeat(2, { wantFence: true });
    await controller.heartbeat(1, { wantFence: true });
    await controller.heartbeat(2);
    assert.deepEqual(state(controller.partition("t")), { leader: -1, isr: [1], leaderEpoch: 2 });
    await controller.heartbeat(1);
    assert.deepEqual(state(controller.partition("t")), { leader: 1, isr: [1], leaderEpoch: 3 });
  });

  it("elects from outside the ISR only when told to, by a config or a request", async () => {
    const controller = await start();
    await controller.addBrokers(1, 2);
    for (const name of ["by-config", "by-request"]) await controller.create(name, [[1, 2]]);
    for (const id of [2, 1]) await controller.heartbeat(id, { wantFence: true });
    await controller.heartbeat(2);

    const configs = [{ name: "unclean.leader.election.enable", value: "true" }];
    await controller.call(IncrementalAlterConfigs, {
      resources: [{ resourceType: 2, resourceName: "by-config", configs }],
    });
    await waitFor("the election", () => controller.partition("by-config").leader === 2);
    assert.equal(controller.partition("by-request").leader, -1);
    await controller.call(ElectLeaders, { electionType: 1, topicPartitions: null });
    assert.deepEqual(controller.partition("by-request").isr, [2]);
  });

  it("lets a broker stop only when the others know where its leaderships went", async () => {
    const controller = await start();
    await controller.addBrokers(1, 2);
    await controller.create("shared", [[1, 2]]);
    await controller.create("alone", [[1]]);
    const ask = async () => (await controller.heartbeat(1, { wantShutDown: true })).shouldShutDown;

    assert.equal(await ask(), false);
    assert.deepEqual([controller.partition("shared").leader, controller.partition("alone").leader], [2, 1]);
    assert.equal(await ask(), false);
    await controller.heartbeat(2);
    assert.equal(await ask(), true);
    assert.equal(controller.partition("alone").leader, -1);
  });

  it("moves more leaders than a batch holds, and stays the leader", async () => {
    const controller = await start();
    await controller.addBrokers(1, 2);
    for (const name of ["a", "b", "c"]) await controller.create(name, { numPartitions: 9_000, replicationFactor: 2 });
    await controller.heartbeat(1, { wantFence: true });
    // The reply waits only for the broker's own record, which is in the first batch.
    await waitFor("every leader to move", () =>
      [...controller.image().topics.values()].every(({ partitions }) =>
        [...partitions.entries()].every(([, { leader, isr }]) => leader === 2 && isr.length === 1),
      ),
    );
  });

  it("moves the leaderships of a failed directory, and no others", async () => {
    const controller = await start();
    const logDirs = [randomUuid(systemRandom), randomUuid(systemRandom)];
    const { brokerEpoch } = await controller.register(1, { logDirs });
    await controller.heartbeat(1);
    await controller.addBrokers(2);
    const { topicId } = await controller.create("t", [
      [1, 2],
      [1, 2],
    ]);
    const directories = logDirs.map((id, partitionIndex) => ({
      id,
      topics: [{ topicId, partitions: [{ partitionIndex }] }],
    }));
    await controller.call(AssignReplicasToDirs, { brokerId: 1, brokerEpoch, directories });

    await controller.heartbeat(1, { offlineLogDirs: [logDirs[1]] });
    assert.deepEqual([controller.partition("t", 0).isr, controller.partition("t", 1).isr], [[1, 2], [2]]);
  });

  it("unregisters only a broker that is down", async () => {
    const controller = await start();
    await controller.addBrokers(1);
    assert.equal(errorOf(await controller.call(UnregisterBroker, { brokerId: 1 })), "INVALID_REQUEST");
    await controller.heartbeat(1, { wantFence: true });
    assert.equal(errorOf(await controller.call(UnregisterBroker, { brokerId: 1 })), "NONE");
    assert.equal(controller.image().brokers.size, 0);
  });

  it("never gives a producer id twice, across restarts too", async () => {
    const controller = await start({ "metadata.log.max.record.bytes.between.snapshots": "100" });
    const { brokerEpoch } = await controller.register(1);
    const next = async () => (await controller.call(AllocateProducerIds, { brokerId: 1, brokerEpoch })).producerIdStart;
    assert.deepEqual([await next(), await next()], [0n, 1000n]);
    await controller.restart();
    assert.equal(await next(), 2000n);
  });
});
