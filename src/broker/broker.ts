// One broker's life: it registers, catches up, asks to serve, and at the end hands its leaderships over.

import type { EffectiveSettings } from "../admin/effective-settings.ts";
import { OperatorError } from "../base/errors.ts";
import { randomUuid, type Uuid } from "../base/uuid.ts";
import { EMPTY_IMAGE, type Endpoint, type Image, metadataLevelOf } from "../metadata/image.ts";
import type { Release } from "../metadata/ledger.ts";
import { MetadataLevel } from "../metadata/metadata-version.ts";
import type { ApiKeys, Route } from "../network/dispatch.ts";
import type { Voter } from "../raft/quorum.ts";
import type { AccessConfig } from "../security/config.ts";
import type { LogStore } from "../storage/log-store.ts";
import { type BrokerAccess, brokerAccess } from "./access.ts";
import { forwarder } from "./apis/forward.ts";
import { clusterRoutes, narrowForwarded } from "./cluster-routes.ts";
import type { BrokerContext, BrokerPart } from "./context.ts";
import { ControllerChannel } from "./controller-channel.ts";
import { DirectoryReporter } from "./directory-reporter.ts";
import { createGroups } from "./groups/groups.ts";
import { Heartbeats } from "./heartbeats.ts";
import { Images } from "./images.ts";
import type { ImageListener, MetadataSource } from "./metadata-source.ts";
import { register } from "./registration.ts";
import { createReplicas } from "./replicas/replicas.ts";
import { TopicCreator } from "./topic-creator.ts";
import { createTransactions } from "./transactions/transactions.ts";

const HAND_OVER_TIMEOUT_MS = 30_000;
const DROP_OUT_TIMEOUT_MS = 2_000;
const OWN_FENCE_TIMEOUT_MS = 500;

type World = "clock" | "random" | "logger" | "dial" | "workers" | "onFatal";
type Given = "nodeId" | "clusterId" | "interBrokerListenerName" | World;

export interface BrokerOptions extends Pick<BrokerContext, Given> {
  readonly voters: readonly Voter[];
  readonly advertised: readonly Endpoint[];
  readonly rack: string | null;
  readonly lockId: Uuid;
  readonly settings: EffectiveSettings;
  readonly access: AccessConfig;
  readonly logs: LogStore;
  readonly openMetadata: (onImage: ImageListener) => MetadataSource;
  /** Called before any partition is judged. Throws if the data belongs to another history. */
  readonly checkHistory: (logIdentity: Uuid) => void;
}

export class Broker {
  readonly context: BrokerContext;
  readonly access: BrokerAccess;
  readonly #options: BrokerOptions;
  readonly #incarnationId: Uuid;
  readonly #images: Images;
  readonly #metadata: MetadataSource;
  /** Apart, so that neither clients' admin calls nor the parts' can delay a heartbeat. */
  readonly #channels: Readonly<Record<"lifecycle" | "parts" | "clients", ControllerChannel>>;
  readonly #parts: readonly BrokerPart[];
  readonly #clusterRoutes: BrokerPart["routes"];
  readonly #directories: DirectoryReporter;
  readonly #closing = new AbortController();
  #heartbeats: Heartbeats | undefined;
  #epoch = -1n;
  #hasFailed = false;

