import assert from "node:assert/strict";
import fc from "fast-check";
import { Adoption } from "../../../migration/mirror/adoption.ts";
import { Claim, readSeat } from "../../../migration/mirror/claim.ts";
import { importCluster } from "../../../migration/mirror/import.ts";
import { runMirror } from "../../../migration/mirror/push.ts";
import { removalOf } from "../../../migration/mirror/removals.ts";
import { isMirrored, stateOf } from "../../../migration/mirror/state.ts";
import { verifyMirror } from "../../../migration/mirror/verify.ts";
import { move } from "../../../migration/phases/moves.ts";
import { Workspace } from "../../../migration/rehearsal/workspace.ts";
import { openZooKeeper } from "../../../migration/zookeeper/connect.ts";
import { systemClock } from "../../../src/base/clock.ts";
import { Lane, Scope } from "../../../src/base/concurrency.ts";
import { notController } from "../../../src/controller/leadership.ts";
import { NO_PLUGIN } from "../../../src/controller/plugin.ts";
import { quotaKeyOf } from "../../../src/metadata/access.ts";
import { metadataLevelOf } from "../../../src/metadata/image.ts";
import { decodeRecord } from "../../../src/metadata/records.ts";
import { isScramPassword } from "../../../src/security/sasl/scram.ts";
import { describeWithKafka, type ZooKeeperServer } from "../../support/kafka.ts";
import { snapshotValues } from "../../support/snapshots.ts";
import { entities, passwords, startVoter } from "../../support/tree-bridge.ts";
import { waitFor } from "../../support/wait.ts";
import { BARE_TREE, configFor, fixtureZnodes, plantTree, readTree } from "../../support/znodes.ts";
import { trees } from "./generated-trees.ts";

const CLAIM_ZNODES = ["/controller", "/controller_epoch", "/pontoon"];

/** A controller that imports and mirrors but decides nothing, so elections, moves and deletions are paused. */
async function withPausedBridge(address, znodes, use) {
  const tree = znodes.map(({ path, data }) => [path, data]);
  const zookeeper = await openZooKeeper(configFor(await plantTree(address, tree)));
  const rewrites = znodes.flatMap(({ path, data, version = 0 }) =>
    Array(version).fill({ type: "set", path, data: Buffer.from(data), version: -1 }),
  );
  if (rewrites.length > 0) await zookeeper.multi(rewrites);
  const workspace = new Workspace();
  const controller = { ...NO_PLUGIN, veto: notController, holdsRelease: (image) => isMirrored(stateOf(image).stage) };
  const voters = { "controller.quorum.voters": `3000@127.0.0.1:${await workspace.ports.take()}` };
  const node = await startVoter(workspace, 3000, voters, () => ({ controller }));
  try {
    const before = await readTree(zookeeper);
    const leadership = await waitFor("a leader", () => node.controller.active());
    const scope = new Scope(leadership.ended);
    const rules = { entities, levelRule: () => "", controllerIds: [3000] };
    const options = { leadership, zookeeper, ...rules, signal: scope.signal, onProgress() {} };
    move(leadership, "importing");
    await importCluster({ ...options, claim: undefined });
    assert.deepEqual(await readTree(zookeeper), before);
    const claimant = { zookeeper, nodeId: 3000, clock: systemClock, logIdentity: "log", raftEpoch: 1 };
    const claim = await Claim.take(claimant, await readSeat(zookeeper), leadership.ledger.released);
    await importCluster({ ...options, claim });
    move(leadership, "handshake");
    const tenure = { leadership, claim, entities, scope, lane: new Lane() };
    scope.spawn(runMirror(tenure));
    const owe = async (records) => {
      leadership.append(records);
      await leadership.whenReleased();
      assert.deepEqual((await verifyMirror(tenure, Infinity)).differences, []);
      return readTree(zookeeper);
    };
    await owe([]);
    return await scope.finishWith(use({ before, owe, tenure, image: leadership.ledger.released }));
  } finally {
    await node.close();
    await zookeeper.close();
    await workspace.close();
  }
}

