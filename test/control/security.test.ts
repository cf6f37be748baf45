import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { Agent } from "node:https";
import { AdminClient, MigrationClient } from "../../api/index.ts";
import { migrationPlugin } from "../../migration/phases/plugin.ts";
import { Authority } from "../../migration/rehearsal/certificates.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { Settings } from "../../src/base/settings.ts";
import { bigintsAsText } from "../../src/base/text.ts";
import { adminServices } from "../../src/control/services/admin-services.ts";
import { nodeConfigOf } from "../../src/node/config.ts";
import { runCli } from "../support/cli.ts";
import { all, assertDone, errorsOf } from "../support/control.ts";
import { http } from "../support/http.ts";
import { PontoonNode } from "../support/pontoon-node.ts";
import { waitFor } from "../support/wait.ts";

const allow = (principal, operation, resourceType = "Cluster", resourceName = "kafka-cluster") => ({
  ...{ resourceType, resourceName, pattern: "Literal", operation },
  ...{ principal: `User:${principal}`, host: "*", permission: "Allow" },
});

describe("a control port with a login", function () {
  this.timeout(60_000);
  let workspace: Workspace;
  let authority: Authority;
  let controller: PontoonNode;
  let broker: PontoonNode;
  let address: string;
  let root: AdminClient;
  let rootTls: { ca: string; cert: string; key: string };

  const write = (name: string, text: string) => {
    writeFileSync(workspace.path(name), text);
    return workspace.path(name);
  };
  const tlsOf = (commonName: string, by = authority, more = {}) => {
    const { key, certificate } = by.issue({ commonName, ...more });
    return { ca: authority.certificate, cert: certificate, key };
  };
  const keystoreFor = (...hosts: string[]) => {
    const { key, cert } = tlsOf("controller", authority, { hosts });
    return write("keystore.pem", key + cert);
  };
  const loginOf = (user: string, password = `${user}-secret`) => ({
    tls: { ca: authority.certificate },
    login: { user, password },
  });
  const as = (user: string) => new AdminClient(address, loginOf(user));
  const addUser = async (name: string, ...acls) => {
    assertDone(await root.setUser({ name, password: `${name}-secret`, mechanism: "SCRAM-SHA-512" }));
    if (acls.length > 0) assertDone(await root.createAcls(acls));
  };

  before(async () => {
    workspace = new Workspace();
    authority = new Authority();
    const [port, brokerPort] = [await workspace.ports.take(3), await workspace.ports.take()];
    const shared = {
      "controller.quorum.voters": `3000@127.0.0.1:${port}`,
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "super.users": "User:root;User:ANONYMOUS",
      "delegation.token.secret.key": "token-secret",
    };
    const properties = {
      ...shared,
      "process.roles": "controller",
      "pontoon.control.authentication": "certificate,scram",
      "pontoon.control.ssl.keystore.location": keystoreFor("127.0.0.1"),
      "pontoon.control.ssl.keystore.type": "PEM",
      "ssl.truststore.location": write("ca.pem", authority.certificate),
      "ssl.truststore.type": "PEM",
      "ssl.principal.mapping.rules": "RULE:^CN=([a-z]+)$/$1/",
    };
    controller = new PontoonNode(workspace, { id: 3000, port, properties, asProcess: false, plugin: migrationPlugin });
    const brokerProperties = { ...shared, "process.roles": "broker", listeners: `PLAINTEXT://127.0.0.1:${brokerPort}` };
    broker = new PontoonNode(workspace, { id: 1, port: brokerPort, properties: brokerProperties, asProcess: false });
    await controller.start();
    await broker.start();
    address = `127.0.0.1:${port + 1}`;
    rootTls = tlsOf("root");
    root = new AdminClient(address, { tls: rootTls });
    await root.createTopics([{ name: "public", configs: { "retention.ms": "7" } }, { name: "private" }]);
  });
  after(async () => {
    await broker?.stop();
    await controller?.stop();
    await workspace?.close();
  });

  it("refuses whoever has no login, a wrong password, or a certificate that is foreign, expired or unmapped", async () => {
    await addUser("alice");
    for (const [security, message] of [
      [{ tls: { ca: authority.certificate } }, /needs a login/],
      [loginOf("alice", "wrong"), /user or the password is wrong/],
      [loginOf("nobody"), /user or the password is wrong/],
      [{ ...loginOf("alice", "wrong"), tls: rootTls }, /user or the password is wrong/],
      [{ tls: tlsOf("root", new Authority("Other")) }, /needs a login/],
      [{ tls: tlsOf("root", authority, { expiresAtMs: Date.now() - 1_000 }) }, /needs a login/],
      [{ tls: tlsOf("root2") }, /ssl.principal.mapping.rules/],
    ] as const) {
      await assert.rejects(new AdminClient(address, security).listBrokers(), { message });
    }
  });

  it("says what is wrong when the client has no TLS, or does not trust the controller", async () => {
    const untrusting = { tls: { ca: new Authority("Other").certificate }, login: loginOf("alice").login };
    await Promise.all([
      assert.rejects(new AdminClient(address).listBrokers(), { message: /without TLS/, fix: /--tls-ca/ }),
      assert.rejects(new AdminClient(address, untrusting).listBrokers(), /fails TLS \(.*certificate/),
      assert.rejects(
        new AdminClient(address.replace("127.0.0.1", "localhost"), { tls: rootTls }).listBrokers(),
        /fails TLS/,
      ),
    ]);
  });

  it("lets Describe on the cluster read the migration, and only Alter change it", async () => {
    await addUser("reader", allow("reader", "Describe"));
    await addUser("changer", allow("changer", "Alter"));
    await addUser("stranger");
    const migration = (user) => new MigrationClient(address, loginOf(user));
    await assert.rejects(migration("stranger").status(), {
      kind: "refused",
      message: /User:stranger may not Describe/,
    });
    assert.equal((await migration("reader").status()).phase, "finalized");
    for (const change of ["start", "rollback", "finalize"]) {
      await assert.rejects(migration("reader")[change](), { kind: "refused", message: /User:reader may not Alter/ });
    }
    assert.equal((await migration("changer").finalize()).phase, "finalized");
  });

  it("judges the console's callers as it does gRPC's, and leaves health open", async () => {
    await addUser("reader", allow("reader", "Describe"));
    await addUser("stranger");
    const statusOf = async (path, login = undefined, tls = { ca: authority.certificate }) => {
      const authorization = login && { authorization: `Basic ${Buffer.from(login).toString("base64")}` };
      const headers = { "content-type": "application/json", ...authorization };
      return (
        await http(controller.httpUrl + path, { headers, tls, body: path.includes("Service") ? "{}" : undefined })
      ).status;
    };
    const [status, finalize] = ["GetStatus", "FinalizeMigration"].map(
      (name) => `/api/pontoon.v1.MigrationService/${name}`,
    );
    for (const path of ["/", "/api/node", status, finalize]) {
      assert.deepEqual([await statusOf(path), await statusOf(path, "reader:wrong")], [401, 401], path);
    }
    const statusesOf = (...caller) =>
      Promise.all(["/api/node", status, finalize].map((path) => statusOf(path, ...caller)));
    assert.deepEqual(await statusesOf("stranger:stranger-secret"), [403, 403, 403]);
    assert.deepEqual(await statusesOf("reader:reader-secret"), [200, 200, 403]);
    assert.deepEqual(await statusesOf(undefined, rootTls), [200, 200, 200]);
    assert.equal(await statusOf("/healthz"), 200);
  });

  it("asks a browser with no certificate for its password on a resumed TLS session too", async () => {
    const tls = { ca: authority.certificate, agent: new Agent({ keepAlive: false }) };
    for (const visit of ["first", "resumed"]) {
      assert.equal((await http(`${controller.httpUrl}/api/node`, { tls })).status, 401, visit);
    }
  });

  it("gives a user without ACLs nothing by any method, and lets it change nothing", async () => {
    await addUser("stranger");
    const stranger = as("stranger");
    const before = controller.controllerNode.controller.ledger.released.endOffset;
    const partition = { topic: "private", partition: 0, replicas: [1] };
    const { id } = (await root.describeTopics(["private"])).topics[0];
    const attempts = {
      ListTopics: () => all(stranger.listTopics()),
      DescribeTopics: async () => (await stranger.describeTopics(["private", "unborn"])).failures,
      CreateTopics: async () => (await stranger.createTopics([{ name: "mine" }])).results,
      DeleteTopics: () => stranger.deleteTopics([{ name: "private", id }]),
      AddPartitions: () => stranger.addPartitions("private", 2),
      DescribeConfigs: () => stranger.describeConfigs({ topic: "private" }),
      AlterConfigs: () => stranger.alterConfigs({ cluster: true }, { set: { "log.retention.ms": "1" } }),
      ListPartitions: () => all(stranger.listPartitions()),
      StartReassignments: () => stranger.reassign([partition]),
      CancelReassignments: () => stranger.cancelReassignments([partition]),
      ThrottleReassignments: () => stranger.throttleReassignments(0),
      ElectLeaders: () => stranger.electLeaders([partition]),
      ListBrokers: () => stranger.listBrokers(),
      UnregisterBroker: () => stranger.unregisterBroker(1),
      DescribeQuorum: () => stranger.describeQuorum(),
      ListFeatures: () => stranger.listFeatures(),
      UpgradeFeature: () => stranger.upgradeFeature("metadata.version", 21),
      ListAcls: () => all(stranger.listAcls()),
      CreateAcls: () => stranger.createAcls([allow("stranger", "All")]),
      DeleteAcls: () => stranger.deleteAcls([allow("reader", "Describe")]),
      ListQuotas: () => all(stranger.listQuotas()),
      AlterQuota: () => stranger.alterQuota({ user: "x" }, { set: { producer_byte_rate: 1 } }),
      ListUsers: () => all(stranger.listUsers()),
      SetUser: () => stranger.setUser({ name: "root", password: "x", mechanism: "SCRAM-SHA-256" }),
      DeleteUser: () => stranger.deleteUser({ name: "stranger", mechanism: "SCRAM-SHA-512" }),
      ListTokens: () => all(stranger.listTokens()),
      WatchMetadata: () => all(stranger.watchMetadata()),
    };
    const served = adminServices({ controller: controller.controllerNode.controller }).flatMap(
      ({ methods }) => methods,
    );
    assert.deepEqual(
      served.map(({ definition }) => definition.path.split("/").at(-1)),
      Object.keys(attempts),
    );
    for (const [method, attempt] of Object.entries(attempts)) {
      const outcome = await attempt().catch((error) => error);
      const isDenied = outcome.kind === "refused" || outcome.every(({ error }) => /AUTHORIZATION_FAILED/.test(error));
      assert.ok(isDenied, `${method}: ${JSON.stringify(outcome)}`);
    }
    assert.equal(controller.controllerNode.controller.ledger.released.endOffset, before);
  });

  it("shows and changes only the topics that the ACLs allow, and logs who asked", async () => {
    await addUser("a:b%3A", allow("a:b%3A", "Create", "Topic", "made"), allow("a:b%3A", "Describe", "Topic", "public"));
    const user = as("a:b%3A");
    assert.deepEqual(
      (await all(user.listTopics())).map(({ name }) => name),
      ["public"],
    );
    const { results, topics } = await user.createTopics([{ name: "made" }, { name: "unmade" }]);
    assert.deepEqual([errorsOf(results), topics.length], [{ made: "", unmade: "TOPIC_AUTHORIZATION_FAILED" }, 1]);
    const lines = controller.lines.filter(
      ({ method, principal }) => method === "CreateTopics" && principal === "User:a:b%3A",
    );
    assert.deepEqual(
      lines.map(({ host, change, failed }) => [host, change ?? failed]),
      [
        ["127.0.0.1", { topics: ["made", "unmade"] }],
        ["127.0.0.1", [{ item: "unmade", error: "TOPIC_AUTHORIZATION_FAILED" }]],
      ],
    );
    assert.doesNotMatch(JSON.stringify(controller.lines, bigintsAsText), /-secret|saltedPassword/);
  });

  it("filters a watch by the ACLs as they change, and ends it when its right is taken away", async () => {
    await addUser("watcher", allow("watcher", "Describe"), allow("watcher", "Describe", "Topic", "public"));
    const updates = as("watcher").watchMetadata({ timeoutMs: 15_000 });
    const next = async () =>
      (await updates.next()).value.topics.map(({ name, configs }) => `${name} ${configs.length}`).sort();
    assert.deepEqual(await next(), ["public 0"]);
    await root.createAcls([
      allow("watcher", "Read", "Topic", "private"),
      allow("watcher", "DescribeConfigs", "Topic", "public"),
    ]);
    assert.deepEqual(await next(), ["private 0", "public 1"]);
    await root.deleteAcls([allow("watcher", "Describe")]);
    await assert.rejects(next(), /may not Describe the cluster/);
  });

  it("deletes only an ACL that is given whole", async () => {
    await assert.rejects(root.deleteAcls([{ ...allow("reader", "Describe"), host: "" }]), { kind: "usage" });
    assert.deepEqual(await all(root.listTokens()), []);
  });

  it("manages users, ACLs and quotas from the command line, with logins from flags or the environment", async () => {
    const env = {
      PONTOON_CONTROL: address,
      PONTOON_TLS_CA: workspace.path("ca.pem"),
      PONTOON_TLS_CERT: write("root.pem", rootTls.key + rootTls.cert),
    };
    const password = write("password", "two words\n");
    const pontoon = (line: string, ...more: string[]) => runCli([...line.split(" "), ...more], { env });
    const changes = await Promise.all([
      pontoon("users set carol --yes --new-password-file", password),
      pontoon("acls add --cluster --principal User:carol --operation describe,describe-configs --yes"),
      pontoon("quotas set --for-user <default> --for-client web producer_byte_rate=1024 --yes"),
    ]);
    assert.deepEqual(
      changes.map(({ code }) => code),
      [0, 0, 0],
      JSON.stringify(changes),
    );
    assert.doesNotMatch(JSON.stringify(changes), /two words/);

    const asCarol = (line: string) => pontoon(`${line} --user carol --password-file`, password);
    const [quotas, acls, denied] = await Promise.all([
      asCarol("quotas list"),
      asCarol("acls list --principal User:carol --json"),
      asCarol("users delete carol --yes"),
    ]);
    assert.match(quotas.stdout, /^<default> +web +- +producer_byte_rate=1024$/m);
    assert.deepEqual(JSON.parse(acls.stdout).acls, [allow("carol", "DescribeConfigs"), allow("carol", "Describe")]);
    assert.deepEqual([denied.code, /User:carol may not Alter/.test(denied.stderr)], [3, true]);

    await Promise.all([pontoon("acls remove --principal User:carol --yes"), pontoon("users delete carol --yes")]);
    assert.deepEqual(await all(root.listAcls({ principal: "User:carol" })), []);
    await assert.rejects(new AdminClient(address, loginOf("carol", "two words")).listBrokers(), /password is wrong/);
  });

  it("takes a new keystore without a restart", async () => {
    keystoreFor("127.0.0.1", "localhost");
    await waitFor("the reload", () => controller.lines.some(({ msg }) => msg === "reloaded security settings"));
    assert.equal(
      (await new AdminClient(address.replace("127.0.0.1", "localhost"), { tls: rootTls }).listBrokers()).length,
      1,
    );
  });
});

describe("where the control port binds", () => {
  const ALLOW = { "pontoon.control.allow.unauthenticated": "true" };
  const EXPLICIT = { "pontoon.control.listener": "0.0.0.0:9094" };
  const AUTHORIZER = { "authorizer.class.name": "kafka.security.authorizer.AclAuthorizer" };
  const portOf = (properties) => {
    const base = { "node.id": "1", "controller.quorum.voters": "1@c1:9093", "metadata.log.dir": "data" };
    const config = nodeConfigOf(new Settings(new Map(Object.entries({ ...base, ...properties })), "the file"));
    return `${config.controlListener.host} ${config.controlWarning ?? "quietly"}`;
  };

  it("is loopback without a login, unless the file allows more in so many words", () => {
    assert.match(portOf({}), /^127\.0\.0\.1 .*serves only this machine/);
    assert.equal(portOf(ALLOW), "c1 quietly");
    assert.equal(portOf({ "pontoon.control.authentication": "scram" }), "c1 quietly");
    assert.throws(() => portOf({ "pontoon.control.authentication": "plain" }), /not valid/);
  });

  it("is a host that the file names, with a warning, but with an authorizer only if that is allowed", () => {
    assert.match(portOf(EXPLICIT), /^0\.0\.0\.0 ANYONE who reaches/);
    assert.throws(() => portOf({ ...EXPLICIT, ...AUTHORIZER }), { fix: /allow\.unauthenticated=true/ });
    assert.equal(portOf({ ...EXPLICIT, ...AUTHORIZER, ...ALLOW }), "0.0.0.0 quietly");
  });
});
