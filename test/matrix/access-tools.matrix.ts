import assert from "node:assert/strict";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { type GuardedCluster, loginOf, startGuarded } from "../security/guarded-cluster.ts";
import { describeWithKafka, runTool } from "../support/kafka.ts";

const TOOLS = "org.apache.kafka.tools";

describeWithKafka("Apache's tools for access, on a Pontoon cluster", (kafka) => {
  let guarded: GuardedCluster;

  async function run(tool: string, args: string, jaas = loginOf("root"), mechanism = "PLAIN") {
    const login = { "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": mechanism, "sasl.jaas.config": jaas };
    const file = kafka.workspace.writeProperties("client.properties", Object.entries(login));
    const target = ["--bootstrap-server", `${LOOPBACK}:${guarded.port}`, "--command-config", file];
    const { stdout, stderr } = await runTool("4.2.1", tool, [...target, ...args.split(" ")]);
    return stdout + stderr;
  }
  const acls = (args: string) => run(`${TOOLS}.AclCommand`, args);
  const configs = (args: string) => run("kafka.admin.ConfigCommand", args);
  const tokens = (args: string, ...login: string[]) => run(`${TOOLS}.DelegationTokenCommand`, args, ...login);

  before(async () => {
    guarded = await startGuarded(["alice"], { workspace: kafka.workspace });
    for (const name of ["orders", "payroll"]) await guarded.cluster.createTopic(name);
  });
  after(() => guarded?.close());

  it("kafka-acls adds, lists and removes ACLs, which decide what kafka-topics shows", async () => {
    await acls("--add --allow-principal User:alice --consumer --topic ord --group g --resource-pattern-type prefixed");
    assert.match(
      await acls("--list --topic orders --resource-pattern-type match"),
      /name=ord, patternType=PREFIXED.*User:alice/s,
    );
    assert.equal((await run(`${TOOLS}.TopicCommand`, "--list", loginOf("alice"))).trim(), "orders");
    await acls("--remove --force --topic ord --group g --resource-pattern-type prefixed");
    assert.equal(guarded.cluster.image().access.acls.size, 0);
  });

  it("kafka-configs sets and describes quotas, and makes a SCRAM user who can log in", async () => {
    const bob = "--entity-type users --entity-name bob";
    await configs(`--alter ${bob} --add-config producer_byte_rate=1024,request_percentage=99.5`);
    await configs(`--alter ${bob} --add-config SCRAM-SHA-256=[iterations=8192,password=hunter2]`);
    assert.match(await configs(`--describe ${bob}`), /producer_byte_rate=1024.*SCRAM-SHA-256=iterations=8192/s);
    const client = await guarded.as("bob", { mechanism: "SCRAM-SHA-256", password: "hunter2" });
    assert.ok((await client.versions()).size > 0);
  });

  it("kafka-delegation-tokens makes a token that logs in but gets no other, renews it, and expires it", async () => {
    const created = await tokens("--create --max-life-time-period -1 --renewer-principal User:root", loginOf("alice"));
    const [, tokenId, hmac] = /^(\S{22}) +(\S{88}) +User:alice/m.exec(created) ?? assert.fail(created);
    const scram = "SCRAM-SHA-256";
    const byToken = loginOf(tokenId, { password: hmac, mechanism: scram }).replace(";", " tokenauth=true;");
    assert.match(await tokens("--describe", byToken, scram), /UnsupportedByAuthentication/);
    assert.match(await tokens(`--renew --renew-time-period 60000 --hmac ${hmac}`), /New expiry date/);
    assert.ok((await tokens("--describe --owner-principal User:alice")).includes(tokenId));
    await tokens(`--expire --expiry-time-period -1 --hmac ${hmac}`);
    assert.equal(guarded.cluster.image().access.tokens.size, 0);
  });
});
