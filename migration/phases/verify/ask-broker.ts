// Asks one broker what it believes, and keeps asking about whatever differs while it may only be behind.
import type { Address } from "../../../src/base/address.ts";
import type { Image } from "../../../src/metadata/image.ts";
import type { Client, Dial } from "../../../src/network/client.ts";
import { NetworkError } from "../../../src/network/connection.ts";
import { DescribeConfigs, ResourceType } from "../../../src/protocol/messages/describe-configs.ts";
import { endpointOf, type LegacyConfig } from "../../legacy/config.ts";
import { askForListing, type ListedTopic } from "../../legacy/listing.ts";
import { probeBroker } from "../../legacy/probe.ts";
import { runsOf } from "../../mirror/read-topics.ts";
import { pause, type Tenure } from "../../mirror/tenure.ts";
import { Paths } from "../../zookeeper/paths.ts";
import { compareCluster, compareListing, compareTopicConfig } from "./compare-metadata.ts";
import { compareBrokerSettings, type Disagreement } from "./compare-settings.ts";

/** A broker gets this long to catch up, from its first answer. */
const CATCH_UP_MS = 3_000;
const RETRY_MS = 200;
const TOPICS_AT_ONCE = 2_000;
const CALL = { timeoutMs: 10_000 };

export interface Inquiry {
  readonly tenure: Tenure;
  readonly config: LegacyConfig;
  readonly dial: Dial;
}

/** By topic name, and under the empty name for everything else. Only those that differ are in it. */
type Findings = Map<string, Disagreement[]>;

/** Empty too if the broker is fenced meanwhile. */
export async function askBroker(inquiry: Inquiry, brokerId: number): Promise<Disagreement[]> {
  const { leadership, scope } = inquiry.tenure;
  const { clock } = leadership.context;
  const name = inquiry.config.interBrokerListenerName;
  const noAnswer = (why: string): Disagreement[] => [
    { path: Paths.broker(brokerId), inLog: "a live broker", says: `no answer: ${why}` },
  ];
  let suspects: string[] | undefined;
  let deadlineMs: number | undefined;
  for (;;) {
    const broker = leadership.ledger.released.brokers.get(brokerId);
    if (!broker || broker.fenced) return [];
    const address = endpointOf(broker, name);
    if (!address) return noAnswer(`it has no listener named ${name}`);
    let found: Disagreement[];
    try {
      const findings = await askOnce(inquiry, brokerId, address, suspects);
      suspects = [...findings.keys()].filter((topic) => topic !== "");
      found = [...findings.values()].flat();
    } catch (error) {
      if (!(error instanceof NetworkError)) throw error;
      found = noAnswer(error.message);
    }
    deadlineMs ??= clock.nowMs() + CATCH_UP_MS;
    if (found.length === 0 || clock.nowMs() >= deadlineMs) return found;
    await pause(clock, RETRY_MS, scope.signal);
  }
}

/** Without `names`, about every topic that either side has. */
async function askOnce(
  { tenure, config, dial }: Inquiry,
  brokerId: number,
  address: Address,
  names: readonly string[] | undefined,
): Promise<Findings> {
  const { ledger, context } = tenure.leadership;
  const findings: Findings = new Map();
  const { layers } = await probeBroker(dial, address, brokerId);
  const client = dial(address);
  try {
    const before = ledger.released;
    const listing = await askForListing(client, address, names, CALL.timeoutMs);
    const image = ledger.released;
    note(findings, "", [
      ...compareCluster(image, context.clusterId, config.controllerIds, listing),
      ...compareBrokerSettings(image, brokerId, layers),
    ]);
    const compared = new Set<string>();
    const compare = (name: string, listed?: ListedTopic): void => {
      compared.add(name);
      const found = compareListing(name, image.topics.get(name), listed);
      // What was true when it was asked is no difference.
      const wasTrue = found.length > 0 && compareListing(name, before.topics.get(name), listed).length === 0;
      if (!wasTrue) note(findings, name, found);
    };
    await listing.forEachTopic(context.clock, (topic) => compare(topic.name ?? "", topic));
    for (const name of names ?? image.topics.keys()) if (!compared.has(name)) compare(name);
    // A legacy broker reads a topic's config from ZooKeeper to describe it, and that has been compared.
    if (!image.brokers.get(brokerId)?.vouched) await askTopicConfigs(client, image, [...compared], findings);
    return findings;
  } finally {
    client.close();
  }
}

async function askTopicConfigs(
  client: Client,
  image: Image,
  names: readonly string[],
  findings: Findings,
): Promise<void> {
  const configured = names
    .flatMap((name) => image.topics.get(name) ?? [])
    .filter(({ name, config }) => config.size > 0 && !findings.has(name));
  for (const topics of runsOf(configured, () => 1, TOPICS_AT_ONCE)) {
    const resources = topics.map(({ name, config }) => ({
      resourceType: ResourceType.TOPIC,
      resourceName: name,
      configurationKeys: [...config.keys()],
    }));
    for (const result of (await client.call(DescribeConfigs, { resources }, CALL)).results) {
      const topic = image.topics.get(result.resourceName);
      if (topic) note(findings, topic.name, compareTopicConfig(topic, result));
    }
  }
}

function note(findings: Findings, name: string, found: Disagreement[]): void {
  if (found.length > 0) findings.set(name, found);
}
