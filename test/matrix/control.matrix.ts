import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { AdminClient, MigrationClient } from "../../api/index.ts";
import { Authority } from "../../migration/rehearsal/certificates.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { runCli } from "../support/cli.ts";
import { all, assertDone } from "../support/control.ts";
import { controllerPerTest } from "../support/controller.ts";
import { describeWithKafka, runTool } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

describe("the admin services at a million partitions", function () {
  this.timeout(300_000);
  const startController = controllerPerTest();

  it("list and stream every partition once, in order of topic", async () => {
    const controller = await startController();
    await controller.addBrokers(1, 2, 3);
    for (let batch = 0; batch < 100; batch++) {
      const topicOf = (_, index) => ({ name: `t${index}-${batch}`, numPartitions: 10, replicationFactor: 3 });
      await controller.call(CreateTopics, { topics: Array.from({ length: 1_000 }, topicOf) });
    }
    assert.equal(controller.image().partitionCount, 1_000_000);

    const stalls = monitorEventLoopDelay();
    stalls.enable();
    const { code, stdout } = await runCli(["partitions", "list", "--control", controller.control], {
      timeoutMs: 200_000,
    });
    stalls.disable();
    const topics = stdout
      .split("\n")
      .slice(1, -1)
      .map((line) => line.slice(0, line.indexOf(" ")));
    assert.deepEqual([code, topics.length, new Set(topics).size], [0, 1_000_000, 100_000]);
    assert.ok(topics.every((name, index) => index === 0 || topics[index - 1] <= name));
    console.log(`      The controller's longest pause was ${Math.round(stalls.max / 1e6)} ms.`);

    let partitions = 0;
    for await (const update of new AdminClient(controller.control).watchMetadata()) {
      partitions += update.partitions.length;
      if (update.offset !== undefined) break;
    }
    assert.equal(partitions, 1_000_000);
  });
});

describeWithKafka("operators of a cluster that is still on ZooKeeper", (kafka) => {
  it("are judged by the users and ACLs that Kafka's tools wrote there, before, while and after it is bridged", async () => {
    const properties = {
      "authorizer.class.name": "kafka.security.authorizer.AclAuthorizer",
      "allow.everyone.if.no.acl.found": "true",
      "super.users": "User:ANONYMOUS",
    };
    const cluster = await kafka.cluster({ brokers: 1, properties });
    const tool = async (name: string, ...args: string[]) => {
      const { exitCode, stderr } = await runTool("3.9.1", `kafka.admin.${name}`, args);
      assert.equal(exitCode, 0, stderr);
    };
    for (const [user, operation] of [
      ["alice", "Alter"],
      ["bob", "Describe"],
    ]) {
      const credential = ["--alter", "--add-config", `SCRAM-SHA-512=[password=${user}-secret]`];
      await tool(
        "ConfigCommand",
        "--zookeeper",
        cluster.zookeeperConnect,
        ...credential,
        "--entity-type",
        "users",
        "--entity-name",
        user,
      );
      const acl = ["--add", "--cluster", "--allow-principal", `User:${user}`, "--operation", operation];
      await tool("AclCommand", "--bootstrap-server", cluster.bootstrap, ...acl);
    }
    const authority = new Authority();
    const { key, certificate } = authority.issue({ commonName: "controller", hosts: ["127.0.0.1"] });
    writeFileSync(kafka.workspace.path("keystore.pem"), key + certificate);
    const overrides = {
      "pontoon.control.authentication": "scram",
      "pontoon.control.ssl.keystore.type": "PEM",
      "pontoon.control.ssl.keystore.location": kafka.workspace.path("keystore.pem"),
    };
    const { control } = await kafka.controllers(cluster, { count: 1, overrides });
    const login = (user: string, password = `${user}-secret`) => ({
      tls: { ca: authority.certificate },
      login: { user, password },
    });
    const [alice, bob] = ["alice", "bob"].map((user) => new MigrationClient(control, login(user)));
    const admin = new AdminClient(control, login("alice"));
    const judged = async (phase: string) => {
      assert.equal((await waitFor("the status", () => bob.status())).phase, phase);
      await assert.rejects(bob.start(), /User:bob may not Alter/);
      await assert.rejects(new MigrationClient(control, login("alice", "wrong")).status(), /password is wrong/);
    };

    await judged("zookeeper");
    await assert.rejects(all(admin.listTopics()), { kind: "refused", message: /not this cluster's controller/ });
    assert.equal((await admin.describeQuorum()).members.length, 1);

    await alice.start();
    await judged("bridged");
    assertDone((await admin.createTopics([{ name: "bridged" }])).results);
    await waitFor("the broker to know it", async () => (await cluster.admin.listTopics()).includes("bridged"));
    assert.equal((await admin.upgradeFeature("metadata.version", 21))[0].ok, false, "the bridge's veto holds");

    await alice.rollback();
    await judged("zookeeper");
  });
});
