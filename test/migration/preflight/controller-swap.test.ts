import assert from "node:assert/strict";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { moveRecord } from "../../../migration/mirror/state.ts";
import { toKafkaController, toPontoonController } from "../../../migration/preflight/controller-file.ts";
import {
  brokerRefusals,
  leavingRefusals,
  loginRefusals,
  migrationRefusals,
} from "../../../migration/preflight/controller-guards.ts";
import { planControllerSwap } from "../../../migration/preflight/controller-swap.ts";
import { applySwap, settingChanges } from "../../../migration/preflight/swap-plan.ts";
import { parseProperties, readProperties } from "../../../src/base/properties.ts";
import { Settings } from "../../../src/base/settings.ts";
import { noteRecord } from "../../../src/metadata/build-records.ts";
import { EMPTY_IMAGE } from "../../../src/metadata/image.ts";
import { replay } from "../../../src/metadata/replay.ts";
import { nodeConfigOf } from "../../../src/node/config.ts";
import { runCli } from "../../support/cli.ts";
import { PontoonCluster, type PontoonNode } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";

const SCRAM_LOGIN =
  'org.apache.kafka.common.security.scram.ScramLoginModule required username="kafka" password="hunter2";';
const MIGRATED = `process.roles=controller
node.id=3000
cluster.id=MkU3OEVBNTcwNTJENDM2Qg
controller.quorum.voters=3000@c1:9093,3001@c2:9093,3002@c3:9093
listeners=CONTROLLER://0.0.0.0:9093
metadata.log.dir=/var/lib/pontoon
pontoon.control.listener=127.0.0.1:9094
zookeeper.connect=zk:2181
pontoon.zookeeper.sasl.jaas.config=zookeeper-secret
inter.broker.listener.name=INTERNAL
pontoon.gateway.listeners=INTERNAL://c1:9096
listener.name.internal.scram-sha-256.sasl.jaas.config=${SCRAM_LOGIN}
default.replication.factor=3
listener.security.protocol.map=INTERNAL:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT
sasl.mechanism.controller.protocol=SCRAM-SHA-256
listener.name.controller.sasl.enabled.mechanisms=SCRAM-SHA-256
listener.name.controller.scram-sha-256.sasl.jaas.config=${SCRAM_LOGIN}
authorizer.class.name=kafka.security.authorizer.AclAuthorizer
super.users=User:admin
pontoon.quorum.users=User:kafka
delegation.token.master.key=token-secret
`;

const configOf = (text: string) => nodeConfigOf(new Settings(parseProperties(text), "controller.properties"));
const messagesOf = (refusals: Iterable<Error>) => [...refusals].map(({ message }) => message).join("\n");

describe("a controller's config for Apache Kafka", () => {
  const finalized = toPontoonController(MIGRATED, "controller.properties");
  const text = toKafkaController(finalized, configOf(finalized), [["min.insync.replicas", "2"]]);
  const next = Object.fromEntries(parseProperties(text));

  it("keeps the listener, the logins, the authorizer and the defaults", () => {
    const expected = {
      "log.dirs": "/var/lib/pontoon",
      "controller.listener.names": "CONTROLLER",
      "advertised.listeners": "CONTROLLER://c1:9093",
      "listener.name.controller.scram-sha-256.sasl.jaas.config": SCRAM_LOGIN,
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "super.users": "User:admin;User:kafka",
      "delegation.token.secret.key": "token-secret",
      "default.replication.factor": "3",
      "min.insync.replicas": "2",
    };
    assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, next[key]])), expected);
  });

  it("has nothing of Pontoon in force, and nothing of ZooKeeper or the gateway at all", () => {
    assert.deepEqual(
      Object.keys(next).filter((key) => /^(pontoon\.|cluster\.id)/.test(key)),
      [],
    );
    assert.doesNotMatch(text, /zookeeper|listener\.name\.internal|inter\.broker/);
  });

  it("calls other voters by PLAIN in place of SCRAM, without the SCRAM password", () => {
    assert.equal(next["sasl.mechanism.controller.protocol"], "PLAIN");
    assert.equal(next["listener.name.controller.sasl.enabled.mechanisms"], "SCRAM-SHA-256,PLAIN");
    assert.match(next["listener.name.controller.plain.sasl.jaas.config"], /password="(\w{64})" user_kafka="\1";$/);
  });

  it("is shown without the password in the Redis feed's URL", () => {
    const feed = new Map([["pontoon.feed.redis.url", "redis://feed:hunter2@redis:6379"]]);
    assert.doesNotMatch(JSON.stringify(settingChanges(feed, new Map())), /hunter2/);
  });

  it("gives a node that is also a broker what keeps that broker's behaviour", () => {
    const combined = "process.roles=broker,controller\nnode.id=1\ncontroller.quorum.voters=1@c1:9093\nlog.dirs=/data\n";
    const config = nodeConfigOf(new Settings(parseProperties(combined), "node.properties"), { isCombined: true });
    const next = parseProperties(toKafkaController(combined, config, []));
    assert.equal(next.get("log.message.timestamp.after.max.ms"), String(2n ** 63n - 1n));
  });

  it("turns back into Pontoon's", () => {
    assert.equal(toPontoonController(text, "kafka.properties"), finalized);
  });
});

