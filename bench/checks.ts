// The time and memory of `migrate check` and `migrate verify` on a large cluster: `npm run bench:checks`.
//
// Three real Kafka brokers are told of every partition, and answer for each. The replicas are on three others, which
// are down, so that no machine has to hold 300,000 logs. That changes nothing in what the two commands read.
import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { KafkaCluster } from "../migration/rehearsal/cluster.ts";
import { Controllers } from "../migration/rehearsal/controllers.ts";
import { pontoonCommand } from "../migration/rehearsal/pontoon-command.ts";
import { Workspace } from "../migration/rehearsal/workspace.ts";
import { withZooKeeper, zooKeeperConfigOf } from "../migration/zookeeper/connect.ts";
import { Paths } from "../migration/zookeeper/paths.ts";
import { plantTree, type Tree, type TreeZnode } from "../migration/zookeeper/tree.ts";
import { encodeConfig, encodeController, encodePartitionState, encodeTopic } from "../migration/zookeeper/znodes.ts";
import { ANY_VERSION } from "../migration/zookeeper/zookeeper.ts";
import { systemRandom } from "../src/base/random.ts";
import { Settings } from "../src/base/settings.ts";
import { randomUuid } from "../src/base/uuid.ts";

const { values: flags } = parseArgs({
  options: {
    partitions: { type: "string", default: "100000" },
    // The Kafka release whose ZooKeeper is run. That of 2.8.2 cannot read several znodes at once.
    "zookeeper-of": { type: "string" },
    // Also times `migrate backup` and `rehearse --copy-of`.
    copies: { type: "boolean" },
  },
});
const PARTITIONS = Number(flags.partitions);
const PARTITIONS_PER_TOPIC = 10;
const REPLICAS = [11, 12, 13];
const NOBODY = 99;
const PRINT_PEAK = `data:text/javascript,process.on("exit",()=>console.error("peak",process.resourceUsage().maxRSS))`;

async function* topics(): Tree {
  const znode = (path: string, data: Buffer = Buffer.alloc(0)): TreeZnode => ({
    path,
    data,
    version: 0,
    ephemeral: false,
  });
  const assignment = Array.from({ length: PARTITIONS_PER_TOPIC }, () => REPLICAS);
  const state = encodePartitionState({ leader: -1, leaderEpoch: 1, isr: REPLICAS, recovering: false }, 1);
  for (let number = 0; number < PARTITIONS / PARTITIONS_PER_TOPIC; number++) {
    const name = `topic-${number}`;
    yield [
      znode(Paths.config(`topics/${name}`), encodeConfig([["retention.ms", "86400000"]])),
      znode(Paths.topic(name), encodeTopic({ topicId: randomUuid(systemRandom), assignment })),
      znode(Paths.partitions(name)),
      ...assignment.flatMap((_, index) => [
        znode(Paths.partition(name, index)),
        znode(Paths.partitionState(name, index), state),
      ]),
    ];
  }
}

async function measure(workspace: Workspace, title: string, args: readonly string[]): Promise<void> {
  const command = pontoonCommand(args);
  const startMs = performance.now();
  const { exitCode, stdout, stderr } = await workspace.run("pontoon", {
    ...command,
    args: ["--import", PRINT_PEAK, ...command.args],
  });
  if (exitCode !== 0) throw new Error(`${title} failed:\n${stderr}${stdout.slice(-2_000)}`);
  const seconds = ((performance.now() - startMs) / 1000).toFixed(1);
  console.log(`${title}: ${seconds} s, peak ${Math.round(Number(/^peak (\d+)/m.exec(stderr)?.[1]) / 1024)} MB`);
}

await Workspace.use({}, async (workspace) => {
  const cluster = await KafkaCluster.start(workspace, { zookeeperRelease: flags["zookeeper-of"] });
  const config = ["--config", cluster.firstBroker.configFile];
  const allowDown = ["--allow-down", REPLICAS.join()];
  await withZooKeeper(zooKeeperConfigOf(Settings.fromFile(cluster.firstBroker.configFile)), async (zookeeper) => {
    // Kafka's controller would spend minutes on the new topics, so it is made to resign.
    await zookeeper.multi([
      { type: "delete", path: Paths.controller, version: ANY_VERSION },
      { type: "create", path: Paths.controller, data: encodeController(NOBODY, Date.now()) },
    ]);
    console.log(`${PARTITIONS} partitions in ${await plantTree(zookeeper, topics())} znodes`);
  });

  await measure(workspace, "migrate check", ["migrate", "check", ...config, ...allowDown]);
  if (flags.copies) {
    await measure(workspace, "migrate backup", ["migrate", "backup", ...config, "--out", workspace.path("tree.jsonl")]);
    await measure(workspace, "rehearse --copy-of", ["rehearse", "--copy-of", cluster.zookeeperConnect, ...allowDown]);
  }
  const controllers = await Controllers.init(workspace, cluster.firstBroker.configFile, { count: 1 });
  await controllers.start();
  const control = ["--control", controllers.control];
  await measure(workspace, "migrate start", ["migrate", "start", "--yes", ...control, ...allowDown]);
  const proc = `/proc/${(await controllers.active()).process.pid}`;
  const controllerMb = (field: string): number =>
    Math.round(Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`${proc}/status`, "utf8"))?.[1]) / 1024);
  console.log(`  the controller: peak ${controllerMb("VmHWM")} MB`);
  for (let round = 0; round < 3; round++) {
    // This resets the peak.
    writeFileSync(`${proc}/clear_refs`, "5");
    const beforeMb = controllerMb("VmRSS");
    await measure(workspace, "migrate verify", ["migrate", "verify", ...control]);
    console.log(`  the controller: ${beforeMb} MB before, peak ${controllerMb("VmHWM")} MB`);
  }
});
