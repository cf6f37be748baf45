import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { mock } from "node:test";
import { FaultProxy } from "../../migration/rehearsal/faults/proxy.ts";
import { Leases } from "../../src/controller/leases.ts";
import { tcpDial } from "../../src/network/client.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { BrokerHeartbeat } from "../../src/protocol/messages/broker-heartbeat.ts";
import { UnregisterBroker } from "../../src/protocol/messages/unregister-broker.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";
import { write } from "./writes.ts";

/** Longer than any test may take, so whatever happens was not waited out. */
const FOREVER = "600000";
const NO_WAITING = {
  properties: { "broker.heartbeat.interval.ms": FOREVER },
  controllerProperties: { "broker.session.timeout.ms": FOREVER, "controller.quorum.election.timeout.ms": "150" },
};

describe("a broker's life", () => {
  let cluster: PontoonCluster;
  afterEach(() => cluster.close());

  it("starts, and hands over its leaderships as it stops, without waiting for a heartbeat", async () => {
    cluster = await PontoonCluster.start({
      ...NO_WAITING,
      brokers: 2,
      brokerProperties: { 1: { "broker.rack": "a" } },
    });
    const { kind, rack, fenced } = cluster.image().brokers.get(1) ?? assert.fail();
    assert.deepEqual({ kind, rack, fenced }, { kind: "pontoon", rack: "a", fenced: false });
    await cluster.createTopic("orders", { assignment: [[1, 2]] });
    assert.equal(await write(cluster.client(1), "orders"), 0);

    await cluster.broker(1).stop();
    assert.equal(cluster.image().brokers.get(1)?.fenced, true);
    assert.equal(await write(cluster.client(2), "orders"), 1);
    assert.ok(existsSync(join(cluster.broker(1).dataDir, ".kafka_cleanshutdown")));
  });

  it("comes back at once after a kill, out of the ISR first, and stops cleanly on SIGTERM", async () => {
    cluster = await PontoonCluster.start({ ...NO_WAITING, brokers: 2, processes: [1] });
    await cluster.createTopic("orders", { assignment: [[1, 2]] });
    await write(cluster.client(1), "orders");

    await cluster.broker(1).kill();
    await cluster.broker(1).start();
    assert.equal(cluster.partition("orders", 0).leader, 2);
    await waitFor("a full ISR", () => cluster.partition("orders", 0).isr.length === 2);

    await cluster.broker(1).stop();
    assert.equal(await cluster.broker(1).process.exited, 0);
    assert.deepEqual(cluster.partition("orders", 0).isr, [2]);
  });

  it("is refused beside a running broker with its id, even on a copy of that one's directory", async () => {
    cluster = await PontoonCluster.start();
    const twin = await cluster.addBroker({ "node.id": "1", "initial.broker.registration.timeout.ms": "100" });
    cpSync(cluster.broker(1).dataDir, twin.dataDir, { recursive: true });
    await assert.rejects(twin.start(), {
      message: "The controller refused broker 1. Another broker with id 1 is still running.",
      kind: "refused",
    });
    assert.equal(cluster.image().brokers.get(1)?.fenced, false);
  });

  it("is unfenced again after it was cut off, but stops if its id was taken meanwhile", async () => {
    cluster = await PontoonCluster.start({
      properties: { "broker.heartbeat.interval.ms": "50" },
      controllerProperties: { "broker.session.timeout.ms": "400" },
    });
    const proxy = await FaultProxy.start(cluster.controllers[0]);
    const broker = cluster.broker(1);
    const isFenced = () => cluster.image().brokers.get(1)?.fenced;
    try {
      await broker.restart({ "controller.quorum.voters": `3000@${proxy.hostPort}` });
      proxy.cut();
      await waitFor("the lease to end", isFenced);
      proxy.heal();
      await waitFor("the broker to be back", () => !isFenced());

      proxy.cut();
      await (await cluster.addBroker({ "node.id": "1" })).start();
      proxy.heal();
      assert.match(String(await waitFor("it to stop", () => broker.failure)), /no longer broker 1/);
      broker.failure = undefined;
      await broker.stop();
    } finally {
      await proxy.close();
    }
  });

  it("stops if it lost its id while it was cut off, though it is given no more of the log", async () => {
    cluster = await PontoonCluster.start({
      properties: { "broker.heartbeat.interval.ms": "50" },
      controllerProperties: { "broker.session.timeout.ms": "400" },
    });
    const [controller] = cluster.controllers;
    const proxy = await FaultProxy.start(controller);
    const client = tcpDial("test")(controller);
    const broker = cluster.broker(1);
    try {
      await broker.restart({ "controller.quorum.voters": `3000@${proxy.hostPort}` });
      const { context } = broker;
      proxy.cut();
      await waitFor("the lease to end", () => cluster.image().brokers.get(1)?.fenced);
      // A bridge holds the log back too, from an id that a legacy broker has taken.
      mock.method(controller.controllerNode.quorum, "release", () => {});
      assert.equal((await client.call(UnregisterBroker, { brokerId: 1 })).errorCode, 0);
      proxy.heal();
      assert.match(String(await waitFor("it to stop", () => broker.failure)), /no longer broker 1/);
      assert.ok(context.image().brokers.has(1));
      broker.failure = undefined;
      await broker.stop();
    } finally {
      client.close();
      mock.restoreAll();
      await proxy.close();
    }
  });

  it("goes on serving while its controller runs empty, as another cluster's", async () => {
    cluster = await PontoonCluster.start({ properties: { "broker.heartbeat.interval.ms": "20" } });
    const [[controller], broker] = [cluster.controllers, cluster.broker(1)];
    const unmounted = `${controller.dataDir}-unmounted`;
    await controller.stop();
    renameSync(controller.dataDir, unmounted);
    const refusals = mock.method(BrokerHeartbeat.response, "write");
    try {
      await controller.restart({ "cluster.id": "another" });
      const stale = () =>
        refusals.mock.calls.filter((call) => call.arguments[1].errorCode === ErrorCode.STALE_BROKER_EPOCH);
      await waitFor("several heartbeats to be refused", () => stale().length > 4 || broker.failure);
    } finally {
      mock.restoreAll();
    }
    assert.equal(broker.failure, undefined);

    await controller.stop();
    rmSync(controller.dataDir, { recursive: true });
    renameSync(unmounted, controller.dataDir);
    await controller.restart({ "cluster.id": cluster.clusterId });
    await cluster.createTopic("afterwards");
    await waitFor("it to follow the log again", () => broker.context.image().topics.get("afterwards"));
  });

  it("learns the cluster's id on an empty directory, which it leaves fit for ZooKeeper mode", async () => {
    cluster = await PontoonCluster.start();
    const lines = readFileSync(join(cluster.broker(1).dataDir, "meta.properties"), "utf8")
      .trim()
      .split("\n");
    assert.deepEqual(lines.sort(), ["broker.id=1", `cluster.id=${cluster.clusterId}`, "version=0"]);
    // As for a legacy broker whose id was generated.
    await cluster.broker(1).restart({ "node.id": "" });
    assert.equal(cluster.broker(1).context.nodeId, 1);
  });

  it("names both ids if its directory is of another cluster, and changes nothing", async () => {
    cluster = await PontoonCluster.start({ brokers: 0 });
    const broker = await cluster.addBroker();
    const meta = cluster.workspace.write(
      `${broker.name}/data/meta.properties`,
      "version=0\nbroker.id=1\ncluster.id=other",
    );
    await assert.rejects(broker.start(), {
      message: `${meta} has cluster id other, but the controller at ${cluster.controllers[0].address} has ${cluster.clusterId}.`,
    });
    assert.ok(!existsSync(join(broker.dataDir, ".lock")));
  });

  it("says so if no controller answers, or its port is taken, and makes no directory", async () => {
    cluster = await PontoonCluster.start({ brokers: 0 });
    const broker = await cluster.addBroker({ "initial.broker.registration.timeout.ms": "50" });
    await assert.rejects(
      broker.start({ listeners: `PLAINTEXT://${cluster.controllers[0].address}` }),
      /port is in use/,
    );
    await cluster.controllers[0].stop();
    await assert.rejects(broker.start(), { message: /^No controller answered within 0.05 s/, kind: "timeout" });
    assert.ok(!existsSync(broker.dataDir));
  });

  it("follows the active controller through a failover", async () => {
    cluster = await PontoonCluster.start({ ...NO_WAITING, controllers: 3 });
    await cluster.activeController().stop();
    await cluster.createTopic("orders");
    assert.equal(await write(cluster.client(1), "orders"), 0);
  });

  it("can share a node with a controller, and survives the active one's restart", async () => {
    cluster = await PontoonCluster.start({ ...NO_WAITING, brokers: 3, controllers: "combined" });
    const node = cluster.activeController();
    const other = (node.id % 3) + 1;
    await cluster.createTopic("orders", { assignment: [[node.id, other]] });
    assert.equal(await write(cluster.client(node.id), "orders"), 0);

    await node.stop();
    await cluster.createTopic("later");
    assert.equal(await write(cluster.client(other), "orders"), 1);
    await node.start();
    assert.ok(node.context.image().topics.has("later"));
    await waitFor("a full ISR", () => cluster.partition("orders", 0).isr.length === 2);
  });

  it("keeps its id while it catches up, and stops if it is displaced then", async () => {
    cluster = await PontoonCluster.start({ brokers: 0, properties: { "broker.heartbeat.interval.ms": "20" } });
    const [controller] = cluster.controllers;
    await (await cluster.addBroker()).start();
    // With nothing released to observers, a new broker stays fenced.
    mock.method(controller.controllerNode.quorum, "release", () => {});
    const stopped = assert.rejects((await cluster.addBroker()).start(), /no longer broker 2/);
    const heartbeats = mock.method(Leases.prototype, "renew");
    const client = tcpDial("test")(controller);
    try {
      await waitFor("its heartbeat", () => heartbeats.mock.calls.some((call) => call.arguments[0].id === 2));
      const twin = await cluster.addBroker({ "node.id": "2", "initial.broker.registration.timeout.ms": "100" });
      await assert.rejects(twin.start(), /Another broker with id 2 is still running/);
      assert.equal((await client.call(UnregisterBroker, { brokerId: 2 })).errorCode, 0);
      await stopped;
    } finally {
      client.close();
      mock.restoreAll();
      await cluster.createTopic("released-again");
    }
  });
});
