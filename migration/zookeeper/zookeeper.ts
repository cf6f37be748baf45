// What the bridge sees of ZooKeeper. Paths are relative to the chroot.

export interface Znode {
  /** Empty for a znode without data. */
  readonly data: Buffer;
  readonly version: number;
  readonly createdZxid: bigint;
  readonly modifiedZxid: bigint;
  readonly createdMs: number;
  readonly modifiedMs: number;
  readonly ephemeral: boolean;
  /** Of an ephemeral znode's owner, and otherwise 0. */
  readonly sessionId: bigint;
  readonly childCount: number;
}

export const ANY_VERSION = -1;

export type Operation =
  | { readonly type: "check"; readonly path: string; readonly version: number }
  | { readonly type: "set"; readonly path: string; readonly data: Buffer; readonly version: number }
  | { readonly type: "delete"; readonly path: string; readonly version: number }
  | {
      readonly type: "create";
      readonly path: string;
      /** Without it the znode has no data, as Kafka's parent znodes have none. */
      readonly data?: Buffer;
      readonly mode?: "ephemeral" | "sequential";
    };

export type Conflict = "BAD_VERSION" | "NO_NODE" | "NODE_EXISTS" | "NOT_EMPTY";

/** A multi that met a conflict changed nothing. `index` is that of the operation at fault. */
export type MultiResult =
  { readonly ok: true } | { readonly ok: false; readonly index: number; readonly conflict: Conflict };

/** The server drops the connection at 1 MiB. A larger multi is refused before it is sent. */
export const MAX_MULTI_BYTES = 900_000;

/** An upper bound on what the operation adds to a multi, the chroot included. */
export function operationBytes(operation: Operation): number {
  const dataBytes = "data" in operation ? (operation.data?.length ?? 0) : 0;
  return 64 + MAX_CHROOT_BYTES + Buffer.byteLength(operation.path) + dataBytes;
}

export const MAX_CHROOT_BYTES = 192;

/** Every failed call rejects with this. After `unreachable` or `expired`, a write may or may not have been applied. */
export class ZooKeeperError extends Error {
  override readonly name = "ZooKeeperError";
  readonly reason: "unreachable" | "expired" | "refused";

  constructor(reason: ZooKeeperError["reason"], message: string) {
    super(message);
    this.reason = reason;
  }
}

/** Fires at most once, and survives a reconnect. Giving one function twice for a path sets one watch. */
export type Watcher = () => void;

/** `ended` is final: the session expired or was given up, and every later call is rejected. */
export type SessionState = "connected" | "disconnected" | "ended";

/** One session. Every call has a deadline. */
export interface ZooKeeper {
  /** Turns `disconnected` at the latest a third of the session timeout after the server was last heard. */
  readonly state: SessionState;
  /** How full a multi is packed, if less than `MAX_MULTI_BYTES`. With it, a small cluster's pushes take several. */
  readonly packedBytes?: number;
  /** Returns the way to stop listening. */
  onStateChange(listener: (state: SessionState) => void): () => void;
  /** Undefined if there is no such znode. The watcher fires when it is created, changed or deleted. */
  get(path: string, watcher?: Watcher): Promise<Znode | undefined>;
  /** As many as wanted, in order. They are not read at one instant. */
  getMany(paths: readonly string[]): Promise<(Znode | undefined)[]>;
  /** Once this resolves, the watcher hears of each znode's next change or deletion. It may hear of an earlier one. */
  watchMany(paths: readonly string[], watcher: (path: string) => void): Promise<void>;
  /**
   * The watcher hears of every creation, change and deletion at or below these paths, before any later reply arrives.
   * That ends, without a word, at the next change of `state`. False if the server is older than 3.6.
   */
  watchTrees(paths: readonly string[], watcher: (path: string) => void): Promise<boolean>;
  /** Undefined if there is no such znode; the watcher then fires on its creation. */
  children(path: string, watcher?: Watcher): Promise<string[] | undefined>;
  /** All or nothing. */
  multi(operations: readonly Operation[]): Promise<MultiResult>;
  /** Later reads see every write that the ensemble had committed by now. */
  sync(): Promise<void>;
  /** Ends the session, and its ephemeral znodes with it. */
  close(): Promise<void>;
  /** Drops the connection but leaves the session to time out, so its ephemeral znodes last until then. */
  abandon(): void;
}

/** Opens a new session, or rejects with an OperatorError that says why it could not. */
export type OpenZooKeeper = () => Promise<ZooKeeper>;
