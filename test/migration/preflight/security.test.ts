import assert from "node:assert/strict";
import { chmodSync, statSync } from "node:fs";
import { toKRaftMode, toZooKeeperMode } from "../../../migration/preflight/broker-config.ts";
import { planSwap } from "../../../migration/preflight/broker-swap.ts";
import {
  checkAuthorizer,
  checkControllerIsAsStrict,
  checkLogins,
  checkScramClients,
} from "../../../migration/preflight/checks/security.ts";
import { controlAccessOf } from "../../../migration/preflight/control-access.ts";
import { controllerConfigText, writeNewConfigs } from "../../../migration/preflight/controller-config.ts";
import { gatherSecurityFacts } from "../../../migration/preflight/security-facts.ts";
import { applySwap } from "../../../migration/preflight/swap-plan.ts";
import { formatProperties, parseProperties } from "../../../src/base/properties.ts";
import { Settings } from "../../../src/base/settings.ts";
import { SECURITY_PROTOCOLS } from "../../../src/network/identity.ts";
import { AuthorizerClass } from "../../../src/security/acls/config.ts";
import { LOGIN_MODULES } from "../../../src/security/listener-settings.ts";
import { BrokerFiles } from "../../support/broker-files.ts";
import { CLUSTER_ID } from "../../support/scripted-migration.ts";
import { configFor } from "../../support/znodes.ts";

const PROTOCOLS = { INSIDE: "SASL_SSL", OUTSIDE: "SSL" } as const;
const BROKER = {
  "zookeeper.connect": "zk:2181",
  "zookeeper.set.acl": "true",
  listeners: "INSIDE://:1,OUTSIDE://:2",
  "listener.security.protocol.map": "INSIDE:SASL_SSL,OUTSIDE:SSL",
  "inter.broker.listener.name": "INSIDE",
  "sasl.enabled.mechanisms": "SCRAM-SHA-256,PLAIN",
  "sasl.mechanism.inter.broker.protocol": "SCRAM-SHA-256",
  "ssl.client.auth": "required",
  "listener.name.inside.ssl.keystore.location": "/inside.jks",
  "listener.name.inside.ssl.keystore.password": "store-hunter2",
  "authorizer.class.name": AuthorizerClass.ZOOKEEPER,
  "super.users": "User:broker",
  "delegation.token.master.key": "token-hunter2",
};
const SCRAM_LOGIN = `${LOGIN_MODULES.get("SCRAM-SHA-256")} required username="broker" password="scram-hunter2";`;
const JAAS = `
  inside.KafkaServer { ${SCRAM_LOGIN} ${LOGIN_MODULES.get("PLAIN")} required user_app="plain-hunter2"; };
  Client { a.DigestLoginModule required username="kafka" password="zk-hunter2"; };`;
const QUORUM = { voters: "3000@c1:9093", controllerListenerName: "CONTROLLER" };

type Changes = Record<string, string | undefined>;

function settingsOf(values: Changes, source: string) {
  return new Settings(new Map(Object.entries(values).filter(([, value]) => value !== undefined)), source);
}

