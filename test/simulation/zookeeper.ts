import {
  type Operation,
  type SessionState,
  type Watcher,
  type ZooKeeper,
  ZooKeeperError,
} from "../../migration/zookeeper/zookeeper.ts";
import { type Process, START_WALL_MS } from "./process.ts";
import type { World } from "./world.ts";
import { ZnodeTree } from "./znode-tree.ts";

export const ZOOKEEPER_HOST = "zookeeper";
const SESSION_TIMEOUT_MS = 6000;
const PING_EVERY_MS = SESSION_TIMEOUT_MS / 6;

/** An ensemble that acts as one server, so no read is stale. */
export class ModelZooKeeper {
  readonly tree: ZnodeTree;
  /** Those that have not expired, with when each was last heard. */
  readonly sessions = new Map<ModelSession, number>();
  /** Called once, as the next multi is sent. Only Pontoon sends those. */
  onNextWrite: ((process: Process) => void) | undefined;
  #lastSessionId = 0n;

  constructor(readonly world: World) {
    const { timeline } = world;
    this.tree = new ZnodeTree(() => START_WALL_MS + timeline.nowMs);
    world.repeat(1000, () => {
      for (const [session, heardAtMs] of this.sessions) {
        if (timeline.nowMs - heardAtMs > SESSION_TIMEOUT_MS) this.expire(session);
      }
    });
  }

  async open(process: Process) {
    const session = new ModelSession(this, process, ++this.#lastSessionId);
    this.sessions.set(session, this.world.timeline.nowMs);
    await session.sync().catch((error) => {
      session.abandon();
      throw error;
    });
    return session;
  }

  expire(session: ModelSession) {
    if (this.sessions.delete(session)) this.tree.endSession(session.id);
  }

  /** Every connection breaks, and every session gets a new lease. */
  restart() {
    for (const session of this.sessions.keys()) {
      this.sessions.set(session, this.world.timeline.nowMs);
      session.breakConnection();
    }
  }
}

/** A client with the timing of the production session, and the server's end of its connection. */
export class ModelSession implements ZooKeeper {
  readonly #listeners = new Set<(state: SessionState) => void>();
  readonly #calls = new Set<(error: Error) => void>();
  readonly #relays = new WeakMap<Watcher, Watcher>();
  /** Watches that have fired at the server. They are sent again on each new connection until they arrive. */
  readonly #fired = new Set<Watcher>();
  #connection;
  /** The server serves only the latest connection that it has seen. */
  #latestServed = 0;
  #trustedUntilMs = 0;
  #heardAtMs: number;
  #announced: SessionState = "disconnected";
  #hasEnded = false;

