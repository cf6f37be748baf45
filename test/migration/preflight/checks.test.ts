import assert from "node:assert/strict";
import { controllerDefaultsOf } from "../../../migration/preflight/carried-settings.ts";
import { judge } from "../../../migration/preflight/preflight.ts";
import { Sample } from "../../../migration/preflight/sample.ts";
import { TopicFacts } from "../../../migration/preflight/topic-scan.ts";
import { Settings } from "../../../src/base/settings.ts";

const settingsOf = (values = {}) => new Settings(new Map(Object.entries(values)), "controller.properties");
const endpoint = (name, securityProtocol = 0) => ({ name, host: "broker", port: 9092, securityProtocol });
const NO_SECURITY = { unusable: [], misnamed: [], missingRights: [], setKeys: new Set(), dynamicKeys: new Set() };

/** Judges a healthy cluster of brokers 1 and 2. `broker`, `probe` and `settings` change broker 2 alone. */
function verdict({ broker = {}, probe = {}, settings = {}, holders = [], facts = {}, security = {}, plan = {} } = {}) {
  const topics = new TopicFacts();
  for (const id of [1, 2, ...holders]) topics.replicaHolders.add(id);
  const brokerOf = (id) => ({ id, epoch: 1n, sessionId: BigInt(id), endpoints: [endpoint("PLAINTEXT")], rack: null });
  const probeOf = (brokerId, values = {}) => ({
    brokerId,
    release: "3.5 to 3.9",
    protocolVersion: "3.9-IV0",
    settings: new Map([...controllerDefaultsOf(settingsOf()), ...Object.entries(values)]),
    layers: {
      file: new Map(Object.entries(values)),
      defaults: controllerDefaultsOf(settingsOf()),
      own: new Map(),
      shared: new Map(),
    },
  });
  const report = judge(
    {
      clusterId: "ours",
      brokers: [brokerOf(1), { ...brokerOf(2), ...broker }],
      probes: [probeOf(1), { ...probeOf(2, settings), ...probe }],
      unreachable: new Sample(),
      security: { ...NO_SECURITY, ...security },
      generatedIdCount: 0,
      clusterDefaults: new Map(),
      topics,
      entities: { counts: {}, locked: [], malformed: [], needsRaisedLevel: false },
      malformed: new Sample(),
      groupsInZooKeeper: [],
      apacheMigration: [],
      marker: undefined,
      ...facts,
    },
    { controllerIds: [3000], gatewayListenerNames: ["PLAINTEXT"], allowDown: [], ...plan },
  );
  const problems = report.findings.filter(({ level }) => level !== "ok");
  return { ...report, problems: problems.map(({ level, check, saw }) => `${level} ${check}: ${saw}`) };
}

const setting = (key, value) => ({ settings: { [key]: value } });
const controller = (values) => ({ plan: { controllerSettings: settingsOf(values) } });

