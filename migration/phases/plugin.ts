// Plugs the migration into a node.

import { delay } from "../../src/base/clock.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { metricsOf } from "../../src/base/metrics.ts";
import { notController } from "../../src/controller/leadership.ts";
import type { NodePlugin, PluginHost } from "../../src/node/plugin.ts";
import { gatewayDispatch } from "../legacy/gateway.ts";
import { phaseOf, stateOf } from "../mirror/state.ts";
import { readBrokers } from "../zookeeper/brokers.ts";
import { readClusterId } from "../zookeeper/cluster-id.ts";
import { formatZooKeeperConnect, openZooKeeper, withZooKeeper } from "../zookeeper/connect.ts";
import type { OpenZooKeeper } from "../zookeeper/zookeeper.ts";
import { Bridge } from "./bridge.ts";
import { type CommandContext, MigrationCommands } from "./commands.ts";
import { type BridgeConfig, bridgeConfigOf, GATEWAY_KEY } from "./config.ts";
import { zooKeeperDirectory } from "./directory.ts";
import { MIGRATION_METRICS } from "./metrics.ts";
import { migrationService } from "./service.ts";
import { Sessions } from "./sessions.ts";
import type { Term } from "./term.ts";
import { withoutZooKeeper } from "./without-zookeeper.ts";

const RETRY_MS = 500;

/** The signal gives up a first start that is waiting for ZooKeeper. */
export async function migrationPlugin(host: PluginHost, signal?: AbortSignal): Promise<NodePlugin> {
  const config = bridgeConfigOf(host.config);
  if (!config) return withoutZooKeeper(host);
  for (const name of [config.interBrokerListenerName, config.controlPlaneListenerName]) {
    if (name) await host.prepareToCall(name);
  }
  if (host.isNew) await waitForCluster(host, config, signal);
  // A node with a past must start even if ZooKeeper is down, or gone for good.
  const clusterId = host.isNew ? await checkZooKeeper(host, config) : undefined;
  return withBridge(host, config, { clusterId, open: () => openZooKeeper(config.zookeeper) });
}

interface BridgeOptions extends Pick<NodePlugin, "clusterId">, Pick<CommandContext, "saveTree"> {
  readonly open: OpenZooKeeper;
}

/** It does no I/O of its own, so a simulation can run it. */
export function withBridge(
  host: PluginHost,
  config: BridgeConfig,
  { clusterId, open, saveTree }: BridgeOptions,
): NodePlugin & { readonly commands: MigrationCommands } {
  const { clock, logger, dial } = host;
  const sessions = new Sessions(open, clock, logger);
  const bridge = new Bridge(config, sessions, dial);
  const term = (): Term => {
    if (!bridge.term) throw notController();
    return bridge.term;
  };
  const commands = new MigrationCommands({ host, config, sessions, dial, term, saveTree });
  const closing = new AbortController();
  let needsZooKeeper = (): boolean => true;
  let keptOpen: Promise<void> | undefined;
  return {
    clusterId,
    controller: bridge,
    listeners: config.gatewayListeners.map((address) => ({
      address,
      configKey: GATEWAY_KEY,
      dispatch: gatewayDispatch({
        listenerName: address.name,
        isForBrokers: [config.interBrokerListenerName, config.controlPlaneListenerName].includes(address.name),
        node: { nodeId: config.nodeId, voters: host.config.voters, listenerName: host.config.listener.name },
        dial,
        protect: host.protect,
        acting: () => bridge.term?.acting,
      }),
    })),
    services: async () => [migrationService(commands, clock)],
    commands,
    directory: zooKeeperDirectory(sessions),
    metrics: (ledger) => metricsOf(MIGRATION_METRICS, { host, ledger, sessions, term: () => bridge.term }),
    fitToLead: () => !needsZooKeeper() || sessions.connected !== undefined,
    standingOf(image) {
      const { stage } = stateOf(image);
      // A hand-back can follow half an import.
      const isCurrent = stage !== "zookeeper" && stage !== "importing" && stage !== "handing-back";
      return { phase: phaseOf(image), isCurrent };
    },
    start(committed) {
      needsZooKeeper = () => stateOf(committed()).stage !== "finalized";
      keptOpen = sessions.keepOpen(needsZooKeeper, closing.signal).catch(host.onFatal);
    },
    async close() {
      closing.abort();
      await keptOpen;
    },
  };
}

/** For a node that is started together with ZooKeeper and the brokers. What is still wrong at the end, the check reports. */
async function waitForCluster(
  { clock, logger }: PluginHost,
  config: BridgeConfig,
  signal?: AbortSignal,
): Promise<void> {
  const deadlineMs = clock.nowMs() + config.firstStartWaitMs;
  let lastProblem: string | undefined;
  while (clock.nowMs() < deadlineMs) {
    try {
      await withZooKeeper(config.zookeeper, (zookeeper) => readClusterId(zookeeper, config.zookeeper));
      return;
    } catch (error) {
      if (!(error instanceof OperatorError)) throw error;
      if (error.message !== lastProblem) logger.warn({ problem: error.message }, "waiting for a cluster in ZooKeeper");
      lastProblem = error.message;
    }
    await delay(clock, RETRY_MS, signal);
    signal?.throwIfAborted();
  }
}

/** Returns the cluster's id. */
function checkZooKeeper({ config: { settings }, clusterId }: PluginHost, config: BridgeConfig): Promise<string> {
  return withZooKeeper(config.zookeeper, async (zookeeper) => {
    const found = await readClusterId(zookeeper, config.zookeeper);
    if (clusterId !== undefined && found !== clusterId) {
      throw new OperatorError(
        `${settings.source} has cluster.id ${clusterId}, but ZooKeeper at ${formatZooKeeperConnect(config.zookeeper)} has ${found}.`,
        "Correct cluster.id or zookeeper.connect, or write the file again with `pontoon migrate init`.",
      );
    }
    const clash = (await readBrokers(zookeeper)).find(({ id }) => config.controllerIds.includes(id))?.id;
    if (clash === undefined) return found;
    throw new OperatorError(
      `${settings.source} gives a controller the id ${clash}, which a running broker has.`,
      "Give the controllers ids that no broker uses. `pontoon migrate init` picks such ids.",
    );
  });
}