/** What Kafka would make of the znodes that the log stands for, however they are spelled. */
function meaningOf(tree) {
  const doomed = [...tree.keys()].flatMap((path) => /^\/admin\/delete_topics\/(.+)/.exec(path)?.[1] ?? []);
  const carried = /^\/(brokers\/topics|config\/(?!changes)\w+|kafka-acl(-extended)?|delegation_token\/tokens)\//;
  const meanings = new Map();
  for (const [path, { data, version }] of tree) {
    if (!carried.test(path) || !data || doomed.includes(/\/topics\/([^/]+)/.exec(path)?.[1])) continue;
    const { version: _, controller_epoch: __, ...json } = JSON.parse(data.replace(/(stamp":)(\d+)/g, '$1"$2"'));
    if (path.endsWith("/state")) json.partitionEpoch = version;
    if (json.acls) json.acls = new Set(json.acls);
    if (json.owner) json.tokenRequester ??= json.owner;
    for (const [key, value] of Object.entries(json.config ?? {})) {
      if (key.endsWith(".password")) json.config[key] = passwords.decrypt("1", value) ?? assert.fail(`${key} is plain`);
      if (/^(request_percentage|controller_mutation_rate)$/.test(key)) json.config[key] = Number(value);
    }
    if (!json.config || Object.keys(json.config).length > 0) meanings.set(path, json);
  }
  return meanings;
}

describeWithKafka("import, then mirror", (kafka) => {
  let server: ZooKeeperServer;
  before(async () => {
    server = await kafka.zookeeper();
  });

  /** Gives the imported image. */
  async function assertRoundTrip(znodes) {
    const source = await withPausedBridge(server.address, znodes, async ({ before, owe, tenure, image }) => {
      const records = snapshotValues(image).map(decodeRecord);
      const restated = records.flatMap((record) => {
        if (record.type === "AccessControlEntry") return [{ type: "RemoveAccessControlEntry", id: record.id }, record];
        return /^(Partition|Config|ClientQuota|UserScramCredential|DelegationToken)$/.test(record.type) ? [record] : [];
      });
      const onDirectWrite = () => assert.fail("the import left something to adopt");
      await new Adoption(tenure, { controllerIds: [3000], levelRule: () => "", onDirectWrite }).compareAll();
      const after = await owe(restated);
      for (const path of new Set([...before.keys(), ...after.keys()])) {
        const old = /^\/brokers\/topics\/[^/]+$/.test(path) && JSON.parse(before.get(path).data);
        if (old && !old.topic_id) {
          const name = path.split("/")[3];
          const topic_id = image.topics.get(name)?.id ?? removalOf(image, name).topicId;
          assert.deepEqual(JSON.parse(after.get(path).data), { ...old, topic_id, version: 3 });
        } else if (!CLAIM_ZNODES.includes(path)) {
          assert.deepEqual(after.get(path), before.get(path), path);
        }
      }
      return { image, records, tree: after };
    });

    const bare = BARE_TREE.map(([path, data]) => ({ path, data }));
    const copy = await withPausedBridge(server.address, bare, ({ owe }) =>
      owe(source.records.filter(({ type }) => !/^(NoOp|RegisterBroker|ProducerIds)$/.test(type))),
    );
    assert.deepEqual(meaningOf(copy), meaningOf(source.tree));
    const block = source.tree.get("/latest_producer_id_block").data;
    assert.equal(source.image.nextProducerId, block ? BigInt(JSON.parse(block).block_end) + 1n : 0n);
    return source.image;
  }

  it("loses and alters nothing of an unhealthy 2.8 cluster, and gives ids to the topics that lack one", async () => {
    const image = await assertRoundTrip(fixtureZnodes("2.8.2"));
    assert.equal(image.topics.has("doomed"), false);
    assert.ok(removalOf(image, "doomed").brokerIds.includes(3));
    assert.deepEqual(image.topics.get("moving").partitions.get(0).reassignment, { adding: [3], removing: [1] });
    assert.equal(image.brokers.get(3).fenced, true);
  });

  it("loses and alters nothing of a secured 3.3 cluster, and unescapes its names", async () => {
    const { access, brokerConfigs } = await assertRoundTrip(fixtureZnodes("3.3.2"));
    assert.equal(access.acls.size, 14);
    assert.ok(access.quotas.has(quotaKeyOf({ user: "CN=Jo Bloggs,OU=Data*Eng,O=100% Example" })));
    assert.ok(access.quotas.has(quotaKeyOf({ user: null })));
    assert.ok(
      await isScramPassword("SCRAM-SHA-256", access.credentials.get("svc/etl+eu@EXAMPLE.TEST").get(1), "etl-secret"),
    );
    assert.deepEqual(new Set(brokerConfigs.keys()), new Set(["", "1", "2"]));
  });

  it("loses and alters nothing of a 3.9 cluster with a token, and decrypts its password", async () => {
    const image = await assertRoundTrip(fixtureZnodes("3.9.1"));
    assert.equal(image.brokerConfigs.get("1").get("listener.name.client.ssl.key.password"), "dynamic-key-secret");
    const { owner, requester, renewers } = image.access.tokens.get("cagjXE4KRO2IeguTkjobNw");
    assert.deepEqual([owner, requester, renewers], ["User:carol", "User:admin", ["User:dave"]]);
    assert.equal(metadataLevelOf(image), 17);
  });

  it("loses and alters nothing of generated trees, and raises metadata.version only for SCRAM and tokens", () => {
    const property = fc.asyncProperty(trees, async (znodes) => {
      const image = await assertRoundTrip(znodes);
      const needsMore = znodes.some(({ path, data }) => data.includes("SCRAM-") || path.includes("/tokens/"));
      assert.equal(metadataLevelOf(image), needsMore ? 17 : 8);
    });
    return fc.assert(property, { seed: 500, numRuns: Number(process.env["PONTOON_TREES"] ?? 12), endOnFailure: true });
  });
});
