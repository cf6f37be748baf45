import type { Stat } from "node-zookeeper-client";
import { messageOf } from "../../src/base/errors.ts";
import { holdsSecrets } from "./security.ts";
import { codeOf, type Session } from "./session.ts";
import {
  batchesOf,
  Code,
  type Exposure,
  multiReadRequest,
  multiRequest,
  type RawRequest,
  ReplyError,
  readChildren,
  readMultiRead,
  syncRequest,
  watchTreeRequest,
} from "./wire.ts";
import {
  type Conflict,
  MAX_MULTI_BYTES,
  type MultiResult,
  type Operation,
  operationBytes,
  type SessionState,
  type Watcher,
  type Znode,
  type ZooKeeper,
  ZooKeeperError,
} from "./zookeeper.ts";

/** More gains nothing, and other calls wait behind these. */
const BATCHES_IN_FLIGHT = 4;

const CONFLICTS: readonly Conflict[] = ["BAD_VERSION", "NO_NODE", "NODE_EXISTS", "NOT_EMPTY"];

const PASSING_FAULTS: readonly (number | undefined)[] = [
  Code.CONNECTION_LOSS,
  Code.OPERATION_TIMEOUT,
  Code.REQUEST_TIMEOUT,
  Code.SESSION_MOVED,
  Code.THROTTLED,
];

const LOGIN_DEMANDS: readonly (number | undefined)[] = [Code.NO_AUTH, Code.AUTH_FAILED, Code.AUTHENTICATION_REQUIRED];

/** The calls of a session, in terms of node-zookeeper-client. */
export class Adapter implements ZooKeeper {
  readonly #session: Session;
  readonly #chroot: string;
  readonly #setsAcls: boolean;
  readonly #deferredWatchers = new WeakMap<Watcher, Watcher>();
  #hasMultiRead = true;

  constructor(session: Session, chroot: string, setsAcls: boolean) {
    this.#session = session;
    this.#chroot = chroot;
    this.#setsAcls = setsAcls;
  }

  get state(): SessionState {
    return this.#session.state;
  }

  onStateChange(listener: (state: SessionState) => void): () => void {
    return this.#session.onStateChange(listener);
  }

  async get(path: string, watcher?: Watcher): Promise<Znode | undefined> {
    // Only `exists` can watch a missing znode. Sent just ahead of the read, it misses nothing and adds no round trip.
    const watching = watcher && this.#watchExistence(path, watcher);
    const reading = this.#session.call<Znode>(({ client }, settle) =>
      client.getData(this.#rooted(path), (error, data, stat) => settle(error, stat && znodeOf(data, stat))),
    );
    const [, znode] = await Promise.all([watching, unlessMissing(reading, path)]);
    return znode;
  }

  async getMany(paths: readonly string[]): Promise<(Znode | undefined)[]> {
    const batches = batchesOf(paths);
    const results: (Znode | undefined)[][] = [];
    let started = 0;
    // A reader that fails closes the generator, which stops the others.
    const readBatches = async (): Promise<void> => {
      for (const batch of batches) {
        const index = started++;
        results[index] = await this.#readBatch(batch);
      }
    };
    await Promise.all(Array.from({ length: BATCHES_IN_FLIGHT }, readBatches));
    // Twenty times as fast as `flat`.
    return ([] as (Znode | undefined)[]).concat(...results);
  }

