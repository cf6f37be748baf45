import { randomInt } from "node:crypto";
import { connect } from "node:net";
import type { ConnectionOptions } from "node:tls";
import type { Client } from "node-zookeeper-client";
import type { Address } from "../../src/base/address.ts";
import { type Cancel, systemClock } from "../../src/base/clock.ts";
import { systemCodeOf } from "../../src/base/errors.ts";
import { connectSecurely, tlsProblemOf } from "../../src/network/connection.ts";
import { FrameSplitter } from "../../src/network/framing.ts";
import { DecodeError, Reader } from "../../src/protocol/reader.ts";
import { digestLogin } from "./digest-login.ts";
import { type ConnectionManager, createClient, ManagerState, type Packet } from "./library.ts";
import type { ZooKeeperLogin } from "./security.ts";
import {
  Code,
  childrenRequest,
  Opcode,
  RawRequest,
  ReplyError,
  readMultiFailure,
  readNotifiedPath,
  readSaslToken,
  saslRequest,
  setWatchesRequest,
  setWatchesRequests,
  Xid,
} from "./wire.ts";

const MAX_HANDSHAKE_MS = 3000;
const MAX_RECONNECT_PAUSE_MS = 500;
const MAX_REPLY_BYTES = 512 * 1024 * 1024;
/** The reply to a handshake is this long, or one byte longer. */
const HANDSHAKE_REPLY_BYTES = 36;
const XID_LIMIT = 2 ** 30;
const NOT_ZOOKEEPER = "its answer is not ZooKeeper's plaintext protocol";

const SOCKET_PROBLEMS: Readonly<Record<string, string>> = {
  ECONNREFUSED: "connection refused",
  ECONNRESET: "it closed the connection",
  ENOTFOUND: "no such host",
  EAI_AGAIN: "the host name could not be looked up",
};

export interface Ensemble {
  readonly servers: readonly Address[];
  readonly tls: ConnectionOptions | undefined;
  readonly login: ZooKeeperLogin | undefined;
}

export interface LinkEvents {
  /** A server answered a handshake or a ping that was sent at this time, so the session was alive then. */
  alive(sentAtMs: number): void;
  /** A connection, or an attempt at one, has ended. The link goes on to the next server. */
  down(server: Address, problem: string): void;
  expired(): void;
}

interface Attempt {
  readonly server: Address;
  readonly startedAtMs: number;
  readonly splitter: FrameSplitter;
  /** While a login is under way. The library is given the handshake only after it, so that no call goes out before. */
  login?: { readonly handshake: Buffer; readonly steps: ReturnType<typeof digestLogin> };
  pingedAtMs?: number;
  problem?: string;
}

/**
 * Keeps one session's client connected to some server. It takes over the library's sockets, its timers and
 * its framing, which as they come can hang without end, outlive the session, and throw from a socket's event.
 */
export class Link {
  readonly client: Client;
  /** When bytes last arrived. */
  heardAtMs = systemClock.nowMs();
  /** Each hears of every notification. The library knows only of watches that fire once. */
  readonly treeWatchers = new Set<(path: string) => void>();
  readonly #manager: ConnectionManager;
  readonly #ensemble: Ensemble;
  readonly #events: LinkEvents;
  #nextServer: number;
  #attemptsSinceUp = 0;
  #attempt: Attempt | undefined;
  #newestZxid = 0n;
  #cancelTimer: Cancel = () => {};
  #stopped = false;

  constructor(ensemble: Ensemble, sessionTimeoutMs: number, events: LinkEvents) {
    const { client, manager } = createClient(sessionTimeoutMs);
    this.client = client;
    this.#manager = manager;
    this.#ensemble = ensemble;
    this.#events = events;
    this.#nextServer = randomInt(ensemble.servers.length);
    manager.connect = () => this.#scheduleAttempt();
    // The library pings only when nothing flows either way, and restores all watches in one packet of any size.
    manager.onSocketTimeout = () => {};
    manager.watcherManager.isEmpty = () => true;
    client.connect();
  }

  get isUp(): boolean {
    return this.#manager.state === ManagerState.connected && this.#manager.socket?.destroyed === false;
  }

  /** As the server granted it. */
  get sessionTimeoutMs(): number {
    return this.client.getSessionTimeout();
  }

