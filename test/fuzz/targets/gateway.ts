// The gateway of a controller that has taken over real Kafka. What it accepts reaches ZooKeeper and the legacy brokers.
import assert from "node:assert/strict";
import { KafkaCluster } from "../../../migration/rehearsal/cluster.ts";
import { Controllers } from "../../../migration/rehearsal/controllers.ts";
import { Workspace } from "../../../migration/rehearsal/workspace.ts";
import { readBrokers } from "../../../migration/zookeeper/brokers.ts";
import { parseListener } from "../../../src/base/address.ts";
import { readProperties } from "../../../src/base/properties.ts";
import { NetworkError } from "../../../src/network/connection.ts";
import { AuthorizerClass } from "../../../src/security/acls/config.ts";
import { BridgeProbe } from "../../support/bridge.ts";
import { waitFor } from "../../support/wait.ts";
import { Caller } from "../caller.ts";
import { instanceOf, type Target } from "../fuzz.ts";

const PROPERTIES = {
  "offsets.topic.num.partitions": "3",
  "transaction.state.log.num.partitions": "3",
  "authorizer.class.name": AuthorizerClass.ZOOKEEPER,
  "super.users": "User:ANONYMOUS",
};

async function open(workspace: Workspace) {
  const cluster = await KafkaCluster.start(workspace, { brokers: 2, properties: PROPERTIES });
  for (const name of ["t", "u"]) await cluster.admin.createTopic(name, { partitions: 2 });
  const controllers = await Controllers.init(workspace, cluster.firstBroker.configFile, { count: 1 });
  await controllers.start();
  const [node] = controllers.nodes;
  const probe = await BridgeProbe.open(cluster, controllers);
  const check = () => {
    for (const { process } of [node, ...cluster.brokers]) if (!process.running) throw process.failure();
  };
  /** The way back must still be open: the stores agree, and Kafka starts on what is in ZooKeeper. */
  const judge = async () => {
    check();
    assert.doesNotMatch(node.process.log(), /"level":"error".*"err":.*/);
    let found = { differences: [], activity: "" };
    const agree = async () => {
      const differences = (await probe.verify()).differences.filter(({ node }) => !node);
      found = { differences, activity: (await probe.status()).activity };
      // The requests may have said that every broker is shutting down. An auto-created topic then has no place.
      const isUnplaced = /^The new topic \S+ waits\. No broker is running/.test(found.activity);
      return differences.every(({ inLog }) => isUnplaced && inLog === "nothing");
    };
    await waitFor("the stores to agree", agree).catch(() => assert.fail(`The stores differ: ${JSON.stringify(found)}`));
    await probe.rollback();
    await cluster.firstBroker.restart();
    await cluster.admin.createTopic("afterwards", { assignment: [[1, 2]] });
    await cluster.admin.waitForFullIsrs(["afterwards"]);
  };
  const close = () => judge().finally(() => probe.close().finally(() => workspace.close()));
  await probe.start();
  const address = parseListener(readProperties(node.file).get("pontoon.gateway.listeners").split(",")[0]);
  return new Caller({ address, check, close }).begin([], async (_client, values) => {
    for (const name of ["t", "u"]) values.learn({ topicId: (await probe.json(`/brokers/topics/${name}`)).topic_id });
    for (const { epoch } of await readBrokers(probe.zookeeper)) values.learn({ brokerEpoch: epoch });
  });
}

export const gatewayRequests: Target = {
  name: "gateway",
  inputsPerSeed: 2_000,
  isRefusal: instanceOf(NetworkError),
  async open() {
    const workspace = new Workspace({ keep: process.env["PONTOON_KEEP"] === "1" });
    return open(workspace).catch(async (error) => {
      await workspace.close();
      throw error;
    });
  },
};
