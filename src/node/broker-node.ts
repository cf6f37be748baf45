// Builds a broker from its parts.

import { EffectiveSettings } from "../admin/effective-settings.ts";
import { featuresOf } from "../admin/features.ts";
import type { Listener } from "../base/address.ts";
import { systemClock } from "../base/clock.ts";
import type { Logger } from "../base/logger.ts";
import { systemRandom } from "../base/random.ts";
import { systemWorkers } from "../base/workers.ts";
import { Broker } from "../broker/broker.ts";
import type { BrokerContext } from "../broker/context.ts";
import { followController, type ImageListener, type MetadataSource, observeLog } from "../broker/metadata-source.ts";
import { EMPTY_IMAGE } from "../metadata/image.ts";
import { type Dispatch, dispatcher } from "../network/dispatch.ts";
import { openDataDirectory } from "../storage/data-directory.ts";
import { parseStoreSettings } from "../storage/log-config.ts";
import { type LogStore, openLogStoreOnThreads } from "../storage/log-store.ts";
import type { BrokerConfig } from "./broker-config.ts";
import type { BrokerListeners } from "./broker-listeners.ts";
import { checkBrokerMayJoin } from "./joining.ts";
import { lockIdOf } from "./lock-id.ts";
import { tieToHistory } from "./log-identity.ts";
import type { RunningNode } from "./node.ts";

const METADATA_SEGMENT_BYTES = 16 * 1024 * 1024;
const SNAPSHOT_KEY = "metadata.log.max.record.bytes.between.snapshots";

export interface BrokerNodeOptions {
  readonly config: BrokerConfig;
  /** Closed with the broker, and if it fails to start. */
  readonly listeners: BrokerListeners;
  /** In a combined node, the broker takes its images from here. */
  readonly controllerNode?: RunningNode;
  /** Gives up the start. */
  readonly signal: AbortSignal;
  readonly logger: Logger;
  /** The broker has started and cannot go on. The caller must close it. */
  readonly onFatal: (error: unknown) => void;
}

export interface RunningBroker {
  readonly context: BrokerContext;
  readonly logs: LogStore;
  readonly servers: BrokerListeners["servers"];
  readonly advertised: readonly Listener[];
  /** Hands its leaderships over first. */
  close(): Promise<void>;
}

/** Resolves when the broker serves. */
export async function startBroker(options: BrokerNodeOptions): Promise<RunningBroker> {
  const { config, listeners, controllerNode, logger } = options;
  const { nodeId, voters, metadataDirectory, logDirectories } = config;
  const { source, properties } = config.settings;
  const settings = new EffectiveSettings(nodeId, properties);
  const number = (key: string): number => Number(settings.brokerValue(EMPTY_IMAGE, key));
  const failing = new AbortController();
  const signal = AbortSignal.any([options.signal, failing.signal]);
  let isStarted = false;
  const onFatal = (error: unknown): void => (isStarted ? options.onFatal(error) : failing.abort(error));
  const world = { clock: systemClock, random: systemRandom, dial: listeners.security.dial, logger, onFatal };

  const opened: { close(): unknown }[] = [];
  const close = async (): Promise<void> => {
    await listeners.close();
    for (const part of opened.splice(0).reverse()) await part.close();
  };
  const leaveAndClose = async (broker: Broker): Promise<void> => {
    try {
      await broker.leave();
    } finally {
      await close();
    }
  };
  let closing: Promise<void> | undefined;
  try {
    const timeoutMs = number("initial.broker.registration.timeout.ms");
    const clusterId = controllerNode?.clusterId ?? (await checkBrokerMayJoin(config, { ...world, timeoutMs, signal }));
    const owner = { nodeId, clusterId, source };
    let broker: Broker | undefined;
    const storeOptions = {
      ...world,
      ...owner,
      directories: logDirectories,
      // Only an image could rule it out, and stock brokers take such a directory too.
      mayReturnToZooKeeper: !controllerNode,
      lockedDirectory: controllerNode && metadataDirectory,
      retentionCheckIntervalMs: number("log.retention.check.interval.ms"),
      compacts: settings.brokerValue(EMPTY_IMAGE, "log.cleaner.enable") === "true",
      settings: parseStoreSettings((key) => settings.brokerValue(EMPTY_IMAGE, key)),
    };
    const logs = await openLogStoreOnThreads(storeOptions, systemWorkers, signal);
    opened.push({ close: () => logs.close(broker?.context.brokerEpoch()) });
    if (!controllerNode && !logDirectories.includes(metadataDirectory)) {
      opened.push(openDataDirectory({ ...owner, path: metadataDirectory }));
    }

    const observing = {
      ...{ ...world, ...owner, voters, directory: metadataDirectory },
      fetchTimeoutMs: number("controller.quorum.fetch.timeout.ms"),
      snapshotEveryBytes: config.settings.optional(SNAPSHOT_KEY) === undefined ? undefined : number(SNAPSHOT_KEY),
      segmentBytes: config.settings.integer("metadata.log.segment.bytes", { fallback: METADATA_SEGMENT_BYTES }),
    };
    const openMetadata = (onImage: ImageListener): MetadataSource =>
      controllerNode
        ? followController(controllerNode.controller, controllerNode.quorum, onImage)
        : observeLog(observing, onImage);
    const onlinePaths = (): string[] => logs.directories.filter(({ isOnline }) => isOnline).map(({ path }) => path);
    broker = new Broker({
      ...{ ...world, ...owner, voters, settings, logs, openMetadata },
      interBrokerListenerName: config.interBrokerListenerName,
      access: config.access,
      workers: systemWorkers,
      advertised: listeners.advertised,
      rack: config.settings.optional("broker.rack") ?? null,
      lockId: lockIdOf(onlinePaths()),
      checkHistory: (logIdentity) => tieToHistory(onlinePaths(), logIdentity, logger),
    });
    opened.push(broker);
    await serve(broker, listeners, signal);
    isStarted = true;
    const keys = settings.ignoredDynamicKeys(broker.context.image());
    if (keys.length > 0)
      logger.warn({ keys }, "ignoring these dynamic settings, which a Pontoon broker does not act on");
    return {
      context: broker.context,
      logs,
      servers: listeners.servers,
      advertised: listeners.advertised,
      close() {
        closing ??= leaveAndClose(broker);
        return closing;
      },
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Others can learn that the broker is unfenced a moment before it does, so their first requests wait for that. */
async function serve(broker: Broker, listeners: BrokerListeners, signal: AbortSignal): Promise<void> {
  const dispatchFor = (name: string): Dispatch =>
    dispatcher(broker.routes(name), (apiKeys) => ({
      apiKeys: broker.narrowToController(apiKeys),
      ...featuresOf(broker.context.image()),
    }));
  const heldFor =
    (name: string): Dispatch =>
    (frame, peer) =>
      started.then(() => dispatchFor(name)(frame, peer));
  const started: Promise<void> = broker.start(signal, () => {
    listeners.follow(broker.context.image);
    listeners.throttleBy(broker.access.throttleConnection);
    listeners.serve(heldFor);
  });
  await started;
  listeners.serve(dispatchFor);
}
