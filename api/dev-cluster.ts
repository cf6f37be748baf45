import { silentLogger } from "../src/base/logger.ts";
import { wholeNumber } from "../src/control/arguments.ts";

const MAX_BROKERS = 20;
const LAST_PORT = 65_535;

export interface DevClusterOptions {
  /** By default one, or as many as `directory` holds. */
  readonly brokers?: number;
  /** The first broker's; the others follow it. By default, any free ports. */
  readonly port?: number;
  /** Keeps the cluster in this folder. By default it is in a temporary one, which `close` removes. */
  readonly directory?: string;
}

export interface DevCluster {
  /** For a Kafka client's `bootstrap.servers`: HOST:PORT, with commas between the brokers. */
  readonly bootstrap: string;
  /** For an AdminClient: the controller's gRPC address. */
  readonly control: string;
  readonly directory: string;
  /** Safe to repeat. If the cluster had stopped by itself, this rejects with the cause. */
  close(): Promise<void>;
}

/** Runs what `pontoon dev` runs, in this process and on loopback. Resolves when the brokers serve. */
export async function startDevCluster({ brokers, port = 0, directory }: DevClusterOptions = {}): Promise<DevCluster> {
  if (brokers !== undefined) wholeNumber("brokers", brokers, { min: 1, max: MAX_BROKERS });
  wholeNumber("port", port, { min: 0, max: LAST_PORT - MAX_BROKERS });
  // Loaded here, so that users of the client alone do not pay for a broker.
  const node = await import("../src/node/dev-cluster.ts");
  const failing = new AbortController();
  const { signal } = failing;
  const onFatal = (error: unknown): void => failing.abort(error);
  const cluster = await node.startDevCluster({
    brokers,
    port,
    controlPort: 0,
    directory,
    signal,
    onFatal,
    logger: silentLogger,
  });

  let closing: Promise<void> | undefined;
  const close = async (): Promise<void> => {
    closing ??= cluster.close();
    await closing;
    signal.throwIfAborted();
  };
  if (signal.aborted) await close();
  // The caller learns the cause from its own call of `close`.
  signal.addEventListener("abort", () => void close().catch(() => {}));
  return { bootstrap: cluster.bootstrap, control: cluster.control, directory: cluster.directory, close };
}
