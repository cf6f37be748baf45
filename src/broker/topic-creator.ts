// Creates the topics that clients, and the broker's own parts, ask for by using them.

import { isInternalTopic, OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from "../metadata/topic-names.ts";
import { NetworkError } from "../network/connection.ts";
import { type Call, HangUp } from "../network/dispatch.ts";
import { throughFrames } from "../network/intercept.ts";
import { ErrorCode } from "../protocol/error-codes.ts";
import type { RequestDraft, ResponseDraft } from "../protocol/message.ts";
import { CreateTopics } from "../protocol/messages/create-topics.ts";
import { type Forward, forwardedRoute } from "./apis/forward.ts";
import type { BrokerContext } from "./context.ts";

/** Past this many at once a name is passed over, and its client asks again. */
export const MAX_IN_FLIGHT = 1_000;
/** Clients ask in a loop, so refusals are logged at most this often. */
const WARN_INTERVAL_MS = 10_000;
/** The last in which a client that is over its quota of mutations is slowed, and not refused. */
const FORWARDED_VERSION = 5;

type NewTopic = NonNullable<RequestDraft<typeof CreateTopics>["topics"]>[number];

export class TopicCreator {
  readonly #context: BrokerContext;
  readonly #forward: Forward;
  readonly #inFlight = new Map<string, Promise<number>>();
  #warnedAtMs = -Infinity;

  constructor(context: BrokerContext, forward: Forward) {
    this.#context = context;
    this.#forward = forward;
  }

  /** Resolves to the controller's error code, and never rejects. A client's topic is created in the client's name. */
  create(name: string, client?: Call): Promise<number> {
    let creation = this.#inFlight.get(name);
    if (creation !== undefined) return creation;
    if (this.#inFlight.size >= MAX_IN_FLIGHT) return Promise.resolve(ErrorCode.REQUEST_TIMED_OUT);
    creation = this.#ask(name, client).finally(() => this.#inFlight.delete(name));
    this.#inFlight.set(name, creation);
    return creation;
  }

  async #ask(name: string, client: Call | undefined): Promise<number> {
    const { clock, logger, onFatal } = this.#context;
    try {
      const result = (await this.#send(name, client))?.topics?.[0];
      const errorCode = result?.errorCode ?? ErrorCode.UNKNOWN_SERVER_ERROR;
      const isRefused = errorCode !== ErrorCode.NONE && errorCode !== ErrorCode.TOPIC_ALREADY_EXISTS;
      if (isRefused && clock.nowMs() - this.#warnedAtMs > WARN_INTERVAL_MS) {
        this.#warnedAtMs = clock.nowMs();
        logger.warn({ topic: name, reason: result?.errorMessage }, "could not create a topic automatically");
      }
      return errorCode;
    } catch (error) {
      if (!(error instanceof NetworkError || error instanceof HangUp)) onFatal(error);
      return ErrorCode.REQUEST_TIMED_OUT;
    }
  }

  #send(name: string, client: Call | undefined): Promise<ResponseDraft<typeof CreateTopics> | undefined> {
    const request = { topics: [this.#specOf(name)] };
    if (!client || isInternalTopic(name)) return this.#context.callController(CreateTopics, request);
    const header = { ...client.header, apiKey: CreateTopics.key, apiVersion: FORWARDED_VERSION };
    return throughFrames(forwardedRoute(CreateTopics, this.#forward), CreateTopics)(request, { ...client, header });
  }

  #specOf(name: string): NewTopic {
    const { brokerSetting } = this.#context;
    const number = (key: string): number => Number(brokerSetting(key));
    if (name === TRANSACTIONS_TOPIC) {
      return {
        name,
        numPartitions: number("transaction.state.log.num.partitions"),
        replicationFactor: number("transaction.state.log.replication.factor"),
        configs: [
          { name: "cleanup.policy", value: "compact" },
          { name: "compression.type", value: "uncompressed" },
          { name: "min.insync.replicas", value: brokerSetting("transaction.state.log.min.isr") },
          { name: "segment.bytes", value: brokerSetting("transaction.state.log.segment.bytes") },
          { name: "unclean.leader.election.enable", value: "false" },
        ],
      };
    }
    if (name !== OFFSETS_TOPIC) {
      return { name, numPartitions: number("num.partitions"), replicationFactor: number("default.replication.factor") };
    }
    return {
      name,
      numPartitions: number("offsets.topic.num.partitions"),
      replicationFactor: number("offsets.topic.replication.factor"),
      configs: [
        { name: "cleanup.policy", value: "compact" },
        { name: "compression.type", value: "producer" },
        { name: "segment.bytes", value: brokerSetting("offsets.topic.segment.bytes") },
      ],
    };
  }
}
