// Everything that preflight learns about a cluster. This is its only I/O, and none of it writes.

import { z } from "zod";
import { Settings } from "../../src/base/settings.ts";
import type { Dial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { type BrokerProbe, probeBroker } from "../legacy/probe.ts";
import { type EntitySurvey, surveyEntities } from "../mirror/entities/survey.ts";
import { decodeMarker } from "../mirror/marker.ts";
import { type BrokerZnode, readBrokers } from "../zookeeper/brokers.ts";
import type { ServerClients } from "../zookeeper/four-letters.ts";
import { decodeJson } from "../zookeeper/json.ts";
import { Passwords } from "../zookeeper/passwords.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeClusterId, decodeConfig, decodeControllerEpoch, decodeProducerIdBlock } from "../zookeeper/znodes.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import { Sample } from "./sample.ts";
import {
  canLogIn,
  gatherSecurityFacts,
  loginSettingsOf,
  type SecurityFacts,
  type SecurityPlan,
} from "./security-facts.ts";
import { decodeOrNote, scanTopics, type TopicFacts } from "./topic-scan.ts";

/** The migration that the cluster is checked for. What is left out is not checked. */
export interface Plan extends SecurityPlan {
  /** By default, whichever the brokers themselves name. */
  readonly interBrokerListenerName?: string;
  readonly controlPlaneListenerName?: string;
  readonly controllerIds: readonly number[];
  readonly gatewayListenerNames?: readonly string[];
  /** For the secrets that open dynamic passwords. By default, those in the controller's settings. */
  readonly passwords?: Passwords;
  /** Brokers that may be down although they hold replicas. */
  readonly allowDown: readonly number[];
  /** Asked before the caller's own session is opened. */
  readonly zookeeperClients?: readonly ServerClients[];
}

export interface Facts {
  readonly clusterId: string | undefined;
  readonly brokers: readonly BrokerZnode[];
  /** Of the brokers that answered. */
  readonly probes: readonly BrokerProbe[];
  readonly unreachable: Sample;
  readonly security: SecurityFacts;
  /** How many broker ids Kafka has generated. */
  readonly generatedIdCount: number;
  /** Dynamic settings for all brokers. They outrank any node's own file. */
  readonly clusterDefaults: ReadonlyMap<string, string>;
  readonly topics: TopicFacts;
  readonly entities: EntitySurvey;
  readonly malformed: Sample;
  /** Consumer groups from before offsets moved into Kafka. */
  readonly groupsInZooKeeper: readonly string[];
  /** The znodes that show Apache's own migration to have begun. */
  readonly apacheMigration: readonly string[];
  readonly marker: { readonly phase: string; readonly isLive: boolean } | undefined;
}

const controllerSchema = z.object({ kraftControllerEpoch: z.int32().default(-1) });

/** Rejects with MalformedZnode if one hides the brokers, as the rest would mislead. */
export async function gatherFacts(zookeeper: ZooKeeper, dial: Dial | undefined, plan: Plan): Promise<Facts> {
  const malformed = new Sample();
  const read = async <T>(path: string, decode: (path: string, data: Buffer) => T): Promise<T | undefined> =>
    decodeOrNote(path, await zookeeper.get(path), decode, malformed);

  const passwords = plan.passwords ?? new Passwords(plan.controllerSettings ?? new Settings(new Map(), "no file"));
  const [brokers, entities] = await Promise.all([readBrokers(zookeeper), surveyEntities(zookeeper, passwords)]);
  for (const { path, problem } of entities.malformed) malformed.add(`${path} (${problem})`);
  const [answers, topics, clusterId, clusterDefaults, controller, epoch, marker, migration, idSequence] =
    await Promise.all([
      Promise.all(dial ? brokers.map((broker) => ask(dial, broker, plan)) : []),
      scanTopics(zookeeper, malformed),
      read(Paths.clusterId, decodeClusterId),
      read(Paths.config("brokers/<default>"), decodeConfig),
      read(Paths.controller, (path, data) => decodeJson(path, data, controllerSchema)),
      read(Paths.controllerEpoch, decodeControllerEpoch),
      read(Paths.marker, (_path, data) => decodeMarker(data)),
      zookeeper.get(Paths.apacheMigration),
      zookeeper.get(Paths.brokerIdSequence),
      read(Paths.producerIdBlock, decodeProducerIdBlock),
    ]);
  const probes = answers.filter((answer) => typeof answer !== "string");
  return {
    clusterId,
    brokers,
    probes,
    security: await gatherSecurityFacts(dial, brokers, probes, plan),
    unreachable: Sample.of(answers.filter((answer) => typeof answer === "string")),
    generatedIdCount: idSequence?.version ?? 0,
    clusterDefaults: clusterDefaults ?? new Map(),
    topics,
    entities,
    malformed,
    groupsInZooKeeper: ((await zookeeper.children(Paths.consumers)) ?? []).sort(),
    apacheMigration: [
      // ZooKeeper's security tool leaves this znode behind with no data.
      ...(migration?.data.length ? [Paths.apacheMigration] : []),
      ...(controller && controller.kraftControllerEpoch > 0 ? [Paths.controller] : []),
    ],
    marker: marker && { phase: marker.phase, isLive: marker.controllerEpoch === epoch },
  };
}

/** Asks on each listener that the controller will call. Gives the broker's answer, or why there is none. */
async function ask(dial: Dial, { id, endpoints }: BrokerZnode, plan: Plan): Promise<BrokerProbe | string> {
  const usable = endpoints.filter((endpoint) => canLogIn(endpoint, plan));
  const named = usable.filter(({ name }) =>
    [plan.interBrokerListenerName, plan.controlPlaneListenerName].includes(name),
  );
  try {
    const asked = named.length > 0 ? named : usable.slice(0, 1);
    const [probe] = await Promise.all(asked.map((endpoint) => probeBroker(dial, endpoint, id)));
    return probe ?? `broker ${id} wants a login that ${loginSettingsOf(plan)?.source ?? "--zookeeper"} does not give`;
  } catch (error) {
    if (!(error instanceof NetworkError)) throw error;
    return `broker ${id} at ${error.message}`;
  }
}
