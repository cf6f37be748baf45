import { once, setMaxListeners } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type Address, formatAddress, type Listener } from "../base/address.ts";
import { messageOf, OperatorError, systemCodeOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { DecodeError } from "../protocol/reader.ts";
import { type Dispatch, HangUp, type Peer } from "./dispatch.ts";
import { FrameSplitter, writeFrame } from "./framing.ts";
import { ANONYMOUS } from "./identity.ts";
import { type Frame, Later } from "./reply.ts";

/** Connections past this many on one listener are dropped as they arrive. */
const MAX_CONNECTIONS = 10_000;
/** A connection is not read while this many of its requests, or this many bytes of them, wait. */
const MAX_WAITING_REQUESTS = 64;
const MAX_WAITING_BYTES = 4 * 1024 * 1024;
/** A connection starts no request while it owes this many replies. */
const MAX_OWED_REPLIES = 16;
const IDLE_TIMEOUT_MS = 600_000;

export interface Server {
  readonly port: number;
  close(): Promise<void>;
}

export interface ListenOptions {
  readonly address: Listener;
  /** The config key that chose the address, for the message if it cannot be bound. */
  readonly configKey: string;
  readonly dispatch: Dispatch;
  readonly logger: Logger;
}

export async function listen({ address, configKey, dispatch, logger }: ListenOptions): Promise<Server> {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true, keepAlive: true }, (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket));
    serveConnection(socket, address.name, dispatch, logger);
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
    async close() {
      const closed = once(server.close(), "close");
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}

export function bindFailure(address: Address, configKey: string, error: unknown): OperatorError {
  const where = `Cannot listen on ${formatAddress(address)} (${configKey})`;
  return systemCodeOf(error) === "EADDRINUSE"
    ? new OperatorError(`${where}: the port is in use.`, `Stop what is using it, or give ${configKey} another port.`)
    : new OperatorError(`${where}: ${messageOf(error)}.`, `Set ${configKey} to an address of this machine.`);
}

/**
 * Serves one request at a time, so that both effects and replies keep their order. Nothing more is served until the
 * socket has taken a large reply, so a slow reader holds one at most.
 */
function serveConnection(socket: Socket, listenerName: string, dispatch: Dispatch, logger: Logger): void {
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  let heldUntilMs = 0;
  const peer: Peer = {
    host: socket.remoteAddress ?? "",
    gone: ended.signal,
    principal: ANONYMOUS,
    listenerName,
    securityProtocol: "PLAINTEXT",
    holdBack(ms) {
      heldUntilMs = Math.max(heldUntilMs, performance.now() + ms);
    },
  };
  const waitOutHold = async (): Promise<void> => {
    for (let leftMs = heldUntilMs - performance.now(); leftMs > 0; leftMs = heldUntilMs - performance.now()) {
      await sleep(Math.min(leftMs, IDLE_TIMEOUT_MS), undefined, { signal: ended.signal });
    }
    heldUntilMs = 0;
  };
  const splitter = new FrameSplitter();
  const waiting: Buffer[] = [];
  let waitingBytes = 0;
  let serving = false;
  let owedCount = 0;
  let owedSent = Promise.resolve();

  const hangUp = (error: unknown): void => {
    const fields = { peer: peer.host, problem: messageOf(error) };
    if (error instanceof HangUp || socket.destroyed) logger.debug(fields, "closed a connection");
    else if (error instanceof DecodeError) logger.warn(fields, "closed a connection that sent a malformed request");
    else logger.error({ ...fields, err: error }, "a request handler failed");
    socket.destroy();
  };

  const send = (frame: Frame): Promise<unknown> | undefined =>
    writeFrame(socket, frame) ? undefined : once(socket, "drain", { signal: ended.signal });

  const sendLater = (answer: Promise<Frame>): void => {
    owedCount++;
    owedSent = Promise.all([answer, owedSent]).then(async ([frame]) => {
      await send(frame);
      owedCount--;
    });
    owedSent.catch(hangUp);
  };

  const serveWaiting = async (): Promise<void> => {
    serving = true;
    for (let frame = waiting.shift(); frame && !socket.destroyed; frame = waiting.shift()) {
      if (heldUntilMs > 0) await waitOutHold();
      waitingBytes -= frame.length;
      const reply = await dispatch(frame, peer);
      if (reply instanceof Later) {
        sendLater(reply.answer);
        if (owedCount >= MAX_OWED_REPLIES) await owedSent;
      } else {
        if (owedCount > 0) await owedSent;
        await send(reply);
      }
    }
    serving = false;
    socket.resume();
  };

  socket.on("data", (chunk: Buffer) => {
    try {
      for (const frame of splitter.push(chunk)) {
        waiting.push(frame);
        waitingBytes += frame.length;
      }
    } catch (error) {
      hangUp(error);
      return;
    }
    if (waiting.length >= MAX_WAITING_REQUESTS || waitingBytes >= MAX_WAITING_BYTES) socket.pause();
    if (!serving) serveWaiting().catch(hangUp);
  });
  socket.on("error", () => socket.destroy());
  socket.on("close", () => ended.abort());
  socket.setTimeout(IDLE_TIMEOUT_MS, () => socket.destroy());
}
