// A port for people and tools. It does TLS and bounds what strangers can hold, whatever is then spoken on it.
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { createServer as createTlsServer, type Server as TlsServer } from "node:tls";
import type { Address } from "../../base/address.ts";
import { type Clock, every } from "../../base/clock.ts";
import type { Logger } from "../../base/logger.ts";
import { bindFailure, type Server } from "../../network/server.ts";
import type { CallerTls } from "./tls.ts";

/** Connections past this many are dropped as they arrive. */
export const MAX_CONNECTIONS = 1_000;
/** A connection on which nobody has logged in is closed after this long, or this many bytes. */
export const LOGIN_TIMEOUT_MS = 10_000;
export const MAX_BYTES_BEFORE_LOGIN = 1024 * 1024;
const PATROL_INTERVAL_MS = 50;

export interface CallerListenerOptions {
  readonly address: Address;
  /** The config key that chose the address, for the message if it cannot be bound. */
  readonly configKey: string;
  /** Undefined for a port that has neither TLS nor a login. */
  readonly tls: (() => CallerTls) | undefined;
  readonly protocol: "h2" | "http/1.1";
  /** Must call `onLogin` when the gate has identified a caller on this socket. */
  readonly accept: (socket: Socket, onLogin: () => void) => void;
  readonly clock: Clock;
  readonly logger: Logger;
}

export async function listenForCallers(options: CallerListenerOptions): Promise<Server> {
  const { address, configKey, tls, accept, logger } = options;
  const sockets = new Set<Socket>();
  const secure = tls && securing(tls, options);
  const listener = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket)).on("error", () => {});
    if (secure) secure(socket);
    else accept(socket, () => {});
  });
  listener.maxConnections = MAX_CONNECTIONS;
  try {
    await once(listener.listen({ host: address.host || undefined, port: address.port }), "listening");
  } catch (error) {
    throw bindFailure(address, configKey, error);
  }
  listener.on("error", (error) => logger.warn({ problem: error.message }, "could not accept a connection"));
  return {
    port: (listener.address() as AddressInfo).port,
    async close() {
      const closed = once(listener.close(), "close");
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}

/** New keys get a new server, so that no session of the old truststore is resumed. */
function securing(tls: () => CallerTls, { protocol, accept, clock }: CallerListenerOptions): (socket: Socket) => void {
  const servers = new WeakMap<CallerTls, TlsServer>();
  const serverOf = ({ options, principalOf }: CallerTls): TlsServer =>
    createTlsServer(
      {
        ...options,
        ALPNProtocols: [protocol],
        handshakeTimeout: LOGIN_TIMEOUT_MS,
        requestCert: principalOf !== undefined,
        // The gate refuses a certificate that is not trusted, and unlike a handshake it can say why.
        rejectUnauthorized: false,
      },
      (socket) => accept(socket, patrol(socket, clock)),
    ).on("tlsClientError", (_error, socket) => socket.destroy());
  return (socket) => {
    const current = tls();
    const server = servers.get(current) ?? serverOf(current);
    servers.set(current, server);
    server.emit("connection", socket);
  };
}

/** Returns what calls it off. */
function patrol(socket: Socket, clock: Clock): () => void {
  const deadlineMs = clock.nowMs() + LOGIN_TIMEOUT_MS;
  const cancel = every(clock, PATROL_INTERVAL_MS, () => {
    if (clock.nowMs() >= deadlineMs || socket.bytesRead > MAX_BYTES_BEFORE_LOGIN) socket.destroy();
  });
  socket.on("close", cancel).on("error", () => {});
  return cancel;
}
