import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { AlterPartitionReassignments } from "../../src/protocol/messages/alter-partition-reassignments.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { UpdateFeatures } from "../../src/protocol/messages/update-features.ts";
import { fetchOne, logBytes, waitForIsr, write } from "../broker/replicas/wire.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

describe("administering Pontoon brokers at a migration's metadata.version", () => {
  let cluster: PontoonCluster;
  before(async () => {
    const controllerProperties = { "leader.imbalance.check.interval.seconds": "1" };
    cluster = await PontoonCluster.start({ brokers: 3, metadataLevel: 8, controllerProperties });
  });
  after(() => cluster?.close());

  const hasLog = (id, topic) => existsSync(join(cluster.broker(id).dataDir, `${topic}-0`));
  async function move(name, replicas) {
    await cluster.client(3).call(AlterPartitionReassignments, { topics: [{ name, partitions: [{ replicas }] }] });
    await waitFor(
      `${name} to be on ${replicas}`,
      () => String(cluster.partition(name, 0).replicas) === String(replicas),
    );
  }

  it("moves a partition with its bytes, and deletes the old copy", async () => {
    await cluster.createTopic("moved", { assignment: [[1]] });
    await write(cluster.client(1), "moved", ["one", "two"]);
    const bytes = logBytes(cluster.broker(1).dataDir, "moved");
    await move("moved", [2, 3]);
    for (const id of [2, 3]) assert.deepEqual(logBytes(cluster.broker(id).dataDir, "moved"), bytes);
    await waitFor("the old copy to go", () => !hasLog(1, "moved"));
    assert.equal(await write(cluster.client(2), "moved", ["three"]), 2n);
  });

  it("gives a partition back to a broker that was down while it left, and in time its leadership too", async () => {
    await cluster.createTopic("returning", { assignment: [[1, 2]] });
    await write(cluster.client(1), "returning", ["one"]);
    await cluster.broker(1).stop();
    await move("returning", [2]);
    await write(cluster.client(2), "returning", ["two"]);
    await cluster.broker(1).start();
    await move("returning", [1, 2]);
    await waitFor("broker 1 to lead again", () => cluster.partition("returning", 0).leader === 1);
    await write(cluster.client(1), "returning", ["three"]);
    assert.deepEqual((await fetchOne(cluster.client(1), "returning")).values, ["one", "two", "three"]);
  });

  it("raises the level under running brokers, which go on replicating, moving and restarting", async () => {
    await cluster.createTopic("raised", { assignment: [[1, 2]] });
    await write(cluster.client(1), "raised", ["one"]);
    const featureUpdates = [{ feature: "metadata.version", maxVersionLevel: 21 }];
    assert.equal((await cluster.client(1).call(UpdateFeatures, { featureUpdates })).errorCode, 0);
    assert.equal((await cluster.client(1).call(ApiVersions, {})).finalizedFeatures[0].maxVersionLevel, 21);
    await move("raised", [3, 2]);
    await cluster.broker(2).restart();
    await waitForIsr(cluster, "raised", [2, 3]);
    await write(cluster.client(3), "raised", ["two"]);
    assert.deepEqual((await fetchOne(cluster.client(3), "raised")).values, ["one", "two"]);
    assert.equal(cluster.image().brokers.get(2).logDirs.length, 1);
  });
});
