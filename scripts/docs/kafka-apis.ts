// The table of Kafka APIs, from what a broker, a controller and a gateway answer to ApiVersions.
import { readdirSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { gatewayDispatch } from "../../migration/legacy/gateway.ts";
import type { Acting } from "../../migration/legacy/relay.ts";
import { type Address, parseAddress } from "../../src/base/address.ts";
import { silentLogger as logger } from "../../src/base/logger.ts";
import { packagePath } from "../../src/base/package.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { listen } from "../../src/network/server.ts";
import { startDevCluster } from "../../src/node/dev-cluster.ts";
import type { Api, VersionRange } from "../../src/protocol/message.ts";
import { DescribeQuorum } from "../../src/protocol/messages/describe-quorum.ts";
import { METADATA_TOPIC } from "../../src/raft/metadata-log.ts";
import { table } from "./markdown.ts";

type Served = ReadonlyMap<number, VersionRange>;

const dial = tcpDial("docs");

export async function kafkaApiTable(): Promise<string> {
  const columns = [...(await servedByCluster()), await servedByGateway()];
  const rows = (await definedApis())
    .filter(({ key }) => columns.some((served) => served.has(key)))
    .map(({ key, name }) => [String(key), name, ...columns.map((served) => rangeText(served.get(key)))]);
  return table(["Key", "API", "Broker", "Controller", "Gateway"], rows);
}

function rangeText(range: VersionRange | undefined): string {
  return range ? [...new Set([range.min, range.max])].join("-") : "";
}

async function definedApis(): Promise<Api[]> {
  const folder = packagePath("src", "protocol", "messages");
  const modules = await Promise.all(readdirSync(folder).map((file) => import(pathToFileURL(`${folder}/${file}`).href)));
  const exported = modules.flatMap((module) => Object.values<Api>(module));
  return exported.filter(({ key, request }) => key !== undefined && request).sort((a, b) => a.key - b.key);
}

async function servedByCluster(): Promise<[broker: Served, controller: Served]> {
  const cluster = await startDevCluster({
    port: 0,
    controlPort: undefined,
    brokers: 1,
    directory: undefined,
    signal: new AbortController().signal,
    logger,
    onFatal(error) {
      throw error;
    },
  });
  try {
    const broker = parseAddress(cluster.bootstrap) as Address;
    const topics = [{ topicName: METADATA_TOPIC.name, partitions: [{ partitionIndex: 0 }] }];
    const { nodes } = await ask(broker, (client) => client.call(DescribeQuorum, { topics }));
    return [await servedAt(broker), await servedAt(nodes[0]?.listeners[0] as Address)];
  } finally {
    await cluster.close();
  }
}

/** On the listener that brokers use, with no old release among them. */
async function servedByGateway(): Promise<Served> {
  const acting = { leadership: { ledger: { working: EMPTY_IMAGE } } } as Acting;
  const dispatch = gatewayDispatch({
    listenerName: "PLAINTEXT",
    isForBrokers: true,
    node: { nodeId: 0, voters: [], listenerName: "CONTROLLER" },
    dial,
    protect: (routes) => [...routes],
    acting: () => acting,
  });
  const host = "127.0.0.1";
  const server = await listen({ address: { name: "PLAINTEXT", host, port: 0 }, configKey: "", dispatch, logger });
  return servedAt({ host, port: server.port }).finally(() => server.close());
}

function servedAt(address: Address): Promise<Served> {
  return ask(address, (client) => client.versions());
}

function ask<Answer>(address: Address, question: (client: Client) => Promise<Answer>): Promise<Answer> {
  const client = dial(address);
  return question(client).finally(() => client.close());
}
