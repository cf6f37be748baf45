import assert from "node:assert/strict";
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { probeBroker } from "../../migration/legacy/probe.ts";
import { runPreflight } from "../../migration/preflight/preflight.ts";
import { readProperties } from "../../src/base/properties.ts";
import { Settings } from "../../src/base/settings.ts";
import { tcpDial } from "../../src/network/client.ts";
import { runCli } from "../support/cli.ts";
import { describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { createTree, sessionsPerTest } from "../support/znodes.ts";

describeWithKafka("migrate check and migrate init", (kafka) => {
  const open = sessionsPerTest();
  const dial = tcpDial("test");
  let cluster: KafkaCluster;
  let config: string;
  before(async () => {
    const properties = { "num.partitions": "4", "delete.topic.enable": "FALSE", "ssl.key.password": "hunter2" };
    cluster = await kafka.cluster({ brokers: 1, chroot: "/kafka", secondListener: "INNER", properties });
    config = cluster.broker(1).configFile;
    await cluster.admin.createTopic("orders");
    await cluster.admin.waitForFullIsrs();
  });

  const migrate = (...args) => runCli(["migrate", ...args], { cwd: kafka.workspace.dir });
  // Nothing here starts the controllers, so their hosts need not exist.
  const init = (...args) => migrate("init", "--config", config, "--controllers", "c1,c2:7000,c2:7005", ...args);
  const configWith = (name, line) => kafka.workspace.write(name, `${readFileSync(config, "latin1")}${line}\n`);

  async function assertFails(running, code, pattern) {
    const result = await running;
    assert.match(result.stderr, pattern);
    assert.doesNotMatch(result.stderr, /^\s+at /m);
    assert.equal(result.code, code, result.stderr);
  }

  async function changeStamps(zookeeper, path = "") {
    const names = (await zookeeper.children(path || "/")).sort();
    const below = await Promise.all(names.map((name) => changeStamps(zookeeper, `${path}/${name}`)));
    return [`${path} ${(await zookeeper.get(path || "/")).modifiedZxid}`, ...below.flat()];
  }

  it("learns a broker's release and settings, and notices another broker at its address", async () => {
    const address = { host: "127.0.0.1", port: cluster.broker(1).ports.PLAINTEXT };
    const { release, protocolVersion, settings } = await probeBroker(dial, address, 1);
    assert.deepEqual([release, protocolVersion, settings.get("num.partitions")], ["3.5 to 3.9", "3.9-IV0", "4"]);
    assert.equal(settings.has("ssl.key.password"), false);
    await assert.rejects(probeBroker(dial, address, 2), { name: "NetworkError", message: /not describe broker 2/ });
  });

  it("passes a healthy cluster, and writes nothing to ZooKeeper", async () => {
    const zookeeper = await open(cluster.zookeeperConnect);
    const before = await changeStamps(zookeeper);
    const [text, json] = await Promise.all([
      migrate("check", "--config", config),
      migrate("check", "--zookeeper", cluster.zookeeperConnect, "--json"),
    ]);
    assert.deepEqual([text.code, json.code], [0, 0], text.stdout + text.stderr);
    assert.match(text.stdout, /Topics: 1, partitions: 4[\s\S]*Preflight passed: 0 errors, 0 warnings/);
    assert.match(text.stdout, /\nBrokers can be restarted as: pontoon, .*4.2.1 and later\n$/);
    const { passed, targets } = JSON.parse(json.stdout);
    assert.deepEqual([passed, targets.at(-1)], [true, "4.2.1 and later"]);
    assert.deepEqual(await changeStamps(zookeeper), before);
  });

  it("finds a controller id that a broker has, and counts ZooKeeper's other clients", async () => {
    await open(cluster.zookeeperConnect);
    const { code, stdout } = await migrate("check", "--config", config, "--controller-ids", "1,3000");
    assert.equal(code, 1);
    assert.match(stdout, /ERROR +controller-ids +Taken: 1 is a broker's id\n/);
    assert.match(stdout, /ok +zookeeper-clients +2 connection\(s\) for 1 broker\(s\); .* without cons in/);
  });

  it("writes controller files that pass preflight and hold no secret", async () => {
    const { code, stdout, stderr } = await init("--out", "conf", "--allow-unauthenticated", "--json");
    assert.equal(code, 0, stderr);
    const { clusterId } = await cluster.admin.describeCluster();
    const file = (id) => kafka.workspace.path("conf", `controller-${id}.properties`);
    assert.deepEqual(JSON.parse(stdout), {
      clusterId,
      voters: "3000@c1:9093,3001@c2:7000,3002@c2:7005",
      control: "c1:9094,c2:7001,c2:7006",
      controllers: [
        { id: 3000, file: file(3000), controlAddress: "c1:9094" },
        { id: 3001, file: file(3001), controlAddress: "c2:7001" },
        { id: 3002, file: file(3002), controlAddress: "c2:7006" },
      ],
    });
    assert.deepEqual(Object.fromEntries(readProperties(file(3001))), {
      "process.roles": "controller",
      "node.id": "3001",
      "cluster.id": clusterId,
      "controller.quorum.voters": "3000@c1:9093,3001@c2:7000,3002@c2:7005",
      "controller.listener.names": "CONTROLLER",
      listeners: "CONTROLLER://c2:7000",
      "metadata.log.dir": kafka.workspace.path("conf", "controller-3001-data"),
      "pontoon.control.listener": "c2:7001",
      "pontoon.control.allow.unauthenticated": "true",
      "zookeeper.connect": cluster.zookeeperConnect,
      "zookeeper.session.timeout.ms": "6000",
      "zookeeper.connection.timeout.ms": "30000",
      "inter.broker.listener.name": "INNER",
      "pontoon.gateway.listeners": "INNER://c2:7003,PLAINTEXT://c2:7004",
      "num.partitions": "4",
      "default.replication.factor": "1",
      "unclean.leader.election.enable": "false",
      "delete.topic.enable": "false",
      "auto.leader.rebalance.enable": "true",
      "leader.imbalance.check.interval.seconds": "300",
    });

    const options = {
      zookeeper: await open(cluster.zookeeperConnect),
      dial,
      interBrokerListenerName: "INNER",
      gatewayListenerNames: ["INNER", "PLAINTEXT"],
      controllerSettings: Settings.fromFile(file(3001)),
      allowDown: [],
    };
    const problemsWith = async (controllerIds) =>
      (await runPreflight({ ...options, controllerIds })).findings.filter((f) => f.level !== "ok").map((f) => f.saw);
    assert.deepEqual(await problemsWith([3000, 3001, 3002]), []);
    assert.deepEqual(await problemsWith([3000, 1]), ["Taken: 1 is a broker's id"]);
  });

  it("repeats safely, and writes nothing if a file differs", async () => {
    const flags = ["--out", "conf", "--data-dir", "/var/lib/pontoon é"];
    const file = (id) => kafka.workspace.path("conf", `controller-${id}.properties`);
    await init(...flags);
    assert.equal(readProperties(file(3000)).get("metadata.log.dir"), "/var/lib/pontoon é/controller-3000-data");
    rmSync(file(3000));
    assert.match((await init(...flags)).stdout, /3000.* written\n.*3001.* unchanged/);

    rmSync(file(3000));
    appendFileSync(file(3002), "num.partitions=9\n");
    await assertFails(init(...flags), 3, /controller-3002.properties exists, and differs in num.partitions/);
    assert.equal(existsSync(file(3000)), false);
    assert.equal(readProperties(file(3002)).get("num.partitions"), "9");
  });

  it("explains bad input to check", async () => {
    const closed = `127.0.0.1:${await kafka.workspace.ports.take()}`;
    const check = (...args) => migrate("check", ...args);
    await Promise.all([
      assertFails(check("--zookeeper", closed), 1, /Cannot reach ZooKeeper at .* \(connection refused\)/),
      assertFails(check("--zookeeper", cluster.broker(1).address), 1, /Cannot reach ZooKeeper.*\nFix: .*client port/),
      assertFails(check("--zookeeper", cluster.zookeeper.address), 1, /no Kafka cluster.*\nFix: .*:\d+\/kafka\./),
      assertFails(check("--zookeeper", "zk:port"), 2, /"zk:port" is not a ZooKeeper address/),
      assertFails(check("--config", configWith("a", "zookeeper.connect=")), 1, /has no zookeeper.connect/),
      assertFails(check(), 2, /No cluster was named/),
    ]);
  });

  it("explains bad input to init, and writes nothing", async () => {
    const attempt = (controllers, file = config) =>
      migrate("init", "--config", file, "--controllers", controllers, "--out", "conf");
    const wrongChroot = configWith("a", `zookeeper.connect=${cluster.zookeeperConnect}2`);
    await Promise.all([
      assertFails(attempt("localhost:7000,127.0.0.1:7004"), 2, /7004 to 7008, which overlap .* localhost:7000/),
      assertFails(attempt(cluster.broker(1).address), 2, /overlap those of broker 1/),
      assertFails(attempt("0.0.0.0"), 2, /names no host/),
      assertFails(attempt("c1", wrongChroot), 1, /the chroot \/kafka2 does not exist/),
      assertFails(attempt("c1", configWith("b", "num.partitions=many")), 1, /sets num.partitions to "many"/),
      assertFails(attempt("c1", configWith("c", "inter.broker.listener.name=X")), 1, /listener X, but they advertise/),
    ]);
    assert.equal(readdirSync(kafka.workspace.dir).includes("conf"), false);
  });

  it("fails while a broker that holds replicas is down, unless that is allowed", async () => {
    const topic = '{"version":3,"topic_id":"jr4RZxQhRS-q4W7-jZ_c2g","partitions":{"0":[7]}}';
    await createTree(await open(cluster.zookeeperConnect), [["/brokers/topics/stranded", topic]]);
    const [refused, allowed] = await Promise.all([
      migrate("check", "--config", config),
      migrate("check", "--config", config, "--allow-down", "7"),
    ]);
    assert.deepEqual([refused.code, allowed.code], [1, 0]);
    assert.match(refused.stdout, /ERROR +brokers-up +Hold replicas and are down: 7/);
    assert.match(allowed.stdout, /WARNING +partitions +Never started: stranded-0/);
  });
});
