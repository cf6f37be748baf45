// What the parts of a broker see of each other.
import type { Clock } from "../base/clock.ts";
import type { Logger } from "../base/logger.ts";
import type { Random } from "../base/random.ts";
import type { Uuid } from "../base/uuid.ts";
import type { Workers } from "../base/workers.ts";
import type { Image, Topic } from "../metadata/image.ts";
import type { Release } from "../metadata/ledger.ts";
import type { Partition } from "../metadata/partition-table.ts";
import type { Dial } from "../network/client.ts";
import type { Route } from "../network/dispatch.ts";
import type { Api } from "../protocol/message.ts";
import type { Decoded, Draft, Shape } from "../protocol/schema.ts";
import type { Claim } from "./transactions/ports.ts";

export interface BrokerContext {
  readonly nodeId: number;
  readonly clusterId: string;
  readonly interBrokerListenerName: string;
  readonly clock: Clock;
  readonly random: Random;
  readonly logger: Logger;
  readonly dial: Dial;
  readonly workers: Workers;
  /** For a broken invariant, after which the node must stop. */
  readonly onFatal: (error: unknown) => void;
  /** The latest image that has been given to every part. */
  image(): Image;
  /** Resolves when an image meets the condition, or at the timeout. */
  untilImage(condition: (image: Image) => boolean, timeoutMs: number): Promise<void>;
  /** -1 until the broker is registered. */
  brokerEpoch(): bigint;
  /** The value in force under Kafka's precedence, default included. The key must be one that brokers declare. */
  brokerSetting(key: string): string;
  /** As `brokerSetting`, for a topic's key such as `retention.ms`. */
  topicSetting(topic: Topic, key: string): string;
  /** The directory to ask the log store for. If one failed at start, only a newer replica is ever UNASSIGNED. */
  directoryOf(topic: Topic, index: number, partition: Partition): Uuid;
  /** Finds the active controller, and tries again on NOT_CONTROLLER. Rejects with a NetworkError when time runs out. */
  callController<Request extends Shape, Response extends Shape>(
    api: Api<Request, Response>,
    request: NoInfer<Draft<Request>>,
  ): Promise<Decoded<Response>>;
  /** Starts to create a topic with the broker's defaults, or those of that internal topic. Safe to repeat. */
  autoCreateTopic(name: string): void;
  /** Asks the transaction's coordinator, and resolves to its code. One that is too old to be asked counts as agreeing. */
  verifyClaim(claim: Claim): Promise<number>;
}

/** Replicas, groups and transactions are each one of these. */
export interface BrokerPart {
  /** What it serves on the listener of that name. */
  routes(listenerName: string): Route[];
  /** The first delta is the whole of a caught-up image. One after a snapshot names all that either image has. */
  apply(release: Release): void;
  close(): Promise<void>;
}