const PROBLEMS = {
  "an old release": [{ probe: { release: "2.7 or older" } }, /^error release: .*broker 2 runs Kafka 2.7/],
  "an old protocol version": [{ probe: { protocolVersion: "2.7" } }, /^error release: .*broker 2 has .* 2.7/],
  "a missing inter-broker listener": [
    { plan: { interBrokerListenerName: "INNER" } },
    /^error listeners: .*INNER on broker 1, INNER on broker 2/,
  ],
  "a missing control-plane listener": [
    setting("control.plane.listener.name", "cp"),
    /^error listeners: .*CP on broker 1/,
  ],
  "a listener that the gateway lacks": [
    { broker: { endpoints: [endpoint("PLAINTEXT"), endpoint("OUTER")] } },
    /^error listeners: .*gateway lacks: OUTER$/,
  ],
  "racks on only some brokers": [{ broker: { rack: "b" } }, /^error racks: .*: 1$/],
  "a topic policy": [setting("create.topic.policy.class.name", "a.B"), /^error plug-ins/],
  "a config policy": [setting("alter.config.policy.class.name", "a.B"), /^error plug-ins/],
  "a principal builder": [setting("principal.builder.class", "a.B"), /^error plug-ins/],
  "a list of addresses": [setting("max.connections.per.ip", "0"), /^error address-list/],
  "tiered storage": [setting("remote.log.storage.system.enable", "true"), /^error tiered-storage/],

  "a controller id that a broker has": [{ plan: { controllerIds: [2] } }, /^error controller-ids: .*2 is a broker's/],
  "a controller id that was generated": [
    { ...setting("reserved.broker.max.id", "2990"), facts: { generatedIdCount: 10 } },
    /^error controller-ids: .*3000 was generated/,
  ],
  "another cluster's id": [
    controller({ "cluster.id": "theirs" }),
    /^error cluster-id: ZooKeeper has ours .* controller.properties has cluster.id=theirs/,
  ],
  "a controller default that differs": [
    controller({ "default.replication.factor": "3" }),
    /^error defaults: .*default.replication.factor is 3 there and 1 on the brokers/,
  ],
  "brokers whose defaults differ": [
    { ...setting("num.partitions", "6"), ...controller({ "num.partitions": "6" }) },
    /^warning defaults: .*num.partitions is 1 \(broker 1\) or 6 \(broker 2\)/,
  ],
  "a metrics reporter, which only stock brokers can keep": [
    setting("metric.reporters", "org.apache.kafka.common.metrics.JmxReporter,a.B"),
    /^warning broker-plug-ins: [^,]*metric.reporters=a.B on broker 2$/,
  ],
  "a retired broker config": [
    setting("quota.producer.default", "9"),
    /^warning retired-configs: .*default on broker 2$/,
  ],
  "offsets in ZooKeeper": [{ facts: { groupsInZooKeeper: ["billing"] } }, /^warning old-consumers: .*: billing$/],
  "other programs on ZooKeeper": [
    {
      plan: {
        zookeeperClients: [{ sessions: ["a", "b", "tool", "tool"].map((host, at) => ({ id: BigInt(at + 1), host })) }],
      },
    },
    /^warning zookeeper-clients: .*: 2 from tool$/,
  ],
  "a broker that is down": [{ holders: [3] }, /^error brokers-up: .*: 3$/],
  "a broker that may be down": [{ holders: [3], plan: { allowDown: [3] } }, /^warning brokers-up: .*: 3$/],
  "a broker that a running bridge may have upgraded": [
    { holders: [3], facts: { marker: { phase: "bridged", isLive: true } } },
    /^warning brokers-up: .*: 3$/,
  ],
  "a cluster with no broker": [{ facts: { brokers: [], probes: [] } }, /^error brokers-up: No broker/],
};

describe("preflight's checks", () => {
  it("pass a healthy cluster, and name its targets", () => {
    const { passed, problems, targets } = verdict(controller({ "cluster.id": "ours", "delete.topic.enable": "TRUE" }));
    assert.deepEqual([passed, problems, targets], [true, [], ["pontoon", "3.9", "4.0", "4.1", "4.2.1 and later"]]);
  });

  for (const [name, [change, expected]] of Object.entries(PROBLEMS)) {
    it(`report ${name}, and nothing else`, () => {
      const { passed, problems } = verdict(change);
      assert.equal(problems.length, 1, problems.join("\n"));
      assert.match(problems[0], expected);
      assert.equal(passed, problems[0].startsWith("warning"));
    });
  }

  it("refuse a controller id in a replica list, even of a broker that may be down", () => {
    const { problems } = verdict({ holders: [3000], plan: { allowDown: [3000] } });
    assert.match(problems[0], /^error controller-ids: .*3000 is in a replica list/);
  });

  it("advise moving a replica off a controller's id, as the runbook does, and new ids only for a broker's", () => {
    const fixOf = (changes) => verdict(changes).findings.find(({ check }) => check === "controller-ids").fix;
    assert.match(fixOf({ holders: [3000] }), /move its replicas off that id with kafka-reassign-partitions, and keep/);
    assert.match(fixOf({ holders: [2], plan: { controllerIds: [2] } }), /^Write new files with `pontoon migrate init`/);
  });

  it("accept a broker with several log directories", () => {
    assert.deepEqual(verdict(setting("log.dirs", "/a,/b")).problems, []);
  });

  it("take the second session from a broker's host for its authorizer's", () => {
    const sessions = ["a", "b", "a", "b"].map((host, at) => ({ id: BigInt(at + 1), host }));
    const { problems } = verdict({
      ...setting("authorizer.class.name", "a.B"),
      plan: { zookeeperClients: [{ sessions }] },
    });
    assert.match(
      problems.find((problem) => problem.includes("zookeeper-clients")),
      /: 1 from a$/,
    );
  });

  it("say so when ZooKeeper only counts its clients", () => {
    const { findings } = verdict({ plan: { zookeeperClients: [{ server: "zk:2181", connectionCount: 5 }] } });
    const { level, saw } = findings.find(({ check }) => check === "zookeeper-clients");
    assert.equal(level, "ok");
    assert.match(saw, /^5 connection\(s\) for 2 broker\(s\); zk:2181 will not say who/);
  });

  it("accept generated broker ids that have not reached the controllers'", () => {
    assert.deepEqual(verdict({ facts: { generatedIdCount: 1999 } }).problems, []);
  });

  it("let a cluster-wide dynamic default outrank the controller's file", () => {
    const key = "unclean.leader.election.enable";
    const facts = { clusterDefaults: new Map([[key, "false"]]) };
    assert.deepEqual(verdict({ ...controller({ [key]: "true" }), facts }).problems, []);
  });

  it("name the targets that the oldest release leaves open", () => {
    const targetsWith = (release) => verdict({ probe: { release } }).targets;
    assert.deepEqual(targetsWith("3.5 to 3.9"), ["pontoon", "3.9", "4.0", "4.1", "4.2.1 and later"]);
    assert.deepEqual(targetsWith("3.3"), ["pontoon", "3.9", "4.0"]);
    assert.deepEqual(targetsWith("3.0"), ["pontoon"]);
    assert.deepEqual(targetsWith("2.7 or older"), []);
  });

  it("say why a target is closed", () => {
    const { saw } = verdict({ probe: { release: "3.0" } }).findings.find(({ check }) => check === "targets");
    assert.match(saw, /cannot replicate from Kafka 2.8 or 3.0/);
  });

  it("name no stock target while a broker's release is unknown", () => {
    assert.deepEqual(verdict({ holders: [3], plan: { allowDown: [3] } }).targets, ["pontoon"]);
    assert.deepEqual(verdict({ facts: { unreachable: Sample.of(["broker 3"]) } }).targets, ["pontoon"]);
  });

  it("leave Pontoon brokers open to a cluster that compacts", () => {
    assert.ok(verdict({ settings: { "log.cleanup.policy": "compact" } }).targets.includes("pontoon"));
  });

  it("vouch for no setting when no broker answered", () => {
    const { findings } = verdict({ facts: { probes: [], unreachable: Sample.of(["broker 1", "broker 2"]) } });
    assert.ok(!findings.some(({ check }) => ["release", "authorizer", "defaults"].includes(check)));
  });

  it("cap their lists", () => {
    const { problems } = verdict({ holders: Array.from({ length: 500 }, (_, index) => 10 + index) });
    assert.match(problems[0], /: 10, 11, .* 19 and 490 more$/);
  });
});
