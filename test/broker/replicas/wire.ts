// Single requests to one broker, for what a client library would hide or never send.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Client } from "../../../src/network/client.ts";
import { errorNameOf } from "../../../src/protocol/error-codes.ts";
import { entriesIn } from "../../../src/protocol/log-entry.ts";
import { ConfigOperation, IncrementalAlterConfigs } from "../../../src/protocol/messages/alter-configs.ts";
import { ResourceType } from "../../../src/protocol/messages/describe-configs.ts";
import { ElectLeaders } from "../../../src/protocol/messages/elect-leaders.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { ListOffsets } from "../../../src/protocol/messages/list-offsets.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { recordsIn } from "../../../src/protocol/records.ts";
import { type BatchOptions, batchOf } from "../../support/batches.ts";
import type { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { waitFor } from "../../support/wait.ts";

/** Longer than any test may take, so a call that ends was ended by something else. */
export const FOR_EVER_MS = 600_000;

export function batch(values: string[], options?: BatchOptions) {
  return batchOf(
    values.map((value) => ({ value, timestampMs: Date.now() })),
    options,
  );
}

export function valuesIn(records: Buffer | null) {
  const entries = [...entriesIn(records ?? Buffer.alloc(0))];
  return entries.flatMap((entry) => (entry.isControl ? [] : [...recordsIn(entry)].map(({ value }) => String(value))));
}

export async function produce(
  client: Client,
  name: string,
  records: Buffer | null,
  { index = 0, acks = -1, version = 11, timeoutMs = FOR_EVER_MS } = {},
) {
  const request = { acks, timeoutMs, topicData: [{ name, partitionData: [{ index, records }] }] };
  const { responses, nodeEndpoints } = await client.call(Produce, request, { version });
  const [answer] = responses[0].partitionResponses;
  return { ...answer, nodeEndpoints, error: errorNameOf(answer.errorCode) };
}

/** Tries again while the broker has yet to hear that it leads. Returns the offset. */
export async function write(client: Client, topic: string, values: string[], options = {}) {
  const reply = await waitFor(`a leader of ${topic}`, async () => {
    const answer = await produce(client, topic, batch(values), options);
    return answer.error !== "NOT_LEADER_OR_FOLLOWER" && answer;
  });
  assert.equal(reply.error, "NONE");
  return reply.baseOffset;
}

/** `options` may hold fields of the request and of its one partition. */
export async function fetchOne(client: Client, topic: string, options: Record<string, unknown> = {}, version = 12) {
  const partitions = [{ partitionMaxBytes: 10_000_000, ...options }];
  const request = { minBytes: 1, ...options, topics: [{ topic, topicId: topic, partitions }] };
  const { responses, nodeEndpoints } = await client.call(Fetch, request, { version });
  const [answer] = responses[0].partitions;
  return { ...answer, nodeEndpoints, error: errorNameOf(answer.errorCode), values: valuesIn(answer.records) };
}

export async function listOffset(client: Client, name: string, timestamp: bigint, { version = 9, ...fields } = {}) {
  const request = { replicaId: -1, ...fields, topics: [{ name, partitions: [{ timestamp }] }] };
  const [answer] = (await client.call(ListOffsets, request, { version })).topics[0].partitions;
  return { ...answer, error: errorNameOf(answer.errorCode) };
}

export function logBytes(dataDir: string, topic: string, index = 0) {
  const directory = join(dataDir, `${topic}-${index}`);
  const segments = readdirSync(directory).filter((name) => name.endsWith(".log"));
  return Buffer.concat(segments.sort().map((name) => readFileSync(join(directory, name))));
}

export function waitForIsr(cluster: PontoonCluster, topic: string, isr: number[], index = 0) {
  const isMet = () => cluster.partition(topic, index).isr.toSorted().join() === isr.join();
  return waitFor(`the ISR of ${topic}-${index} to be ${isr}`, isMet, 30_000);
}

export async function electPreferredLeaders(client: Client) {
  assert.equal((await client.call(ElectLeaders, { topicPartitions: null })).errorCode, 0);
}

/** A broker is named by its id, and all brokers by "". A null removes the key. The client's broker has it on return. */
export async function alterConfigs(
  client: Client,
  resource: { topic: string } | { broker: number | "" },
  edits: Record<string, string | number | null>,
) {
  const configs = Object.entries(edits).map(([name, value]) => ({
    name,
    configOperation: value === null ? ConfigOperation.DELETE : ConfigOperation.SET,
    value: value === null ? null : String(value),
  }));
  const [resourceType, name] =
    "topic" in resource ? [ResourceType.TOPIC, resource.topic] : [ResourceType.BROKER, resource.broker];
  const resources = [{ resourceType, resourceName: String(name), configs }];
  const [answer] = (await client.call(IncrementalAlterConfigs, { resources })).responses;
  assert.equal(answer.errorCode, 0, answer.errorMessage ?? "");
}
