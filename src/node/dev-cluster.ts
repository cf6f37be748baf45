// A whole cluster in one process, on loopback: one controller and some brokers.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { formatAddress } from "../base/address.ts";
import { messageOf, OperatorError } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import type { Properties } from "../base/properties.ts";
import { systemRandom } from "../base/random.ts";
import { Settings } from "../base/settings.ts";
import { randomUuid } from "../base/uuid.ts";
import { readStoredClusterId } from "../storage/data-directory.ts";
import { type BrokerConfig, brokerConfigOf } from "./broker-config.ts";
import { type BrokerListeners, bindListeners } from "./broker-listeners.ts";
import { type RunningBroker, startBroker } from "./broker-node.ts";
import { type NodeConfig, nodeConfigOf } from "./config.ts";
import { HttpPort } from "./http-port.ts";
import { type RunningNode, startNode } from "./node.ts";

const HOST = "127.0.0.1";
const CONTROLLER_ID = 3000;
/** Stands for the controller's port in a config that is read before that port is bound. */
const PORT_TO_COME = 1;
const SOURCE = "pontoon dev";
/** These say who the nodes are, where they listen and where their data is. */
const OWN_KEYS =
  /^(node\.id|broker\.id|cluster\.id|process\.roles|controller\.quorum\.voters|(metadata\.)?log\.dirs?|(advertised\.)?(listeners|host\.name|port)|pontoon\.\w+\.listener)$/;

export interface DevOptions {
  /** The first broker's; the others follow it. With 0, each takes any free port. */
  readonly port: number;
  /** For gRPC; 0 takes any free one. */
  readonly controlPort: number;
  /** Takes any free port if that one is in use. */
  readonly controlMayMove?: boolean;
  /** By default, as many as the directory has held, or one. */
  readonly brokers: number | undefined;
  /** Without one, a temporary folder is used and then removed. */
  readonly directory: string | undefined;
  /** Settings for every node. */
  readonly overrides?: Properties | undefined;
  readonly signal: AbortSignal;
  readonly logger: Logger;
  readonly onFatal: (error: unknown) => void;
}

export interface DevCluster {
  readonly bootstrap: string;
  /** The gRPC address. */
  readonly control: string;
  readonly consoleUrl: string;
  readonly directory: string;
  close(): Promise<void>;
}

export async function startDevCluster(options: DevOptions): Promise<DevCluster> {
  const { signal, onFatal, overrides } = options;
  checkOverrides(overrides);
  const isTemporary = options.directory === undefined;
  const directory = resolve(options.directory ?? temporaryDirectory());
  const loggerOf = (nodeId: number): Logger => options.logger.child({ nodeId });
  const bound: BrokerListeners[] = [];
  const brokers: RunningBroker[] = [];
  const http = new HttpPort(["controller"], loggerOf(CONTROLLER_ID));
  let controller: RunningNode | undefined;
  const close = async (): Promise<void> => {
    await Promise.all(brokers.splice(0).map((broker) => broker.close()));
    await Promise.all(bound.map((listeners) => listeners.close()));
    await http.close();
    await controller?.close();
    if (isTemporary) rmSync(directory, { recursive: true, force: true });
  };

  try {
    const count = brokerCountOf(directory, options.brokers);
    const configOf = (id: number, controllerPort: number): BrokerConfig =>
      devBrokerConfig({ id, count, directory, controllerPort, port: options.port && options.port + id - 1 }, overrides);
    for (let id = 1; id <= count; id++)
      bound.push(await bindListeners(configOf(id, PORT_TO_COME), loggerOf(id), "--port"));
    controller = await startController(directory, { ...options, logger: http.logger });
    http.watchController(controller);
    const listenOn = (port: number): Promise<void> => http.listen({ host: HOST, port });
    await listenOn(controller.controlPort === options.controlPort ? options.controlPort + 1 : 0).catch(() =>
      listenOn(0),
    );
    const { port } = controller;
    const starts = bound.map(async (listeners, index) => {
      const id = index + 1;
      brokers.push(await startBroker({ config: configOf(id, port), listeners, signal, logger: loggerOf(id), onFatal }));
    });
    await Promise.allSettled(starts);
    await Promise.all(starts);
  } catch (error) {
    await close();
    throw error;
  }
  const bootstrap = bound.flatMap(({ advertised }) => advertised.map(formatAddress)).join();
  return { bootstrap, control: `${HOST}:${controller.controlPort}`, consoleUrl: http.url, directory, close };
}

