import assert from "node:assert/strict";
import { readProperties } from "../../src/base/properties.ts";
import type { Client } from "../../src/network/client.ts";
import { commonVersions } from "../../src/protocol/message.ts";
import { AclOperation, DescribeAcls } from "../../src/protocol/messages/acls.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { CreateDelegationToken } from "../../src/protocol/messages/delegation-tokens.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { ListGroups } from "../../src/protocol/messages/list-groups.ts";
import { OffsetCommit } from "../../src/protocol/messages/offset-commit.ts";
import { AuthorizerClass } from "../../src/security/acls/config.ts";
import { BROKER_GUARDS } from "../../src/security/guards/guarded.ts";
import {
  ANY_ACL,
  addAcls,
  GUARDED,
  type GuardedCluster,
  Logins,
  startGuarded,
  usersListener,
} from "../security/guarded-cluster.ts";
import { askAbout } from "../security/sample-requests.ts";
import { BridgeProbe } from "../support/bridge.ts";
import { type Controllers, describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

const RESOURCES = { TOPIC: "t...", GROUP: "g...", TRANSACTIONAL_ID: "x", CLUSTER: "kafka-cluster", USER: "User:owner" };
const OPERATIONS = {
  TOPIC: "ALL READ WRITE CREATE DELETE ALTER DESCRIBE DESCRIBE_CONFIGS ALTER_CONFIGS",
  GROUP: "READ DELETE DESCRIBE",
  TRANSACTIONAL_ID: "WRITE DESCRIBE",
  CLUSTER: "ALL CREATE ALTER DESCRIBE CLUSTER_ACTION DESCRIBE_CONFIGS ALTER_CONFIGS IDEMPOTENT_WRITE",
  USER: "CREATE_TOKENS DESCRIBE_TOKENS",
};
/** A user is named for the rights that it has. */
const USERS = [
  "nobody",
  ...Object.entries(OPERATIONS).flatMap(([type, all]) => all.split(" ").map((operation) => `${operation}-${type}`)),
  "READ-GROUP.READ-TOPIC",
  "DELETE-GROUP.READ-TOPIC",
  "DESCRIBE-GROUP.DESCRIBE-TOPIC",
  "DESCRIBE-TOPIC.CREATE-TOPIC",
  "DESCRIBE-TOPIC.CREATE-CLUSTER",
  "WRITE-TRANSACTIONAL_ID.WRITE-TOPIC",
  "WRITE-TRANSACTIONAL_ID.READ-GROUP.READ-TOPIC",
];
const RULES = USERS.slice(1).flatMap((user) =>
  user.split(".").map((right) => {
    const [operation, type] = right.split("-");
    assert.ok(operation in AclOperation);
    return `ALLOW User:${user} ${operation} ${type} ${RESOURCES[type]}`;
  }),
);

/** Pontoon refuses Produce below 3 to everyone. In OffsetFetch 1, Apache gives a denied group no offsets and no error. */
const LOWEST_COMPARED = { Produce: 3, OffsetFetch: 2 };
const CLOSED = "a closed connection";
const FORWARDED =
  /^(Create|Delete)(Topics|Partitions|Acls)$|^(Incremental)?Alter(Configs|Client|User|PartitionR)|^Elect|^CreateDel/;

interface Target {
  readonly port: number;
  readonly topicIds: string[];
}

describeWithKafka("who may do what, beside a broker of Kafka 3.9.1 in ZooKeeper mode", (kafka) => {
  const logins = new Logins();
  let legacy: KafkaCluster;
  let pontoon: GuardedCluster;
  let reference: Target;
  let ours: Target;
  /** Kept, since the broker answers some of them only while it is the controller. */
  const answers = new Map<string, string>();

  /** Gives it the topics, groups, token and ACLs that the samples are about. */
  async function prepare(port: number): Promise<Target> {
    const root = await logins.to(port, "root");
    const topics = ["t", "u"].map((name) => ({ name, numPartitions: 1, replicationFactor: 1 }));
    const created = (await root.call(CreateTopics, { topics })).topics;
    await addAcls(root, ...RULES);
    await root.call(CreateDelegationToken, { ownerPrincipalType: "User", ownerPrincipalName: "owner" });
    for (const groupId of ["g", "h"]) {
      const offsets = topics.map(({ name }) => ({ name, partitions: [{ committedOffset: 0n }] }));
      await waitFor(
        "the group",
        async () => {
          await root.call(FindCoordinator, { coordinatorKeys: [groupId] });
          const reply = await root.call(OffsetCommit, { groupId, topics: offsets });
          return reply.topics.every(({ partitions }) => partitions[0].errorCode === 0);
        },
        60_000,
      );
    }
    await waitFor("the ACLs", async () => (await aclCount(root)) === RULES.length);
    return { port, topicIds: topics.map(({ name }) => created.find((topic) => topic.name === name).topicId) };
  }

  const aclCount = async (root: Client) =>
    (await root.call(DescribeAcls, ANY_ACL)).resources.flatMap(({ acls }) => acls).length;

  /** Asks both, as each user, for the lowest and the highest version of each API that both serve. */
  async function assertSameRights(target: Target, isCompared: (apiName: string) => boolean = () => true) {
    const differences = new Map<string, string>();
    let compared = 0;
    for (const user of USERS) {
      const [theirs, client] = [await logins.to(reference.port, user), await logins.to(target.port, user)];
      for (const [key, offered] of await client.versions()) {
        const [api, other] = [BROKER_GUARDS.get(key)?.api, (await theirs.versions()).get(key)];
        const versions = api && other && isCompared(api.name) && commonVersions(offered, other);
        if (!versions) continue;
        const lowest = Math.max(versions.min, api.versions.min, LOWEST_COMPARED[api.name] ?? 0);
        for (const version of new Set([lowest, Math.min(versions.max, api.versions.max)])) {
          const ask = (asked: Client, { topicIds }: Target) =>
            askAbout(asked, api, { user, version, topicIds }).then(JSON.stringify, () => CLOSED);
          const question = `${user}, ${api.name} ${version}`;
          if (!answers.has(question)) answers.set(question, await ask(theirs, reference));
          const [expected, actual] = [answers.get(question), await ask(client, target)];
          if (expected !== actual) differences.set(api.name, `${question}: ${actual}, not ${expected}`);
          if (expected !== CLOSED) compared++;
        }
      }
      logins.close();
    }
    assert.equal(differences.size, 0, [...differences.values()].join("\n"));
    assert.ok(compared > 15 * USERS.length, `only ${compared} were compared`);
  }

  before(async () => {
    const properties = { ...GUARDED, ...usersListener(USERS), "authorizer.class.name": AuthorizerClass.ZOOKEEPER };
    legacy = await kafka.cluster({ brokers: 1, secondListener: "USERS", properties });
    pontoon = await startGuarded(USERS, { workspace: kafka.workspace });
    reference = await prepare(legacy.firstBroker.ports["USERS"]);
  });
  after(async () => {
    logins.close();
    await pontoon?.close();
  });

  it("is the same on a Pontoon broker", async () => {
    ours = await prepare(pontoon.port);
    await assertSameRights(ours);
  });

  it("is the same for what a stock broker forwards to Pontoon's controller", async () => {
    await pontoon.cluster.replaceWithStock(1);
    await assertSameRights(ours, (name) => FORWARDED.test(name));
  });

  describe("while Pontoon's controller takes over", () => {
    let bridge: BridgeProbe;
    let controllers: Controllers;
    before(async () => {
      controllers = await kafka.controllers(legacy, { count: 1 });
      bridge = await BridgeProbe.open(legacy, controllers);
    });
    after(() => bridge?.close());

    it("is the same on the gateway, which hangs up on users until it has imported the ACLs", async () => {
      const gateway = readProperties(controllers.nodes[0].file).get("pontoon.gateway.listeners");
      const port = Number(/USERS:[^,]*:(\d+)/.exec(gateway)[1]);
      const early = await logins.to(port, "nobody");
      await assert.rejects(early.call(ListGroups, {}), /closed the connection/);
      await bridge.start();
      // The gateway coordinates no groups, so it lists none.
      await assertSameRights({ ...reference, port }, (name) => name !== "ListGroups");
    });
  });
});