  constructor(options: BrokerOptions) {
    const { nodeId, clusterId, interBrokerListenerName, clock, random, logger, dial, settings, logs } = options;
    this.#options = options;
    this.#incarnationId = randomUuid(random);
    const images = new Images({
      nodeId,
      incarnationId: this.#incarnationId,
      clock,
      apply: (release) => this.#apply(release),
      onDisplaced: () => this.#fail(displaced(nodeId)),
    });
    this.#images = images;
    const channelOf = (connections: number): ControllerChannel =>
      new ControllerChannel({ ...options, connections, leaderId: () => this.#metadata.leaderId() });
    this.#channels = { lifecycle: channelOf(1), parts: channelOf(4), clients: channelOf(8) };
    this.context = {
      ...{ nodeId, clusterId, interBrokerListenerName, clock, random, logger, dial },
      workers: options.workers,
      onFatal: (error) => this.#fail(error),
      image: () => images.current,
      untilImage: (condition, timeoutMs) => images.until(condition, timeoutMs),
      brokerEpoch: () => this.#epoch,
      brokerSetting: (key) => settings.brokerValue(images.current, key),
      topicSetting: (topic, key) => settings.topicValue(images.current, topic, key),
      directoryOf: (topic, index, partition) => this.#directories.directoryOf(topic, index, partition),
      callController: (api, request) => this.#channels.parts.call(api, request),
      autoCreateTopic: (name) => void creator.create(name),
      verifyClaim: (claim) => transactions.verifyClaim(claim),
    };
    this.access = brokerAccess(this.context, options.access);
    const forward = forwarder(this.#channels.clients, images);
    const creator = new TopicCreator(this.context, forward);
    this.#clusterRoutes = clusterRoutes(this.context, { images, settings, creator, forward, access: options.access });
    this.#directories = new DirectoryReporter(this.context, logs);
    this.#metadata = options.openMetadata((image, delta) => images.offer(image, delta));
    const replicas = createReplicas(this.context, logs);
    const transactions = createTransactions(this.context, replicas);
    this.#parts = [replicas, createGroups(this.context, replicas), transactions];
    logs.onDirectoryFailure(() => this.#onDirectoryFailure());
  }

  routes(listenerName: string): Route[] {
    const ofParts = this.#parts.flatMap((part) => part.routes(listenerName));
    return this.access.protect([...this.#clusterRoutes(listenerName), ...ofParts]);
  }

  narrowToController(served: ApiKeys): ApiKeys {
    const { versions } = this.#channels.lifecycle;
    return versions ? narrowForwarded(served, versions) : served;
  }

  /** Resolves when the broker's own image shows it unfenced. `onCaughtUp` comes before anyone else can see that. */
  async start(signal: AbortSignal, onCaughtUp: () => void): Promise<void> {
    const { nodeId, logs, clock, logger } = this.#options;
    const { brokerSetting, onFatal } = this.context;
    const abandon = (): void => this.#disconnect();
    signal.throwIfAborted();
    signal.addEventListener("abort", abandon);
    try {
      const brokerEpoch = await this.#register(signal);
      this.#epoch = brokerEpoch;
      logger.info({ brokerEpoch }, "registered, and catching up with the metadata log");
      this.#heartbeats = new Heartbeats({
        ...{ brokerId: nodeId, brokerEpoch, clock, logger, onFatal },
        channel: this.#channels.lifecycle,
        intervalMs: Number(brokerSetting("broker.heartbeat.interval.ms")),
        appliedOffset: () => this.#images.current.endOffset,
        offlineDirectories: () => directoryIds(logs, { isOnline: false }),
        // No image may ever say so: a bridge gives nothing of the log to an id that a legacy broker has taken. But a
        // heartbeat names no cluster, so a broker that has an image believes only a leader of its own log.
        onStale: () => {
          if (this.#images.current === EMPTY_IMAGE || this.#channels.lifecycle.knowsLeader)
            this.#fail(displaced(nodeId));
        },
      });
      await this.#images.until(({ brokers }) => brokers.has(nodeId));
      signal.throwIfAborted();
      await this.#directories.start();
      onCaughtUp();
      this.#heartbeats.askToServe();
      await this.#images.until((image) => !this.#isFenced(image));
    } finally {
      signal.removeEventListener("abort", abandon);
      signal.throwIfAborted();
    }
  }

  /** Gives up its leaderships, while it still serves. A broker that has failed does not wait for the others. */
  async leave(): Promise<void> {
    const isOrderly = !this.#hasFailed && this.context.brokerSetting("controlled.shutdown.enable") === "true";
    const hasLeft = await (isOrderly
      ? this.#heartbeats?.leave("hand-over", HAND_OVER_TIMEOUT_MS)
      : this.#heartbeats?.leave("drop-out", DROP_OUT_TIMEOUT_MS));
    // Requests that are waiting then learn that this broker no longer leads, and not just that it is gone.
    if (hasLeft) await this.#images.until((image) => this.#isFenced(image), OWN_FENCE_TIMEOUT_MS);
    else if (isOrderly) this.#options.logger.warn({}, "stopping without the controller's leave");
  }

  /** The logs stay open. */
  async close(): Promise<void> {
    this.#disconnect();
    await this.#metadata.close();
    for (const part of this.#parts.toReversed()) await part.close();
  }

  #register(signal: AbortSignal): Promise<bigint> {
    const { nodeId, clusterId, advertised, rack, lockId, logs, clock, logger } = this.#options;
    const request = {
      brokerId: nodeId,
      clusterId,
      incarnationId: this.#incarnationId,
      listeners: advertised,
      rack,
      logDirs: directoryIds(logs, { isOnline: true }),
      lockId,
    };
    const timeoutMs = Number(this.context.brokerSetting("initial.broker.registration.timeout.ms"));
    return register({ request, channel: this.#channels.lifecycle, timeoutMs, signal, clock, logger });
  }

  /** The same incarnation keeps its epoch and its state. */
  #registerDirectories(): void {
    const { signal } = this.#closing;
    this.#register(signal).catch((error: unknown) => {
      if (signal.aborted) return;
      if (error instanceof OperatorError)
        this.#options.logger.warn({ problem: error.message }, "could not register the log directories");
      else this.#fail(error);
    });
  }

  #apply(release: Release): void {
    const { before, after } = release;
    // The image can come before the reply to the registration.
    this.#epoch = after.brokers.get(this.#options.nodeId)?.epoch ?? -1n;
    try {
      const logIdentity = before === EMPTY_IMAGE && this.#metadata.logIdentity();
      if (logIdentity) this.#options.checkHistory(logIdentity);
      if (gainsDirectories(release, this.#options.nodeId)) this.#registerDirectories();
      this.#directories.apply(release);
      for (const part of this.#parts) part.apply(release);
    } catch (error) {
      this.#images.close();
      this.#fail(error);
    }
    // A broker that is shutting down waits to hear that the others know of it.
    if ([...after.brokers.values()].some(({ shuttingDown, fenced }) => shuttingDown && !fenced)) {
      this.#heartbeats?.sendSoon();
    }
  }

  #onDirectoryFailure(): void {
    const { directories } = this.#options.logs;
    if (directories.some(({ isOnline }) => isOnline)) {
      this.#heartbeats?.sendSoon();
      this.#directories.checkSoon();
      return;
    }
    const message = `Every log directory has failed: ${directories.map(({ path }) => path).join(", ")}.`;
    this.#fail(new OperatorError(message, "Mend the disks or free some space, and start the broker again."));
  }

  #isFenced({ brokers }: Image): boolean {
    return brokers.get(this.#options.nodeId)?.fenced ?? true;
  }

  #disconnect(): void {
    this.#closing.abort();
    this.#images.close();
    this.#directories.close();
    this.#heartbeats?.close();
    for (const channel of Object.values(this.#channels)) channel.close();
  }

  #fail(error: unknown): void {
    if (!this.#hasFailed) this.#options.onFatal(error);
    this.#hasFailed = true;
  }
}

function directoryIds({ directories }: LogStore, wanted: { readonly isOnline: boolean }): Uuid[] {
  return directories.flatMap(({ id, isOnline }) => (id !== undefined && isOnline === wanted.isOnline ? [id] : []));
}

/** The level has just come to name directories, which the broker's registration from before does not. */
function gainsDirectories({ before, after }: Release, nodeId: number): boolean {
  const hasIds = (image: Image): boolean => metadataLevelOf(image) >= MetadataLevel.DIRECTORIES;
  return !hasIds(before) && hasIds(after) && after.brokers.get(nodeId)?.logDirs.length === 0;
}

function displaced(nodeId: number): OperatorError {
  return new OperatorError(
    `This process is no longer broker ${nodeId}: while it was out of touch, another took the id or it was unregistered.`,
    "Make sure that only one broker has this id, and start it again.",
  );
}
