// A million partitions on three real brokers, and how far Apache gets on the same machine.
import type { Child } from "../../migration/rehearsal/child.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { errorNameOf } from "../../src/protocol/error-codes.ts";
import { DescribeLogDirs } from "../../src/protocol/messages/describe-log-dirs.ts";
import { ElectLeaders } from "../../src/protocol/messages/elect-leaders.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import type { Group, Row, Run } from "../frame/group.ts";
import { findLimit } from "../partitions/apache-limit.ts";
import { FilledCluster } from "../partitions/filled-cluster.ts";
import { peakBytesOf, residentBytesOf } from "../products.ts";

const STEP_PARTITIONS = 5_000;
const TIMEOUT_MS = 120_000;
const PROBE_MS = 240_000;
const RESTARTED_ID = 3;
const RESTART_TARGET = { atMost: 15 };

const HELD: Row = { work: "Partitions held at replication factor 3", unit: "", higherIsBetter: true };
const FILLING: Row = { work: "Partitions added a second", unit: "", higherIsBetter: true };
const IDLE: Row = { work: "Idle broker, share of a core", unit: "%", target: { atMost: 5 } };
const RESIDENT: Row = { work: "Broker memory at that size, resident", unit: "MB", target: { atMost: 1_500 } };

async function probeApache(
  { quick, record, note, progress }: Run,
  cluster: FilledCluster,
  directory: string,
): Promise<void> {
  const startMs = performance.now();
  let seconds = 0;
  const bounds = { maxPartitions: quick ? 1_000 : 1_000_000, maxMs: PROBE_MS, directory };
  const { reason, usage, maxOpenFiles, maxMemoryMaps } = await findLimit(cluster, bounds, () => {
    seconds = (performance.now() - startMs) / 1000;
    progress(`holds ${cluster.partitionCount}`);
  });
  const count = (value: number): string => value.toLocaleString("en-US");
  record(HELD, cluster.partitionCount);
  if (seconds > 0) record(FILLING, cluster.partitionCount / seconds);
  record(RESIDENT, usage.residentBytes / 1e6);
  note(
    `Apache stopped after ${count(cluster.partitionCount)} partitions, since ${reason}. A broker then had ` +
      `${count(usage.openFiles)} files open, of the ${count(maxOpenFiles)} allowed, and ${count(usage.memoryMaps)} ` +
      `memory maps, of ${count(maxMemoryMaps)}.`,
  );
}

async function measurePontoon({ quick, record }: Run, cluster: FilledCluster): Promise<void> {
  const timed = async (row: Omit<Row, "unit">, work: () => Promise<unknown>): Promise<void> => {
    const startMs = performance.now();
    await work();
    record({ unit: "s", ...row }, (performance.now() - startMs) / 1000);
  };
  let peakBytes = 0;
  const notePeak = (): void => {
    peakBytes = Math.max(peakBytes, ...cluster.brokers.map(peakBytesOf));
  };
  const { client } = cluster;

  const startMs = performance.now();
  while (cluster.partitionCount < (quick ? 100_000 : 1_000_000)) await cluster.grow(STEP_PARTITIONS, TIMEOUT_MS);
  record(HELD, cluster.partitionCount);
  record(FILLING, (cluster.partitionCount * 1000) / (performance.now() - startMs));
  await cluster.spotCheck();

  notePeak();
  await timed({ work: "Controlled shutdown of a broker" }, () => cluster.broker(RESTARTED_ID).stop(TIMEOUT_MS));
  await timed({ work: "Its restart, from launch until it serves", target: RESTART_TARGET }, () => restart(cluster));
  // Its log goes on into the next run's.
  const restarted = cluster.broker(RESTARTED_ID);
  await timed({ work: "From then until it is in every ISR" }, () => cluster.untilInSync());
  await timed({ work: "Giving it back its leaderships" }, () => electPreferredLeaders(cluster));
  await timed({ work: "Metadata for every topic" }, () => client.call(Metadata, { topics: null }));
  await timed({ work: "DescribeLogDirs for every replica" }, () => client.call(DescribeLogDirs, { topics: null }));
  record(IDLE, await cluster.cpuPercentOver(quick ? 2_000 : 10_000));
  record(RESIDENT, Math.max(...cluster.brokers.map(residentBytesOf)) / 1e6);

  notePeak();
  await cluster.broker(RESTARTED_ID).kill();
  await timed({ work: "Its restart straight after kill -9", target: RESTART_TARGET }, () => restart(cluster));
  await cluster.spotCheck();
  notePeak();
  record({ ...RESIDENT, work: "Broker memory, peak of the whole run" }, peakBytes / 1e6);
  const none = { unit: "", target: { atMost: 0 } };
  record({ work: "Snapshots that the restarts fetched", ...none }, countLines(restarted, "took a snapshot from"));
  record({ work: "Leases that ran out", ...none }, countLines(cluster.controller, "stopped heartbeating"));
}

async function restart(cluster: FilledCluster): Promise<void> {
  const broker = cluster.relaunch(RESTARTED_ID);
  await broker.waitUntil("the broker to serve", () => broker.log().includes('"msg":"started"'), TIMEOUT_MS);
}

async function electPreferredLeaders({ client }: FilledCluster): Promise<void> {
  const reply = await client.call(ElectLeaders, { topicPartitions: null }, { timeoutMs: TIMEOUT_MS });
  const results = [reply, ...reply.replicaElectionResults.flatMap(({ partitionResult }) => partitionResult)];
  const failed = results.find(({ errorCode }) => errorCode !== 0);
  if (failed) throw new Error(`An election got ${errorNameOf(failed.errorCode)}.`);
}

function countLines(child: Child, text: string): number {
  return child.log().split(text).length - 1;
}

export default {
  title: "Three real brokers and one controller",
  measure: (run) =>
    Workspace.use({ keep: process.env["PONTOON_KEEP"] === "1" }, async (workspace) => {
      const cluster = await FilledCluster.start(workspace, run.product);
      try {
        await (run.product.id === "apache" ? probeApache(run, cluster, workspace.dir) : measurePontoon(run, cluster));
      } finally {
        cluster.close();
      }
    }),
} satisfies Group;
