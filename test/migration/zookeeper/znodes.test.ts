import assert from "node:assert/strict";
import { MalformedZnode } from "../../../migration/zookeeper/json.ts";
import * as znodes from "../../../migration/zookeeper/znodes.ts";
import { fixtureTree } from "../../support/znodes.ts";

const json = (value) => Buffer.from(JSON.stringify(value));
const parse = (data) => JSON.parse(data.toString());

/** For each kind of znode: decodes it, and encodes it again with what decoding leaves out. */
const ROUND_TRIPS = [
  [/^\/brokers\/topics\/(?!moving$)[^/]+$/, (path, data) => znodes.encodeTopic(znodes.decodeTopic(path, data))],
  [
    /\/state$/,
    (path, data) => znodes.encodePartitionState(znodes.decodePartitionState(path, data), parse(data).controller_epoch),
  ],
  [/^\/config\/(?!changes)/, (path, data) => znodes.encodeConfig(znodes.decodeConfig(path, data))],
  [/^\/config\/changes\//, (path, data) => znodes.encodeConfigChange(znodes.decodeConfigChange(path, data))],
  [/^\/controller_epoch$/, (path, data) => znodes.encodeControllerEpoch(znodes.decodeControllerEpoch(path, data))],
  [
    /^\/latest_producer_id_block$/,
    (path, data) =>
      znodes.encodeProducerIdBlock(parse(data).broker, znodes.decodeProducerIdBlock(path, data) - 1000n, 1000),
  ],
] as const;

describe("znode formats", () => {
  for (const release of ["2.8.2", "3.3.2", "3.9.1"] as const) {
    it(`writes back what Kafka ${release} wrote`, () => {
      const tree = [...fixtureTree(release)].filter(([, data]) => data.length > 0);
      for (const [pattern, roundTrip] of ROUND_TRIPS) {
        const matching = tree.filter(([path]) => pattern.test(path));
        assert.ok(matching.length > 0, `the tree has ${pattern}`);
        for (const [path, data] of matching) assert.deepEqual(parse(roundTrip(path, data)), parse(data), path);
      }
    });
  }

  const decodeFixture = (release, path, decode) => decode(path, fixtureTree(release).get(path));

  it("reads a broker's listeners and rack", () => {
    assert.deepEqual(decodeFixture("3.9.1", "/brokers/ids/1", znodes.decodeBroker), {
      endpoints: [
        { name: "PLAINTEXT", host: "127.0.0.1", port: 23091, securityProtocol: 0 },
        { name: "CLIENT", host: "127.0.0.1", port: 23191, securityProtocol: 2 },
      ],
      rack: null,
    });
    assert.deepEqual(znodes.decodeBroker("/b", json({ version: 3, endpoints: ["SSL://[::1]:9093"], rack: "r1" })), {
      endpoints: [{ name: "SSL", host: "::1", port: 9093, securityProtocol: 1 }],
      rack: "r1",
    });
  });

  it("reads a topic that has no id and is being reassigned", () => {
    assert.deepEqual(decodeFixture("2.8.2", "/brokers/topics/moving", znodes.decodeTopic), {
      topicId: undefined,
      assignment: [
        [2, 3, 1],
        [2, 1],
      ],
      reassignments: new Map([[0, { adding: [3], removing: [1] }]]),
    });
  });

  it("orders partitions by number, in the oldest topic format too", () => {
    const topic = znodes.decodeTopic("/t", Buffer.from('{"version":1,"partitions":{"2":[3],"0":[1],"1":[2]}}'));
    assert.deepEqual(topic, { topicId: undefined, assignment: [[1], [2], [3]], reassignments: new Map() });
  });

  it("keeps the recovery state only while a leader recovers", () => {
    const state = { leader: 1, leaderEpoch: 4, isr: [1], recovering: true };
    assert.equal(parse(znodes.encodePartitionState(state, 7)).leader_recovery_state, 1);
    assert.deepEqual(znodes.decodePartitionState("/s", znodes.encodePartitionState(state, 7)), state);
  });

  it("reads both controller formats, and writes the one without a KRaft epoch", () => {
    assert.equal(decodeFixture("3.9.1", "/controller", znodes.decodeController), 2);
    const written = znodes.encodeController(3000, 1234);
    assert.deepEqual(parse(written), { version: 1, brokerid: 3000, timestamp: "1234" });
    assert.equal(znodes.decodeController("/controller", written), 3000);
  });

  it("reads the cluster id and an old change notification", () => {
    assert.equal(decodeFixture("3.9.1", "/cluster/id", znodes.decodeClusterId), "gM-8d-YyQLyzmdXArhjAAQ");
    const notice = json({ version: 1, entity_type: "topics", entity_name: "orders" });
    assert.equal(znodes.decodeConfigChange("/c", notice), "topics/orders");
  });

  it("reads a znode without data as no settings and no producer ids", () => {
    assert.deepEqual(znodes.decodeConfig("/c", Buffer.alloc(0)), new Map());
    assert.equal(znodes.decodeProducerIdBlock("/p", Buffer.alloc(0)), 0n);
  });

  it("keeps producer ids above 2^53 exact", () => {
    const block = znodes.encodeProducerIdBlock(1, 2n ** 60n + 1n, 1000);
    assert.equal(znodes.decodeProducerIdBlock("/p", block), 2n ** 60n + 1001n);
  });

  it("names the path and the problem of a malformed znode, and never its data", () => {
    for (const [decode, text, problem] of [
      [znodes.decodeTopic, "", /no data/],
      [znodes.decodeTopic, '{"partitions":{"0":[1],"2":[1]}}', /partition 1 is missing/],
      [znodes.decodeTopic, '{"partitions":{"0":[]}}', /partition 0 has no replicas/],
      [znodes.decodeTopic, '{"topic_id":"hunter2"}', /topic_id/],
      [znodes.decodePartitionState, '{"leader":1,"leader_epoch":0,"isr":["hunter2"]}', /isr\.0/],
      [znodes.decodeConfig, '{"config":{"password":hunter2}}', /not JSON/],
      [znodes.decodeConfig, '{"config":{"retention.ms":5}}', /config\.retention\.ms/],
      [znodes.decodeBroker, '{"endpoints":["hunter2"]}', /endpoints\.0/],
      [znodes.decodeBroker, '{"endpoints":["INNER://h:1"]}', /INNER has no known security protocol/],
      [znodes.decodeControllerEpoch, "2147483648", /whole number/],
      [znodes.decodeProducerIdBlock, '{"block_end":"hunter2"}', /block_end/],
      [znodes.decodeClusterId, "null", /its JSON/],
    ] as const) {
      assert.throws(
        () => decode("/some/path", Buffer.from(text)),
        (error) => {
          assert.ok(error instanceof MalformedZnode);
          assert.match(error.message, /\/some\/path/);
          assert.match(error.message, problem);
          assert.doesNotMatch(error.message, /hunter2/);
          return true;
        },
      );
    }
  });
});
