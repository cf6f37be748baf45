import assert from "node:assert/strict";
import { chmodSync, existsSync, statSync } from "node:fs";
import { planSwap } from "../../../migration/preflight/broker-swap.ts";
import { applySwap } from "../../../migration/preflight/swap-plan.ts";
import { parseProperties } from "../../../src/base/properties.ts";
import { BrokerFiles } from "../../support/broker-files.ts";
import { CLUSTER_ID, ScriptedQuorum } from "../../support/scripted-migration.ts";

const BRIDGED = { ...new ScriptedQuorum().status, phase: "bridged", canUpgradeBrokers: true };
const SCRAM_MODULE = "org.apache.kafka.common.security.scram.ScramLoginModule";
const OLD_LOG = "data/__cluster_metadata-0/00000000000000000000.log";

describe("swapping a broker", () => {
  let files: BrokerFiles;
  beforeEach(() => {
    files = new BrokerFiles();
    files.write(OLD_LOG, "records");
  });
  afterEach(() => files.remove());

  function swap({ config = "server.properties", to = "kafka", out = "next.properties", ...status } = {}) {
    const plan = planSwap({ config: files.path(config), to, out: files.path(out) }, { ...BRIDGED, ...status });
    applySwap(plan);
    return plan;
  }
  const settingsIn = (name: string) => Object.fromEntries(parseProperties(files.read(name)));

  function assertRejected(options, expected) {
    const before = files.snapshot();
    assert.throws(() => swap(options), { name: "OperatorError", ...expected });
    assert.deepEqual(files.snapshot(), before);
  }

  it("deletes the metadata log of an earlier attempt, and no partition", () => {
    files.write("data/pontoon-metadata-identity", "old");
    swap();
    assert.ok(!existsSync(files.path("data/pontoon-metadata-identity")));
    assert.ok(!existsSync(files.path("data/__cluster_metadata-0")));
    assert.ok(existsSync(files.path("data/orders-0/partition.metadata")));
  });

  it("changes nothing when repeated after the broker has run upgraded, from either file", () => {
    swap();
    files.write(OLD_LOG, "current records");
    const before = files.snapshot();
    for (const config of ["server.properties", "next.properties"]) {
      swap({ config, brokers: [{ id: 1, kind: "stock" }] });
      assert.deepEqual(files.snapshot(), before);
    }
  });

  it("takes a generated id from meta.properties", () => {
    files.writeConfig("broker.id=-1");
    files.write("data/meta.properties", `version=0\nbroker.id=1001\ncluster.id=${CLUSTER_ID}\n`);
    swap();
    assert.equal(settingsIn("next.properties")["node.id"], "1001");
    assert.equal(settingsIn("next.properties")["broker.id"], undefined);
  });

  it("edits a file in place and back, keeping its bytes and permissions", () => {
    files.writeConfig("broker.id=1", "ssl.key.password=s\u00e9same");
    chmodSync(files.path("server.properties"), 0o640);
    const before = files.read("server.properties");
    for (const to of ["kafka", "zookeeper"]) {
      swap({ to, out: "server.properties" });
      assert.equal(statSync(files.path("server.properties")).mode & 0o777, 0o640);
    }
    assert.equal(files.read("server.properties"), before);
  });

  it("going back, makes a disk that was added in KRaft mode fit for the legacy release", () => {
    files.writeConfig("broker.id=1", `log.dirs=${files.path("data")},${files.path("new")}`);
    files.write("data/meta.properties", `version=0\nbroker.id=1\ncluster.id=${CLUSTER_ID}\ndirectory.id=one\n`);
    files.write("new/meta.properties", `version=1\nnode.id=1\ncluster.id=${CLUSTER_ID}\ndirectory.id=two\n`);
    files.write(`new/orders-1.${"0".repeat(32)}-stray/partition.metadata`, "");
    const { warnings } = swap({ to: "zookeeper" });
    for (const name of ["data/meta.properties", "new/meta.properties"]) {
      assert.deepEqual(settingsIn(name), { version: "0", "broker.id": "1", "cluster.id": CLUSTER_ID });
    }
    assert.match(warnings.join(), /before 3\.6\.1.*-stray/);
  });

  it("gives a broker that began as Pontoon's the JAAS entries that Kafka needs, and replaces none", () => {
    const lines = [
      "process.roles=broker",
      "node.id=1",
      "controller.quorum.voters=3000@c1:9093",
      `log.dirs=${files.path("data")}`,
      "listeners=CLIENT://:9092,INTERNAL://:9094",
      "listener.security.protocol.map=CLIENT:SASL_PLAINTEXT,INTERNAL:SASL_PLAINTEXT",
      "inter.broker.listener.name=INTERNAL",
      "sasl.enabled.mechanisms=SCRAM-SHA-256,SCRAM-SHA-512",
      "sasl.mechanism.inter.broker.protocol=SCRAM-SHA-512",
      `listener.name.client.scram-sha-512.sasl.jaas.config=${SCRAM_MODULE} required own="entry";`,
    ];
    files.write("server.properties", lines.join("\n"));
    const { changes } = swap({ phase: "finalized" });
    assert.deepEqual(
      changes.map(({ key }) => key).filter((key) => key.endsWith("jaas.config")),
      ["client", "internal"].map((name) => `listener.name.${name}.scram-sha-256.sasl.jaas.config`),
    );
    const entry = settingsIn("next.properties")["listener.name.client.scram-sha-256.sasl.jaas.config"];
    assert.equal(entry, `${SCRAM_MODULE} required;`);
  });

  it("refuses while the broker runs", () => {
    files.lock();
    assertRejected({}, { kind: "refused", message: /Broker 1 is still running/ });
  });

  it("refuses to upgrade before the takeover is complete", () => {
    assertRejected({ canUpgradeBrokers: false }, { kind: "refused", message: /No broker may leave/ });
  });

  it("refuses to go back after finalize", () => {
    assertRejected({ to: "zookeeper", phase: "finalized" }, { kind: "refused", message: /is finalized/ });
  });

  it("refuses a directory of another cluster, naming both ids", () => {
    assertRejected({ clusterId: "other" }, { kind: "refused", message: new RegExp(`${CLUSTER_ID}.*cluster other`) });
  });

  it("refuses a directory of another broker", () => {
    files.writeConfig("broker.id=2");
    assertRejected({}, { kind: "refused", message: /of broker 1, not of broker 2/ });
  });

  it("refuses a directory that no broker has used", () => {
    files.writeConfig("broker.id=1", `log.dirs=${files.path("data")},${files.path("new")}`);
    assertRejected({}, { kind: "refused", message: /new has no meta\.properties/ });
  });

  it("refuses a partition without partition.metadata, unless it is being deleted", () => {
    files.write(`data/gone-0.${"a".repeat(32)}-delete/00000000000000000000.log`, "");
    files.write("data/orders-1/00000000000000000000.log", "records");
    assertRejected({}, { kind: "refused", message: /no partition\.metadata in \S+orders-1\. / });
  });

  it("finds out that it cannot write the file before it deletes anything", () => {
    assertRejected({ out: "missing/next.properties" }, { message: /Cannot use a file or folder/ });
    assertRejected({ out: "data" }, { kind: "usage" });
  });

  it("refuses to make a Pontoon broker of one with a setting that it would refuse", () => {
    files.writeConfig("broker.id=1", "log.retention.hours=a week");
    assertRejected({ to: "pontoon" }, { message: /sets log.retention.hours/, kind: "refused" });
  });

  it("says to keep the folder of set-aside partitions that a stock broker has renamed", () => {
    files.write("data/__pontoon_set_aside_ab-0.cd-stray/orders-0.ef-stray/0.log", "records");
    assert.match(swap({ to: "zookeeper" }).warnings.at(-1), /^Keep __pontoon_set_aside_ab-0.cd-stray/);
  });
});
