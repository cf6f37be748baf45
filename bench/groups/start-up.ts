// One node with both roles on a new disk: from its launch until it acknowledges a record, on a topic that it auto-creates.
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { delay, systemClock } from "../../src/base/clock.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { encodeBatch } from "../../src/protocol/record-batch.ts";
import type { Group, Run } from "../frame/group.ts";
import type { Product } from "../products.ts";

const RUNS = 3;
const RETRY_MS = 10;
const TIMEOUT_MS = 90_000;

async function isAcknowledged(client: Client): Promise<boolean> {
  const name = "first";
  const records = encodeBatch([{ key: null, value: Buffer.alloc(100) }], BigInt(systemClock.wallMs()));
  try {
    const { topics } = await client.call(Metadata, { topics: [{ name }], allowAutoTopicCreation: true });
    if (topics[0]?.errorCode !== ErrorCode.NONE) return false;
    const topicData = [{ name, partitionData: [{ index: 0, records }] }];
    const { responses } = await client.call(Produce, { acks: -1, timeoutMs: TIMEOUT_MS, topicData });
    return responses[0]?.partitionResponses[0]?.errorCode === ErrorCode.NONE;
  } catch (error) {
    if (error instanceof NetworkError) return false;
    throw error;
  }
}

/** Formatting Apache's disk is not counted. */
async function secondsToFirstRecord(workspace: Workspace, product: Product): Promise<number> {
  const quorumPort = await workspace.ports.take(3);
  const port = await workspace.ports.take(1);
  const properties = {
    "node.id": "1",
    "process.roles": "broker,controller",
    "controller.quorum.voters": `1@${LOOPBACK}:${quorumPort}`,
    "controller.listener.names": "CONTROLLER",
    listeners: `PLAINTEXT://${LOOPBACK}:${port},CONTROLLER://${LOOPBACK}:${quorumPort}`,
    "log.dirs": workspace.path("data"),
  };
  const file = workspace.writeProperties("node.properties", Object.entries(properties));
  await product.prepare(file);
  const client = tcpDial("bench")({ host: LOOPBACK, port });
  const launchedMs = systemClock.nowMs();
  const node = workspace.spawn("node", product.command(file));
  while (!(await isAcknowledged(client))) {
    if (!node.running || systemClock.nowMs() - launchedMs > TIMEOUT_MS) throw node.failure();
    await delay(systemClock, RETRY_MS);
  }
  client.close();
  return (systemClock.nowMs() - launchedMs) / 1000;
}

async function measure({ product, quick, record }: Run): Promise<void> {
  for (let run = 0; run < (quick ? 1 : RUNS); run++) {
    const seconds = await Workspace.use({}, (workspace) => secondsToFirstRecord(workspace, product));
    record({ work: "Launch to first acknowledged record", unit: "s", target: { timesBetter: 5 } }, seconds);
  }
}

export default { title: "Start-up", measure } satisfies Group;