describe("a secured cluster's settings", () => {
  let files: BrokerFiles;
  let broker: Settings;

  const at = (name: string, port: number) => ({ name, host: "c1", port });
  const controller = {
    id: 3000,
    quorum: at("CONTROLLER", 1),
    control: at("", 2),
    gateway: [at("INSIDE", 4), at("OUTSIDE", 5)],
  };
  const controllerText = (of = broker, allowsUnauthenticated = false) =>
    controllerConfigText({
      cluster: { clusterId: CLUSTER_ID, zookeeper: configFor("zk") },
      broker: of,
      principal: "User:broker",
      control: controlAccessOf(of, [controller], allowsUnauthenticated),
      controller,
      voters: QUORUM.voters,
      logDir: "/data",
    });

  /** The problems of a broker that reports BROKER, and a controller that `migrate init` set up for it. */
  function problemsOf({ reported = {}, own = {}, security = {}, withBrokerFile = false } = {}) {
    const endpoints = Object.entries(PROTOCOLS).map(([name, protocol]) => ({
      name,
      securityProtocol: SECURITY_PROTOCOLS.indexOf(protocol),
    }));
    const facts = {
      brokers: [{ id: 1, endpoints }],
      probes: [{ brokerId: 1, settings: settingsOf({ ...BROKER, ...reported }, "").properties }],
      security: {
        unusable: [],
        misnamed: [],
        missingRights: [],
        setKeys: new Set(Object.keys(BROKER)),
        dynamicKeys: new Map(),
        ...security,
      },
    };
    const controllerSettings = settingsOf(
      { ...Object.fromEntries(parseProperties(controllerText())), ...own },
      "c.properties",
    );
    const plan = { controllerSettings, brokerSettings: withBrokerFile ? broker : undefined };
    const findings = [checkLogins, checkAuthorizer, checkControllerIsAsStrict].flatMap((check) => check(facts, plan));
    const problems = findings.filter(({ level }) => level !== "ok");
    return { facts, text: problems.map(({ level, check, saw }) => `${level} ${check}: ${saw}`).join("\n") };
  }

  beforeEach(() => {
    files = new BrokerFiles();
    files.write("jaas.conf", JAAS);
    broker = settingsOf({ ...BROKER, "pontoon.jaas.file": files.path("jaas.conf") }, "server.properties");
  });
  afterEach(() => files.remove());

  it("are carried to a controller, which then needs no JAAS file, in a file that only its owner can read", () => {
    const text = controllerText();
    const carried = Object.fromEntries(parseProperties(text));
    assert.equal(carried["listener.security.protocol.map"], "INSIDE:SASL_SSL,OUTSIDE:SSL,CONTROLLER:SASL_SSL");
    assert.equal(carried["listener.name.controller.ssl.keystore.location"], "/inside.jks");
    assert.equal(carried["listener.name.controller.scram-sha-256.sasl.jaas.config"], SCRAM_LOGIN);
    assert.match(carried["listener.name.inside.plain.sasl.jaas.config"], /user_app="plain-hunter2"/);
    assert.match(carried["pontoon.zookeeper.sasl.jaas.config"], /password="zk-hunter2"/);
    assert.equal(carried["pontoon.quorum.users"], "User:broker");
    assert.equal(carried["pontoon.control.authentication"], "scram");
    assert.equal(carried["pontoon.jaas.file"], undefined);
    writeNewConfigs([{ path: files.path("controller.properties"), text }]);
    assert.equal(statSync(files.path("controller.properties")).mode & 0o777, 0o600);
    assert.equal(problemsOf().text + problemsOf({ withBrokerFile: true }).text, "");
  });

  it("fail preflight if a dynamic setting has replaced the file's users or truststore", () => {
    const levelWith = (key, value) =>
      problemsOf({
        withBrokerFile: true,
        security: { dynamicKeys: new Map([[`listener.name.inside.${key}`, value]]) },
      }).text.split(" ")[0];
    broker = settingsOf({ ...Object.fromEntries(broker.properties), "ssl.truststore.location": "/trust.jks" }, "file");
    assert.equal(levelWith("plain.sasl.jaas.config", null), "error");
    assert.equal(levelWith("ssl.truststore.location", "/narrower.jks"), "error");
    assert.equal(levelWith("ssl.truststore.location", "/trust.jks"), "warning");
    assert.equal(levelWith("ssl.keystore.location", "/renewed.jks"), "warning");
  });

  it("leave a control port that can have no login on loopback, unless the operator says otherwise", () => {
    const plain = settingsOf({}, "server.properties");
    assert.equal(parseProperties(controllerText(plain)).get("pontoon.control.listener"), "127.0.0.1:2");
    const open = parseProperties(controllerText(plain, true));
    assert.deepEqual(
      [open.get("pontoon.control.listener"), open.get("pontoon.control.allow.unauthenticated")],
      ["c1:2", "true"],
    );
  });

  it("open no control port to a password that the brokers take only with a certificate", () => {
    const strict = new Settings(new Map(broker.properties).set("listener.name.inside.ssl.client.auth", "required"), "");
    const carried = parseProperties(controllerText(strict));
    assert.equal(carried.get("pontoon.control.authentication"), undefined);
    assert.equal(carried.get("pontoon.control.listener"), "127.0.0.1:2");
  });

  const WEAKER: [string, Changes, RegExp][] = [
    ["no authorizer", { "authorizer.class.name": undefined }, /only the brokers have an authorizer/],
    ["resources open to all", { "allow.everyone.if.no.acl.found": "true" }, /only the controller sets allow.everyone/],
    [
      "a gateway without a login",
      { "listener.security.protocol.map": "INSIDE:SSL,OUTSIDE:SSL,CONTROLLER:SSL" },
      /INSIDE is SSL there and SASL_SSL/,
    ],
    [
      "a quorum without a login",
      { "listener.security.protocol.map": "INSIDE:SASL_SSL,OUTSIDE:SSL" },
      /CONTROLLER asks less/,
    ],
    ["optional certificates", { "ssl.client.auth": "requested" }, /ssl.client.auth of OUTSIDE is requested there/],
    ["other mapping rules", { "ssl.principal.mapping.rules": "RULE:^.*$/broker/" }, /mapping.rules of OUTSIDE/],
    ["fewer mechanisms", { "sasl.enabled.mechanisms": "SCRAM-SHA-256" }, /sasl.enabled.mechanisms of INSIDE/],
    ["open znodes", { "zookeeper.set.acl": undefined }, /only the brokers set zookeeper.set.acl/],
    ["no token secret", { "delegation.token.master.key": undefined }, /only the brokers set delegation.token/],
  ];
  for (const [what, own, saw] of WEAKER) {
    it(`fail preflight if the controller has ${what}`, () => {
      const { text } = problemsOf({ own });
      assert.match(text, /^error controller-security: c.properties/);
      assert.match(text, saw);
    });
  }

  it("fail preflight if the controller has a super user that the broker's file lacks", () => {
    const { text } = problemsOf({ own: { "super.users": "User:broker;User:eve" }, withBrokerFile: true });
    assert.match(text, /User:eve is a super user only there/);
  });

  const BEYOND: [string, object, RegExp][] = [
    ["Kerberos", { reported: { "sasl.enabled.mechanisms": "GSSAPI" } }, /^error logins: .*INSIDE uses Kerberos/],
    [
      "a custom login check",
      { reported: { "listener.name.inside.plain.sasl.server.callback.handler.class": "a.Ldap" } },
      /^error logins: .*a\.Ldap/,
    ],
    ["a custom authorizer", { reported: { "authorizer.class.name": "a.Ranger" } }, /^error authorizer: .*a\.Ranger/],
    [
      "ACLs in another ZooKeeper",
      { security: { setKeys: new Set(["authorizer.zookeeper.url"]) } },
      /^error authorizer: .*another ZooKeeper/,
    ],
  ];
  for (const [what, change, saw] of BEYOND) {
    it(`fail preflight with ${what}`, () => assert.match(problemsOf(change).text, saw));
  }

  it("fail preflight if the controllers' rights would have to be given to anonymous callers", async () => {
    const probes = [{ brokerId: 1, settings: broker.properties }];
    const problemsWith = async (values: Changes) =>
      (await gatherSecurityFacts(undefined, [], probes, { brokerSettings: settingsOf(values, "") })).unusable.join();
    assert.match(await problemsWith({}), /on PLAINTEXT with no login/);
    assert.equal(await problemsWith({ "super.users": "User:ANONYMOUS" }), "");
  });

  it("bring a warning that Kafka 4 refuses old librdkafka's SCRAM logins, if it is a target", () => {
    const { facts } = problemsOf();
    assert.match(checkScramClients(facts, ["pontoon", "4.0"])[0].saw, /librdkafka.*: INSIDE$/);
    assert.deepEqual(checkScramClients(facts, ["pontoon"]), []);
  });

  it("give an upgraded broker its login for the quorum and KRaft's authorizer, and come back unchanged", () => {
    const text = formatProperties(Object.entries(BROKER));
    const upgraded = toKRaftMode(text, "server.properties", 1, QUORUM, files.path("jaas.conf"));
    const next = parseProperties(upgraded);
    assert.equal(next.get("listener.security.protocol.map"), "INSIDE:SASL_SSL,OUTSIDE:SSL,CONTROLLER:SASL_SSL");
    assert.equal(next.get("sasl.mechanism.controller.protocol"), "SCRAM-SHA-256");
    assert.equal(next.get("listener.name.controller.scram-sha-256.sasl.jaas.config"), SCRAM_LOGIN);
    assert.equal(next.get("authorizer.class.name"), AuthorizerClass.STANDARD);
    assert.equal(toZooKeeperMode(upgraded, "kraft.properties"), text);
    assert.throws(() => toKRaftMode(text, "server.properties", 1, QUORUM), { message: /no JAAS entry/, fix: /--jaas/ });
  });

  it("show no secret in a swap's difference, and make its file private", () => {
    files.writeConfig("broker.id=1", formatProperties(Object.entries(BROKER)));
    chmodSync(files.path("server.properties"), 0o644);
    const request = {
      config: files.path("server.properties"),
      to: "kafka",
      out: files.path("next"),
      jaas: files.path("jaas.conf"),
    };
    const cluster = {
      ...QUORUM,
      clusterId: CLUSTER_ID,
      canUpgradeBrokers: true,
      targets: ["4.0"],
      closedTargets: [],
      brokers: [],
    };
    const plan = planSwap(request, cluster);
    assert.doesNotMatch(JSON.stringify(plan.changes), /hunter2/);
    applySwap(plan);
    assert.equal(statSync(files.path("next")).mode & 0o777, 0o600);

    const modeInPlace = () => {
      applySwap(planSwap({ ...request, out: request.config }, cluster));
      return statSync(request.config).mode & 0o777;
    };
    assert.equal(modeInPlace(), 0o600, "it has gained the JAAS file's password");
    chmodSync(request.config, 0o640);
    assert.equal(modeInPlace(), 0o640, "it gains nothing the second time");
  });
});
