import assert from "node:assert/strict";
import { pbkdf2Sync } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { runPontoon } from "../../migration/rehearsal/pontoon-command.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { AlterUserScramCredentials } from "../../src/protocol/messages/scram-credentials.ts";
import { UpdateFeatures } from "../../src/protocol/messages/update-features.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { MixedQuorum, MixedVoter } from "../support/mixed-quorum.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

/** Both kinds then cut a snapshot every few dozen writes, and Pontoon trims its log as often. */
const SMALL_LOG = { "metadata.log.max.record.bytes.between.snapshots": "3000", "metadata.log.segment.bytes": "1024" };

const SCRAM = {
  "listener.security.protocol.map": "CONTROLLER:SASL_PLAINTEXT",
  "sasl.mechanism.controller.protocol": "SCRAM-SHA-256",
  "listener.name.controller.sasl.enabled.mechanisms": "SCRAM-SHA-256",
  "listener.name.controller.scram-sha-256.sasl.jaas.config":
    'org.apache.kafka.common.security.scram.ScramLoginModule required username="kafka" password="kafka-secret";',
  "authorizer.class.name": "kafka.security.authorizer.AclAuthorizer",
  "super.users": "User:kafka",
};

function filesOf({ dataDir }: MixedVoter) {
  const names = readdirSync(dataDir, { recursive: true, encoding: "utf8" }).sort();
  return names.map((name) => [name, statSync(join(dataDir, name)).isFile() && readFileSync(join(dataDir, name))]);
}

function hasSnapshot({ dataDir }: MixedVoter) {
  return readdirSync(join(dataDir, "__cluster_metadata-0")).some((name) => name.endsWith(".checkpoint"));
}

describeWithKafka(
  "a quorum of Pontoon's and Apache's controllers",
  function (kafka) {
    this.timeout(300_000);
    let quorum: MixedQuorum;
    afterEach(() => quorum?.close());

    async function swap(voter: MixedVoter, software: string) {
      const role = (await quorum.settled()) === voter ? "leader" : "follower";
      const what = `${role} from ${voter.software} to ${software}`;
      const pauseMs = await quorum.pauseDuring(() => voter.swap(software).then(() => quorum.settled()));
      console.log(`      Swapping the ${what} paused writes for ${pauseMs} ms.`);
    }

    async function startOnPontoon(properties: Record<string, string>) {
      quorum = await MixedQuorum.configure(kafka.workspace, ["pontoon", "pontoon", "pontoon"], properties);
      await quorum.start();
      quorum.startWriting();
      const leader = await quorum.settled();
      return [leader, ...quorum.voters.filter((voter) => voter !== leader)];
    }

    for (const release of ["4.2.1", "3.9.1"]) {
      it(`goes over to ${release} one voter at a time, through kills, a lost disk and snapshots both ways`, async () => {
        const [first, second, last] = await startOnPontoon(SMALL_LOG);
        await swap(first, release);
        await swap(second, release);
        await quorum.makeLeader(last);

        // An Apache voter falls behind the start of a Pontoon leader's log.
        await first.kill();
        await quorum.writes(120);
        await quorum.start();
        assert.match(first.process.log(), /Fetching snapshot|Fully truncated the log/);

        // A Pontoon voter loses its disk, and comes back under an Apache leader.
        await quorum.makeLeader(last);
        await quorum.killLeaderFor(second);
        rmSync(last.dataDir, { recursive: true });
        await waitFor("a snapshot by Apache", () => hasSnapshot(second));
        await quorum.start();
        assert.match(last.process.log(), /took a snapshot from the leader[\s\S]*counts in the quorum/);

        // It then leads on a log that has lost its identity.
        await quorum.makeLeader(last);
        await swap(last, release);
        await quorum.checkNothingIsLost();
      });
    }

    it("takes a Pontoon controller into a cluster born on Apache's, which then raises no feature past it", async () => {
      quorum = await MixedQuorum.configure(kafka.workspace, ["4.2.1", "4.0.1", "4.0.1"]);
      const [apache, , guest] = quorum.voters;
      await Promise.all(quorum.voters.map((voter) => voter.format("--release-version", "3.9")));
      await quorum.start();
      quorum.startWriting();
      await swap(guest, "pontoon");
      if ((await quorum.settled()) === guest) await quorum.makeLeader(apache);

      const featureUpdates = [{ feature: "metadata.version", maxVersionLevel: 22, upgradeType: 1 }];
      const raise = async () => {
        const request = { timeoutMs: 10_000, featureUpdates, validateOnly: true };
        return JSON.stringify(await (await quorum.settled()).client.call(UpdateFeatures, request));
      };
      await waitFor("its registration", async () => (await raise()).includes(`Controller ${guest.id} only supports`));

      await quorum.makeLeader(guest);
      await quorum.writes(10);
      await swap(guest, "4.0.1");
      await quorum.checkNothingIsLost();
    });

    it("swaps a node that is both the only controller and a broker, and swaps it back", async () => {
      const cluster = await PontoonCluster.start({ controllers: "combined", workspace: kafka.workspace });
      try {
        const node = cluster.broker(1);
        await cluster.createTopic("before");
        await node.stop();
        const voter = Object.assign(new MixedVoter(kafka.workspace, node.id, node.port), { file: node.configFile });
        for (const software of ["4.2.1", "pontoon"]) {
          await voter.swap(software);
          const client = cluster.client(1);
          await client.call(CreateTopics, {
            topics: [{ name: software, numPartitions: 1, replicationFactor: 1 }],
            timeoutMs: 30_000,
          });
          const names = [{ name: "before" }, { name: "4.2.1" }, { name: software }];
          await waitFor("it to lead every topic", async () =>
            (await client.call(Metadata, { topics: names, allowAutoTopicCreation: false })).topics.every(
              ({ partitions }) => partitions[0].leaderId === 1,
            ),
          );
        }
      } finally {
        await cluster.close();
      }
    });

    it("refuses a quorum at kraft.version 1 by name, and touches nothing", async () => {
      quorum = await MixedQuorum.configure(kafka.workspace, ["3.9.1"]);
      const [voter] = quorum.voters;
      await voter.format("--standalone");
      await quorum.start();
      await voter.stop();
      const before = filesOf(voter);
      const outcomes = [
        await voter.migrate("pontoon", "--yes"),
        await runPontoon(kafka.workspace, ["start", voter.file]),
      ];
      for (const { exitCode, stderr } of outcomes) {
        assert.equal(exitCode, 3, stderr);
        assert.match(stderr, /kraft\.version 1/);
      }
      assert.deepEqual(filesOf(voter), before);
    });

    it("keeps SCRAM logins and the authorizer, and can start again once every voter is Apache's", async () => {
      const voters = await startOnPontoon(SCRAM);
      const salt = Buffer.from("salt");
      const saltedPassword = pbkdf2Sync("kafka-secret", salt, 4096, 32, "sha256");
      const upsertions = [{ name: "kafka", mechanism: 1, iterations: 4096, salt, saltedPassword }];
      await voters[0].client.call(AlterUserScramCredentials, { upsertions });
      for (const voter of voters) await swap(voter, "4.2.1");
      await Promise.all(voters.map((voter) => voter.kill()));
      await quorum.start();
      await quorum.writes(3);
      await quorum.checkNothingIsLost();
    });
  },
  { releases: ["4.0.1"] },
);
