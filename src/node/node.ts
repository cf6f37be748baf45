import { featuresOf } from "../admin/features.ts";
import { systemClock } from "../base/clock.ts";
import type { Logger } from "../base/logger.ts";
import type { Metric } from "../base/metrics.ts";
import { systemRandom } from "../base/random.ts";
import { startControlServer } from "../control/server.ts";
import { describeControllersRoute } from "../controller/apis/describe-controllers.ts";
import { Controller } from "../controller/controller.ts";
import { NO_PLUGIN } from "../controller/plugin.ts";
import { controllerRoutes } from "../controller/routes.ts";
import { feedConfigOf } from "../feed/config.ts";
import type { Feed, Standing } from "../feed/feed.ts";
import type { Image } from "../metadata/image.ts";
import { type Dispatch, dispatcher, HangUp } from "../network/dispatch.ts";
import { Seats } from "../network/seats.ts";
import { type KafkaServer, listen, type Server } from "../network/server.ts";
import { openQuorum } from "../raft/open-quorum.ts";
import type { Quorum } from "../raft/quorum.ts";
import { NodeSecurity } from "../security/node-security.ts";
import { openDataDirectory, readStoredClusterId } from "../storage/data-directory.ts";
import { CONTROL_KEY, derivedClusterId, type NodeConfig } from "./config.ts";
import { type Control, openControl } from "./control.ts";
import { controllerAccess } from "./controller-access.ts";
import { checkControllerMayJoin } from "./joining.ts";
import type { PluginFactory } from "./plugin.ts";
import { keepRegistered } from "./register-controller.ts";

const WITHOUT_ZOOKEEPER: Standing = { phase: "finalized", isCurrent: true };

export interface NodeOptions {
  readonly config: NodeConfig;
  readonly logger: Logger;
  readonly plugin?: PluginFactory;
  /** Leaves out the gRPC listener. */
  readonly withoutControl?: boolean;
  /** Puts off loading gRPC until its first caller. The key is what chose its port, for the message if that is taken. */
  readonly lazyControl?: { readonly configKey: string };
  /** Binds further ports for operators, once the node has its own and before its directory is touched. */
  readonly alsoListen?: (control: Control) => Promise<void>;
  /** The node cannot go on. The caller must end the process, or close the node. */
  readonly onFatal: (error: unknown) => void;
}

export interface RunningNode {
  readonly config: NodeConfig;
  readonly clusterId: string;
  readonly controller: Controller;
  readonly quorum: Quorum;
  /** Where the quorum's listener is bound. */
  readonly port: number;
  readonly servers: readonly KafkaServer[];
  readonly controlPort: number | undefined;
  readonly control: Control;
  readonly pluginMetrics: readonly Metric[];
  /** Of the migration, as far as this node's log goes. */
  phase(): string;
  /** Why the Redis feed is not being written, or empty. */
  feedProblem(): string;
  /** An active controller hands over first. */
  close(): Promise<void>;
}

