import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { PortPool } from "../../../migration/rehearsal/ports.ts";
import { openZooKeeper, parseZooKeeperConnect, zooKeeperConfigOf } from "../../../migration/zookeeper/connect.ts";
import { Settings } from "../../../src/base/settings.ts";
import { configFor } from "../../support/znodes.ts";

const configOf = (values) => zooKeeperConfigOf(new Settings(new Map(Object.entries(values)), "server.properties"));

describe("zookeeper.connect", () => {
  it("takes IPv6 addresses, a default port and one chroot", () => {
    assert.deepEqual(parseZooKeeperConnect("zk1, [::1]:2182/kafka/prod"), {
      servers: [
        { host: "zk1", port: 2181 },
        { host: "::1", port: 2182 },
      ],
      chroot: "/kafka/prod",
    });
    assert.equal(parseZooKeeperConnect("zk1:2181/")?.chroot, "");
  });

  it("refuses what is not an address, and a chroot after every server", () => {
    const tooLong = `zk/${"x".repeat(200)}`;
    for (const text of [
      "",
      "/kafka",
      ":2181",
      "zk:x",
      "zk:0",
      "zk/a/",
      "zk/../a",
      "a:1/k,b:1/k",
      "zk://a:1",
      tooLong,
    ]) {
      assert.equal(parseZooKeeperConnect(text), undefined, text);
    }
  });

  it("has Kafka's default timeouts", () => {
    const { sessionTimeoutMs, connectionTimeoutMs } = configOf({ "zookeeper.connect": "zk" });
    assert.deepEqual([sessionTimeoutMs, connectionTimeoutMs], [18_000, 18_000]);
  });

  it("names the key that is missing, unparsable or unsupported", () => {
    const connect = { "zookeeper.connect": "zk" };
    assert.throws(() => configOf({}), /server.properties has no zookeeper.connect/);
    assert.throws(() => configOf({ ...connect, "zookeeper.session.timeout.ms": "18s" }), /timeout.ms to "18s"/);
  });
});

describe("opening a session where there is no ZooKeeper", () => {
  const ports = new PortPool();
  const servers = [];
  after(async () => {
    for (const server of servers) server.close();
    await ports.release();
  });

  async function listen(server) {
    servers.push(server);
    await once(server.listen(0, "127.0.0.1"), "listening");
    return `127.0.0.1:${server.address().port}`;
  }

  it("says what each server did, without waiting out the connection timeout", async () => {
    const closed = `127.0.0.1:${await ports.take()}`;
    const [http, tls] = [await listen(createHttpServer()), await listen(createTlsServer())];
    const config = configFor([closed, http, tls].join(), { connectionTimeoutMs: 600_000 });
    await assert.rejects(openZooKeeper(config), (error) => {
      assert.equal(error.name, "OperatorError");
      assert.ok(error.message.includes(`${closed} (connection refused)`), error.message);
      assert.ok(error.message.includes(`${http} (its answer is not ZooKeeper's plaintext protocol)`), error.message);
      assert.ok(error.message.includes(tls), error.message);
      assert.match(error.fix, /TLS/);
      return true;
    });
  });

  it("gives up on a server that accepts and stays silent", async () => {
    const silent = await listen(createServer((socket) => socket.resume()));
    await assert.rejects(openZooKeeper(configFor(silent, { sessionTimeoutMs: 200 })), /no answer within 200 ms/);
    await assert.rejects(openZooKeeper(configFor(silent, { connectionTimeoutMs: 100 })), /no answer in time/);
  });
});
