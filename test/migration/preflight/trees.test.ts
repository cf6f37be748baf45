import assert from "node:assert/strict";
import { planControllers, surveyCluster } from "../../../migration/preflight/controller-plan.ts";
import { runPreflight } from "../../../migration/preflight/preflight.ts";
import { Sample } from "../../../migration/preflight/sample.ts";
import { scanTopics } from "../../../migration/preflight/topic-scan.ts";
import { readBrokers } from "../../../migration/zookeeper/brokers.ts";
import { readClusterId } from "../../../migration/zookeeper/cluster-id.ts";
import { encodeConfig, encodePartitionState, encodeTopic } from "../../../migration/zookeeper/znodes.ts";
import { Settings } from "../../../src/base/settings.ts";
import { tcpDial } from "../../../src/network/client.ts";
import { describeWithKafka, type ZooKeeperServer } from "../../support/kafka.ts";
import { waitFor } from "../../support/wait.ts";
import { configFor, createTree, fixtureTree, plantTree, sessionsPerTest } from "../../support/znodes.ts";

/** The fixtures' brokers are long gone, and their addresses may be anyone's now, so this calls nobody. */
function dialNobody(address) {
  const client = tcpDial("test")(address);
  client.close();
  return client;
}

describeWithKafka("reading the znode trees of real clusters", (kafka) => {
  const open = sessionsPerTest();
  let server: ZooKeeperServer;
  before(async () => {
    server = await kafka.zookeeper();
  });

  const openTree = async (release, changes = {}) =>
    open(await plantTree(server.address, new Map([...fixtureTree(release), ...Object.entries(changes)])));

  async function preflightOf(release, changes?) {
    const zookeeper = await openTree(release, changes);
    const report = await runPreflight({ zookeeper, dial: dialNobody, controllerIds: [3000], allowDown: [] });
    const of = (name) => report.findings.filter(({ check }) => check === name).map((f) => `${f.level}: ${f.saw}`);
    return { ...report, of };
  }

  it("lists the live brokers, and watches them", async () => {
    const zookeeper = await openTree("3.9.1");
    let fired = 0;
    const watcher = () => fired++;
    const brokers = await readBrokers(zookeeper, watcher);
    const { createdZxid, data } = await zookeeper.get("/brokers/ids/1");
    assert.deepEqual([brokers.map(({ id }) => id), brokers[0].epoch], [[1, 2], createdZxid]);

    await zookeeper.multi([{ type: "set", path: "/brokers/ids/1", data, version: 0 }]);
    await waitFor("a changed registration", () => fired === 1);
    await createTree(zookeeper, [["/brokers/ids/10", data]]);
    await waitFor("a new registration", () => fired === 2);
    assert.deepEqual(
      (await readBrokers(zookeeper)).map(({ id }) => id),
      [1, 2, 10],
    );
  });

  it("counts the ACLs, quotas and credentials that will cross", async () => {
    assert.match(
      (await preflightOf("3.3.2")).of("metadata").join(),
      /^ok: ACLs: 14, quotas: \d+, SCRAM credentials: 6,/,
    );
  });

  it("names an ACL whose principal has no type, and a quota under a name that is not escaped", async () => {
    const acls = [{ principal: "carol", host: "*", operation: "Read", permissionType: "Allow" }];
    const { of } = await preflightOf("3.3.2", {
      "/kafka-acl/Topic/untyped": JSON.stringify({ version: 1, acls }),
      "/config/users/CN=a": encodeConfig([["producer_byte_rate", "1"]]),
    });
    assert.match(
      of("znodes")[0],
      /users\/CN=a \(its name is not escaped.*Topic\/untyped \(acls.0.principal.*Type:name/,
    );
  });

  it("reports an unhealthy old cluster", async () => {
    const { passed, of } = await preflightOf("2.8.2");
    assert.equal(passed, false);
    assert.deepEqual(of("topics"), [
      "warning: No topic id: __consumer_offsets, inventory-state, legacy-events, moving",
      "warning: Configs that Kafka 4 removed: message.format.version on legacy-events",
    ]);
    assert.deepEqual(of("brokers-up"), ["error: Hold replicas and are down: 3"]);
    assert.match(of("brokers-reachable")[0], /^error: .*broker 1 at 127.0.0.1:23191/);
    assert.match(of("partitions")[0], /^warning: Under-replicated: .*payments-0/);
    assert.doesNotMatch(of("partitions").join(), /doomed/);
  });

  it("reports a secured cluster, and prints none of its secrets", async () => {
    const report = await preflightOf("3.9.1", {
      "/config/topics/telemetry": '{"config":{"remote.storage.enable":"true"}}',
    });
    assert.deepEqual(report.of("listeners"), ["ok: PLAINTEXT is PLAINTEXT, CLIENT is SASL_PLAINTEXT"]);
    assert.deepEqual(report.of("topics"), ["error: remote.storage.enable is on: telemetry"]);
    assert.equal(report.of("partitions")[0], "warning: No leader: stranded-0");
    assert.deepEqual(report.of("metadata"), ["error: Hold a password that cannot be decrypted: /config/brokers/1"]);
    assert.doesNotMatch(JSON.stringify(report), /salt|_key=|encryptedPassword/);
  });

  const marker = (phase, controllerEpoch) => ({
    "/pontoon": JSON.stringify({ phase, controllerEpoch, logIdentity: "log", raftEpoch: 1, offset: "0" }),
  });
  for (const [what, changes, expected] of [
    ["an empty /migration", { "/migration": "" }, /^ok: None is under way$/],
    ["an Apache migration", { "/migration": '{"version":0,"kraft_controller_id":9}' }, /^error: .*: \/migration$/],
    ["a KRaft controller", { "/controller": '{"brokerid":9,"kraftControllerEpoch":3}' }, /^error: .*: \/controller$/],
    ["a live marker", marker("bridged", 1), /^ok: A Pontoon bridge already controls .* bridged/],
    ["a dead marker", marker("bridged", 0), /^ok: .*earlier attempt/],
    ["a finalized marker, though dead", marker("finalized", 0), /^error: .*finalized/],
  ] as const) {
    it(`knows ${what}`, async () => {
      assert.match((await preflightOf("3.9.1", changes)).of("migration").join(), expected);
    });
  }

  it("names malformed znodes", async () => {
    const paths = ["/brokers/topics/sessions", "/brokers/topics/stranded/partitions/1/state", "/controller_epoch"];
    const several = await preflightOf("3.9.1", Object.fromEntries(paths.map((path) => [path, "{"])));
    for (const path of paths) assert.ok(several.of("znodes")[0].includes(`${path} (`), path);
    const stray = await preflightOf("3.9.1", { "/brokers/ids/backup": "" });
    assert.equal(stray.passed, false);
    assert.match(stray.of("znodes")[0], /^error: .*\/brokers\/ids\/backup \(its name is not a broker id\)/);
  });

  it("names a znode that is too large to write back, and topics that share an id", async () => {
    const tree = fixtureTree("3.9.1");
    const zookeeper = await openTree("3.9.1", { "/brokers/topics/twin": tree.get("/brokers/topics/sessions") });
    const padded = Buffer.concat([tree.get("/brokers/topics/stranded"), Buffer.alloc(950_000, " ")]);
    const getMany = async (paths) =>
      (await zookeeper.getMany(paths)).map((znode, at) =>
        paths[at] === "/brokers/topics/stranded" ? { ...znode, data: padded } : znode,
      );
    const malformed = new Sample();
    const topics = await scanTopics({ getMany, children: (path) => zookeeper.children(path) }, malformed);
    assert.match(String(malformed), /^\/brokers\/topics\/stranded \(it has 950\d+ bytes/);
    assert.equal(String(topics.sharingAnId), "sessions and twin");
  });

  it("counts every partition of a topic that takes several reads", async () => {
    const wide = "/brokers/topics/wide";
    const { of } = await preflightOf("3.3.2", {
      [wide]: encodeTopic({ topicId: "jr4RZxQhRS-q4W7-jZ_c2g", assignment: Array(25_000).fill([1, 2]) }),
      [`${wide}/partitions`]: "",
      [`${wide}/partitions/24999`]: "",
      [`${wide}/partitions/24999/state`]: encodePartitionState({ leader: 1, leaderEpoch: 0, isr: [1] }, 1),
    });
    assert.equal(of("topics").length, 1);
    assert.match(of("partitions")[0], /^warning: Never started: wide-0, .* and 24989 more$/);
    assert.equal(of("partitions")[1], "warning: Under-replicated: wide-24999");
  });

  it("gives controllers ids that no broker has, had or was dealt, and a listener name of their own", async () => {
    const zookeeper = await openTree("3.9.1", {
      "/brokers/ids/3001": '{"endpoints":["CONTROLLER://b:1"],"listener_security_protocol_map":{"CONTROLLER":"SSL"}}',
      "/brokers/topics/old": encodeTopic({ topicId: undefined, assignment: [[3002]] }),
      "/config/brokers/3004": encodeConfig([]),
    });
    await zookeeper.multi([{ type: "set", path: "/brokers/seqid", data: Buffer.alloc(0), version: 0 }]);
    const cluster = await surveyCluster(zookeeper, configFor(server.address));
    const broker = new Settings(new Map([["reserved.broker.max.id", "2999"]]), "server.properties");
    const addresses = ["c1", "c2"].map((host) => ({ host, port: 9093 }));
    assert.deepEqual(
      planControllers(cluster, broker, addresses).map(({ id, quorum }) => `${id} ${quorum.name}`),
      ["3003 PONTOON_CONTROLLER", "3005 PONTOON_CONTROLLER"],
    );
  });

  it("refuses a root without a cluster, or a missing chroot, and names the likely ones", async () => {
    const root = await open(server.address);
    await createTree(root, [["/a"], ["/a/prod"], ["/a/prod/cluster"], ["/a/prod/cluster/id", '{"id":"x"}']]);
    const idAt = async (chroot) =>
      readClusterId(await open(server.address + chroot), configFor(server.address + chroot));
    const fix = new RegExp(`${server.address}/a/prod\\b`);
    assert.equal(await idAt("/a/prod"), "x");
    await assert.rejects(idAt(""), { name: "OperatorError", message: /it has no \/cluster\/id/, fix });
    await assert.rejects(idAt("/a/prd"), { message: /the chroot \/a\/prd does not exist/, fix });
    assert.equal(await root.get("/a/prd"), undefined);
  });
});