  async watchMany(paths: readonly string[], watcher: (path: string) => void): Promise<void> {
    const onEvent = (path: string): void => this.#deferred(() => watcher(path.slice(this.#chroot.length)))();
    for (const batch of batchesOf(paths)) {
      const rooted = batch.map((path) => this.#rooted(path));
      await this.#session
        .call((link, settle) => link.watch(rooted, onEvent, settle))
        .catch((error: unknown) => Promise.reject(failureOf(error, `watch ${batch[0]}`)));
    }
  }

  async watchTrees(paths: readonly string[], watcher: (path: string) => void): Promise<boolean> {
    // The two came with the same release, and a server that lacks either hangs up on it.
    if (!this.#hasMultiRead) return false;
    const roots = paths.map((path) => this.#rooted(path));
    const onEvent = (path: string): void => {
      if (roots.some((root) => `${path}/`.startsWith(`${root}/`))) watcher(path.slice(this.#chroot.length));
    };
    const watch = (root: string): Promise<unknown> =>
      this.#session.call((link, settle) => {
        link.treeWatchers.add(onEvent);
        link.send(watchTreeRequest(root), settle);
      });
    await Promise.all(roots.map(watch)).catch((error: unknown) => Promise.reject(failureOf(error, `watch ${paths}`)));
    return true;
  }

  async children(path: string, watcher?: Watcher): Promise<string[] | undefined> {
    for (;;) {
      const listing = this.#session.call<Buffer>((link, settle) =>
        link.listChildren(this.#rooted(path), watcher && this.#deferred(watcher), settle),
      );
      const names = await unlessMissing(listing.then(readChildren), path);
      if (names || !watcher || !(await this.#watchExistence(path, watcher))) return names;
    }
  }

  async multi(operations: readonly Operation[]): Promise<MultiResult> {
    const bytes = operations.reduce((sum, operation) => sum + operationBytes(operation), 0);
    if (bytes > MAX_MULTI_BYTES) {
      throw new ZooKeeperError("refused", `A write of ${bytes} bytes is over the limit of ${MAX_MULTI_BYTES}.`);
    }
    try {
      const rooted = (path: string): string => this.#rooted(path);
      await this.#send(multiRequest(operations, rooted, (path) => this.#exposureOf(path)));
      return { ok: true };
    } catch (error) {
      const index = error instanceof ReplyError ? error.index : undefined;
      const conflict = CONFLICTS.find((name) => Code[name] === codeOf(error));
      if (conflict && index !== undefined) return { ok: false, index, conflict };
      throw failureOf(error, `write ${operations[index ?? -1]?.path ?? "a batch"}`);
    }
  }

  async sync(): Promise<void> {
    try {
      await this.#send(syncRequest());
    } catch (error) {
      throw failureOf(error, "sync");
    }
  }

  close(): Promise<void> {
    return this.#session.close();
  }

  abandon(): void {
    this.#session.abandon("The ZooKeeper session was given up");
  }

  async #readBatch(paths: readonly string[]): Promise<(Znode | undefined)[]> {
    if (this.#hasMultiRead) {
      try {
        return readMultiRead(await this.#send(multiReadRequest(paths.map((path) => this.#rooted(path)))));
      } catch (error) {
        if (codeOf(error) === Code.UNIMPLEMENTED) this.#hasMultiRead = false;
        // A server before 3.6 refuses the first batch and hangs up on the rest, so all of them are read again.
        const index = error instanceof ReplyError ? error.index : undefined;
        if (this.#hasMultiRead) throw failureOf(error, `read ${paths[index ?? 0]}`);
      }
    }
    return Promise.all(paths.map((path) => this.get(path)));
  }

  /** Says whether the znode exists. */
  async #watchExistence(path: string, watcher: Watcher): Promise<boolean> {
    const stat = this.#session.call<Stat | null>(({ client }, settle) =>
      client.exists(this.#rooted(path), this.#deferred(watcher), settle),
    );
    return Boolean(await unlessMissing(stat, path));
  }

  /** A watcher runs only after the caller has had the result of the read that set it, though both come in one packet. */
  #deferred(watcher: Watcher): Watcher {
    const deferred =
      this.#deferredWatchers.get(watcher) ?? ((): void => void setImmediate(() => this.state !== "ended" && watcher()));
    this.#deferredWatchers.set(watcher, deferred);
    return deferred;
  }

  #send(request: RawRequest): Promise<Buffer> {
    return this.#session.call((link, settle) => link.send(request, settle));
  }

  /** As Kafka has it. Old consumers write under /consumers, so that stays open. */
  #exposureOf(path: string): Exposure {
    if (!this.#setsAcls || path === "/consumers") return "open";
    return holdsSecrets(path) ? "secret" : "readable";
  }

  #rooted(path: string): string {
    return path === "/" ? this.#chroot || "/" : this.#chroot + path;
  }
}

async function unlessMissing<T>(reading: Promise<T>, path: string): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (codeOf(error) === Code.NO_NODE) return undefined;
    throw failureOf(error, `read ${path}`);
  }
}

function failureOf(error: unknown, action: string): ZooKeeperError {
  if (error instanceof ZooKeeperError) return error;
  const code = codeOf(error);
  if (code === Code.SESSION_EXPIRED) return new ZooKeeperError("expired", "The ZooKeeper session has expired.");
  if (PASSING_FAULTS.includes(code)) {
    const cause = code === Code.CONNECTION_LOSS ? "the connection was lost" : messageOf(error);
    return new ZooKeeperError("unreachable", `ZooKeeper did not answer a request to ${action}: ${cause}.`);
  }
  const cause = LOGIN_DEMANDS.includes(code)
    ? `it demands a login with more rights (${messageOf(error)})`
    : messageOf(error);
  return new ZooKeeperError("refused", `ZooKeeper refused to ${action}: ${cause}.`);
}

function znodeOf(data: Buffer | undefined, stat: Stat): Znode {
  return {
    data: data ?? Buffer.alloc(0),
    version: stat.version,
    createdZxid: stat.czxid.readBigInt64BE(),
    modifiedZxid: stat.mzxid.readBigInt64BE(),
    createdMs: Number(stat.ctime.readBigInt64BE()),
    modifiedMs: Number(stat.mtime.readBigInt64BE()),
    ephemeral: stat.ephemeralOwner.readBigInt64BE() !== 0n,
    sessionId: stat.ephemeralOwner.readBigInt64BE(),
    childCount: stat.numChildren,
  };
}
