// Starts what process.roles asks for. Each role's code is loaded only if the node has that role.
import { formatListener } from "../base/address.ts";
import { OperatorError } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { type Settings, splitList } from "../base/settings.ts";
import { brokerConfigOf } from "./broker-config.ts";
import { bindListeners } from "./broker-listeners.ts";
import type { RunningBroker } from "./broker-node.ts";
import { CONTROL_KEY, nodeConfigOf } from "./config.ts";
import { HttpPort } from "./http-port.ts";
import { misspeltKeys } from "./misspelt-keys.ts";
import type { NodeOptions, RunningNode } from "./node.ts";
import type { PluginFactory } from "./plugin.ts";

export interface RolesOptions {
  readonly settings: Settings;
  readonly logger: Logger;
  /** For a controller. */
  readonly plugin?: PluginFactory;
  /** Gives up a start that is waiting for the quorum, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** The node cannot go on. The caller must end the process, or close the node. */
  readonly onFatal: (error: unknown) => void;
}

export interface RunningRoles {
  readonly controllerNode: RunningNode | undefined;
  readonly broker: RunningBroker | undefined;
  /** Of the console and the metrics. Empty if the node has no port for them. */
  readonly httpUrl: string;
  /** The broker stops first, since it needs a controller to hand over. */
  close(): Promise<void>;
}

/** Every setting is checked, and every port bound, before a directory is touched. */
export async function startRoles(options: RolesOptions): Promise<RunningRoles> {
  const { settings, plugin, onFatal, signal = new AbortController().signal } = options;
  const roles = rolesOf(settings);
  const isCombined = roles.length > 1;
  if (isCombined) checkMayCombine(settings);
  const brokerConfig = roles.includes("broker") ? brokerConfigOf(settings, { isCombined }) : undefined;
  const config = roles.includes("controller") ? nodeConfigOf(settings, { isCombined }) : undefined;
  const http = new HttpPort(roles, options.logger.child({ nodeId: (config ?? brokerConfig)?.nodeId }));
  const { logger } = http;
  for (const slip of misspeltKeys(settings)) logger.warn(slip, "ignoring a key that looks mistyped");
  const listeners = brokerConfig && (await bindListeners(brokerConfig, logger));

  let controllerNode: RunningNode | undefined;
  let broker: RunningBroker | undefined;
  try {
    if (config) {
      const { startNode } = await import("./node.ts");
      const alsoListen: NodeOptions["alsoListen"] = ({ tls }) => http.listenAsController(config, tls);
      // Loading gRPC later holds up the node for a moment, which is harmless only where there are no other voters.
      const lazyControl = isCombined && config.voters.length === 1 ? { configKey: CONTROL_KEY } : undefined;
      controllerNode = await startNode({ config, logger, plugin, alsoListen, lazyControl, onFatal });
      http.watchController(controllerNode);
    } else {
      await http.listenAsBroker(settings);
    }
    if (brokerConfig && listeners) {
      const keys = brokerConfig.ignoredKeys;
      if (keys.length > 0) logger.warn({ keys }, "ignoring these settings, which a Pontoon broker does not have");
      const { startBroker } = await import("./broker-node.ts");
      broker = await startBroker({ config: brokerConfig, listeners, controllerNode, signal, logger, onFatal });
      http.watchBroker(broker);
    }
  } catch (error) {
    await http.close();
    await listeners?.close();
    await controllerNode?.close();
    throw error;
  }
  const clusterId = (controllerNode ?? broker?.context)?.clusterId;
  logger.info(
    {
      clusterId,
      control: config?.controlAddress,
      http: http.url || undefined,
      listeners: broker?.advertised.map(formatListener),
    },
    "started",
  );
  return {
    controllerNode,
    broker,
    httpUrl: http.url,
    async close() {
      try {
        await broker?.close();
      } finally {
        await http.close();
        await controllerNode?.close();
      }
      logger.info({}, "stopped");
    },
  };
}

function rolesOf(settings: Settings): string[] {
  return settings.parsed("process.roles", "broker, controller, or broker,controller", (text) => {
    const roles = splitList(text).sort();
    return ["broker", "controller", "broker,controller"].includes(roles.join()) ? roles : undefined;
  });
}

/** A controller cannot drop zookeeper.connect before the end, and the active one refuses a broker with a voter's id. */
function checkMayCombine(settings: Settings): void {
  if (settings.optional("zookeeper.connect") === undefined) return;
  throw new OperatorError(
    `${settings.source} has zookeeper.connect, but a node cannot be both broker and controller during a migration.`,
    "Run them as two nodes until `pontoon migrate finalize`. After that, remove zookeeper.connect.",
    "refused",
  );
}
