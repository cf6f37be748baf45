import assert from "node:assert/strict";
import { BridgeProbe } from "../support/bridge.ts";
import { describeWithKafka, type KafkaCluster, runTool } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

const SECRET = "password.encoder.secret=encoder-secret";
const PASSWORD_KEY = "listener.name.plaintext.ssl.key.password";

describeWithKafka(
  "the --zookeeper tools of Kafka 2.8.2 while bridged",
  (kafka) => {
    let cluster: KafkaCluster;
    let bridge: BridgeProbe;

    /** The next periodic comparison is up to a minute away, so an adoption within a few seconds came by a watch. */
    async function adopted(tool, args) {
      const { directWrites } = await bridge.status();
      const target =
        tool === "AclCommand"
          ? ["--authorizer-properties", `zookeeper.connect=${cluster.zookeeperConnect}`]
          : ["--zookeeper", cluster.zookeeperConnect];
      const { exitCode, stdout, stderr } = await runTool("2.8.2", `kafka.admin.${tool}`, [
        ...target,
        ...args.split(" "),
      ]);
      assert.equal(exitCode, 0, stdout + stderr);
      await waitFor("the write to be counted", async () => (await bridge.status()).directWrites > directWrites, 5_000);
      await bridge.storesAgree();
    }

    before(async () => {
      cluster = await kafka.cluster({ brokers: 1, release: "2.8.2", chroot: "/kafka" });
      const overrides = Object.fromEntries([SECRET.split("=")]);
      bridge = await BridgeProbe.open(cluster, await kafka.controllers(cluster, { count: 1, overrides }));
      await bridge.start();
    });
    after(() => bridge?.close());

    it("create a topic, add partitions, change its config and delete it", async () => {
      await adopted(
        "TopicCommand",
        "--create --topic old --partitions 2 --replication-factor 1 --config retention.ms=5000",
      );
      await adopted("TopicCommand", "--alter --topic old --partitions 4");
      await cluster.admin.waitForFullIsrs(["old"]);
      const { partitions } = await cluster.admin.describeTopic("old");
      assert.deepEqual(
        partitions.map(({ replicas }) => replicas),
        Array(4).fill([1]),
      );
      await adopted("ConfigCommand", "--alter --entity-type topics --entity-name old --delete-config retention.ms");
      assert.deepEqual((await bridge.json("/config/topics/old")).config, {});
      await adopted("TopicCommand", "--delete --topic old");
      await waitFor("the deletion", async () => !(await bridge.json("/brokers/topics/old")));
    });

    it("set quotas, a credential and ACLs", async () => {
      await adopted(
        "ConfigCommand",
        "--alter --entity-type users --entity-name CN=a*,O=b --add-config SCRAM-SHA-256=[password=p],producer_byte_rate=9",
      );
      await adopted(
        "ConfigCommand",
        "--alter --entity-type ips --entity-name ::1 --add-config connection_creation_rate=90",
      );
      await adopted(
        "AclCommand",
        "--add --allow-principal User:a --operation Read --topic t --resource-pattern-type prefixed",
      );
    });

    it("set a broker's password, under another cipher than the controller's", async () => {
      const cipher = "password.encoder.cipher.algorithm=AES/GCM/NoPadding,password.encoder.key.length=256";
      await adopted(
        "ConfigCommand",
        `--alter --entity-type brokers --entity-name 2 --add-config ${PASSWORD_KEY}=hunter2,${SECRET},${cipher}`,
      );
    });
  },
  { releases: ["2.8.2"] },
);
