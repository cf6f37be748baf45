// Clusters of the same shape for the script: controller 3000, brokers 1 and 2, and a broker 3 that never starts.
import assert from "node:assert/strict";
import { KafkaBroker } from "../../../migration/rehearsal/broker.ts";
import { LOOPBACK } from "../../../migration/rehearsal/ports.ts";
import { resolveRelease, STOCK_VERSION } from "../../../migration/rehearsal/release.ts";
import type { Workspace } from "../../../migration/rehearsal/workspace.ts";
import { systemRandom } from "../../../src/base/random.ts";
import { randomUuid } from "../../../src/base/uuid.ts";
import { tcpDial } from "../../../src/network/client.ts";
import { BrokerRegistration } from "../../../src/protocol/messages/broker-registration.ts";
import { openDataDirectory } from "../../../src/storage/data-directory.ts";
import type { RunTool } from "../../support/apache-tools.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";

export const CONTROLLER_ID = 3000;

/** Kafka 4 changed its default. Pontoon keeps that of Kafka 3, which its clusters come from. */
export const CHANGED_DEFAULT = "message.timestamp.after.max.ms";

export interface Subject {
  readonly clusterId: string;
  /** By node id. */
  readonly ports: Readonly<Record<number, number>>;
  close?(): Promise<void>;
}

const PROPERTIES = {
  "auto.create.topics.enable": "false",
  "group.initial.rebalance.delay.ms": "0",
  "log.cleaner.dedupe.buffer.size": "4194304",
  [`log.${CHANGED_DEFAULT}`]: "3600000",
  "log.retention.hours": "100",
  "offsets.topic.num.partitions": "1",
  "offsets.topic.replication.factor": "1",
  "replica.fetch.wait.max.ms": "50",
};

/** At the metadata.version that a Pontoon cluster is born with. */
export async function startApache(workspace: Workspace, run: Promise<RunTool>): Promise<Subject> {
  const release = await resolveRelease(STOCK_VERSION);
  const clusterId = `c${randomUuid(systemRandom).slice(1)}`;
  const ports = {};
  for (const id of [CONTROLLER_ID, 1, 2]) ports[id] = await workspace.ports.take();
  const starts = [CONTROLLER_ID, 1, 2].map(async (id) => {
    const isController = id === CONTROLLER_ID;
    const properties = {
      ...PROPERTIES,
      "node.id": String(id),
      "process.roles": isController ? "controller" : "broker",
      listeners: `${isController ? "CONTROLLER" : "PLAINTEXT"}://${LOOPBACK}:${ports[id]}`,
      "controller.listener.names": "CONTROLLER",
      "controller.quorum.voters": `${CONTROLLER_ID}@${LOOPBACK}:${ports[CONTROLLER_ID]}`,
      "controller.quorum.append.linger.ms": "0",
    };
    const node = new KafkaBroker(workspace, { id, release, ports: { PLAINTEXT: ports[id] }, properties });
    if (isController) {
      const args = ["format", "--config", node.configFile, "--cluster-id", clusterId, "--release-version", "3.9"];
      const { exitCode, stderr } = await (await run)("storage", args);
      assert.equal(exitCode, 0, stderr);
    } else openDataDirectory({ path: node.dataDir, nodeId: id, clusterId, source: "the test" }).close();
    await node.start();
  });
  await Promise.all(starts);
  return withAbsentBroker({ clusterId, ports });
}

export async function startPontoon(workspace: Workspace, brokers: "pontoon" | "stock"): Promise<Subject> {
  const count = brokers === "pontoon" ? 2 : 0;
  const cluster = await PontoonCluster.start({
    workspace,
    brokers: count,
    properties: PROPERTIES,
    controllerProperties: PROPERTIES,
  });
  const ports = Object.fromEntries([...cluster.controllers, ...cluster.brokers].map(({ id, port }) => [id, port]));
  for (let id = count + 1; id <= 2; id++) ports[id] = (await cluster.addStockBroker()).ports.PLAINTEXT;
  return withAbsentBroker({ clusterId: cluster.clusterId, ports, close: () => cluster.close() });
}

async function withAbsentBroker(subject: Subject) {
  const client = tcpDial("test")({ host: LOOPBACK, port: subject.ports[CONTROLLER_ID] });
  const { errorCode } = await client.call(BrokerRegistration, {
    brokerId: 3,
    clusterId: subject.clusterId,
    incarnationId: randomUuid(systemRandom),
    listeners: [{ name: "PLAINTEXT", host: LOOPBACK, port: 3 }],
    features: [{ name: "metadata.version", minSupportedVersion: 18, maxSupportedVersion: 21 }],
    rack: null,
    logDirs: [randomUuid(systemRandom)],
  });
  client.close();
  assert.equal(errorCode, 0);
  return subject;
}
