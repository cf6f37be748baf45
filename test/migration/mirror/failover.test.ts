import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { stateOf } from "../../../migration/mirror/state.ts";
import { MigrationCommands } from "../../../migration/phases/commands.ts";
import { observerAccessOf } from "../../../migration/phases/observer-access.ts";
import { type ZooKeeper, ZooKeeperError } from "../../../migration/zookeeper/zookeeper.ts";
import { OperatorError } from "../../../src/base/errors.ts";
import { systemRandom } from "../../../src/base/random.ts";
import { randomUuid } from "../../../src/base/uuid.ts";
import { aclRecord, credentialRecord, quotaRecord } from "../../../src/metadata/access-records.ts";
import type { Image } from "../../../src/metadata/image.ts";
import { tcpDial } from "../../../src/network/client.ts";
import { BrokerHeartbeat } from "../../../src/protocol/messages/broker-heartbeat.ts";
import { BrokerRegistration } from "../../../src/protocol/messages/broker-registration.ts";
import { UnregisterBroker } from "../../../src/protocol/messages/unregister-broker.ts";
import { describeWithKafka } from "../../support/kafka.ts";
import { treeBridgePerTest } from "../../support/tree-bridge.ts";
import { waitFor } from "../../support/wait.ts";
import { CLUSTER_ID } from "../../support/znodes.ts";

/** More than the import reads at once. */
const TOPIC_COUNT = 600;
const topics = (count) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, index) => [
      `/brokers/topics/t${index}`,
      { version: 3, topic_id: Buffer.from(`t${index}`.padEnd(16)).toString("base64url"), partitions: { 0: [7] } },
    ]),
  );
const SCRAM = "salt=a2V5,stored_key=a2V5,server_key=a2V5,iterations=4096";
/** It brings the metadata.version that holds credentials. */
const SCRAM_USER = { "/config/users/old": { version: 1, config: { "SCRAM-SHA-256": SCRAM } } };
const reads = ({ method, args: [paths] }, pattern) => method.startsWith("get") && pattern.test([paths].flat()[0]);
const isClaim = ({ method, args: [operations] }) => method === "multi" && operations[0].type !== "check";

function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

async function registerUpgradedBroker(bridge) {
  const client = tcpDial("test")({ host: "127.0.0.1", port: bridge.leader.port });
  const { brokerEpoch } = await client.call(BrokerRegistration, {
    brokerId: 1,
    clusterId: CLUSTER_ID,
    incarnationId: randomUuid(systemRandom),
    listeners: [{ name: "PLAINTEXT", host: "127.0.0.1", port: 1 }],
    features: [{ name: "metadata.version", minSupportedVersion: 7, maxSupportedVersion: 21 }],
    rack: null,
    isPontoon: true,
  });
  const heartbeat = (wishes = {}) =>
    client.call(BrokerHeartbeat, { brokerId: 1, brokerEpoch, currentMetadataOffset: brokerEpoch, ...wishes });
  await heartbeat();
  return { client, brokerEpoch, heartbeat };
}

