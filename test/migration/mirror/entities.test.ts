import assert from "node:assert/strict";
import { purgeNotices } from "../../../migration/mirror/notices.ts";
import { finalizeObstacle, upgradeObstacle } from "../../../migration/phases/guards.ts";
import { systemRandom } from "../../../src/base/random.ts";
import { randomUuid } from "../../../src/base/uuid.ts";
import { quotaKeyOf } from "../../../src/metadata/access.ts";
import {
  aclRecord,
  credentialRecord,
  quotaRecord,
  removeAclRecord,
  removeTokenRecord,
  tokenRecord,
} from "../../../src/metadata/access-records.ts";
import { metadataLevelRecord, noteRecord, registerBrokerRecord } from "../../../src/metadata/build-records.ts";
import { metadataLevelOf } from "../../../src/metadata/image.ts";
import { describeWithKafka } from "../../support/kafka.ts";
import { passwords, treeBridgePerTest } from "../../support/tree-bridge.ts";
import { waitFor } from "../../support/wait.ts";
import { readTree } from "../../support/znodes.ts";

const config = (config) => ({ version: 1, config });
const scram = (salt) => `salt=${salt},stored_key=a2V5,server_key=a2V5,iterations=4096`;
const credential = {
  salt: Buffer.from("new"),
  storedKey: Buffer.from("key"),
  serverKey: Buffer.from("key"),
  iterations: 4096,
};
const entry = (principal) => ({ principal, permissionType: "Allow", host: "*", operation: "Read" });
const acls = (...principals) => ({ version: 1, acls: principals.map(entry) });
const allow = (principal, pattern = {}) => {
  const acl = { resourceType: 2, resourceName: "orders", patternType: 3, host: "*", operation: 3, permissionType: 3 };
  return aclRecord({ ...acl, principal, ...pattern }, randomUuid(systemRandom));
};
const brokerConfig = (name, value) => ({ type: "Config", resourceType: 4, resourceName: "1", name, value });
const TOPIC = { version: 3, topic_id: "b3JkZXJzLW9yZGVycy0xMg", partitions: { 0: [7] } };
const PASSWORD_KEY = "listener.name.a.ssl.key.password";

