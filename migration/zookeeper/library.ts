// The private parts of node-zookeeper-client that the adapter relies on. They are why its version is pinned.

import type { Socket } from "node:net";
import library, { type Client } from "node-zookeeper-client";

export interface Request {
  /** The library numbers a request as it sends it. */
  readonly header: { readonly type: number; xid: number };
  toBuffer(): Buffer;
}

export interface Packet {
  readonly request: Request;
  callback(error: unknown, body?: Buffer): void;
}

export const ManagerState = { connecting: 1, connected: 2 } as const;

export interface ConnectionManager {
  readonly state: number;
  socket: Socket | undefined;
  xid: number;
  /** The newest change seen. A server that is behind it refuses the session, and watches resume from it. */
  zxid: Buffer;
  /** Sent, in the order in which replies will come. */
  readonly pendingQueue: Packet[];
  readonly watcherManager: {
    isEmpty(): boolean;
    registerChildWatcher(path: string, watcher: () => void): void;
    registerDataWatcher(path: string, watcher: (event: { getPath(): string }) => void): void;
    getDataWatcherPaths(): string[];
    getExistenceWatcherPaths(): string[];
    getChildWatcherPaths(): string[];
  };
  /** Writes at once while connected. Otherwise it holds the request without limit, so it is not called then. */
  queue(request: Request, callback?: Packet["callback"]): void;
  setState(state: number): void;
  connect(): void;
  /** Sends the handshake. */
  onSocketConnected(): void;
  onSocketDrain(): void;
  onSocketData(bytes: Buffer): void;
  onSocketClosed(): void;
  onSocketTimeout(): void;
}

/** The client gets neither the servers nor the chroot, because it misreads IPv6 addresses. */
export function createClient(sessionTimeoutMs: number): { client: Client; manager: ConnectionManager } {
  // A retry after a lost reply would apply a write twice.
  const client = library.createClient("unused", { sessionTimeout: sessionTimeoutMs, retries: 0 });
  return { client, manager: (client as Client & { connectionManager: ConnectionManager }).connectionManager };
}
