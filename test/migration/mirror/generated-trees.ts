// Znode trees as Kafka could have left them. The formats are spelled out here again, apart from the code under test.

import fc from "fast-check";
import { seededRandom } from "../../../src/base/random.ts";
import { passwords } from "../../support/tree-bridge.ts";
import { BARE_TREE, withParents } from "../../support/znodes.ts";

const json = JSON.stringify;
const entity = (config) => json({ version: 1, config });
const escaped = (name) =>
  encodeURIComponent(name).replace(/[!~*'()]/g, (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`);
const some = (item, maxLength = 4) => fc.array(item, { maxLength });
const base64 = (length) =>
  fc.uint8Array({ minLength: length, maxLength: length }).map((b) => Buffer.from(b).toString("base64"));
const optionalKeys = (shape) => fc.record(shape, { requiredKeys: [], noNullPrototype: true });

const name = fc.oneof(
  fc.constantFrom("<default>", "*", "CN=a,O=b", "a b+c", "100%", "x/clients/y", "__proto__", "é😀"),
  fc.string({ unit: "grapheme", minLength: 1, maxLength: 6 }).filter((text) => !/^\.\.?$/.test(text)),
);
const nameOrDefault = fc.oneof(name.map(escaped), fc.constant("<default>"));
const text = fc.string({ unit: "grapheme", maxLength: 12 });

const partition = fc.shuffledSubarray([1, 2, 3, 1001], { minLength: 1 }).chain((replicas) =>
  fc.record({
    replicas: fc.constant(replicas),
    isMoving: replicas.length > 2 ? fc.boolean() : fc.constant(false),
    state: fc.option(
      fc.record({
        isr: fc.shuffledSubarray(replicas, { minLength: 1 }),
        isLed: fc.boolean(),
        leaderEpoch: fc.nat(),
        version: fc.nat(4),
        isRecovering: fc.boolean(),
      }),
    ),
  }),
);

const topic = fc
  .record({
    name: fc.stringMatching(/^[a-z_][a-z0-9._-]{0,8}$/),
    hasId: fc.boolean(),
    isDoomed: fc.nat(5).map((roll) => roll === 0),
    partitions: fc.array(partition, { minLength: 1, maxLength: 4 }),
    config: optionalKeys({ "retention.ms": fc.nat().map(String), "message.format.version": text, "x.y": text }),
  })
  .map(({ name, hasId, isDoomed, partitions, config }) => {
    const path = `/brokers/topics/${name}`;
    const moves = (pick) =>
      Object.fromEntries(partitions.flatMap((p, index) => (p.isMoving ? [[index, [p.replicas.at(pick)]]] : [])));
    const topic = {
      version: hasId ? 3 : 2,
      topic_id: hasId ? Buffer.from(name.padEnd(16, "#")).toString("base64url") : undefined,
      partitions: { ...partitions.map(({ replicas }) => replicas) },
      adding_replicas: moves(0),
      removing_replicas: moves(-1),
    };
    const states = partitions.flatMap(({ state }, index) => {
      if (!state) return [];
      const { isr, isLed, leaderEpoch, version, isRecovering } = state;
      const data = { version: 1, controller_epoch: 1, leader: isLed ? isr[0] : -1, leader_epoch: leaderEpoch, isr };
      const recovery = isRecovering ? { leader_recovery_state: 1 } : {};
      return [[`${path}/partitions/${index}/state`, json({ ...data, ...recovery }), version]];
    });
    const deletion = isDoomed ? [[`/admin/delete_topics/${name}`, ""]] : [];
    return [[path, json(topic)], [`/config/topics/${name}`, entity(config)], ...states, ...deletion];
  });

const rate = fc.oneof(fc.nat().map(String), fc.constant("9223372036854775807"));
const quotas = {
  producer_byte_rate: rate,
  consumer_byte_rate: rate,
  request_percentage: fc.constantFrom("25.0", "0.5", "1.0E-4", "200"),
};
const credential = (bytes) =>
  fc
    .tuple(base64(20), base64(bytes), base64(bytes), fc.integer({ min: 4096, max: 16_384 }))
    .map(
      ([salt, stored, server, count]) => `salt=${salt},stored_key=${stored},server_key=${server},iterations=${count}`,
    );
const user = optionalKeys({ ...quotas, "SCRAM-SHA-256": credential(32), "SCRAM-SHA-512": credential(64) });
const client = fc.oneof(
  fc.tuple(
    name.map((text) => `users/${escaped(text)}`),
    user,
  ),
  fc.tuple(
    nameOrDefault.map((text) => `clients/${text}`),
    optionalKeys(quotas),
  ),
  fc.tuple(
    fc.tuple(nameOrDefault, nameOrDefault).map(([a, b]) => `users/${a}/clients/${b}`),
    optionalKeys(quotas),
  ),
  fc.tuple(fc.constant("users/<default>"), optionalKeys(quotas)),
  fc.tuple(
    fc.constantFrom("ips/192.0.2.1", "ips/2001:db8::1", "ips/<default>"),
    optionalKeys({ connection_creation_rate: fc.nat(1000).map(String) }),
  ),
);
const broker = fc.oneof(
  fc.tuple(fc.constant("brokers/<default>"), optionalKeys({ "log.retention.ms": rate, "plug.in": text })),
  fc.tuple(
    fc.constantFrom("brokers/1", "brokers/1001"),
    optionalKeys({
      "num.io.threads": fc.nat(9).map(String),
      "listener.name.a.ssl.key.password": text.map((plain) => passwords.encrypt("1", plain, seededRandom(1))),
    }),
  ),
);
const config = fc.oneof(client, client, broker).map(([path, config]) => [`/config/${path}`, entity(config)]);

const principal = fc.oneof(
  fc.constant("User:*"),
  name.map((text) => `User:${text}`),
);
const acl = fc.record({
  principal,
  host: fc.constantFrom("*", "192.0.2.1"),
  operation: fc.constantFrom("Read", "All", "ClusterAction", "DescribeConfigs", "IdempotentWrite", "CreateTokens"),
  permissionType: fc.constantFrom("Allow", "Deny"),
});
const resource = fc
  .tuple(
    fc.constantFrom("/kafka-acl", "/kafka-acl-extended/prefixed"),
    fc.constantFrom("Topic", "Group", "Cluster", "TransactionalId", "DelegationToken", "User"),
    fc.constantFrom("*", "orders", "User:dave", "a b%2F", "é"),
    fc.uniqueArray(acl, { minLength: 1, maxLength: 4, selector: json }),
  )
  .map(([root, type, name, acls]) => [`${root}/${type}/${name}`, json({ version: 1, acls })]);

const token = fc
  .tuple(
    fc.uuid(),
    principal,
    fc.option(principal),
    some(principal),
    fc.constantFrom("1798797063999", "9223372036854775807"),
  )
  .map(([tokenId, owner, requester, renewers, maxTimestamp]) => {
    const identity = requester ? { version: 3, tokenRequester: escaped(requester) } : { version: 1 };
    const token = { ...identity, tokenId, owner: escaped(owner), renewers: renewers.map(escaped) };
    const times = `"issueTimestamp":1,"expiryTimestamp":2,"maxTimestamp":${maxTimestamp}}`;
    return [`/delegation_token/tokens/${tokenId}`, `${json(token).slice(0, -1)},${times}`];
  });

const producerIds = fc.nat().map((block) => {
  const range = { block_start: String(block * 1000), block_end: String(block * 1000 + 999) };
  return ["/latest_producer_id_block", json({ version: 1, broker: 1, ...range })];
});

/** Parents first. */
export const trees = fc
  .tuple(
    fc.uniqueArray(topic, { maxLength: 5, selector: ([[path]]) => path }).map((topics) => topics.flat()),
    some(config, 10),
    some(resource, 5),
    some(token, 2),
    some(producerIds, 1),
  )
  .map((parts) => {
    const znodes = [...BARE_TREE, ...parts.flat()];
    const versions = new Map(znodes.map(([path, , version]) => [path, version]));
    return Array.from(withParents(znodes), ([path, data]) => ({ path, data, version: versions.get(path) }));
  });