describe("what keeps a controller from leaving for Apache Kafka", () => {
  const config = configOf(MIGRATED);
  const imageWith = (...records) => replay(EMPTY_IMAGE, records, 10n).image;
  const finalized = noteRecord("migration", JSON.stringify({ stage: "finalized", importEndOffset: "1", notice: "" }));

  it("is a migration that is not finalized", () => {
    const refusalsAt = (...records) => messagesOf(migrationRefusals(config.settings, 3000, imageWith(...records)));
    assert.match(refusalsAt(moveRecord(EMPTY_IMAGE, "importing")), /^The phase is importing/);
    assert.equal(refusalsAt(finalized), "");
  });

  it("is a removal that is still owed", () => {
    const removal = JSON.stringify({ topicId: "id", partitionCount: 1, brokerIds: [2], offset: "5" });
    const image = imageWith(finalized, noteRecord("removal/orders", removal));
    assert.match(messagesOf(leavingRefusals(config, image, true)), /still owed.*orders \(to broker 2\)/);
  });

  it("is a lost disk that it has not yet made up for", () => {
    assert.match(messagesOf(leavingRefusals(config, imageWith(finalized), false)), /does not count in the quorum yet/);
  });

  it("is a SCRAM login that only the controllers' files know", () => {
    assert.match(messagesOf(loginRefusals(config, EMPTY_IMAGE)), /kafka, who has no SCRAM-SHA-256 credential/);
  });

  it("is a Pontoon broker that cannot follow Apache's controllers", () => {
    const brokers = new Map([[7, { id: 7, kind: "pontoon", features: [] }]]);
    assert.match(
      messagesOf(brokerRefusals({ ...EMPTY_IMAGE, brokers } as never)),
      /cannot follow Apache's controllers: 7/,
    );
  });
});

describe("swapping a controller whose migration has not begun", () => {
  let cluster: PontoonCluster;
  after(() => cluster?.close());

  it("is refused either way, so that its file keeps the way to ZooKeeper", async () => {
    cluster = await PontoonCluster.start({ controllers: 1, brokers: 0 });
    const [node] = cluster.controllers;
    await waitFor("it to hold a log", () => node.controllerNode.controller.ledger.released.features.size > 0);
    await node.stop();
    appendFileSync(node.configFile, "zookeeper.connect=127.0.0.1:1\n");
    for (const to of ["kafka", "pontoon"] as const) {
      const plan = await planControllerSwap({ config: node.configFile, to, out: node.configFile, timeoutMs: 1 });
      assert.throws(() => applySwap(plan), { kind: "refused", message: /^The phase is zookeeper/ });
    }
  });
});

describe("swapping one of three controllers", () => {
  let cluster: PontoonCluster;
  let node: PontoonNode;
  let out: string;
  const plan = (to: "kafka" | "pontoon" = "kafka", config = node.configFile) =>
    planControllerSwap({ config, to, out, timeoutMs: 15_000 });

  beforeEach(async () => {
    cluster = await PontoonCluster.start({ controllers: 3 });
    node = cluster.controllers[0];
    out = cluster.workspace.path("next.properties");
    await waitFor("it to hold the log", () => node.controllerNode.controller.ledger.released.brokers.size > 0);
  });
  afterEach(() => cluster?.close());

  it("is previewed while it runs, done once it has stopped, and can be undone", async () => {
    const preview = await plan();
    assert.deepEqual(preview.refusals, []);
    assert.throws(() => applySwap(preview), { kind: "refused", message: /^Controller 3000 is still running/ });

    await node.stop();
    applySwap(await plan());
    assert.equal(readProperties(out).get("metadata.log.dir"), node.dataDir);
    assert.equal(existsSync(join(node.dataDir, "__cluster_metadata-0", "pontoon-recovery-point")), false);
    applySwap(await plan("pontoon", out));
    assert.deepEqual(readProperties(out), readProperties(node.configFile));
    await node.start();
  });

  it("exits with 3, naming the voter that is down, when that would cost the majority", async () => {
    await node.stop();
    await cluster.controllers[1].stop();
    const flags = ["--config", node.configFile, "--to", "kafka", "--out", out, "--yes"];
    const { code, stderr } = await runCli(["migrate", "controller", ...flags]);
    await node.start();
    assert.equal(code, 3);
    assert.match(stderr, /lacks its majority, 2 of 3 voters: controller 3001 does not answer/);
    assert.equal(existsSync(out), false);
  });

  it("does not hand a damaged log to Apache Kafka, which would cut it short", async () => {
    await node.stop();
    const segment = join(node.dataDir, "__cluster_metadata-0", `${"0".repeat(20)}.log`);
    const bytes = readFileSync(segment);
    bytes[bytes.length - 1] ^= 1;
    writeFileSync(segment, bytes);
    await assert.rejects(plan(), { message: /damaged/ });
  });
});