function startController(directory: string, options: DevOptions): Promise<RunningNode> {
  const { controlPort, controlMayMove, overrides, logger, onFatal } = options;
  const config = devControllerConfig(directory, overrides);
  const startOn = (wanted: number): Promise<RunningNode> =>
    startNode({
      config: { ...config, controlListener: { host: HOST, port: wanted } },
      logger,
      lazyControl: { configKey: "--control-port" },
      onFatal,
    });
  // A start that is refused changes nothing, and one that failed for another reason fails again.
  return controlMayMove ? startOn(controlPort).catch(() => startOn(0)) : startOn(controlPort);
}

function temporaryDirectory(): string {
  try {
    return mkdtempSync(join(tmpdir(), "pontoon-dev-"));
  } catch (error) {
    throw new OperatorError(`Cannot make a temporary folder: ${messageOf(error)}.`, "Name a folder with --data.");
  }
}

function checkOverrides(overrides: Properties | undefined): void {
  const key = [...(overrides?.keys() ?? [])].find((one) => OWN_KEYS.test(one));
  if (key === undefined) return;
  const fix = "Use --port, --control-port or --data, or run each node with `pontoon start`.";
  throw new OperatorError(`${SOURCE} sets ${key} itself, so it cannot be overridden.`, fix, "usage");
}

function brokerCountOf(directory: string, wanted: number | undefined): number {
  let held = 0;
  while (existsSync(join(directory, `broker-${held + 1}`))) held++;
  if (wanted === undefined || wanted >= held) return wanted ?? Math.max(held, 1);
  throw new OperatorError(
    `${directory} holds the data of ${held} brokers, and with ${wanted} some of it would be out of reach.`,
    "Leave out --brokers, or give --data another folder.",
    "refused",
  );
}

/** The controller takes any free port, so the cluster's id must not be derived from its address. */
function devControllerConfig(directory: string, overrides: Properties | undefined): NodeConfig {
  const path = join(directory, "controller");
  const config = nodeConfigOf(
    settingsOf(
      {
        "node.id": CONTROLLER_ID,
        "cluster.id": readStoredClusterId(path) ?? randomUuid(systemRandom),
        "controller.quorum.voters": `${CONTROLLER_ID}@${HOST}:${PORT_TO_COME}`,
        "metadata.log.dir": path,
      },
      overrides,
    ),
  );
  const voters = config.voters.map((voter) => ({ ...voter, port: 0 }));
  return { ...config, voters, listener: { ...config.listener, port: 0 } };
}

function devBrokerConfig(
  spec: Record<"id" | "count" | "port" | "controllerPort", number> & { directory: string },
  overrides: Properties | undefined,
): BrokerConfig {
  const config = brokerConfigOf(
    settingsOf(
      {
        "node.id": spec.id,
        "controller.quorum.voters": `${CONTROLLER_ID}@${HOST}:${spec.controllerPort}`,
        listeners: `PLAINTEXT://${HOST}:${spec.port}`,
        "log.dirs": `broker-${spec.id}`,
        "offsets.topic.replication.factor": Math.min(3, spec.count),
        "offsets.topic.num.partitions": 4,
        "transaction.state.log.replication.factor": Math.min(3, spec.count),
        "transaction.state.log.min.isr": spec.count < 3 ? 1 : 2,
        "transaction.state.log.num.partitions": 4,
        "group.initial.rebalance.delay.ms": 0,
      },
      overrides,
    ),
    { isCombined: false },
  );
  // Set here, since a comma in the path would split it in log.dirs.
  const path = join(spec.directory, `broker-${spec.id}`);
  return { ...config, logDirectories: [path], metadataDirectory: path };
}

function settingsOf(values: Readonly<Record<string, string | number>>, overrides: Properties = new Map()): Settings {
  const own = Object.entries(values).map(([key, value]) => [key, String(value)] as const);
  return new Settings(new Map([...own, ...overrides]), SOURCE);
}
