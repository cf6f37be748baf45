// Asks a running broker what stopping it would do to its partitions.

import type { Listener } from "../../src/base/address.ts";
import type { Settings } from "../../src/base/settings.ts";
import type { Client, Dial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { usesTls } from "../../src/network/identity.ts";
import { withImpliedListeners } from "../../src/node/broker-keys.ts";
import { DescribeConfigs, ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { protocolOf } from "../../src/security/listener-settings.ts";
import { listenerNamesOf } from "./carried-settings.ts";
import { someOf } from "./refusals.ts";

const MIN_ISR = "min.insync.replicas";
const TOPICS_PER_REQUEST = 1_000;
const CALL_OPTIONS = { timeoutMs: 10_000 };
const DEFAULT_LISTENER = { name: "PLAINTEXT", host: "", port: 9092 };

/** Warnings; none means that the broker can stop. A check that could not be made is a warning too. */
export async function stopRisks(settings: Settings, brokerId: number, dial: Dial): Promise<string[]> {
  const unchecked = (reason: string): string[] => [`Could not check whether broker ${brokerId} can stop: ${reason}.`];
  const address = interBrokerAddress(settings);
  if (!address) return unchecked("it has no inter-broker listener");
  const client = dial(address);
  try {
    return await askBroker(client, brokerId);
  } catch (error) {
    if (error instanceof NetworkError) return unchecked(error.message);
    throw error;
  } finally {
    client.close();
  }
}

/** Over TLS, only the advertised host is one that the certificate names. */
function interBrokerAddress(file: Settings): Listener | undefined {
  const settings = withImpliedListeners(file);
  const { interBrokerListenerName: name } = listenerNamesOf(settings.properties);
  const advertised = usesTls(protocolOf(settings, name)) ? settings.listeners("advertised.listeners", []) : [];
  const listener = [...advertised, ...settings.listeners("listeners", [DEFAULT_LISTENER])].find(
    (each) => each.name === name,
  );
  return listener && ["", "0.0.0.0", "::"].includes(listener.host) ? { ...listener, host: "127.0.0.1" } : listener;
}

async function askBroker(client: Client, brokerId: number): Promise<string[]> {
  const { topics } = await client.call(Metadata, { topics: null, allowAutoTopicCreation: false }, CALL_OPTIONS);
  const held = topics.flatMap(({ name, partitions }) =>
    partitions
      .filter(({ isrNodes }) => isrNodes.includes(brokerId))
      .map(({ partitionIndex, isrNodes }) => ({ topic: name ?? "", partitionIndex, left: isrNodes.length - 1 })),
  );
  const minimums = await minimumIsrs(client, [...new Set(held.map(({ topic }) => topic))]);
  const warning = (effect: string, partitions: typeof held): string[] => {
    const names = partitions.map(({ topic, partitionIndex }) => `${topic}-${partitionIndex}`);
    return names.length > 0 ? [`Stopping broker ${brokerId} ${effect}: ${someOf(names)}.`] : [];
  };
  const offline = held.filter(({ left }) => left === 0);
  const online = held.filter(({ left }) => left > 0);
  const tooFew = online.filter(({ topic, left }) => left < (minimums.get(topic) ?? 0));
  const unknown = online.filter(({ topic }) => !minimums.has(topic));
  return [
    ...warning("takes these partitions offline", offline),
    ...warning(`leaves these partitions below ${MIN_ISR}, so acks=all writes to them fail`, tooFew),
    ...warning(`may leave these partitions below ${MIN_ISR}, which could not be read`, unknown),
  ];
}

async function minimumIsrs(client: Client, topics: readonly string[]): Promise<Map<string, number>> {
  const minimums = new Map<string, number>();
  for (let start = 0; start < topics.length; start += TOPICS_PER_REQUEST) {
    const resources = topics
      .slice(start, start + TOPICS_PER_REQUEST)
      .map((resourceName) => ({ resourceType: ResourceType.TOPIC, resourceName, configurationKeys: [MIN_ISR] }));
    const { results } = await client.call(DescribeConfigs, { resources }, CALL_OPTIONS);
    for (const { resourceName, configs } of results) {
      const value = configs.find(({ name }) => name === MIN_ISR)?.value;
      if (value) minimums.set(resourceName, Number(value));
    }
  }
  return minimums;
}
