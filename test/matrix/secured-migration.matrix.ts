import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import type { SwapTarget } from "../../migration/preflight/broker-guards.ts";
import { Admin } from "../../migration/rehearsal/admin.ts";
import { runPontoon } from "../../migration/rehearsal/pontoon-command.ts";
import { ClusterSecurity } from "../../migration/rehearsal/security.ts";
import { withZooKeeper, zooKeeperConfigOf } from "../../migration/zookeeper/connect.ts";
import { parseAddress } from "../../src/base/address.ts";
import { systemClock } from "../../src/base/clock.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { readProperties } from "../../src/base/properties.ts";
import { systemRandom } from "../../src/base/random.ts";
import { Settings } from "../../src/base/settings.ts";
import { tcpDial } from "../../src/network/client.ts";
import { CreateDelegationToken } from "../../src/protocol/messages/delegation-tokens.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { BROKER_MECHANISM_KEY, LOGIN_MODULES } from "../../src/security/listener-settings.ts";
import { loadClientGuard } from "../../src/security/load-guards.ts";
import { type Controllers, describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { assertRehearsal, REHEARSAL_TIMEOUT_MS } from "../support/rehearsal.ts";
import { waitFor } from "../support/wait.ts";

describeWithKafka("secured rehearsals", (kafka) => {
  for (const [from, to] of [
    ["3.3.2", "pontoon"],
    ["3.9.1", "4.2.1"],
  ]) {
    it(`from ${from} to ${to}, while a denied client never succeeds`, async () => {
      const { denied } = await assertRehearsal(kafka.workspace, "--secure", "--from", from, "--to", to);
      assert.deepEqual([denied.allowed, denied.untested], [[], []]);
      assert.ok(denied.refused > 50, `${denied.refused} refusals`);
    }).timeout(REHEARSAL_TIMEOUT_MS);
  }
});

describeWithKafka("a secured cluster", (kafka) => {
  let security: ClusterSecurity;
  let cluster: KafkaCluster;
  let controllers: Controllers;
  let original: Map<string, string>;
  const printed: string[] = [];

  async function pontoon(...args: string[]) {
    const { exitCode, stdout, stderr } = await runPontoon(cluster.workspace, args);
    printed.push(stdout, stderr);
    return { exitCode, output: stdout + stderr };
  }
  const migrate = (...args: string[]) => pontoon("migrate", ...args, "--control", controllers.control);
  const check = (...flags: string[]) =>
    pontoon("migrate", "check", "--config", cluster.firstBroker.configFile, ...flags);
  const adminAs = (user: "app") =>
    new Admin(cluster.workspace, "3.9.1", cluster.bootstrap, security.clientProperties(user));
  const changedJaas = (from: string, to: string) =>
    cluster.workspace.write(`${to}.jaas`, readFileSync(security.jaasFile, "utf8").replaceAll(from, to));

  async function swapTo(to: SwapTarget) {
    const broker = cluster.firstBroker;
    await broker.stop();
    const configFile = await controllers.migrateBroker(broker, to);
    await broker.start({ configFile, pontoon: to === "pontoon" });
    await cluster.admin.waitForFullIsrs();
  }

  /** On a connection of its own, to exactly that broker. */
  async function callAs(jaas: string, brokerId: number, api, request) {
    const properties = {
      ...security.properties,
      "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": jaas,
    };
    const settings = new Settings(new Map(Object.entries(properties)), "the test");
    const sources = { settings, listenerName: "SASL_SSL", clock: systemClock, random: systemRandom };
    const guard = await loadClientGuard({ ...sources, logger: silentLogger }, BROKER_MECHANISM_KEY);
    const client = tcpDial("test", () => guard)(parseAddress(cluster.broker(brokerId).address));
    return client.call(api, request).finally(() => client.close());
  }

  before(async () => {
    security = new ClusterSecurity(kafka.workspace);
    const properties = { "delegation.token.secret.key": `token-${security.secret}` };
    cluster = await kafka.cluster({ brokers: 2, secondListener: "INTERNAL", chroot: "/kafka", security, properties });
    original = readProperties(cluster.firstBroker.configFile);
    controllers = await kafka.configureControllers(cluster, { count: 1 });
  });

  it("passes the check with the brokers' logins, and with the file that init wrote", async () => {
    const { exitCode, output } = await check("--controller", controllers.nodes[0].file);
    assert.equal(exitCode, 0, output);
    assert.match(output, /Logged in to every broker that answers as User:broker/);
    assert.match(output, /librdkafka/);
    assert.equal(statSync(controllers.nodes[0].file).mode & 0o777, 0o600);
  });

  it("fails the check with a wrong password, naming where it is", async () => {
    const ofBroker = await check("--jaas", changedJaas('password="broker-', 'password="stale-'));
    assert.equal(ofBroker.exitCode, 1);
    assert.match(ofBroker.output, /the login of the listener INTERNAL in \S+server.properties failed/);
    const ofZooKeeper = await check("--jaas", changedJaas('password="zookeeper-', 'password="old-'));
    assert.equal(ofZooKeeper.exitCode, 1);
    assert.match(ofZooKeeper.output, /did not accept the login of Client in \S+\.jaas/);
  });

  it("is not taken over by a controller without the brokers' authorizer, or without their login", async () => {
    const [node] = controllers.nodes;
    const faults = [
      [{ "authorizer.class.name": "" }, /only the brokers have an authorizer/],
      [{ "listener.security.protocol.map": "CONTROLLER:SASL_SSL" }, /broker 1 wants a login that \S+ does not give/],
      [
        {
          "listener.name.internal.scram-sha-512.sasl.jaas.config": security.clientProperties("app")["sasl.jaas.config"],
        },
        /CLUSTER_AUTHORIZATION_FAILED/,
      ],
    ] as const;
    for (const [overrides, saw] of faults) {
      await node.start(overrides);
      const { exitCode, output } = await migrate("start", "--yes");
      await node.stop();
      assert.notEqual(exitCode, 0);
      assert.match(output, saw);
    }
    assert.ok([1, 2].includes((await cluster.admin.describeCluster()).controller));
  });

  it("does not let an ordinary user create topics under Pontoon's controller", async () => {
    await controllers.start();
    const { exitCode, output } = await migrate("start", "--yes");
    assert.equal(exitCode, 0, output);
    await cluster.admin.createTopic("orders", { replicationFactor: 2 });
    await assert.rejects(adminAs("app").createTopic("mine"), { name: "TopicAuthorizationException" });
    const { controller, brokers } = await cluster.admin.describeCluster();
    const gateway = brokers.find(({ id }) => id === controller) ?? assert.fail();
    const relayed = new Admin(
      cluster.workspace,
      "3.9.1",
      `${gateway.host}:${gateway.port}`,
      security.clientProperties("admin"),
    );
    const byId = (all: typeof brokers) => all.toSorted((a, b) => a.id - b.id);
    assert.deepEqual(byId((await relayed.describeCluster()).brokers), byId(brokers));
  });

  it("gets Kafka's own ACLs on the znodes that Pontoon writes", async () => {
    const created = await pontoon(
      "quotas",
      "set",
      "--for-user",
      "carol",
      "producer_byte_rate=1000",
      "--yes",
      "--control",
      controllers.control,
    );
    assert.equal(created.exitCode, 0, created.output);
    // The server admits this identity too, but it is not the brokers'.
    const stranger = security.authority.issue({ commonName: "stranger" });
    const settings = new Map([
      ...security.zookeeperSettings(cluster.zookeeperConnect).properties,
      ["zookeeper.ssl.keystore.location", cluster.workspace.write("stranger.pem", stranger.key + stranger.certificate)],
      ["pontoon.jaas.file", changedJaas('username="kafka"', 'username="visitor"')],
    ]);
    await withZooKeeper(zooKeeperConfigOf(new Settings(settings, "the test")), async (zookeeper) => {
      for (const path of ["/pontoon", "/controller", "/brokers/topics/orders/partitions/0/state"]) {
        assert.ok(await zookeeper.get(path));
        await assert.rejects(zookeeper.multi([{ type: "set", path, data: Buffer.alloc(0), version: -1 }]), /NO_AUTH/);
      }
      await assert.rejects(zookeeper.get("/config/users/carol"), /NO_AUTH/);
    });
  });

  it("refuses to upgrade a broker whose login the controllers do not take", async () => {
    const flags = ["--config", cluster.firstBroker.configFile, "--to", "kafka", "--out", "unused", "--dry-run"];
    const { exitCode, output } = await migrate(
      "broker",
      ...flags,
      "--jaas",
      changedJaas('password="broker-', 'password="stale-'),
    );
    assert.equal(exitCode, 3);
    assert.match(output, /could not log in to any controller/);
  });

  it("takes a Pontoon broker", () => swapTo("pontoon"));

  for (const [madeAt, maker, usedAt, user] of [
    [1, "the Pontoon broker", 2, "the legacy one"],
    [2, "the legacy broker", 1, "the Pontoon one"],
  ] as const) {
    it(`takes a delegation token from ${maker} as a login at ${user}`, async () => {
      const ownLogin = security.clientProperties("admin")["sasl.jaas.config"];
      const { errorCode, tokenId, hmac } = await callAs(ownLogin, madeAt, CreateDelegationToken, {
        maxLifetimeMs: -1n,
      });
      assert.equal(errorCode, 0);
      const describeOrders = (password: string) => {
        const jaas = `${LOGIN_MODULES.get("SCRAM-SHA-512")} required username="${tokenId}" password="${password}" tokenauth=true;`;
        return callAs(jaas, usedAt, Metadata, { topics: [{ name: "orders" }] });
      };
      const { topics } = await waitFor("the token to log in", () => describeOrders(hmac.toString("base64")));
      // Only a super user, as the token's owner is, may describe it.
      assert.equal(topics[0].errorCode, 0);
      await assert.rejects(describeOrders("wrong"), /login .* failed/);
    });
  }

  it("says in its status which broker refuses the controller's login", async () => {
    const [node] = controllers.nodes;
    const stale = security.clientProperties("broker", "stale")["sasl.jaas.config"];
    await node.restart({ "listener.name.internal.scram-sha-512.sasl.jaas.config": stale });
    const isNamed = async () =>
      /the login of the listener INTERNAL in \S+ failed/.test((await migrate("status")).output);
    await waitFor("the status to name the login", isNamed, 60_000);
    await node.restart();
  });

  it("takes that broker back, with a file that starts under ZooKeeper's authorizer", async () => {
    await swapTo("zookeeper");
    assert.deepEqual(readProperties(cluster.firstBroker.configFile), original);
    assert.equal((await migrate("verify")).exitCode, 0);
  });

  it("has had no password printed or logged", async () => {
    await migrate("status", "--json");
    const logs = cluster.workspace.path("logs");
    const ours = readdirSync(logs).filter((name) => /^(controller|broker|pontoon)/.test(name));
    const text = [...printed, ...ours.map((name) => readFileSync(`${logs}/${name}`, "utf8"))].join();
    assert.ok(text.includes("INTERNAL") && !text.includes(security.secret));
  });
});

describeWithKafka("a cluster whose brokers have generated ids, and know each other by certificate", (kafka) => {
  it("is taken over by an operator with a certificate, and takes a Kafka 4 broker", async () => {
    const { workspace } = kafka;
    const security = new ClusterSecurity(workspace);
    const properties = {
      "listener.security.protocol.map": "SASL_SSL:SASL_SSL,INTERNAL:SSL",
      "ssl.client.auth": "required",
      "super.users": "User:CN=node;User:CN=Ada,OU=ops;User:admin",
    };
    const cluster = await kafka.cluster({
      brokers: 2,
      secondListener: "INTERNAL",
      generatedIds: true,
      security,
      properties,
    });
    await cluster.admin.createTopic("orders", { replicationFactor: 2 });
    const controllers = await kafka.controllers(cluster);
    const { key, certificate } = security.authority.issue({ commonName: "Ada", unit: "ops" });
    const login = {
      PONTOON_USER: "",
      PONTOON_PASSWORD_FILE: "",
      PONTOON_TLS_CERT: workspace.write("ada.pem", key + certificate),
    };
    Object.assign(workspace.commandEnv, login);
    await controllers.json("migrate", "start", "--yes");

    const broker = cluster.broker(1001);
    await broker.stop();
    const configFile = await controllers.migrateBroker(broker, "kafka");
    await broker.start({ release: "4.2.1", configFile });
    await cluster.admin.waitForFullIsrs();
  }).timeout(REHEARSAL_TIMEOUT_MS);
});
