import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { type Address, formatAddress, type Listener } from "../base/address.ts";
import { messageOf, OperatorError, systemCodeOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { Admission, type Admitted } from "./admission.ts";
import type { Dispatch } from "./dispatch.ts";
import type { ListenerGuard } from "./guards.ts";
import { ANONYMOUS } from "./identity.ts";
import { serveConnection } from "./serve-connection.ts";

/** Connections past this many on one listener are dropped as they arrive. */
const MAX_CONNECTIONS = 10_000;

export interface Server {
  readonly port: number;
  close(): Promise<void>;
}

export interface Traffic {
  readonly connections: number;
  /** Both since the listener opened. */
  readonly receivedBytes: number;
  readonly sentBytes: number;
}

export interface KafkaServer extends Server {
  readonly name: string;
  traffic(): Traffic;
}

export interface ListenOptions {
  readonly address: Listener;
  /** The config key that chose the address, for the message if it cannot be bound. */
  readonly configKey: string;
  readonly dispatch: Dispatch;
  /** Asked for each connection. Without one the listener is PLAINTEXT. */
  readonly guard?: () => ListenerGuard;
  /**
   * While this is false, a listener with a guard drops connections as they arrive. A login that was judged before the
   * node knew its users could outlast their removal, and a Kafka client takes a refusal for final.
   */
  readonly knowsUsers?: () => boolean;
  /** For connection quotas. A connection that is given a time is left unread for that many ms, and then closed. */
  readonly throttleConnection?: (host: string) => number;
  readonly logger: Logger;
}

export async function listen(options: ListenOptions): Promise<KafkaServer> {
  const { address, configKey, dispatch } = options;
  const logger = options.logger.child({ listener: address.name });
  const admission = new Admission(logger);
  const sockets = new Set<Socket>();
  let ofClosed = { receivedBytes: 0, sentBytes: 0 };
  const server = createServer({ noDelay: true, keepAlive: true }, (socket) => {
    sockets.add(socket);
    socket.on("close", () => {
      sockets.delete(socket);
      ofClosed = withBytesOf(ofClosed, socket);
    });
    socket.on("error", () => socket.destroy());
    const throttleMs = options.throttleConnection?.(socket.remoteAddress ?? "") ?? 0;
    const guard = options.guard?.();
    const serve = (admitted: Admitted): void =>
      serveConnection(admitted, { listenerName: address.name, guard, dispatch, logger });
    if (guard && options.knowsUsers?.() === false) socket.destroy();
    else if (throttleMs > 0) setTimeout(() => socket.destroy(), throttleMs).unref();
    else if (guard) admission.admit(socket, guard, serve);
    else serve({ socket, principal: ANONYMOUS, loggedIn() {}, logRefusal() {} });
  });
  server.maxConnections = MAX_CONNECTIONS;
  try {
    await once(server.listen({ host: address.host || undefined, port: address.port }), "listening");
  } catch (error) {
    throw bindFailure(address, configKey, error);
  }
  server.on("error", (error) => logger.warn({ problem: error.message }, "could not accept a connection"));
  return {
    port: (server.address() as AddressInfo).port,
    name: address.name,
    traffic: () => ({ connections: sockets.size, ...[...sockets].reduce(withBytesOf, ofClosed) }),
    async close() {
      const closed = once(server.close(), "close");
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}

type ByteCounts = Omit<Traffic, "connections">;

function withBytesOf({ receivedBytes, sentBytes }: ByteCounts, socket: Socket): ByteCounts {
  return { receivedBytes: receivedBytes + socket.bytesRead, sentBytes: sentBytes + socket.bytesWritten };
}

export function bindFailure(address: Address, configKey: string, error: unknown): OperatorError {
  const where = `Cannot listen on ${formatAddress(address)} (${configKey})`;
  return systemCodeOf(error) === "EADDRINUSE"
    ? new OperatorError(`${where}: the port is in use.`, `Stop what is using it, or give ${configKey} another port.`)
    : new OperatorError(`${where}: ${messageOf(error)}.`, `Set ${configKey} to an address of this machine.`);
}