/** Starts a controller. Ports are bound before the data directory is touched, so a start that is refused changes nothing. */
export async function startNode(options: NodeOptions): Promise<RunningNode> {
  const { config, logger, plugin: createPlugin, onFatal } = options;
  const { nodeId, voters, settings } = config;
  const basics = { clock: systemClock, random: systemRandom, logger, onFatal };
  const security = new NodeSecurity({ ...basics, settings, nodeId, controllerListenerName: config.listener.name });
  if (voters.length > 1) await security.prepareToCall(config.listener.name);
  const world = { ...basics, dial: security.dial };
  const storedClusterId = readStoredClusterId(config.directory);
  const claimedClusterId = settings.optional("cluster.id") ?? storedClusterId;
  const knownClusterId = (await checkControllerMayJoin(config, security.dial, claimedClusterId)) ?? claimedClusterId;
  const feedConfig = feedConfigOf(settings);
  const feeds = feedConfig && (await import("../feed/feed.ts"));
  let feed: Feed | undefined;
  const feedProblem = (): string => feed?.problem ?? "";
  const standingOf = (image: Image): Standing => plugin?.standingOf?.(image) ?? WITHOUT_ZOOKEEPER;
  const isCurrent = (image: Image): boolean => standingOf(image).isCurrent;
  let quorum: Quorum | undefined;
  const access = controllerAccess({
    ...basics,
    config,
    committed: (): Image => controller.ledger.committed,
    highWatermark: () => quorum?.status().highWatermark ?? -1n,
    isWhole: isCurrent,
  });
  const plugin = await createPlugin?.({
    ...world,
    config,
    clusterId: knownClusterId,
    isNew: !storedClusterId,
    feedProblem,
    protect: access.protectAsBroker,
    prepareToCall: (listenerName) => security.prepareToCall(listenerName),
  });
  const clusterId = knownClusterId ?? plugin?.clusterId ?? derivedClusterId(voters);
  const controller = new Controller({
    ...world,
    clusterId,
    config: config.controller,
    plugin: plugin?.controller ?? NO_PLUGIN,
    onLeading(leadership) {
      if (!feedConfig || !feeds) return;
      feed = new feeds.Feed(feedConfig, leadership, standingOf);
      leadership.inBackground(feed.run());
    },
  });

  const opened: { close(): unknown }[] = [security];
  const close = async (): Promise<void> => {
    for (const part of opened.splice(0).reverse()) await part.close();
  };
  let dispatch: Dispatch = () => Promise.reject(new HangUp("the node is starting"));
  const activeControlAddress = (): string | undefined => {
    const leaderId = quorum?.status().leaderId;
    return leaderId === undefined || leaderId === nodeId ? undefined : quorum?.cardOf(leaderId)?.controlAddress;
  };

  try {
    const own = {
      address: config.listener,
      configKey: "listeners",
      dispatch: ((frame, peer) => dispatch(frame, peer)) as Dispatch,
    };
    const seats = new Seats({
      setting: (key) => settings.optional(key),
      reservedListener: config.listener.name,
      filesPerConnection: plugin?.listeners.length ? 2 : 1,
    });
    const shared = { limits: config.limits, seats, logger };
    const server = await listen({ ...own, ...shared, guard: await security.guardOf(own.address.name) });
    const servers = [server];
    opened.push(server);
    for (const listener of plugin?.listeners ?? []) {
      const guard = await security.guardOf(listener.address.name);
      const gateway = await listen({ ...listener, ...shared, guard, knowsUsers: access.hasCaughtUp });
      opened.push(gateway);
      servers.push(gateway);
    }
    const { authorizer } = access;
    const control = await openControl({
      ...basics,
      config,
      controller,
      plugin,
      isCurrent,
      authorizer,
      dispatch: own.dispatch,
    });
    opened.push(control);
    let grpc: Server | undefined;
    if (!options.withoutControl) {
      const { configKey = CONTROL_KEY } = options.lazyControl ?? {};
      const port = { address: config.controlListener, configKey, lazily: options.lazyControl !== undefined };
      grpc = await startControlServer({ ...basics, ...control, ...port, activeControlAddress });
      opened.push(grpc);
      if (config.controlWarning) logger.warn({ problem: config.controlWarning }, "the gRPC port has no login");
    }
    await options.alsoListen?.(control);
    const directory = openDataDirectory({ path: config.directory, nodeId, clusterId, source: settings.source });
    opened.push(directory);
    if (plugin) opened.push(plugin);

    const boundVoters = voters.map((voter) => ({ ...voter, port: voter.port || server.port }));
    const running = openQuorum({
      ...world,
      nodeId,
      clusterId,
      voters: boundVoters,
      directory: directory.path,
      listenerName: config.listener.name,
      stateMachine: controller,
      card: () => ({ controlAddress: config.controlAddress, fitToLead: plugin?.fitToLead() ?? true }),
      tuning: config.quorumTuning,
    });
    opened.push(running);
    quorum = running;
    controller.attach(running);
    opened.push(keepRegistered({ config, controller, quorum: running, ...world }));
    security.follow(() => controller.ledger.committed);
    const quorumRoutes = [...running.routes, describeControllersRoute(clusterId, boundVoters, running)];
    const routes = controllerRoutes(() => controller.active(), quorumRoutes, access.protectAsController);
    dispatch = dispatcher(routes, () => featuresOf(controller.ledger.released));
    plugin?.start(() => controller.ledger.committed);
    running.start();
    return {
      ...{ config, clusterId, controller, control, feedProblem, close },
      quorum: running,
      port: server.port,
      servers,
      controlPort: grpc?.port,
      pluginMetrics: plugin?.metrics?.(controller.ledger) ?? [],
      phase: () => standingOf(controller.ledger.committed).phase,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
