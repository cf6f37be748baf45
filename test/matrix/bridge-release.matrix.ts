import assert from "node:assert/strict";
import { parseAddress } from "../../src/base/address.ts";
import { readProperties } from "../../src/base/properties.ts";
import { tcpDial } from "../../src/network/client.ts";
import { CreateAcls, DeleteAcls, DescribeAcls } from "../../src/protocol/messages/acls.ts";
import { AlterConfigs } from "../../src/protocol/messages/alter-configs.ts";
import { AlterClientQuotas, DescribeClientQuotas } from "../../src/protocol/messages/client-quotas.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { Envelope } from "../../src/protocol/messages/envelope.ts";
import {
  AlterUserScramCredentials,
  DescribeUserScramCredentials,
} from "../../src/protocol/messages/scram-credentials.ts";
import { BridgeProbe } from "../support/bridge.ts";
import { type Controllers, describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";
import { tapZooKeeper } from "../support/zookeeper-tap.ts";

const GCM = "AES/GCM/NoPadding";
const SHARED = {
  "authorizer.class.name": "kafka.security.authorizer.AclAuthorizer",
  "super.users": "User:ANONYMOUS",
  "password.encoder.secret": "encoder-sécret",
};

// One cluster goes through all of these in order.
describeWithKafka("brokers that run with zookeeper.metadata.migration.enable", (kafka) => {
  let cluster: KafkaCluster;
  let controllers: Controllers;
  let bridge: BridgeProbe;
  let tap: Awaited<ReturnType<typeof tapZooKeeper>>;

  async function ask(address, use) {
    const client = tcpDial("test")(address);
    return use(client).finally(() => client.close());
  }
  const call = (id, api, request) =>
    ask(parseAddress(cluster.broker(id).address), (client) => client.call(api, request));
  const succeeds = async (api, request) => {
    const response = await call(1, api, request);
    const codes = Object.values(response)
      .filter(Array.isArray)
      .flat()
      .map(({ errorCode }) => errorCode);
    assert.deepEqual(codes, [0], api.name);
  };
  const setConfig = (resourceType, resourceName, name, value) =>
    succeeds(AlterConfigs, { resources: [{ resourceType, resourceName, configs: [{ name, value }] }] });
  const sourceOn = async (resource, key) => (await cluster.admin.describeConfigs(resource))[key]?.source;

  before(async () => {
    cluster = await kafka.cluster({
      brokers: 2,
      secondListener: "INTERNAL",
      properties: SHARED,
      brokerProperties: { 2: { "password.encoder.cipher.algorithm": GCM } },
    });
    // Its claim must outlast a restart on a busy machine.
    controllers = await kafka.controllers(cluster, {
      count: 1,
      overrides: { "zookeeper.session.timeout.ms": "30000" },
    });
    tap = await tapZooKeeper(cluster.zookeeper.port);
    const quorum = readProperties(controllers.nodes[0].file);
    const flagged = (broker) => {
      const properties = new Map(readProperties(broker.configFile))
        .set("zookeeper.connect", tap.hostPort)
        .set("zookeeper.metadata.migration.enable", "true")
        .set("controller.quorum.voters", quorum.get("controller.quorum.voters"))
        .set("controller.listener.names", "CONTROLLER")
        .set("listener.security.protocol.map", "PLAINTEXT:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT");
      return cluster.workspace.writeProperties(`${broker.name}/flagged.properties`, properties);
    };
    await Promise.all(cluster.brokers.map((broker) => broker.kill()));
    bridge = await BridgeProbe.open(cluster, controllers);
    await waitFor("their sessions to end", async () => (await bridge.zookeeper.children("/brokers/ids")).length === 0);
    await Promise.all(cluster.brokers.map((broker) => broker.start({ configFile: flagged(broker) })));
    await bridge.start();
    tap.writes.length = 0;
  });
  after(() => {
    tap?.close();
    return bridge?.close();
  });

  it("register with the quorum, and still count as legacy", async () => {
    for (const broker of cluster.brokers)
      await broker.process.waitForLog("its registration", /Successfully registered broker/);
    const { phase, brokers } = await bridge.status();
    assert.deepEqual(
      [phase, brokers.map(({ kind, alive }) => [kind, alive])],
      ["bridged", Array(2).fill(["legacy", true])],
    );
    assert.equal((await bridge.zookeeper.get("/controller")).ephemeral, true);
  });

  it("forward every change, so that only the active controller writes to ZooKeeper", async () => {
    await succeeds(CreateTopics, { topics: [{ name: "orders", numPartitions: 1, replicationFactor: 2 }] });
    await cluster.admin.send("auto-created", "hello");
    await setConfig(2, "orders", "retention.ms", "5000");
    await setConfig(4, "", "log.cleaner.threads", "2");
    const acl = {
      resourceType: 2,
      resourceName: "orders",
      principal: "User:a",
      host: "*",
      operation: 3,
      permissionType: 3,
    };
    await succeeds(CreateAcls, { creations: [{ ...acl, resourcePatternType: 4 }] });
    const entity = [{ entityType: "user", entityName: "CN=a,O=b" }];
    await succeeds(AlterClientQuotas, { entries: [{ entity, ops: [{ key: "producer_byte_rate", value: 1024 }] }] });

    // Each broker answers these from what it has read in ZooKeeper.
    const anyAcl = {
      resourceTypeFilter: 1,
      resourceNameFilter: null,
      patternTypeFilter: 1,
      principalFilter: null,
      hostFilter: null,
      operation: 1,
      permissionType: 1,
    };
    const aclsOn = async (id) => (await call(id, DescribeAcls, anyAcl)).resources.length;
    await waitFor("the ACL", async () => (await aclsOn(2)) === 1);
    const [quota] = (await call(2, DescribeClientQuotas, { components: [] })).entries;
    assert.deepEqual([quota.entity, quota.values], [entity, [{ key: "producer_byte_rate", value: 1024 }]]);
    assert.equal(await sourceOn({ topic: "orders" }, "retention.ms"), "DYNAMIC_TOPIC_CONFIG");
    await succeeds(DeleteAcls, { filters: [anyAcl] });
    await waitFor("the ACL to go", async () => (await aclsOn(2)) === 0);

    assert.deepEqual([tap.writes, (await bridge.status()).directWrites], [[], 0]);
    await bridge.storesAgree();
  });

  for (const [id, cipher] of [
    [1, "AES/CBC/PKCS5Padding"],
    [2, GCM],
  ]) {
    it(`can decrypt a password that the controller stored with ${cipher}`, async () => {
      await controllers.nodes[0].restart({ "password.encoder.cipher.algorithm": cipher });
      await bridge.storesAgree();
      const key = "listener.name.plaintext.ssl.key.password";
      const resources = [{ resourceType: 4, resourceName: String(id), configs: [{ name: key, value: "hünter2" }] }];
      assert.equal((await call(id, AlterConfigs, { resources })).responses[0].errorCode, 0);
      assert.ok((await bridge.json(`/config/brokers/${id}`)).config[key].includes(`cipherAlgorithm:${cipher}`));
      await waitFor(
        "the broker to apply it",
        async () => (await sourceOn({ broker: id }, key)) === "DYNAMIC_BROKER_CONFIG",
      );
      assert.deepEqual(tap.writes, []);
    });
  }

  it("still write IncrementalAlterConfigs themselves, which is adopted and counted", async () => {
    await cluster.admin.alterConfigs({ broker: 2 }, { "log.cleaner.threads": "1" });
    assert.match(tap.writes.join(), /\/config\/brokers\/2/);
    await bridge.until("the adoption", ({ directWrites }) => directWrites === 1);
    await bridge.storesAgree();
  });

  it("are the only ones who may speak for a client: the gateway takes no Envelope on the clients' listener", async () => {
    const { controller, brokers } = await cluster.admin.describeCluster();
    const versions = await ask(
      brokers.find(({ id }) => id === controller),
      (client) => client.versions(10_000),
    );
    assert.deepEqual([versions.has(CreateAcls.key), versions.has(Envelope.key)], [true, false]);
  });

  it("get a first SCRAM user while a stock broker runs beside them, and are handed back", async () => {
    const broker = cluster.broker(2);
    const legacy = { release: broker.release, configFile: broker.configFile };
    await broker.stop();
    const configFile = await controllers.migrateBroker(broker, "kafka");
    await broker.start({ release: "4.2.1", configFile });
    await cluster.admin.waitForFullIsrs();

    tap.writes.length = 0;
    const credential = { mechanism: 1, iterations: 4096, salt: Buffer.from("salt"), saltedPassword: Buffer.from("pw") };
    await succeeds(AlterUserScramCredentials, { upsertions: [{ name: "CN=a,O=b", ...credential }] });
    for (const id of [1, 2]) {
      const describe = async () => (await call(id, DescribeUserScramCredentials, { users: null })).results[0];
      const { user, credentialInfos } = await waitFor(`broker ${id} to know the user`, describe);
      assert.deepEqual([user, credentialInfos], ["CN=a,O=b", [{ mechanism: 1, iterations: 4096 }]]);
    }
    await cluster.admin.createTopic("after", {
      assignment: [
        [1, 2],
        [2, 1],
      ],
    });
    for (const partition of [0, 1]) await cluster.admin.send("after", "replicated at the new level", partition);
    await cluster.admin.waitForFullIsrs();
    assert.deepEqual(tap.writes, []);
    await bridge.storesAgree();

    await broker.restart(legacy);
    await cluster.admin.waitForFullIsrs();
    await bridge.rollback();
    await bridge.controllerIs("a broker", (id) => id <= 2);
    await setConfig(2, "orders", "retention.ms", "7000");
  });
});
