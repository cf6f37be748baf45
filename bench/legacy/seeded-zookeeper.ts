// A real ZooKeeper that starts from a snapshot of a large cluster. Writing the file takes a tenth of the time that
// creating its znodes would.
import { appendFileSync } from "node:fs";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";
import { ZooKeeperServer } from "../../migration/rehearsal/zookeeper-server.ts";
import { encodeJson } from "../../migration/zookeeper/json.ts";
import { Paths } from "../../migration/zookeeper/paths.ts";
import { writeBytes, writeString } from "../../migration/zookeeper/wire.ts";
import {
  encodeConfig,
  encodeControllerEpoch,
  encodePartitionState,
  encodeTopic,
} from "../../migration/zookeeper/znodes.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { CLUSTER_ID } from "../products.ts";
import { BROKER_IDS, replicasOf, topicsOf } from "./layout.ts";

/** With the JVM's full compiler, and room for a million partitions. */
const ZOOKEEPER_JVM = ["-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-XX:+UseG1GC", "-Xms1g", "-Xmx4g"];
const ZXID = 1n;
const OPEN_ACL = -1n;
/** In place of a path, it ends the znodes. It also ends the file. */
const END = "/";
const CHUNK_BYTES = 1024 * 1024;

const FOLDERS = [
  ...["", "/zookeeper", "/zookeeper/quota", "/cluster", "/admin", Paths.deleteTopics, Paths.logDirEvents],
  ...["/brokers", Paths.brokerIds, Paths.brokerIdSequence, Paths.topics, Paths.producerIdBlock],
  ...["/config", Paths.configChanges, Paths.topicConfigs, Paths.brokerConfigs],
  ...[Paths.userConfigs, Paths.clientConfigs, Paths.ipConfigs],
];

/** The workspace must have had no other ZooKeeper. */
export function startSeededZooKeeper(workspace: Workspace, partitionCount: number): Promise<ZooKeeperServer> {
  const file = workspace.write(`zookeeper/data/version-2/snapshot.${ZXID.toString(16)}`, "");
  let checksum = 1;
  for (const chunk of snapshotOf(znodesOf(partitionCount))) {
    checksum = adler32(chunk, checksum);
    appendFileSync(file, chunk);
  }
  const seal = new Writer();
  seal.int64(BigInt(checksum));
  writeString(seal, END);
  appendFileSync(file, seal.finish());
  return ZooKeeperServer.start(workspace, { jvmArgs: ZOOKEEPER_JVM });
}

type Seed = readonly [path: string, data?: Buffer];

/** Parents first. */
function* znodesOf(partitionCount: number): Generator<Seed> {
  for (const path of FOLDERS) yield [path];
  yield [Paths.clusterId, encodeJson({ version: "1", id: CLUSTER_ID })];
  yield [Paths.controllerEpoch, encodeControllerEpoch(1)];
  const config = encodeConfig([["retention.ms", "86400000"]]);
  const stateByLeader = new Map(
    BROKER_IDS.map((_, number) => {
      const isr = replicasOf(number);
      return [isr[0], encodePartitionState({ leader: isr[0] ?? -1, leaderEpoch: 0, isr, recovering: false }, 1)];
    }),
  );
  for (const topic of topicsOf(partitionCount)) {
    const { name, assignment } = topic;
    yield [Paths.config(`topics/${name}`), config];
    yield [Paths.topic(name), encodeTopic(topic)];
    yield [Paths.partitions(name)];
    for (const [index, [leader]] of assignment.entries()) {
      yield [Paths.partition(name, index)];
      yield [Paths.partitionState(name, index), stateByLeader.get(leader)];
    }
  }
}

function* snapshotOf(znodes: Iterable<Seed>): Generator<Buffer> {
  const stat = statOf(BigInt(Date.now()));
  let writer = new Writer();
  writer.raw(Buffer.from("ZKSN"));
  writer.int32(2); // The format's version.
  writer.int64(-1n); // The database's id.
  writer.int32(0); // No sessions.
  writer.int32(0); // No ACLs but the open one.
  for (const [path, data] of znodes) {
    writeString(writer, path);
    writeBytes(writer, data);
    writer.raw(stat);
    if (writer.length < CHUNK_BYTES) continue;
    yield writer.finish();
    writer = new Writer(2 * CHUNK_BYTES);
  }
  writeString(writer, END);
  yield writer.finish();
}

/** The ACL and the stat of a znode that was never changed. */
function statOf(createdMs: bigint): Buffer {
  const writer = new Writer();
  for (const value of [OPEN_ACL, ZXID, ZXID, createdMs, createdMs]) writer.int64(value);
  for (const version of [0, 0, 0]) writer.int32(version);
  writer.int64(0n); // No session owns it.
  writer.int64(ZXID);
  return writer.finish();
}

function adler32(bytes: Buffer, previous: number): number {
  const modulus = 65_521;
  /** So few that the sums stay within 31 bits. */
  const bytesAtOnce = 2_000;
  let [low, high] = [previous & 0xffff, previous >>> 16];
  for (let start = 0; start < bytes.length; start += bytesAtOnce) {
    const end = Math.min(start + bytesAtOnce, bytes.length);
    for (let at = start; at < end; at++) {
      low += bytes[at] as number;
      high += low;
    }
    low %= modulus;
    high %= modulus;
  }
  return high * 0x10000 + low;
}