  send(request: RawRequest, callback?: Packet["callback"]): void {
    this.#manager.queue(request, callback);
  }

  /** The reply is handed over undecoded, as the library would stop the event loop over 100,000 names. */
  listChildren(path: string, watcher: (() => void) | undefined, callback: Packet["callback"]): void {
    this.send(childrenRequest(path, watcher !== undefined), (error, body) => {
      if (watcher && !error) this.#manager.watcherManager.registerChildWatcher(path, watcher);
      callback(error, body);
    });
  }

  /** Sets the watches as a reconnect would restore them, which needs no request for each. They must fit in one. */
  watch(paths: readonly string[], watcher: (path: string) => void, callback: Packet["callback"]): void {
    const onEvent = (event: { getPath(): string }): void => watcher(event.getPath());
    for (const path of paths) this.#manager.watcherManager.registerDataWatcher(path, onEvent);
    this.send(setWatchesRequest(this.#newestZxid, [paths, [], []]), callback);
  }

  /** Does nothing while a ping is unanswered. */
  ping(): void {
    if (!this.isUp || !this.#attempt || this.#attempt.pingedAtMs !== undefined) return;
    this.#attempt.pingedAtMs = systemClock.nowMs();
    // The library's request counter would overflow in a long session.
    this.#manager.xid %= XID_LIMIT;
    this.send(new RawRequest(Opcode.ping));
  }

  /** Leaves this server for the next. */
  drop(problem: string): void {
    if (this.#attempt) this.#attempt.problem ??= problem;
    this.#manager.socket?.destroy();
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelTimer();
    this.#manager.socket?.destroy();
  }

  #scheduleAttempt(): void {
    const { servers } = this.#ensemble;
    this.#manager.setState(ManagerState.connecting);
    const server = servers[this.#nextServer++ % servers.length];
    if (this.#stopped || !server) return;
    const triedAll = this.#attemptsSinceUp > 0 && this.#attemptsSinceUp % servers.length === 0;
    this.#attemptsSinceUp++;
    this.#cancelTimer = systemClock.after(triedAll ? randomInt(MAX_RECONNECT_PAUSE_MS) : 0, () => {
      this.#attempt = { server, startedAtMs: systemClock.nowMs(), splitter: new FrameSplitter(MAX_REPLY_BYTES) };
      this.#manager.zxid = Buffer.alloc(8);
      this.#manager.zxid.writeBigInt64BE(this.#newestZxid);
      this.#connect(server);
      // This covers any login too, so a server that accepts and stays silent does not hold us.
      const limitMs = Math.min(MAX_HANDSHAKE_MS, Math.ceil(this.sessionTimeoutMs / servers.length));
      this.#cancelTimer = systemClock.after(limitMs, () => this.drop(`no answer within ${limitMs} ms`));
    });
  }

  #connect(server: Address): void {
    const { tls } = this.#ensemble;
    const socket = (tls ? connectSecurely(server, tls) : connect(server)).setNoDelay();
    this.#manager.socket = socket;
    socket.on(tls ? "secureConnect" : "connect", () => this.#manager.onSocketConnected());
    socket.on("data", (chunk: Buffer) => this.#receive(chunk));
    socket.on("drain", () => this.#manager.onSocketDrain());
    socket.on("close", () => this.#closed());
    socket.on("error", (error) => {
      const code = systemCodeOf(error);
      const tlsProblem = tls && tlsProblemOf(error);
      this.drop(tlsProblem ? `TLS failed: ${tlsProblem}` : (SOCKET_PROBLEMS[code ?? ""] ?? code ?? error.message));
    });
  }

  #closed(): void {
    this.#cancelTimer();
    // This fails the calls in flight, and connects again.
    this.#manager.onSocketClosed();
    if (this.#stopped || !this.#attempt) return;
    this.#events.down(this.#attempt.server, this.#attempt.problem ?? "it closed the connection");
  }

  #receive(chunk: Buffer): void {
    const attempt = this.#attempt;
    if (!attempt) return;
    try {
      for (const frame of attempt.splitter.push(chunk)) {
        if (this.#manager.socket?.destroyed) return;
        if (attempt.login) this.#stepLogin(attempt, attempt.login, readSaslToken(frame));
        else if (this.#manager.state === ManagerState.connecting) this.#takeHandshake(attempt, frame);
        else this.#route(attempt, frame);
      }
    } catch (error) {
      // The library reports a short frame as a RangeError.
      if (!(error instanceof DecodeError || error instanceof RangeError)) throw error;
      this.drop(NOT_ZOOKEEPER);
    }
    if (this.isUp) this.heardAtMs = systemClock.nowMs();
  }

  #takeHandshake(attempt: Attempt, frame: Buffer): void {
    const extraBytes = frame.length - HANDSHAKE_REPLY_BYTES;
    if (extraBytes < 0 || extraBytes > 1 || frame.readInt32BE() !== 0) throw new DecodeError("not a handshake");
    const { login } = this.#ensemble;
    const isExpired = frame.readInt32BE(4) <= 0;
    if (!login || isExpired) {
      this.#finishHandshake(attempt, frame);
      return;
    }
    attempt.login = { handshake: frame, steps: digestLogin(login) };
    this.#stepLogin(attempt, attempt.login, Buffer.alloc(0));
  }

  #stepLogin(attempt: Attempt, { handshake, steps }: NonNullable<Attempt["login"]>, token: Buffer | undefined): void {
    const step = token && steps.next(token);
    if (step && !step.done) {
      this.#manager.socket?.write(saslRequest(step.value).toBuffer());
    } else if (step?.value) {
      attempt.login = undefined;
      this.#finishHandshake(attempt, handshake);
    } else {
      this.drop(`it did not accept the login of ${this.#ensemble.login?.origin}`);
    }
  }

  #finishHandshake(attempt: Attempt, frame: Buffer): void {
    this.#cancelTimer();
    this.#pass(frame);
    if (!this.isUp) {
      this.#events.expired();
      return;
    }
    this.#attemptsSinceUp = 0;
    const watches = this.#manager.watcherManager;
    const requests = setWatchesRequests(this.#newestZxid, [
      watches.getDataWatcherPaths(),
      watches.getExistenceWatcherPaths(),
      watches.getChildWatcherPaths(),
    ]);
    for (const request of requests) this.send(request);
    this.#events.alive(attempt.startedAtMs);
  }

  #route(attempt: Attempt, frame: Buffer): void {
    const reader = new Reader(frame);
    const [xid, zxid, code] = [reader.int32(), reader.int64(), reader.int32()];
    if (xid === Xid.notification) {
      const path = readNotifiedPath(reader);
      for (const watcher of this.treeWatchers) watcher(path);
      this.#pass(frame);
    } else if (xid === Xid.ping) {
      const { pingedAtMs } = attempt;
      attempt.pingedAtMs = undefined;
      if (code === 0 && pingedAtMs !== undefined) this.#events.alive(pingedAtMs);
    } else {
      const packet = this.#manager.pendingQueue[0];
      if (packet?.request.header.xid !== xid) throw new DecodeError("a reply answers no request");
      // Until all watches are restored, a further reconnect must resume them from the same point.
      if (packet.request.header.type !== Opcode.setWatches && zxid > this.#newestZxid) this.#newestZxid = zxid;
      this.#answer(packet, code, frame, reader.raw(reader.remaining));
    }
  }

  #answer(packet: Packet, code: number, frame: Buffer, body: Buffer): void {
    const isMulti = packet.request.header.type === Opcode.multi;
    const error = code !== 0 ? new ReplyError(code) : isMulti ? readMultiFailure(body) : undefined;
    // NO_NODE is the one refusal that the library must see, for it then sets a watch on the znode's creation.
    if ((!error || code === Code.NO_NODE) && !(packet.request instanceof RawRequest)) {
      this.#pass(frame);
      return;
    }
    this.#manager.pendingQueue.shift();
    // The server hangs up after this refusal, so later calls must wait for the next connection.
    if (code === Code.UNIMPLEMENTED) this.drop("it does not implement a request");
    packet.callback(error, body);
  }

  /** The library gets whole frames only, as it takes quadratic time to gather one. */
  #pass(frame: Buffer): void {
    const bytes = Buffer.allocUnsafe(4 + frame.length);
    bytes.writeInt32BE(frame.length);
    frame.copy(bytes, 4);
    this.#manager.onSocketData(bytes);
  }
}
