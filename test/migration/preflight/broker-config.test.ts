import assert from "node:assert/strict";
import fc from "fast-check";
import { toKRaftMode, toZooKeeperMode } from "../../../migration/preflight/broker-config.ts";
import { settingChanges } from "../../../migration/preflight/swap-plan.ts";
import { parseProperties } from "../../../src/base/properties.ts";

const QUORUM = { voters: "3000@c1:9093,3001@c2:9093", controllerListenerName: "CONTROLLER" };
const upgrade = (text: string) => toKRaftMode(text, "server.properties", 1, QUORUM);
const restore = (text: string) => toZooKeeperMode(text, "kraft.properties");
const upgraded = (...lines: string[]) => parseProperties(upgrade(["zookeeper.connect=zk", ...lines].join("\n")));

const AS_SAVED = [
  "# Caf\u00e9 cluster \\",
  "broker.id: 1",
  "",
  "  zookeeper.connect = zk1:2181,\\",
  "      zk2:2181/kafka",
  "! the second one wins",
  "inter.broker.protocol.version 3.6",
  "inter.broker.protocol.version=3.9  ",
  "listeners=IN://:9092,\\",
  "  OUT://:9192",
  "listener.security.protocol.map=IN:PLAINTEXT, OUT:PLAINTEXT",
  "zookeeper.ssl.keystore.password=hunter2",
  "min.insync.replicas=2",
  "",
];

describe("a broker's next config", () => {
  for (const [name, lineEnd] of Object.entries({ LF: "\n", CRLF: "\r\n" })) {
    const text = AS_SAVED.join(lineEnd);

    it(`leaves ZooKeeper mode with every other setting kept, from a ${name} file`, () => {
      assert.deepEqual(Object.fromEntries(parseProperties(upgrade(text))), {
        listeners: "IN://:9092,OUT://:9192",
        "min.insync.replicas": "2",
        "log.dirs": "/tmp/kafka-logs",
        "process.roles": "broker",
        "node.id": "1",
        "controller.quorum.voters": QUORUM.voters,
        "controller.listener.names": "CONTROLLER",
        "listener.security.protocol.map": "IN:PLAINTEXT,OUT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "log.message.timestamp.after.max.ms": "9223372036854775807",
      });
    });

    it(`keeps the comments, order and line ends of a ${name} file`, () => {
      const lines = upgrade(text).split(lineEnd);
      const unmarked = lines.map((line) => line.replace("#pontoon:removed ", ""));
      assert.deepEqual(unmarked.slice(0, AS_SAVED.length), AS_SAVED);
      assert.ok(lines.every((line) => !/[\r\n]/.test(line)));
    });
  }

  it("goes back to the same bytes, whatever the order of the lines", () => {
    const entries = AS_SAVED.join("\n").split(/(?<![^ ]\\)\n/);
    const shuffled = fc.shuffledSubarray(entries, { minLength: entries.length });
    const roundTrips = fc.property(shuffled, fc.constantFrom("\n", "\r\n"), (lines, lineEnd) => {
      const text = `${lines.join("\n")}\n`.replaceAll("\n", lineEnd);
      assert.equal(restore(upgrade(text)), text);
    });
    fc.assert(roundTrips, { seed: 500 });
  });

  it("does not run a last line that trails off into the new settings", () => {
    for (const ending of ["", "\\", "\\\n"]) {
      const text = `zookeeper.connect=zk\nlog.dirs=/data${ending}`;
      assert.equal(parseProperties(upgrade(text)).get("log.dirs"), "/data");
      assert.deepEqual(parseProperties(restore(upgrade(text))), parseProperties(text));
    }
  });

  it("takes later edits back with it, but never the quorum's keys", () => {
    const edited = upgrade(AS_SAVED.join("\n"))
      .replace(/^(listener\.security\.protocol\.map=.*)$/m, "$1,NEW:SSL")
      .replace(/^controller\.quorum\.voters=.*$/m, "controller.quorum.voters=3000@moved:9093")
      .concat("num.io.threads=16\n");
    const restored = parseProperties(restore(edited));
    assert.match(restored.get("listener.security.protocol.map"), /NEW:SSL$/);
    assert.equal(restored.get("num.io.threads"), "16");
    assert.equal(restored.get("zookeeper.connect"), "zk1:2181,zk2:2181/kafka");
    assert.ok(!restored.has("controller.quorum.voters") && !restored.has("process.roles"));
  });

  it("keeps the default protocol map when it adds the controllers' listener", () => {
    assert.equal(
      upgraded().get("listener.security.protocol.map"),
      "PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
    );
  });

  it("carries over what Kafka 4 would ignore or default differently", () => {
    const settings = upgraded(
      "log.message.timestamp.difference.max.ms=5000",
      "log.message.timestamp.before.max.ms=9",
      "metric.reporters=com.example.Reporter",
    );
    assert.equal(settings.get("log.message.timestamp.before.max.ms"), "9");
    assert.equal(settings.get("log.message.timestamp.after.max.ms"), "5000");
    assert.match(settings.get("metric.reporters"), /^com\.example\.Reporter,.*\.JmxReporter$/);
  });

  it("swaps the authorizer in each direction", () => {
    const text = "zookeeper.connect=zk\nauthorizer.class.name=kafka.security.authorizer.AclAuthorizer\n";
    assert.match(parseProperties(upgrade(text)).get("authorizer.class.name"), /\.StandardAuthorizer$/);
    assert.equal(restore(upgrade(text)), text);
  });

  it("refuses a broker whose own listener has the controllers' name", () => {
    assert.throws(() => upgraded("listeners=PLAINTEXT://:9092,controller://:9091"), { kind: "refused" });
  });

  it("asks for the old file when a KRaft config remembers nothing", () => {
    assert.throws(() => restore("process.roles=broker\nnode.id=1\n"), { fix: /last ran with in ZooKeeper mode/ });
  });

  it("masks secrets in the difference", () => {
    const text = `${AS_SAVED.join("\n")}delegation.token.master.key=hunter2\n`;
    const changes = settingChanges(parseProperties(text), parseProperties(upgrade(text)));
    assert.ok(changes.some(({ key, after }) => key === "delegation.token.secret.key" && after === "********"));
    assert.doesNotMatch(JSON.stringify(changes), /hunter2/);
  });

  it("keeps the addresses that the keys of Kafka 2.8 gave", () => {
    const addresses = (...lines: string[]) =>
      ["listeners", "advertised.listeners", "port"].map((key) => upgraded(...lines).get(key));
    assert.deepEqual(addresses("port=1", "host.name=a"), ["PLAINTEXT://a:1", undefined, undefined]);
    assert.deepEqual(addresses("host.name=a", "advertised.port=2"), [
      "PLAINTEXT://a:9092",
      "PLAINTEXT://a:2",
      undefined,
    ]);
    assert.deepEqual(addresses("port=1", "listeners=PLAINTEXT://b:3"), ["PLAINTEXT://b:3", undefined, undefined]);
    assert.deepEqual(addresses("port=1", "inter.broker.protocol.version=3.6"), [undefined, undefined, undefined]);
  });
});