  constructor(
    readonly server: ModelZooKeeper,
    readonly process: Process,
    readonly id: bigint,
  ) {
    this.#connection = this.#connect(1);
    this.#heardAtMs = process.clock.nowMs();
    process.clock.after(PING_EVERY_MS, () => this.#ping());
  }

  get state(): SessionState {
    if (this.#hasEnded) return "ended";
    return this.process.clock.nowMs() < this.#trustedUntilMs ? "connected" : "disconnected";
  }

  get packedBytes() {
    return this.server.world.packedBytes;
  }

  onStateChange(listener: (state: SessionState) => void) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  get(path: string, watcher?: Watcher) {
    return this.atServer((tree) => tree.get(path, this.relayed(watcher)));
  }

  /** In two parts, since they are not read at one instant. */
  async getMany(paths: readonly string[]) {
    const cut = this.server.world.random.below(paths.length);
    const parts = [paths.slice(0, cut), paths.slice(cut)].filter(({ length }) => length > 0);
    return (await Promise.all(parts.map((part) => this.atServer((tree) => part.map((path) => tree.get(path)))))).flat();
  }

  async watchMany(paths: readonly string[], watcher: (path: string) => void) {
    await Promise.all(paths.map((path) => this.get(path, () => watcher(path))));
  }

  /** It is lost with its connection. One time in four, the server is too old to have such watches. */
  async watchTrees(paths: readonly string[], watcher: (path: string) => void) {
    if (this.server.world.random.below(4) === 0) return false;
    const connection = this.#connection;
    const { tree, sessions } = this.server;
    const notify = (path: string) => {
      if (!sessions.has(this)) tree.treeWatchers.delete(notify);
      else if (paths.some((root) => `${path}/`.startsWith(`${root}/`))) connection.toClient(() => watcher(path));
    };
    await this.atServer(() => tree.treeWatchers.add(notify));
    return true;
  }

  children(path: string, watcher?: Watcher) {
    return this.atServer((tree) => tree.children(path, this.relayed(watcher)));
  }

  multi(operations: readonly Operation[]) {
    const { onNextWrite } = this.server;
    this.server.onNextWrite = undefined;
    onNextWrite?.(this.process);
    return this.atServer((tree) => tree.multi(operations, this.id));
  }

  sync() {
    return this.atServer(() => {});
  }

  async close() {
    await this.atServer(() => this.server.expire(this)).catch(() => {});
    this.abandon();
  }

  abandon() {
    this.#hasEnded = true;
    this.#failCalls(new ZooKeeperError("expired", "The ZooKeeper session has ended."));
  }

  /** One request. The models of Kafka also use it to take several steps as one. */
  atServer<T>(action: (tree: ZnodeTree) => T) {
    return new Promise<T>((resolve, reject) => {
      if (this.#hasEnded) return reject(new ZooKeeperError("expired", "The ZooKeeper session has ended."));
      const sentAtMs = this.process.clock.nowMs();
      const connection = this.#connection;
      const onReply = (result: T) => {
        this.#calls.delete(reject);
        this.#heardAtMs = this.process.clock.nowMs();
        this.#trustedUntilMs = sentAtMs + SESSION_TIMEOUT_MS / 3;
        this.#announce();
        resolve(result);
      };
      this.#calls.add(reject);
      if (this.process.isAlive) connection.up(() => this.#serve(connection, action, onReply));
    });
  }

  /** The watcher to give the tree. */
  relayed(watcher: Watcher | undefined) {
    if (!watcher) return undefined;
    if (!this.#relays.has(watcher)) this.#relays.set(watcher, () => this.#notify(watcher));
    return this.#relays.get(watcher);
  }

  breakConnection(connection = this.#connection) {
    connection.toClient(() => this.#reconnect());
    connection.isBroken = true;
  }

  #serve<T>(connection, action: (tree: ZnodeTree) => T, onReply: (result: T) => void) {
    const { sessions, tree, world } = this.server;
    if (world.network.drops()) this.breakConnection(connection);
    if (connection.isBroken || connection.number < this.#latestServed) return;
    if (!sessions.has(this)) return connection.toClient(() => this.abandon());
    sessions.set(this, world.timeline.nowMs);
    if (connection.number > this.#latestServed) for (const watcher of [...this.#fired]) this.#notify(watcher);
    this.#latestServed = connection.number;
    const result = action(tree);
    if (world.network.drops()) this.breakConnection(connection);
    connection.toClient(() => onReply(result));
  }

  #notify(watcher: Watcher) {
    if (!this.server.sessions.has(this)) return;
    this.#fired.add(watcher);
    this.#connection.toClient(() => {
      this.#fired.delete(watcher);
      watcher();
    });
  }

  #connect(number: number) {
    const { network } = this.server.world;
    const down = network.pipe(ZOOKEEPER_HOST, this.process.host);
    const connection = {
      number,
      isBroken: false,
      up: network.pipe(this.process.host, ZOOKEEPER_HOST),
      toClient: (action: () => void) => {
        if (connection.isBroken) return;
        down(() => this.process.run(() => !this.#hasEnded && this.#connection === connection && action()));
      },
    };
    return connection;
  }

  #reconnect() {
    this.#connection = this.#connect(this.#connection.number + 1);
    this.#trustedUntilMs = 0;
    this.#failCalls(new ZooKeeperError("unreachable", "The connection was lost."));
    this.sync().catch(() => {});
  }

  #ping() {
    if (this.#hasEnded) return;
    const silentMs = this.process.clock.nowMs() - this.#heardAtMs;
    this.process.clock.after(PING_EVERY_MS, () => this.#ping());
    this.#announce();
    if (silentMs > SESSION_TIMEOUT_MS * 2) this.abandon();
    else if (silentMs > (SESSION_TIMEOUT_MS * 2) / 3) this.#reconnect();
    else this.sync().catch(() => {});
  }

  #failCalls(error: ZooKeeperError) {
    for (const reject of this.#calls) reject(error);
    this.#calls.clear();
    this.#announce();
  }

  #announce() {
    const { state } = this;
    if (state === this.#announced) return;
    this.#announced = state;
    for (const listener of [...this.#listeners]) if (this.#announced === state) listener(state);
  }
}

/** For a `catch`: a call that ZooKeeper did not answer gives undefined. */
export function unlessLost(error: unknown) {
  if (error instanceof ZooKeeperError) return undefined;
  throw error;
}
