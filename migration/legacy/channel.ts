import type { Address } from "../../src/base/address.ts";
import { delay } from "../../src/base/clock.ts";
import { type Lane, Scope, Wakeup } from "../../src/base/concurrency.ts";
import { isNotController } from "../../src/controller/leadership.ts";
import { Delta } from "../../src/metadata/delta.ts";
import type { Image } from "../../src/metadata/image.ts";
import type { Client, Dial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { ErrorCode, errorNameOf } from "../../src/protocol/error-codes.ts";
import type { ResponseOf } from "../../src/protocol/message.ts";
import type { LeaderAndIsr } from "../../src/protocol/messages/leader-and-isr.ts";
import { StopReplica } from "../../src/protocol/messages/stop-replica.ts";
import { Superseded } from "../mirror/errors.ts";
import { raiseLevel } from "../mirror/level.ts";
import { confirmRemovalRecord, type Removal, removalOf } from "../mirror/removals.ts";
import { pause, type Tenure } from "../mirror/tenure.ts";
import { confirmVacated } from "../mirror/vacated.ts";
import { defaultsRecords } from "./defaults.ts";
import { noteReplicaStates } from "./failed-replicas.ts";
import { levelObstacle } from "./levels.ts";
import { askForListing, type ListedTopic } from "./listing.ts";
import { outdate } from "./missing-logs.ts";
import { type BrokerProbe, hasSeveralLogDirs, probeBroker } from "./probe.ts";
import { releaseRecords } from "./releases.ts";
import {
  type ControlRequest,
  type ControlSteps,
  controlRequests,
  type Forgotten,
  forgetRequests,
  type Recipient,
  replicaChecks,
} from "./requests.ts";
import { type LeaderAndIsrBody, sendLeaderAndIsr, sendUpdateMetadata } from "./sliced-requests.ts";

/** Making thousands of logs can take a broker this long. */
const REQUEST_TIMEOUT_MS = 120_000;
const RETRY_MS = 100;
const MAX_PARTITIONS_OUT_OF_TURN = 500;

export interface ChannelOptions {
  readonly tenure: Tenure;
  readonly dial: Dial;
  readonly recipient: Recipient;
  /** Of the listener for control requests, and of the one that answers as to a client. */
  readonly controlAddress: Address;
  readonly dataAddress: Address;
  /** The channels take turns here to list every topic, since an answer has 40 bytes for each partition. */
  readonly listings: Lane;
  /** And here to make large requests, so that the event loop turns between any two. */
  readonly encodings: Lane;
  /** Called whenever `sentOffset`, `probe` or `problem` changes. */
  readonly onProgress: () => void;
  /** Closes this channel, and opens one that tells the broker everything anew. */
  readonly replace: () => void;
}

/**
 * Keeps one registration of one legacy broker up to date, with one request in flight, repeated until it is answered.
 * What waits is a set of touched keys, not a queue, so a broker that hangs costs no more than the image's size.
 */
export class Channel {
  readonly options: ChannelOptions;
  probe: BrokerProbe | undefined;
  readonly #problems = { control: "", survey: "" };
  readonly #scope: Scope;
  readonly #client: Client;
  readonly #work = new Wakeup();
  /** The last image that the broker has answered all of. */
  #sent: Image | undefined;
  #touched = new Delta();
  /** What it lists, and that image did not have. */
  #listed: ListedTopic[] = [];
  #replicasInDoubt = false;

  constructor(options: ChannelOptions) {
    this.options = options;
    this.#scope = new Scope(options.tenure.scope.signal);
    this.#client = options.dial(options.controlAddress);
    this.#scope.onEnd(() => this.#client.close());
  }

  /** -1 until the broker has answered a whole image. */
  get sentOffset(): bigint {
    return this.#sent?.endOffset ?? -1n;
  }

  /** Why the last attempt failed. Empty if it did not. */
  get problem(): string {
    return this.#problems.control || this.#problems.survey;
  }

  /** Runs until closed. */
  async run(): Promise<void> {
    await this.#scope.finishWith(this.#keepUpToDate()).catch((error: unknown) => {
      if (!(error instanceof Superseded)) throw error;
    });
  }

  /** Drops whatever was not sent. */
  close(): void {
    this.#scope.end(new Superseded());
  }

  released(delta: Delta): void {
    this.#touched.include(delta);
    this.#work.raise();
  }

  /** A broker does not say which replicas a failed directory held, except in its answer to being told of them all. */
  checkReplicas(): void {
    this.#replicasInDoubt = true;
    this.#work.raise();
  }

  async #keepUpToDate(): Promise<void> {
    let sent = await this.#catchUp(undefined);
    this.#scope.spawn(this.#survey());
    for (;;) {
      const leftovers = this.#listed.splice(0).flatMap((topic) => leftoverOf(topic, sent) ?? []);
      await this.#sendAll(forgetRequests(this.#recipientIn(sent), sent, leftovers), leftovers.length);
      if (this.#replicasInDoubt) {
        this.#replicasInDoubt = false;
        await this.#sendAll(replicaChecks(this.#recipientIn(sent), sent), sent.partitionCount);
      }
      if (sent === this.options.tenure.leadership.ledger.released) await this.#work.wait(this.#scope.signal);
      else sent = await this.#catchUp(sent);
    }
  }

  /** Asks what the broker is and what it lists, on another connection, so that no control request waits for it. */
  async #survey(): Promise<void> {
    const { tenure, dial, dataAddress, recipient, listings, onProgress } = this.options;
    this.probe = await this.#untilAnswered("survey", () => probeBroker(dial, dataAddress, recipient.broker.id));
    this.#scope.signal.throwIfAborted();
    tenure.leadership.append(releaseRecords(tenure.leadership.ledger.working, recipient.broker.id, this.probe.release));
    tenure.leadership.append(defaultsRecords(tenure.leadership.ledger.working, this.probe));
    if (hasSeveralLogDirs(this.probe)) raiseLevel(tenure.leadership, levelObstacle);
    onProgress();
    const client = dial(dataAddress);
    this.#scope.onEnd(() => client.close());
    this.#listed = await this.#untilAnswered("survey", () => listings.run(() => this.#listStrays(client)));
    client.close();
    this.#work.raise();
  }

  async #listStrays(client: Client): Promise<ListedTopic[]> {
    const { tenure, dataAddress } = this.options;
    const strays: ListedTopic[] = [];
    const listing = await askForListing(client, dataAddress);
    await listing.forEachTopic(tenure.leadership.context.clock, (topic) => {
      if (this.#sent && leftoverOf(topic, this.#sent)) strays.push(topic);
    });
    return strays;
  }

  async #catchUp(sent: Image | undefined): Promise<Image> {
    this.#scope.signal.throwIfAborted();
    const image = this.options.tenure.leadership.ledger.released;
    const delta = this.#touched;
    this.#touched = new Delta();
    let partitionCount = sent ? 0 : image.partitionCount;
    for (const { partitions } of delta.topics.values()) partitionCount += partitions.size;
    await this.#sendAll(
      controlRequests(this.#recipientIn(image), sent && { image: sent, delta }, image),
      partitionCount,
    );
    this.#scope.signal.throwIfAborted();
    const { tenure, recipient } = this.options;
    const noteKeys = sent ? delta.notes : image.notes.keys();
    tenure.leadership.append(confirmVacated(recipient.broker.id, noteKeys, image, tenure.leadership.ledger.working));
    this.#sent = image;
    this.options.onProgress();
    return image;
  }

  #recipientIn(image: Image): Recipient {
    const { recipient } = this.options;
    return { ...recipient, broker: image.brokers.get(recipient.broker.id) ?? recipient.broker };
  }

  /** The count is of the partitions that the requests are about, at most. */
  async #sendAll(requests: ControlSteps, partitionCount: number): Promise<void> {
    const isLong = partitionCount > MAX_PARTITIONS_OUT_OF_TURN;
    if (isLong) await this.#takeTurn();
    for (const request of requests) {
      if (request) await this.#untilAnswered("control", () => this.#send(request));
      if (isLong) await this.#takeTurn();
    }
  }

  async #takeTurn(): Promise<void> {
    const { tenure, encodings } = this.options;
    await encodings.run(() => delay(tenure.leadership.context.clock, 0));
    this.#scope.signal.throwIfAborted();
  }

  async #send(request: ControlRequest): Promise<void> {
    const options = { timeoutMs: REQUEST_TIMEOUT_MS };
    const call = {
      ...options,
      client: this.#client,
      address: this.options.controlAddress,
      takeTurn: () => this.#takeTurn(),
    };
    if (request.api === "UpdateMetadata") {
      this.#check(request, await sendUpdateMetadata(request.body, call), []);
    } else if (request.api === "LeaderAndIsr") {
      const response = await sendLeaderAndIsr(request.body, call);
      if (response.errorCode === ErrorCode.NOT_LEADER_OR_FOLLOWER) await this.#startOver(request.body);
      const answers = response.topics.map(({ partitionErrors }) => partitionErrors);
      const failed = this.#check(request, response, answers);
      this.#scope.signal.throwIfAborted();
      // A failed directory comes back only with a restart, so what the broker can have back was lost in this image.
      if (failed.length > 0 || request.hasLostReplica) await this.#noteReplicas(response.topics);
    } else {
      const response = await this.#client.call(StopReplica, request.body, options);
      const failed = new Set(
        this.#check(request, response, [response.partitionErrors]).map(({ topicName }) => topicName),
      );
      this.#confirm(request.removals.filter(({ name }) => !failed.has(name)));
    }
  }

  /** Ends this channel. While the controller takes no changes, it only returns. */
  async #startOver(refused: LeaderAndIsrBody): Promise<void> {
    const { tenure, recipient, replace } = this.options;
    const { clock, logger } = tenure.leadership.context;
    this.#scope.signal.throwIfAborted();
    try {
      await outdate(tenure.leadership, refused);
    } catch (error) {
      if (isNotController(error)) return;
      throw error;
    }
    logger.warn({ brokerId: recipient.broker.id }, "raised the leader epochs of a broker that could not make a log");
    await pause(clock, RETRY_MS, this.#scope.signal);
    replace();
    this.#scope.signal.throwIfAborted();
  }

  /** While the controller takes no changes, the broker is asked again. */
  async #noteReplicas(answers: ResponseOf<typeof LeaderAndIsr>["topics"]): Promise<void> {
    const { tenure, recipient } = this.options;
    try {
      await noteReplicaStates(tenure.leadership, recipient.broker, answers);
    } catch (error) {
      if (!isNotController(error)) throw error;
      await pause(tenure.leadership.context.clock, RETRY_MS, this.#scope.signal);
      this.checkReplicas();
    }
  }

  /** Returns the partitions that failed. For a partition, STALE_CONTROLLER_EPOCH only means "I knew that". */
  #check<Result extends { readonly errorCode: number }>(
    { api }: ControlRequest,
    { errorCode }: { readonly errorCode: number },
    answers: readonly (readonly Result[])[],
  ): Result[] {
    const { controlAddress, recipient, tenure } = this.options;
    if (errorCode !== ErrorCode.NONE)
      throw new NetworkError(controlAddress, `it refused ${api} with ${errorNameOf(errorCode)}`);
    const hasFailed = (result: Result): boolean =>
      result.errorCode !== ErrorCode.NONE && result.errorCode !== ErrorCode.STALE_CONTROLLER_EPOCH;
    const failed = answers.flatMap((partitions) => partitions.filter(hasFailed));
    if (failed[0]) {
      const fields = {
        brokerId: recipient.broker.id,
        api,
        partitions: failed.length,
        error: errorNameOf(failed[0].errorCode),
      };
      tenure.leadership.context.logger.warn(fields, "a broker refused some partitions");
    }
    return failed;
  }

  #confirm(removals: readonly Removal[]): void {
    const { tenure, recipient } = this.options;
    this.#scope.signal.throwIfAborted();
    const records = removals.flatMap(({ name, topicId }) => {
      const current = removalOf(tenure.leadership.ledger.working, name);
      return current?.topicId === topicId ? [confirmRemovalRecord(current, [recipient.broker.id])] : [];
    });
    tenure.leadership.append(records);
  }

  async #untilAnswered<T>(line: "control" | "survey", attempt: () => Promise<T>): Promise<T> {
    const { clock, logger } = this.options.tenure.leadership.context;
    for (;;) {
      this.#scope.signal.throwIfAborted();
      try {
        const answer = await attempt();
        this.#problems[line] = "";
        return answer;
      } catch (error) {
        if (!(error instanceof NetworkError) || this.#scope.signal.aborted) throw error;
        if (!this.problem)
          logger.warn({ brokerId: this.options.recipient.broker.id, problem: error.message }, "cannot reach a broker");
        this.#problems[line] = error.message;
        this.options.onProgress();
      }
      await pause(clock, RETRY_MS, this.#scope.signal);
    }
  }
}

/** A broker that missed a deletion, while cut off or between controllers, lists the topic until it is told. */
function leftoverOf({ name, topicId, partitions }: ListedTopic, image: Image): Forgotten | undefined {
  const size = image.topics.get(name ?? "")?.partitions.size ?? 0;
  const indexes = partitions.filter(({ partitionIndex }) => partitionIndex >= size).map((each) => each.partitionIndex);
  return name !== null && indexes.length > 0 ? { name, topicId, indexes } : undefined;
}
