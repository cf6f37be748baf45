import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { type Address, formatAddress, type Listener } from "../base/address.ts";
import { systemClock } from "../base/clock.ts";
import { messageOf, OperatorError, systemCodeOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { Admission, type Admitted } from "./admission.ts";
import { Backlog } from "./backlog.ts";
import { ByteBudget } from "./byte-budget.ts";
import type { Dispatch } from "./dispatch.ts";
import type { ListenerGuard } from "./guards.ts";
import { ANONYMOUS } from "./identity.ts";
import { DEFAULT_LIMITS, type ListenerLimits } from "./limits.ts";
import { type LogRefusal, refusalLog } from "./refusal-log.ts";
import { Seats } from "./seats.ts";
import { serveConnection } from "./serve-connection.ts";
import { withSharedReads } from "./shared-reads.ts";
import { Turns } from "./turns.ts";

/** Connections that the kernel completes before they are accepted. Thousands of clients reconnect at once. */
const BACKLOG = 4_096;

export interface Server {
  readonly port: number;
  close(): Promise<void>;
}

export interface Traffic {
  readonly connections: number;
  /** Both since the listener opened. */
  readonly receivedBytes: number;
  readonly sentBytes: number;
  /** What counts against the listener's two budgets now. */
  readonly queuedRequestBytes: number;
  readonly queuedResponseBytes: number;
  /** Connections that a limit has turned away or closed. */
  readonly refusals: number;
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
  readonly limits?: ListenerLimits;
  /** Shared by the listeners of a node. */
  readonly seats?: Seats;
  readonly logger: Logger;
}

export async function listen(options: ListenOptions): Promise<KafkaServer> {
  const { address, configKey, dispatch, limits = DEFAULT_LIMITS } = options;
  const { seats = new Seats({ setting: () => undefined }) } = options;
  const listenerName = address.name;
  const logger = options.logger.child({ listener: listenerName });
  let refusals = 0;
  const counted =
    (log: LogRefusal): LogRefusal =>
    (peer, problem) => {
      refusals++;
      log(peer, problem);
    };
  const logUnseated = counted(refusalLog(logger, "refused a connection past a limit"));
  const admission = new Admission(refusalLog(logger, "refused a connection"));
  const budgets = {
    requests: new ByteBudget(limits.queuedRequestBytes, systemClock),
    replies: new ByteBudget(limits.queuedResponseBytes, systemClock),
  };
  const shared = {
    ...{ listenerName, dispatch, limits, budgets, logger },
    backlog: new Backlog(budgets.requests, systemClock),
    turns: new Turns(systemClock),
    logMalformed: refusalLog(logger, "closed a connection that sent a malformed request"),
    logEviction: counted(refusalLog(logger, "closed a connection to bound memory")),
  };
  const sockets = new Set<Socket>();
  /** Those that have never made a request, oldest first, each with what closes it. A full listener spends these. */
  const silent = new Map<Socket, () => void>();
  let ofClosed = { receivedBytes: 0, sentBytes: 0 };

  const seat = (socket: Socket): boolean => {
    const host = socket.remoteAddress ?? "";
    const refusal = seats.refusalOf(listenerName, host);
    const [oldest] = refusal?.isFull ? silent : [];
    if (refusal) logUnseated(oldest?.[0].remoteAddress ?? host, refusal.problem);
    if (refusal && !oldest) return false;
    oldest?.[1]();
    const giveBack = seats.take(listenerName, host);
    const leave = (): void => {
      giveBack();
      silent.delete(socket);
      socket.destroy();
    };
    silent.set(socket, leave);
    socket.on("close", leave);
    return true;
  };

  const server = createServer({ noDelay: true, keepAlive: true }, (accepted) => {
    const guard = options.guard?.();
    const socket = guard?.tls ? accepted : withSharedReads(accepted);
    socket.on("error", () => socket.destroy());
    if (!seat(socket)) {
      socket.destroy();
      return;
    }
    sockets.add(socket);
    socket.on("close", () => {
      sockets.delete(socket);
      ofClosed = withBytesOf(ofClosed, socket);
    });
    const throttleMs = options.throttleConnection?.(socket.remoteAddress ?? "") ?? 0;
    const onFirstRequest = (): void => void silent.delete(socket);
    const serve = (admitted: Admitted): void => serveConnection(admitted, { guard, onFirstRequest, ...shared });
    if (throttleMs > 0) socket.pause();
    if (guard && options.knowsUsers?.() === false) socket.destroy();
    else if (throttleMs > 0) setTimeout(() => socket.destroy(), throttleMs).unref();
    else if (guard) admission.admit(socket, guard, serve);
    else serve({ socket, principal: ANONYMOUS, loggedIn() {}, logRefusal() {} });
  });
  try {
    await once(server.listen({ host: address.host || undefined, port: address.port, backlog: BACKLOG }), "listening");
  } catch (error) {
    throw bindFailure(address, configKey, error);
  }
  server.on("error", (error) => logger.warn({ problem: error.message }, "could not accept a connection"));
  return {
    port: (server.address() as AddressInfo).port,
    name: address.name,
    traffic: () => ({
      connections: sockets.size,
      queuedRequestBytes: budgets.requests.usedBytes,
      queuedResponseBytes: budgets.replies.usedBytes,
      refusals,
      ...[...sockets].reduce(withBytesOf, ofClosed),
    }),
    async close() {
      const closed = once(server.close(), "close");
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}

type ByteCounts = Pick<Traffic, "receivedBytes" | "sentBytes">;

function withBytesOf({ receivedBytes, sentBytes }: ByteCounts, socket: Socket): ByteCounts {
  return { receivedBytes: receivedBytes + socket.bytesRead, sentBytes: sentBytes + socket.bytesWritten };
}

export function bindFailure(address: Address, configKey: string, error: unknown): OperatorError {
  const where = `Cannot listen on ${formatAddress(address)} (${configKey})`;
  return systemCodeOf(error) === "EADDRINUSE"
    ? new OperatorError(`${where}: the port is in use.`, `Stop what is using it, or give ${configKey} another port.`)
    : new OperatorError(`${where}: ${messageOf(error)}.`, `Set ${configKey} to an address of this machine.`);
}
