// Clients that are not Pontoon's own, against a Pontoon cluster in which nothing is plaintext.

import assert from "node:assert/strict";
import { fileURLToPath, pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import kafkajs from "kafkajs";
import { Admin } from "../../migration/rehearsal/admin.ts";
import { Authority, type Issued } from "../../migration/rehearsal/certificates.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { systemClock } from "../../src/base/clock.ts";
import { systemRandom } from "../../src/base/random.ts";
import { Settings } from "../../src/base/settings.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { CreateDelegationToken } from "../../src/protocol/messages/delegation-tokens.ts";
import { AlterUserScramCredentials, ScramMechanism } from "../../src/protocol/messages/scram-credentials.ts";
import { BROKER_MECHANISM_KEY, LOGIN_MODULES } from "../../src/security/listener-settings.ts";
import { loadClientGuard } from "../../src/security/load-guards.ts";
import { SCRAM_NAMES, saltPassword } from "../../src/security/sasl/scram.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { PontoonNode } from "../support/pontoon-node.ts";
import { requireProgram } from "../support/programs.ts";
import { waitFor } from "../support/wait.ts";

const TOPIC = "orders";
const SESSION_MS = 2_000;
const jaas = (mechanism: string, options: string) => `${LOGIN_MODULES.get(mechanism)} required ${options};`;

describeWithKafka("a secured Pontoon cluster", (kafka) => {
  const controllers: PontoonNode[] = [];
  const brokers: PontoonNode[] = [];
  let authority: Authority;
  let app: Issued;
  let caFile: string;
  let token: string;
  let own: Client;

  /** A broker's listeners are on ports in a row. */
  const inside = () => brokers[0].address;
  const outside = () => `${LOOPBACK}:${brokers[0].port + 1}`;
  const javaLogin = (mechanism: string, options: string) => ({
    "security.protocol": "SASL_SSL",
    "ssl.truststore.location": caFile,
    "ssl.truststore.type": "PEM",
    "sasl.mechanism": mechanism,
    "sasl.jaas.config": jaas(mechanism, options),
  });
  const javaMutualTls = () => ({
    "security.protocol": "SSL",
    "ssl.truststore.location": caFile,
    "ssl.truststore.type": "PEM",
    "ssl.keystore.type": "PEM",
    "ssl.keystore.key": app.key,
    "ssl.keystore.certificate.chain": app.certificate,
  });
  const kafkaJs = (options: object, address = outside()) =>
    new kafkajs.Kafka({ brokers: [address], ssl: { ca: authority.certificate }, logLevel: 0, ...options });

  async function send(client: kafkajs.Kafka) {
    const producer = client.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
    try {
      await producer.connect();
      await producer.send({ topic: TOPIC, acks: -1, messages: [{ value: "hello" }] });
    } finally {
      await producer.disconnect();
    }
  }

  before(async () => {
    const { workspace } = kafka;
    authority = new Authority();
    app = authority.issue({ commonName: "alice", unit: "apps" });
    caFile = workspace.write("ca.pem", authority.certificate);
    const { publicKey, privateKey } = await generateKeyPair("RS256");
    const keySet = workspace.write(
      "jwks.json",
      JSON.stringify({ keys: [{ ...(await exportJWK(publicKey)), kid: "1" }] }),
    );
    const claims = new SignJWT({ sub: "alice" }).setIssuedAt().setExpirationTime("1h");
    token = await claims.setProtectedHeader({ alg: "RS256", kid: "1" }).sign(privateKey);

    const ports = [];
    while (ports.length < 5) ports.push(await workspace.ports.take(3));
    const shared = {
      "controller.quorum.voters": ports
        .slice(0, 3)
        .map((port, index) => `${3000 + index}@${LOOPBACK}:${port}`)
        .join(),
      "controller.listener.names": "CONTROLLER",
      "listener.security.protocol.map": "CONTROLLER:SASL_SSL,INSIDE:SSL,OUTSIDE:SASL_SSL",
      "ssl.keystore.location": workspace.write(
        "node.p12",
        authority.issue({ commonName: "node", hosts: [LOOPBACK] }).toPkcs12("secret"),
      ),
      "ssl.keystore.password": "secret",
      "ssl.truststore.location": caFile,
      "sasl.mechanism.controller.protocol": "SCRAM-SHA-256",
      "listener.name.controller.sasl.enabled.mechanisms": "SCRAM-SHA-256",
      "listener.name.controller.scram-sha-256.sasl.jaas.config": jaas(
        "SCRAM-SHA-256",
        'username="node" password="secret"',
      ),
      // Nodes too must log in again and again.
      "connections.max.reauth.ms": String(SESSION_MS),
      "delegation.token.secret.key": "secret",
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "super.users": "User:node;User:alice",
    };
    const node = (id: number, port: number, properties: object) =>
      new PontoonNode(workspace, { id, port, asProcess: false, properties: { ...shared, ...properties } });
    controllers.push(
      ...ports.slice(0, 3).map((port, index) => node(3000 + index, port, { "process.roles": "controller" })),
    );
    const brokerOn = (port: number, index: number) =>
      node(index + 1, port, {
        "process.roles": "broker",
        listeners: `INSIDE://${LOOPBACK}:${port},OUTSIDE://${LOOPBACK}:${port + 1}`,
        "inter.broker.listener.name": "INSIDE",
        "ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:^CN=([^,]+).*$/$1/",
        "sasl.enabled.mechanisms": [...LOGIN_MODULES.keys()].join(),
        "listener.name.outside.plain.sasl.jaas.config": jaas("PLAIN", 'user_alice="plain" user_bob="plain"'),
        "sasl.oauthbearer.jwks.endpoint.url": pathToFileURL(keySet).href,
      });
    brokers.push(...ports.slice(3).map(brokerOn));
    await Promise.all([...controllers, ...brokers].map((each) => each.start()));

    const sources = {
      settings: Settings.fromFile(brokers[0].configFile),
      listenerName: "INSIDE",
      clock: systemClock,
      random: systemRandom,
    };
    const guard = await loadClientGuard(sources, BROKER_MECHANISM_KEY);
    own = tcpDial("test", () => guard)(brokers[0]);
    for (const name of SCRAM_NAMES) {
      const salting = { salt: Buffer.from("salt"), iterations: 4096 };
      const saltedPassword = await saltPassword(name, "scram", salting);
      const upsertions = [{ name: "alice", mechanism: ScramMechanism[name], ...salting, saltedPassword }];
      assert.equal((await own.call(AlterUserScramCredentials, { upsertions })).results[0].errorCode, 0);
    }
    const admin = new Admin(workspace, "4.2.1", inside(), javaMutualTls());
    await admin.createTopic(TOPIC, { replicationFactor: 2, configs: { "min.insync.replicas": "2" } });
    await admin.waitForFullIsrs([TOPIC]);
  });

  after(async () => {
    own?.close();
    for (const nodes of [brokers, controllers]) await Promise.all(nodes.map((node) => node.stop()));
  });

  it("serves KafkaJS by certificate and by every mechanism, and judges it by its name", async () => {
    await send(kafkaJs({ ssl: { ca: authority.certificate, key: app.key, cert: app.certificate } }, inside()));
    for (const name of SCRAM_NAMES) {
      await send(kafkaJs({ sasl: { mechanism: name.toLowerCase(), username: "alice", password: "scram" } }));
    }
    await send(kafkaJs({ sasl: { mechanism: "oauthbearer", oauthBearerProvider: async () => ({ value: token }) } }));
    await send(kafkaJs({ sasl: { mechanism: "plain", username: "alice", password: "plain" } }));
    await assert.rejects(
      send(kafkaJs({ sasl: { mechanism: "plain", username: "bob", password: "plain" } })),
      /Not authorized/,
    );
    const wrong = { sasl: { mechanism: "plain", username: "alice", password: "wrong" }, retry: { retries: 0 } };
    await assert.rejects(send(kafkaJs(wrong)), /Authentication failed/);
  });

  it("accepts the SCRAM login of the installed librdkafka, 2.0.2 on Debian 12, which Kafka 4 refuses", async function () {
    const options = {
      "security.protocol": "SASL_SSL",
      "ssl.ca.location": caFile,
      "sasl.mechanism": "SCRAM-SHA-512",
      "sasl.username": "alice",
      "sasl.password": "scram",
    };
    const args = [
      "-b",
      outside(),
      "-P",
      "-t",
      TOPIC,
      ...Object.entries(options).flatMap((entry) => ["-X", entry.join("=")]),
    ];
    const { exitCode, stderr } = await kafka.workspace.run(
      "kcat",
      { program: requireProgram(this, "kcat"), args },
      { input: "hello\n" },
    );
    assert.equal(exitCode, 0, stderr);
  });

  it("serves the Java client by delegation token, for longer than a session lasts", async () => {
    const { errorCode, tokenId, hmac } = await own.call(CreateDelegationToken, { maxLifetimeMs: -1n });
    assert.equal(errorCode, 0);
    await waitFor("every broker to know the token", () =>
      brokers.every(({ context }) => context.image().access.tokens.has(tokenId)),
    );
    const login = javaLogin(
      "SCRAM-SHA-256",
      `username="${tokenId}" password="${hmac.toString("base64")}" tokenauth=true`,
    );
    const admin = new Admin(kafka.workspace, "3.9.1", outside(), login);
    await admin.send(TOPIC, "hello");
    const untilMs = performance.now() + 2.5 * SESSION_MS;
    while (performance.now() < untilMs) await admin.describeTopic(TOPIC);
    const lapses = [...brokers, ...controllers].flatMap(({ lines }) =>
      lines.filter(({ msg }) => /cannot log in/.test(msg)),
    );
    assert.deepEqual(lapses, []);
  });

  it("takes a JKS keystore that is set dynamically, and hides its passwords", async () => {
    const admin = new Admin(kafka.workspace, "3.9.1", inside(), javaMutualTls());
    const prefix = "listener.name.outside.ssl";
    await admin.alterConfigs(
      { broker: 1 },
      {
        [`${prefix}.keystore.location`]: fileURLToPath(new URL("../fixtures/tls/ec.jks", import.meta.url)),
        [`${prefix}.keystore.password`]: "store-secret",
        [`${prefix}.key.password`]: "key-secret",
      },
    );
    const client = () =>
      kafkaJs({ sasl: { mechanism: "plain", username: "alice", password: "plain" }, retry: { retries: 0 } });
    await waitFor("a certificate from another authority", () =>
      send(client()).then(
        () => false,
        (error) => /certificate/.test(error.message),
      ),
    );
    const shown = inspect([await admin.describeConfigs({ broker: 1 }), brokers[0].lines], { depth: null });
    assert.match(shown, /ec\.jks/);
    assert.doesNotMatch(shown, /-secret/);
  });
});