describeWithKafka("an import or a takeover that meets a fault", (kafka) => {
  const start = treeBridgePerTest(kafka);

  for (const [when, pattern, isClaimed] of [
    ["before the claim", /\/state$/, false],
    ["after the claim", /^\/latest_producer_id_block$/, true],
  ] as const) {
    it(`shows no broker half an image when the leader dies ${when}, and the next leader finishes`, async () => {
      const { bridge, tool } = await start(topics(TOPIC_COUNT), { voters: 3 });
      const doomed = bridge.leader;
      const death = gate();
      let count = 0;
      bridge.intercept = async (call, proceed) => {
        if (call.nodeId === doomed.nodeId && reads(call, pattern) && count++ === 1) await death.opened;
        return proceed();
      };
      bridge.begin();
      await waitFor("part of the import", () => count > 1 && bridge.image.topics.size > 0);
      assert.equal(bridge.image.topics.size === TOPIC_COUNT, isClaimed);
      assert.equal((await tool.json("/controller"))?.brokerid, isClaimed ? doomed.nodeId : undefined);
      assert.equal(bridge.term.acting, undefined);
      assert.deepEqual(observerAccessOf(7, bridge.image), { admitted: false });

      await bridge.stopNode(doomed.nodeId);
      death.open();
      await bridge.untilBridged();
      assert.equal(bridge.image.topics.size, TOPIC_COUNT);
      assert.equal((await tool.json("/controller")).brokerid, bridge.leader.nodeId);
      assert.deepEqual(await bridge.differences(), []);
    });
  }

  for (const [how, fault, readsAll] of [
    ["and reads only that again", () => {}, false],
    ["by reading everything again if its watch was cut off", (session) => session.abandon(), true],
    ["by reading everything again if ZooKeeper gives no second session", undefined, true],
  ] as const) {
    it(`finds all that Kafka's controller did between the first reading and the claim, ${how}`, async () => {
      const state = (leader_epoch) => ({ version: 1, leader: -1, leader_epoch, isr: [7], controller_epoch: 1 });
      const { bridge, tool } = await start({
        ...topics(7),
        "/brokers/topics/t0/partitions/0/state": state(3),
        "/brokers/topics/t5": { ...topics(7)["/brokers/topics/t5"], partitions: { 0: [8] } },
        "/brokers/topics/unnamed": { version: 2, partitions: { 0: [7] } },
      });
      await waitFor("the controller's own session", () => bridge.leader.sessions.connected);
      let second: ZooKeeper | undefined;
      let hasChanged = false;
      const readAgain = new Set();
      bridge.intercept = async (call, proceed) => {
        if (call.method === "open" && !fault) throw new OperatorError("Too many connections.", "");
        if (call.method === "open") {
          second = (await proceed()) as ZooKeeper;
          return second;
        }
        if (isClaim(call) && !hasChanged) {
          hasChanged = true;
          fault?.(second);
          await tool.write("/brokers/topics/t0/partitions/0/state", state(4));
          await tool.write("/config/topics/t1", { version: 1, config: { "retention.ms": "5" } });
          await tool.write("/admin/delete_topics/t2");
          await tool.write("/brokers/topics/t3", {
            ...topics(7)["/brokers/topics/t3"],
            partitions: { 0: [7], 1: [9] },
          });
          await tool.write("/brokers/topics/t7", topics(8)["/brokers/topics/t7"]);
          await tool.remove("/brokers/topics/t5");
        }
        if (hasChanged && bridge.term.state.stage === "importing" && call.method === "getMany") {
          for (const path of call.args[0] as string[]) readAgain.add(path);
        }
        return proceed();
      };
      let image: Image;
      bridge.term.leadership.events.on("committed", (step) => {
        if (stateOf(step.image).stage === "handshake") image ??= step.image;
      });
      bridge.begin();
      await bridge.untilBridged();

      assert.deepEqual([...image.topics.keys()].sort(), ["t0", "t1", "t3", "t4", "t6", "t7", "unnamed"]);
      const { leaderEpoch, partitionEpoch } = image.topics.get("t0").partitions.get(0);
      assert.deepEqual([leaderEpoch, partitionEpoch], [4, 1]);
      assert.deepEqual([image.topics.get("t1").config.size, image.topics.get("t3").partitions.size], [1, 2]);
      assert.deepEqual([...image.brokers.keys()].sort(), [7, 9]);
      assert.equal(readAgain.has("/brokers/topics/t4"), readsAll);
      assert.deepEqual(await bridge.differences(), []);
      assert.notEqual(second?.state, "connected");
    });
  }

  it("takes no controller for a broker that is down, though a replica was placed on it, and waits for none", async () => {
    const topic = { ...topics(1)["/brokers/topics/t0"], partitions: { 0: [3000] } };
    const { bridge, tool } = await start({ "/brokers/topics/t0": topic });
    bridge.begin();
    await bridge.untilBridged();
    assert.deepEqual([...bridge.image.brokers.keys()], []);
    await tool.write("/admin/delete_topics/t0");
    await waitFor("the deletion to end", async () => !(await tool.json("/brokers/topics/t0")));
  });

  it("fences no broker when an import outlasts its lease", async () => {
    const { bridge, tool } = await start(topics(1), { properties: { "broker.session.timeout.ms": "1000" } });
    bridge.begin();
    await bridge.untilBridged();
    const { client, brokerEpoch, heartbeat } = await registerUpgradedBroker(bridge);

    const { leadership } = bridge.term;
    const states = new Set();
    let isOver = false;
    leadership.events.on("committed", ({ image }) => {
      if (!isOver) states.add(image.brokers.get(1).fenced);
      isOver ||= stateOf(image).stage === "bridged" && stateOf(image).importEndOffset > brokerEpoch;
    });
    const hasExpired = () =>
      leadership.leases.hasExpired(bridge.image.brokers.get(1), leadership.context.clock.nowMs() - 500);
    bridge.intercept = async (call, proceed) => {
      if (bridge.term.state.stage === "importing" && reads(call, /\/state$/)) await waitFor("expiry", hasExpired);
      return proceed();
    };
    // As if Kafka had elected a controller, which makes Pontoon import again.
    await tool.write("/controller_epoch", "9");
    await waitFor("the second import to begin", () => heartbeat().then(() => bridge.term.state.stage === "importing"));
    client.close();
    await waitFor("the second import to end", () => isOver);
    assert.deepEqual([...states], [false]);
  });

  it("finishes a second import before a rollback that is asked for during it, while an upgraded broker runs", async () => {
    const { bridge, tool } = await start(topics(1));
    bridge.begin();
    await bridge.untilBridged();
    const { client, heartbeat } = await registerUpgradedBroker(bridge);
    const stage = () => bridge.term.state.stage;
    const slowRead = gate();
    bridge.intercept = async (call, proceed) => {
      if (stage() === "importing" && reads(call, /\/state$/)) await slowRead.opened;
      return proceed();
    };
    // As if Kafka had elected a controller, which made a topic.
    await tool.write("/brokers/topics/t1", topics(2)["/brokers/topics/t1"]);
    await tool.write("/controller_epoch", "9");
    await waitFor("the second import to begin", () => heartbeat().then(() => stage() === "importing"));
    await new MigrationCommands({ term: () => bridge.term }).rollback();
    assert.equal(stage(), "importing");

    // The wish is in the log, so it outlives the leader that heard it.
    const { nodeId } = bridge.leader;
    await Promise.all([bridge.stopNode(nodeId), slowRead.open()]);
    await bridge.startNode(nodeId);
    await waitFor("the rollback to wait", async () => (await tool.json("/pontoon")).phase === "rolling-back");
    const { upgradedBrokers, controllerEpoch } = await tool.json("/pontoon");
    assert.deepEqual([upgradedBrokers.map(({ id }) => id), controllerEpoch > 9], [[1], true]);
    assert.equal((await tool.zookeeper.get("/controller")).ephemeral, false);
    assert.deepEqual([...bridge.image.topics.keys()].sort(), ["t0", "t1"]);
    assert.deepEqual(await bridge.differences(), []);

    await waitFor("the broker to be fenced", async () => (await heartbeat({ wantFence: true })).isFenced);
    await client.call(UnregisterBroker, { brokerId: 1 });
    client.close();
    await waitFor("the hand-back", () => stage() === "zookeeper");
    assert.deepEqual([await tool.json("/controller"), await tool.json("/pontoon")], [undefined, undefined]);
  });

  it("cuts snapshots between batches, and ZooKeeper gets every ACL, quota and credential of a leader that starts from one", async () => {
    const properties = { "metadata.log.max.record.bytes.between.snapshots": "1", "metadata.log.segment.bytes": "1024" };
    const { bridge, tool } = await start({ ...topics(TOPIC_COUNT), ...SCRAM_USER }, { voters: 3, properties });
    const late = [...bridge.nodes.keys()].find((id) => id !== bridge.leader.nodeId);
    await bridge.stopNode(late);
    rmSync(bridge.dataDirOf(late), { recursive: true });
    const boundaries = new Set();
    bridge.term.leadership.events.on("committed", ({ image }) => boundaries.add(image.endOffset));
    bridge.begin();
    await bridge.untilBridged();
    const acl = { resourceType: 2, resourceName: "t0", patternType: 3, host: "*", operation: 3, permissionType: 3 };
    const key = Buffer.from("key");
    const accessOf = (user) => [
      aclRecord({ ...acl, principal: `User:${user}` }, randomUuid(systemRandom)),
      quotaRecord({ user }, "request_percentage", 12.5),
      credentialRecord(user, 1, { salt: key, storedKey: key, serverKey: key, iterations: 4096 }),
    ];
    await bridge.change(...accessOf("in-snapshot"));
    const { endOffset } = bridge.image;
    const filesOf = (id, suffix) =>
      readdirSync(`${bridge.dataDirOf(id)}/__cluster_metadata-0`)
        .filter((name) => name.endsWith(suffix))
        .map((name) => BigInt(name.slice(0, 20)));
    let rate = 0;
    await waitFor("the log to be trimmed past the ACL", async () => {
      await bridge.change(quotaRecord({ user: "a" }, "producer_byte_rate", ++rate));
      return filesOf(bridge.leader.nodeId, ".log").every((offset) => offset >= endOffset);
    });
    assert.ok(filesOf(bridge.leader.nodeId, ".checkpoint").every((offset) => boundaries.has(offset)));

    // Only the late controller can write these, and no snapshot may take them from it as if they were written.
    bridge.intercept = ({ nodeId, method }, proceed) =>
      method === "multi" && nodeId !== late ? Promise.reject(new ZooKeeperError("unreachable", "Held.")) : proceed();
    bridge.term.leadership.append(accessOf("owed"));
    await waitFor("the commit", () => bridge.term.leadership.ledger.unreleased.length > 0);
    assert.equal(await tool.json("/config/users/owed"), undefined);

    await bridge.startNode(late);
    await waitFor(
      "the late controller to act",
      () => {
        if (bridge.leader.nodeId !== late) bridge.leader.quorum.handOver();
        return bridge.leader.nodeId === late && bridge.term.acting;
      },
      60_000,
    );
    assert.equal(bridge.image.topics.size, TOPIC_COUNT);
    assert.ok(filesOf(late, ".log").every((offset) => offset >= endOffset));
    await bridge.term.leadership.whenReleased();
    const { acls } = await tool.json("/kafka-acl/Topic/t0");
    assert.deepEqual(acls.map(({ principal }) => principal).sort(), ["User:in-snapshot", "User:owed"]);
    for (const user of ["in-snapshot", "owed"]) {
      const { config } = await tool.json(`/config/users/${user}`);
      assert.deepEqual(config, { request_percentage: "12.5", "SCRAM-SHA-256": SCRAM });
    }
    assert.deepEqual((await tool.json("/config/users/a")).config, { producer_byte_rate: String(rate) });
    assert.deepEqual(await bridge.differences(), []);
  });

  it("tries again after a read fails, and says what it waits for", async () => {
    const { bridge } = await start(topics(1));
    bridge.intercept = () => Promise.reject(new ZooKeeperError("unreachable", "The server is away."));
    bridge.begin();
    await waitFor("the status", () => bridge.term.activity === "Waiting for ZooKeeper. The server is away.");
    bridge.intercept = undefined;
    await bridge.untilBridged();
    assert.equal(bridge.term.activity, "");
  });

  it("takes over when the election is won before ZooKeeper is first reached", async () => {
    const reach = gate();
    const intercept = (_call, proceed) => reach.opened.then(proceed);
    const { bridge } = await start(topics(1), { intercept });
    bridge.begin();
    await waitFor("the status", () => bridge.term.activity.startsWith("Waiting for ZooKeeper"));
    reach.open();
    await bridge.untilBridged();
    assert.deepEqual(await bridge.differences(), []);
  });

  it("claims again from fresh state when the marker is written after it was read, and when a read is stale", async () => {
    const { bridge, tool } = await start(topics(1), { voters: 3 });
    bridge.begin();
    await bridge.untilBridged();
    const epoch = await tool.json("/controller_epoch");
    const outcomes = [];
    let firstSeat: unknown;
    bridge.intercept = async (call, proceed) => {
      if (reads(call, /^\/pontoon$/)) {
        firstSeat ??= await proceed();
        return outcomes.length < 2 ? firstSeat : proceed();
      }
      if (!isClaim(call)) return proceed();
      if (outcomes.length === 0) await tool.write("/pontoon", await tool.json("/pontoon"));
      const result = await proceed();
      outcomes.push(result.ok);
      return result;
    };
    await bridge.stopNode(bridge.leader.nodeId);
    await bridge.untilBridged();
    assert.deepEqual(outcomes, [false, false, true]);
    assert.equal(await tool.json("/controller_epoch"), epoch + 1);
  });

  it("finishes a push whose reply was lost, and announces it once", async () => {
    const { bridge, tool } = await start();
    bridge.begin();
    await bridge.untilBridged();
    bridge.intercept = async ({ method, args: [operations] }, proceed) => {
      const result = await proceed();
      if (method !== "multi" || !operations.some(({ path }) => path === "/config/clients/app")) return result;
      bridge.intercept = undefined;
      throw new ZooKeeperError("unreachable", "The connection was lost.");
    };
    await bridge.change(quotaRecord({ clientId: "app" }, "request_percentage", 12.5));
    assert.deepEqual((await tool.json("/config/clients/app")).config, { request_percentage: "12.5" });
    assert.equal((await tool.zookeeper.children("/config/changes")).length, 1);
  });

  it("keeps a config that a broker writes just after the import has read it", async () => {
    const { bridge, tool } = await start(topics(1));
    let count = 0;
    bridge.intercept = async (call, proceed) => {
      // The second read of the block is after the import has asked what changed.
      if (reads(call, /^\/latest_producer_id_block$/) && ++count === 2) {
        await tool.write("/config/topics/t0", { version: 1, config: { "retention.ms": "5" } });
        await tool.announce("/config/changes/config_change_", { version: 2, entity_path: "topics/t0" });
      }
      return proceed();
    };
    bridge.begin();
    await bridge.untilBridged();
    await waitFor("the adoption", () => bridge.image.topics.get("t0").config.get("retention.ms") === "5");
    assert.deepEqual([bridge.term.directWrites, await bridge.differences()], [1, []]);
  });

  it("hands back, naming the znode, when a topic is too large to be given an id", async () => {
    const { bridge, tool } = await start();
    await tool.write("/brokers/topics/huge", { partitions: { 0: [7] }, padding: "x".repeat(899_600) });
    bridge.begin();
    await waitFor("the import to end", () => bridge.term.state.stage === "zookeeper");
    assert.match(bridge.term.state.notice, /\/brokers\/topics\/huge is too large/);
    assert.equal(await tool.json("/controller"), undefined);
  });

  for (const [what, znodes, notice] of [
    ["a broken state", { ...topics(1), "/brokers/topics/t0/partitions/0/state": "{}" }, /t0\/partitions\/0\/state /],
    ["an ACL that is not JSON", { "/kafka-acl/Topic/a": "{" }, /\/kafka-acl\/Topic\/a cannot be read: it is not JSON/],
    ["an ACL on a name with a slash", { "/kafka-acl/Group/a/b": { version: 1, acls: [] } }, /Group\/a .*slash/],
    ["a value that is too long", { "/config/brokers/1": { config: { a: "x".repeat(40_000) } } }, /brokers\/1 .*32767/],
    [
      "a cut credential",
      { "/config/users/a": { config: { "SCRAM-SHA-256": "salt=c2VjcmV0" } } },
      /users\/a .*a salt, two/,
    ],
    [
      "a password that it cannot decrypt",
      { "/config/brokers/2": { config: { "ssl.key.password": "encryptedPassword:c2VjcmV0" } } },
      /brokers\/2 .*pontoon\.broker\.2\.password\.encoder\.secret/,
    ],
  ] as const) {
    it(`gives up the import, naming the znode, at ${what}`, async () => {
      const { bridge, tool } = await start(znodes);
      bridge.begin();
      await waitFor("the import to end", () => bridge.term.state.stage === "zookeeper");
      assert.match(bridge.term.state.notice, notice);
      assert.doesNotMatch(bridge.term.state.notice, /c2VjcmV0/);
      assert.equal(await tool.json("/controller"), undefined);
    });
  }
});
