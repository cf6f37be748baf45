import assert from "node:assert/strict";
import { hostname } from "node:os";
import { resolve } from "node:path";
import { silentLogger } from "../../src/base/logger.ts";
import { Settings } from "../../src/base/settings.ts";
import { brokerConfigOf } from "../../src/node/broker-config.ts";
import { startRoles } from "../../src/node/roles.ts";

const settingsWith = (values: Record<string, string>) => {
  const base = { "process.roles": "broker", "broker.id": "1", "log.dir": "never-made" };
  const all = { ...base, "controller.quorum.voters": "3000@127.0.0.1:9093", ...values };
  return new Settings(new Map(Object.entries(all)), "server.properties");
};
const configWith = (values: Record<string, string>) => brokerConfigOf(settingsWith(values), { isCombined: false });

describe("a broker's file", () => {
  it("is read under a legacy broker's key names", () => {
    const config = configWith({
      "log.dirs": "one, two",
      listeners: "inside://:9092,OUTSIDE://0.0.0.0:9095",
      "advertised.listeners": "OUTSIDE://kafka.example:443",
      "listener.security.protocol.map": "INSIDE:PLAINTEXT, OUTSIDE:PLAINTEXT,SSL:SSL",
      "inter.broker.listener.name": "inside",
    });
    assert.deepEqual([config.nodeId, config.interBrokerListenerName], [1, "INSIDE"]);
    assert.deepEqual(
      [config.logDirectories, config.metadataDirectory],
      [[resolve("one"), resolve("two")], resolve("one")],
    );
    assert.deepEqual(
      config.listeners.map(({ advertised }) => advertised),
      [
        { name: "INSIDE", host: hostname(), port: 9092 },
        { name: "OUTSIDE", host: "kafka.example", port: 443 },
      ],
    );
  });

  it("takes its addresses from the keys that Kafka 3.0 dropped", () => {
    const { listeners, ignoredKeys } = configWith({ "host.name": "::1", port: "9192", "advertised.host.name": "out" });
    const at = (host: string) => ({ name: "PLAINTEXT", host, port: 9192 });
    assert.deepEqual([listeners, ignoredKeys], [[{ bound: at("::1"), advertised: at("out") }], []]);
  });

  it("lists the keys that have no effect", () => {
    const { ignoredKeys } = configWith({
      "zookeeper.connect": "zk:2181",
      "ssl.key.password": "secret",
      "log.preallocate": "true",
      "log.retention.hours": "1",
      "unclean.leader.election.enable": "true",
      "remote.log.storage.system.enable": "false",
    });
    assert.deepEqual(ignoredKeys, [
      "log.preallocate",
      "remote.log.storage.system.enable",
      "unclean.leader.election.enable",
      "zookeeper.connect",
    ]);
  });

  for (const [values, message] of [
    [{ "authorizer.class.name": "com.example.Authorizer" }, /a class that Pontoon cannot run/],
    [{ "remote.log.storage.system.enable": "true" }, /cannot read tiered storage/],
    [{ "listener.security.protocol.map": "PLAINTEXT:SSL" }, /the listener PLAINTEXT .* has TLS and no keystore/],
    [{ listeners: "PLAINTEXT://:1,OTHER://:2" }, /which protocol the listener OTHER has/],
    [{ listeners: "PLAINTEXT://0.0.0.0:1" }, /would tell clients to reach the listener PLAINTEXT at 0.0.0.0/],
    [{ "advertised.listeners": "OTHER://a:1" }, /sets advertised.listeners/],
    [{ "inter.broker.listener.name": "INSIDE" }, /no listener named INSIDE/],
    [{ "log.retention.hours": "a week" }, /sets log.retention.hours to "a week"/],
    [{ "log.dir": "" }, /has no log.dirs/],
    [{ "broker.id": "-1" }, /has no node.id/],
    [{ "node.id": "2" }, /sets broker.id to "1"/],
    [{ "broker.id": "3000" }, /a controller's in controller.quorum.voters/],
    [{ "process.roles": "" }, /has no process.roles/],
    [{ "process.roles": "broker,broker" }, /sets process.roles/],
    [
      { "process.roles": "controller,broker", "zookeeper.connect": "zk" },
      /both broker and controller during a migration/,
    ],
  ] as const) {
    it(`is refused with ${JSON.stringify(values)}`, async () => {
      const starting = startRoles({ settings: settingsWith(values), logger: silentLogger, onFatal: assert.ifError });
      await assert.rejects(starting, { name: "OperatorError", message });
    });
  }
});
