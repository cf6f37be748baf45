import assert from "node:assert/strict";
import { mock } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { Claim } from "../../migration/mirror/claim.ts";
import { stateOf } from "../../migration/mirror/state.ts";
import { Paths } from "../../migration/zookeeper/paths.ts";
import { ANY_VERSION } from "../../migration/zookeeper/zookeeper.ts";
import { randomUuid } from "../../src/base/uuid.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { MemoryDisk } from "../support/memory-disk.ts";
import { seedRange } from "../support/simulation/simulation.ts";
import { Clients } from "./clients.ts";
import { BROKER_IDS, configWrite, stateIn, topicCreation, topicIn } from "./cluster.ts";
import { strandNextWrite } from "./faults.ts";
import { BROKER_PORT } from "./host.ts";
import { Operator } from "./operator.ts";
import { Process } from "./process.ts";
import { reach, simulate } from "./simulate.ts";
import type { World } from "./world.ts";
import { ModelSession, ZOOKEEPER_HOST } from "./zookeeper.ts";

const [firstSeed, lastSeed] = seedRange("1-6");

/** Three leaders in turn die with a write on its way to ZooKeeper. */
async function strandWrites(world: World) {
  await reach(world, new Operator(world), "verified", "the takeover succeeds");
  new Clients(world);
  for (let round = 0; round < 3; round++) {
    strandNextWrite(world, 2500);
    await world.run(4000);
  }
}

async function cutPowerToQuorum(world: World) {
  await reach(world, new Operator(world), "verified", "the takeover succeeds");
  new Clients(world);
  await world.run(1000);
  for (const host of world.controllers) host.cutPower(100);
  await world.run(4000);
}

describe("the migration, simulated", function () {
  this.timeout(0);

  it("keeps every invariant under faults, and finishes or rolls back once they end", async () => {
    for (let seed = firstSeed; seed <= lastSeed; seed++) await simulate(seed);
  });

  it("replays a seed exactly", async () => {
    const [first, second] = [await simulate(1), await simulate(1)];
    assert.ok(first.promises.records.size > 0 && first.history.leaderCount > 0);
    assert.deepEqual(first.transcript(), second.transcript());
    assert.deepEqual(first.promises.records, second.promises.records);
  });

  it("takes the gateway out of a topic that is written just after brokers stop listing it", async () => {
    await simulate(1, async (world) => {
      const operator = new Operator(world);
      await reach(world, operator, "verified", "the takeover succeeds");
      const gatewayId = world.leader.id;
      operator.goal = "zookeeper";
      const stage = () => stateOf(world.invariants.image).stage;
      await world.runUntil("the hand-back begins", 10_000, () => stage() !== "handing-back" && `it is ${stage()}`);
      await world.run(500);
      const { tree } = world.zookeeper;
      const creation = topicCreation("alpha", randomUuid(world.random), [[1, gatewayId]]);
      assert.ok(tree.multi([configWrite(tree, "topics/alpha", []), creation]).ok);
      await reach(world, operator, "zookeeper", "the rollback ends");
      assert.ok(topicIn(tree, "alpha").assignment[0].every((id) => BROKER_IDS.includes(id)));
    });
  });

  it("moves replicas that land on a controller's id between the preflight and the claim", async () => {
    await simulate(1, async (world) => {
      const { tree } = world.zookeeper;
      const gatewayId = world.voters[0].id;
      world.onStageChange = () => {
        const creation = topicCreation("alpha", randomUuid(world.random), [[gatewayId, 1], [gatewayId]]);
        if (!topicIn(tree, "alpha")) tree.multi([configWrite(tree, "topics/alpha", []), creation]);
      };
      await reach(world, new Operator(world), "verified", "the takeover succeeds");
      const isrs = () => [0, 1].map((index) => stateIn(tree, "alpha", index)?.isr.toSorted());
      const replicas = () => topicIn(tree, "alpha").assignment.map((ids) => ids.toSorted());
      await world.runUntil("the moves end", 10_000, () => !isDeepStrictEqual(isrs(), replicas()) && `${replicas()}`);
      assert.deepEqual(
        replicas().map(({ length }) => length),
        [2, 1],
      );
      assert.ok(replicas()[0].includes(1));
    });
  });

  it("refuses to create a topic that was written to ZooKeeper earlier, before any watch has told of it", async () => {
    await simulate(1, async (world) => {
      await reach(world, new Operator(world), "verified", "the takeover succeeds");
      const { tree } = world.zookeeper;
      const link = `${ZOOKEEPER_HOST}>${world.leader.name}`;
      const topicId = randomUuid(world.random);
      world.network.cut.add(link);
      assert.ok(tree.multi([configWrite(tree, "topics/alpha", []), topicCreation("alpha", topicId, [[1, 2]])]).ok);
      const client = new Process("client", world).dial({ host: world.leader.name, port: BROKER_PORT });
      const reply = client.call(CreateTopics, { topics: [{ name: "alpha", numPartitions: 3, replicationFactor: 1 }] });
      await world.run(200);
      world.network.cut.delete(link);
      await world.run(3000);
      assert.equal((await reply).topics[0].errorCode, ErrorCode.TOPIC_ALREADY_EXISTS);
      assert.equal(topicIn(tree, "alpha").topicId, topicId);
    });
  });

  describe("with a safeguard removed", () => {
    afterEach(() => mock.restoreAll());

    /** The seeds are those of any run, so a change to the code moves the first that fails. */
    async function assertCaught(violation: RegExp, scenario?: (world: World) => Promise<void>) {
      for (let seed = 1; seed <= 100; seed++) {
        const failure = await simulate(seed, scenario).catch(({ cause }) => cause);
        if (failure instanceof Error && violation.test(failure.message)) return;
      }
      assert.fail(`No seed broke ${violation}.`);
    }

    it("catches a release that does not wait for ZooKeeper", async () => {
      const { writeUpTo } = Claim.prototype;
      mock.method(Claim.prototype, "writeUpTo", async function (...args) {
        writeUpTo.apply(this, args).catch(() => {});
        return true;
      });
      await assertCaught(/no broker acts on what ZooKeeper lacks|no acknowledged admin change is lost/);
    });

    it("catches a write that is not fenced by the claim", async () => {
      await simulate(1, strandWrites);
      const { multi } = ModelSession.prototype;
      const unfenced = (one) =>
        one.type === "check" && one.path === Paths.controllerEpoch ? { ...one, version: ANY_VERSION } : one;
      mock.method(ModelSession.prototype, "multi", function (operations) {
        return multi.call(this, operations.map(unfenced));
      });
      await assertCaught(/only the holder of the claim writes ZooKeeper/, strandWrites);
    });

    it("catches a metadata log that is not synced before it is acknowledged", async () => {
      await simulate(1, cutPowerToQuorum);
      const { open } = MemoryDisk.prototype;
      mock.method(MemoryDisk.prototype, "open", function (path: string, mode) {
        const file = open.call(this, path, mode);
        const idle = open.call(this, "/idle", "write");
        return path.endsWith(".log") ? { ...file, syncInBackground: idle.syncInBackground } : file;
      });
      await assertCaught(/committed logs agree/, cutPowerToQuorum);
    });
  });
});