describeWithKafka("configs, ACLs, quotas, credentials and tokens while bridged", (kafka) => {
  const start = treeBridgePerTest(kafka);

  async function bridged(znodes = {}) {
    const { bridge, tool } = await start(znodes);
    bridge.begin();
    await bridge.untilBridged();
    await bridge.term.acting.adoption.compareAll();
    const announce = (path) => tool.announce("/config/changes/config_change_", { version: 2, entity_path: path });
    const writeConfig = async (path, values) => {
      await tool.write(`/config/${path}`, config(values));
      await announce(path);
    };
    const notices = async (queue) => [...(await readTree(tool.zookeeper, queue)).values()].map(({ data }) => data);
    return { bridge, tool, writeConfig, notices };
  }

  it("mirrors a credential for a user with a quota and for one without, and neither erases the other", async () => {
    const { bridge, tool, notices } = await bridged({
      "/config/users/CN%3Da%2CO%3Db": config({ "SCRAM-SHA-256": scram("b2xk"), request_percentage: "25.0" }),
    });
    await bridge.change(credentialRecord("CN=a,O=b", 1, credential), credentialRecord("b*", 2, credential));
    const stored = async (name) => (await tool.json(`/config/users/${name}`)).config;
    assert.deepEqual(await stored("CN%3Da%2CO%3Db"), { "SCRAM-SHA-256": scram("bmV3"), request_percentage: "25.0" });
    assert.deepEqual(await stored("b%2A"), { "SCRAM-SHA-512": scram("bmV3") });

    await bridge.change(quotaRecord({ user: "b*" }, "producer_byte_rate", 1e21), credentialRecord("CN=a,O=b", 1));
    assert.deepEqual(await stored("CN%3Da%2CO%3Db"), { request_percentage: "25.0" });
    assert.deepEqual(await stored("b%2A"), {
      "SCRAM-SHA-512": scram("bmV3"),
      producer_byte_rate: "9223372036854775807",
    });
    assert.equal((await notices("/config/changes")).filter((text) => text.includes('"users/b%2A"')).length, 2);
  });

  it("stores a broker's password encrypted, and adopts one that the broker has stored", async () => {
    const { bridge, tool, writeConfig } = await bridged();
    await bridge.change(brokerConfig(PASSWORD_KEY, "hunter2"));
    const stored = (await tool.json("/config/brokers/1")).config[PASSWORD_KEY];
    assert.deepEqual([stored.includes("hunter2"), passwords.decrypt("1", stored)], [false, "hunter2"]);

    await writeConfig("brokers/1", { [PASSWORD_KEY]: passwords.encrypt("1", "hunter3", systemRandom) });
    await waitFor("the adoption", () => bridge.image.brokerConfigs.get("1").get(PASSWORD_KEY) === "hunter3");
  });

  it("writes ACLs and tokens with the notices that brokers follow, and takes their znodes away with them", async () => {
    const { bridge, tool, notices } = await bridged();
    const times = { issueTimestamp: 1n, expirationTimestamp: 2n, maxTimestamp: 3n };
    const literal = allow("User:*", { resourceType: 5, resourceName: "*" });
    const prefixed = allow("User:a", { patternType: 4 });
    await bridge.change(metadataLevelRecord(17));
    await bridge.change(
      literal,
      prefixed,
      tokenRecord({ tokenId: "t", owner: "User:a", requester: "User:a", renewers: [], ...times }),
    );
    const paths = [
      "/kafka-acl/TransactionalId/*",
      "/kafka-acl-extended/prefixed/Topic/orders",
      "/delegation_token/tokens/t",
    ];
    const [first, second, token] = await Promise.all(paths.map((path) => tool.json(path)));
    assert.deepEqual([first, second, token.version, token.owner], [acls("User:*"), acls("User:a"), 1, "User%3Aa"]);
    assert.deepEqual(await notices("/kafka-acl-changes"), ["TRANSACTIONAL_ID:*"]);
    assert.deepEqual(await notices("/kafka-acl-extended-changes"), [
      '{"version":1,"resourceType":"TOPIC","name":"orders","patternType":"PREFIXED"}',
    ]);

    await bridge.change(removeAclRecord(literal), removeAclRecord(prefixed), removeTokenRecord("t"));
    assert.deepEqual(await tool.zookeeper.getMany(paths), [undefined, undefined, undefined]);
    assert.deepEqual(await notices("/delegation_token/token_changes"), ["t", "t"]);
    assert.equal(bridge.term.directWrites, 0);
  });

  it("keeps an ACL that a broker adds between the push's read and its write", async () => {
    const { bridge, tool } = await bridged({ "/kafka-acl/Topic/orders": acls("User:old") });
    bridge.intercept = async ({ method, args: [operations] }, proceed) => {
      if (method === "multi" && operations.some(({ path }) => path.startsWith("/kafka-acl/"))) {
        bridge.intercept = undefined;
        await tool.write("/kafka-acl/Topic/orders", acls("User:old", "User:theirs"));
      }
      return proceed();
    };
    await bridge.change(allow("User:ours"), removeAclRecord([...bridge.image.access.acls.values()][0]));
    assert.deepEqual(await tool.json("/kafka-acl/Topic/orders"), acls("User:theirs", "User:ours"));
    await waitFor("the adoption", () => bridge.image.access.acls.size === 2);
    assert.deepEqual(await bridge.differences(), []);
  });

  it("does not adopt back an ACL whose removal is decided while the znode is being read", async () => {
    const { bridge, tool } = await bridged({ "/kafka-acl/Topic/orders": acls("User:revoked") });
    let removal: Promise<void>;
    bridge.intercept = async ({ method, args: [paths] }, proceed) => {
      const result = await proceed();
      if (method === "getMany" && paths[0] === "/kafka-acl/Topic/orders") {
        removal ??= bridge.change(removeAclRecord([...bridge.image.access.acls.values()][0]));
      }
      return result;
    };
    await tool.announce("/kafka-acl-changes/acl_changes_", "TOPIC:orders");
    await waitFor("the removal", () => removal?.then(() => true));
    assert.deepEqual([bridge.image.access.acls.size, await tool.json("/kafka-acl/Topic/orders")], [0, undefined]);
  });

  // The periodic comparison is a minute away, so only a watch can make these pass.
  it("adopts and counts each kind of write that bypasses the controller, as soon as it is announced", async () => {
    const { bridge, tool, writeConfig } = await bridged({ "/brokers/topics/orders": TOPIC });
    const quota = (entity) => bridge.image.access.quotas.get(quotaKeyOf(entity));
    const writeAcls = async (path, value, queue, notice) => {
      await (value ? tool.write(path, value) : tool.remove(path));
      await tool.announce(`${queue}/acl_changes_`, notice);
    };
    const writeToken = async () => {
      const times = { issueTimestamp: 1, expiryTimestamp: 2 ** 50, maxTimestamp: 2 ** 50 };
      await tool.write("/delegation_token/tokens/t", {
        version: 1,
        tokenId: "t",
        owner: "User%3Aa",
        renewers: [],
        ...times,
      });
      await tool.announce("/delegation_token/token_changes/token_change_", "t");
    };
    const prefixed = { version: 1, resourceType: "GROUP", name: "g", patternType: "PREFIXED" };
    const block = { version: 1, broker: 7, block_start: "0", block_end: "999" };
    const writes = [
      [
        () => tool.write("/brokers/topics/auto", { version: 2, partitions: { 0: [7] } }),
        ({ topics }) => topics.has("auto"),
      ],
      [() => writeConfig("topics/orders", { a: "b" }), ({ topics }) => topics.get("orders").config.has("a")],
      [() => writeConfig("brokers/<default>", { a: "b" }), ({ brokerConfigs }) => brokerConfigs.has("")],
      [
        () => writeConfig("users/a%20b/clients/<default>", { request_percentage: "1.0" }),
        () => quota({ user: "a b", clientId: null }),
      ],
      [() => writeConfig("ips/2001:db8::1", { connection_creation_rate: "5" }), () => quota({ ip: "2001:db8::1" })],
      [() => writeConfig("users/a", { "SCRAM-SHA-512": scram("b2xk") }), ({ access }) => access.credentials.has("a")],
      [() => writeConfig("users/a", {}), ({ access }) => !access.credentials.has("a")],
      [
        () => writeAcls("/kafka-acl/User/User:b", acls("User:a"), "/kafka-acl-changes", "USER:User:b"),
        ({ access }) => access.acls.size === 1,
      ],
      [
        () =>
          writeAcls("/kafka-acl-extended/prefixed/Group/g", acls("User:a"), "/kafka-acl-extended-changes", prefixed),
        ({ access }) => access.acls.size === 2,
      ],
      [
        () => writeAcls("/kafka-acl/User/User:b", undefined, "/kafka-acl-changes", "USER:User:b"),
        ({ access }) => access.acls.size === 1,
      ],
      [writeToken, ({ access }) => access.tokens.has("t")],
      [() => tool.write("/latest_producer_id_block", block), ({ nextProducerId }) => nextProducerId === 1000n],
      [
        () => tool.write("/brokers/topics/orders", { ...TOPIC, partitions: { 0: [7], 1: [7] } }),
        ({ topics }) => topics.get("orders").partitions.size === 2,
      ],
      [
        () => tool.announce("/log_dir_event_notification/log_dir_event_", { version: 1, broker: 7, event: 1 }),
        async () => (await tool.zookeeper.children("/log_dir_event_notification")).length === 0,
      ],
      [() => tool.write("/admin/delete_topics/auto"), ({ topics }) => !topics.has("auto")],
    ];
    for (const [at, [write, isAdopted]] of writes.entries()) {
      await write();
      await waitFor(`write ${at} to be adopted`, () => isAdopted(bridge.image));
      await waitFor(`write ${at} to be counted`, () => bridge.term.directWrites === at + 1);
    }
    assert.equal(metadataLevelOf(bridge.image), 17);
    assert.deepEqual(await bridge.differences(), []);
  });

  it("gives a topic back the id that an old tool left out when it added a partition", async () => {
    const { bridge, tool } = await bridged({ "/brokers/topics/orders": TOPIC });
    await tool.write("/brokers/topics/orders", { version: 1, partitions: { 0: [7], 1: [7] } });
    await waitFor("the partition", () => bridge.image.topics.get("orders").partitions.size === 2);
    assert.equal((await tool.json("/brokers/topics/orders")).topic_id, TOPIC.topic_id);
  });

  it("shows no secret in a difference, and finds what nothing announced", async () => {
    const { bridge, tool } = await bridged({ "/config/users/a": config({ "SCRAM-SHA-256": scram("b2xk") }) });
    await tool.write("/config/users/a", config({ "SCRAM-SHA-256": scram("bmV3"), request_percentage: "2.50" }));
    const password = passwords.encrypt("1", "hunter2", systemRandom);
    await tool.write("/config/brokers/1", config({ [PASSWORD_KEY]: password, "plug.in": "hunter2" }));
    await tool.write("/kafka-acl/Topic/orders", acls("User:a"));
    assert.deepEqual((await bridge.differences()).map(Object.values), [
      ["/config/brokers/1", `a secret ${PASSWORD_KEY}`, `no ${PASSWORD_KEY}`],
      ["/config/brokers/1", "a secret plug.in", "no plug.in"],
      ["/config/users/a", "a secret SCRAM-SHA-256", "a different one"],
      ["/config/users/a", "request_percentage=2.5", "no request_percentage"],
      ["/kafka-acl/Topic/orders", "the ACL Allow User:a Read from *", "no ACL Allow User:a Read from *"],
    ]);

    await tool.announce("/config/changes/config_change_", "a notice that cannot be read");
    await waitFor("the whole comparison", async () => (await bridge.differences()).length === 0);
  });

  it("names a znode that it cannot read, keeps what the log had, and goes on with everything else", async () => {
    const { bridge, tool } = await bridged({ "/kafka-acl/Topic/orders": acls("User:a") });
    await tool.write("/kafka-acl/Topic/orders", acls("User:a", "no-type"));
    await tool.announce("/kafka-acl-changes/acl_changes_", "TOPIC:orders");
    const named = /\/kafka-acl\/Topic\/orders cannot be read: acls.1.principal/;
    assert.match((await waitFor("the problem", () => upgradeObstacle(bridge.term))).message, named);
    assert.equal((await bridge.differences())[0].path, "/kafka-acl/Topic/orders");
    await assert.rejects(bridge.change(allow("User:b")), named);
    await bridge.change(allow("User:b", { resourceName: "other" }));
    assert.equal(bridge.image.access.acls.size, 2);

    await tool.write("/kafka-acl/Topic/orders", acls("User:a"));
    await waitFor(
      "the repair to be seen",
      () => !upgradeObstacle(bridge.term) && !finalizeObstacle(bridge.term, false),
    );
  });

  it("refuses what ZooKeeper could not hold or a legacy broker could not read, and splits what is only large", async () => {
    const { bridge, tool } = await bridged();
    const many = (resourceName) =>
      Array.from({ length: 20 }, (_, at) => allow(`User:${at}${"x".repeat(30_000)}`, { resourceName }));
    for (const [records, reason] of [
      [[allow("User:a", { resourceName: "a/b" })], /slash/],
      [[allow("User:a", { resourceName: ".." })], /no such name/],
      [[allow("User:a", { resourceName: "a\u0001" })], /no such name/],
      [[allow("User:a", { resourceName: "😀" })], /no such name/],
      [[allow("no-type")], /Type:name/],
      [[quotaRecord({ user: "a", clientId: "" }, "request_percentage", 1)], /no such name/],
      [[metadataLevelRecord(21)], /stays at or below 17/],
    ]) {
      await assert.rejects(bridge.change(...records), reason);
    }
    const epoch = await tool.json("/controller_epoch");
    await Promise.all(["a", "b", "c"].map((name) => bridge.change(...many(name))));
    const more = many("a").map((record) => ({ ...record, host: "192.0.2.1" }));
    await assert.rejects(bridge.change(...more), /Topic\/a.*larger than 800000 bytes/);
    assert.deepEqual([await tool.json("/controller_epoch"), await bridge.differences()], [epoch, []]);
  });

  it("leaves a credential unadopted while a stock broker could not replicate at the level that it needs", async () => {
    const { bridge, writeConfig } = await bridged({ "/brokers/topics/orders": TOPIC });
    const features = [{ name: "metadata.version", minSupportedVersion: 7, maxSupportedVersion: 25 }];
    await bridge.change(
      registerBrokerRecord({ ...bridge.image.brokers.get(7), id: 1, vouched: false, features }),
      noteRecord("release/7", "3.3"),
    );
    await writeConfig("users/a", { "SCRAM-SHA-256": scram("b2xk"), request_percentage: "1" });
    await waitFor("the quota", () => bridge.image.access.quotas.size === 1);
    assert.match(bridge.term.acting.adoption.entities.waiting.get("/config/users/a"), /broker 1 could not .* broker 7/);
    assert.deepEqual([metadataLevelOf(bridge.image), (await bridge.differences()).length], [8, 1]);

    await bridge.change(noteRecord("release/7", "3.5 to 3.9"));
    await waitFor("the credential", () => bridge.image.access.credentials.has("a"));
    assert.equal(metadataLevelOf(bridge.image), 17);
  });

  it("removes notices once brokers would, and no sooner", async () => {
    const { bridge, notices } = await bridged();
    await bridge.change(allow("User:a"));
    const { claim } = bridge.term.acting;
    const purgeAfter = (minutes) =>
      purgeNotices({ claim, leadership: { context: { clock: { wallMs: () => Date.now() + minutes * 60_000 } } } });
    await purgeAfter(14);
    assert.deepEqual(await notices("/kafka-acl-changes"), ["TOPIC:orders"]);
    await purgeAfter(16);
    assert.deepEqual(await notices("/kafka-acl-changes"), []);
  });
});
