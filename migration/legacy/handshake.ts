// A legacy broker keeps the old controller's address until a request to it fails, once for ISR changes and once for
// producer ids. If that controller comes back as a stock broker the request is never sent, and the broker is stuck for
// good. So each broker is made to use both channels now, which also proves that it can reach the gateway.
import { OperatorError } from "../../src/base/errors.ts";
import { randomUuid } from "../../src/base/uuid.ts";
import { newPartition } from "../../src/controller/elections.ts";
import { partitionRecord } from "../../src/metadata/build-records.ts";
import type { Broker, Image } from "../../src/metadata/image.ts";
import type { Dial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { assignmentOf, beginRemovalRecord, removalNames } from "../mirror/removals.ts";
import { legacyBrokers, sortedBrokers } from "../mirror/state.ts";
import { pause, type Tenure } from "../mirror/tenure.ts";
import { Paths } from "../zookeeper/paths.ts";
import { endpointOf, type LegacyConfig } from "./config.ts";
import type { LegacyDriver } from "./driver.ts";
import { hasProtocol } from "./probe.ts";

const SCRATCH_PREFIX = "__pontoon_handshake_";
const POLL_MS = 20;

export interface HandshakeOptions {
  readonly tenure: Tenure;
  readonly driver: LegacyDriver;
  readonly config: LegacyConfig;
  readonly dial: Dial;
  readonly timeoutMs: number;
  /** The brokers that have asked this leader for producer ids. */
  readonly askedForIds: ReadonlySet<number>;
  /** It stops early, without failing, once this is false. */
  readonly isWanted: () => boolean;
  readonly onProgress: (waitingFor: string) => void;
}

/**
 * False if it must begin again, because a broker has registered meanwhile, or is no longer wanted. Rejects with an
 * OperatorError that names the broker, if one does not call in time.
 */
export async function shakeHands(options: HandshakeOptions): Promise<boolean> {
  const { tenure, timeoutMs, isWanted, onProgress } = options;
  const { leadership, scope, claim } = tenure;
  const { clock } = leadership.context;
  const deadlineMs = clock.nowMs() + timeoutMs;
  const brokers = legacyBrokers(leadership.ledger.working).filter(({ fenced }) => !fenced);
  const scratch = `${SCRATCH_PREFIX}${claim.controllerEpoch}_${leadership.ledger.working.endOffset}`;
  let finished = false;
  createScratchTopic(tenure, scratch, brokers);
  for (const broker of brokers) scope.spawn(drawProducerIds(options, broker, () => finished));
  try {
    const isKnown = ({ fenced, epoch }: Broker): boolean => fenced || brokers.some((known) => known.epoch === epoch);
    while (isWanted() && legacyBrokers(leadership.ledger.working).every(isKnown)) {
      const waits = brokers.flatMap((broker, index) => waitOf(options, broker, scratch, index) ?? []);
      if (waits.length === 0) return true;
      onProgress(waits.join("; "));
      if (clock.nowMs() > deadlineMs) {
        const gateway = options.config.gateway.map(({ host, port }) => `${host}:${port}`).join(", ");
        throw new OperatorError(
          `The handshake failed: ${waits.join("; ")}.`,
          `Check that the brokers and the controllers can reach each other. The gateway was at ${gateway}.`,
        );
      }
      await pause(clock, POLL_MS, scope.signal);
    }
    return false;
  } finally {
    finished = true;
    if (!scope.signal.aborted) deleteScratchTopics(tenure);
  }
}

/** A broker that stops forgets the old address. */
function isStillRunning(image: Image, { id, epoch }: Broker): boolean {
  const broker = image.brokers.get(id);
  return broker?.epoch === epoch && !broker.fenced && !broker.shuttingDown;
}

function waitOf(options: HandshakeOptions, broker: Broker, scratch: string, index: number): string | undefined {
  const { working } = options.tenure.leadership.ledger;
  if (!isStillRunning(working, broker)) return undefined;
  const problem = options.driver.problemOf(broker);
  if (problem) return `broker ${broker.id}: ${problem}`;
  if (!options.driver.probeOf(broker.id)) return `broker ${broker.id} has not answered yet`;
  const partition = working.topics.get(scratch)?.partitions.get(index);
  const hasFollower = partition?.replicas.some((id) => id !== broker.id && working.brokers.get(id)?.fenced === false);
  if (hasFollower && partition?.isr.length === 1) return `broker ${broker.id} has not sent an ISR change`;
  return needsIds(options, broker) ? `broker ${broker.id} has not asked for producer ids` : undefined;
}

/** Below protocol version 3.0 a broker takes its ids from ZooKeeper. */
function needsIds({ driver, askedForIds }: HandshakeOptions, { id }: Broker): boolean {
  const probe = driver.probeOf(id);
  return !askedForIds.has(id) && (!probe || hasProtocol(probe, 3, 0));
}

/** Each broker leads a partition with only itself in the ISR, and so must ask to add its followers. */
function createScratchTopic({ leadership }: Tenure, name: string, leaders: readonly Broker[]): void {
  const image = leadership.ledger.working;
  const live = sortedBrokers(image)
    .filter(({ fenced }) => !fenced)
    .map(({ id }) => id);
  if (live.length < 2 || leaders.length === 0) return;
  const topicId = randomUuid(leadership.random);
  const partitions = leaders.map(({ id }, index) => {
    const replicas = [...live, ...live].slice(live.indexOf(id)).slice(0, Math.min(3, live.length));
    const started = { isr: [id], leader: id, leaderEpoch: 0, partitionEpoch: 0 };
    return partitionRecord(topicId, index, { ...newPartition(image, replicas), ...started });
  });
  leadership.append([{ type: "Topic", name, topicId }, ...partitions]);
}

/** Also those that an interrupted handshake left. */
function deleteScratchTopics({ leadership }: Tenure): void {
  const image = leadership.ledger.working;
  for (const topic of image.topics.values()) {
    if (!topic.name.startsWith(SCRATCH_PREFIX)) continue;
    leadership.append([
      { type: "RemoveTopic", topicId: topic.id },
      beginRemovalRecord(image, topic, assignmentOf(topic)),
    ]);
  }
}

/** For a hand-back in the middle of a handshake: Kafka's controller then deletes what is left. */
export async function disownScratchTopics({ leadership, claim }: Tenure): Promise<void> {
  const image = leadership.ledger.working;
  for (const name of [...image.topics.keys(), ...removalNames(image.notes.keys())]) {
    if (name.startsWith(SCRATCH_PREFIX)) await claim.write([[{ type: "create", path: Paths.deleteTopic(name) }]]);
  }
}

/**
 * A block has 1,000 ids, and a broker asks for the next before that runs out. They are drawn one at a time: over TLS, an
 * older broker can leave each request that waits behind another unread for 300 ms.
 */
async function drawProducerIds(options: HandshakeOptions, broker: Broker, isFinished: () => boolean): Promise<void> {
  const { tenure, driver, config, dial } = options;
  const endpoint = endpointOf(broker, config.interBrokerListenerName);
  if (!endpoint) return;
  const client = dial(endpoint);
  tenure.scope.onEnd(() => client.close());
  const draw = async (): Promise<boolean> => {
    try {
      return (
        (await client.call(InitProducerId, { transactionalId: null, transactionTimeoutMs: 60_000 })).errorCode === 0
      );
    } catch (error) {
      if (error instanceof NetworkError) return false;
      throw error;
    }
  };
  try {
    while (!isFinished() && needsIds(options, broker)) {
      // Until it has been told of this controller, a broker would ask the old one.
      const isDrawn = driver.probeOf(broker.id) !== undefined && (await draw());
      await pause(tenure.leadership.context.clock, isDrawn ? 0 : POLL_MS, tenure.scope.signal);
    }
  } finally {
    client.close();
  }
}
