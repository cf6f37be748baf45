import { basename, dirname } from "node:path/posix";
import {
  ANY_VERSION,
  type Conflict,
  type MultiResult,
  type Operation,
  type Watcher,
  type Znode,
} from "../../migration/zookeeper/zookeeper.ts";

interface Node extends Omit<Znode, "childCount" | "ephemeral"> {
  readonly children: readonly string[];
  /** Numbers sequential children. */
  readonly childrenCreated: number;
}

/** ZooKeeper's data, versions and watches, as its leader has them. Nodes are replaced, never changed. */
export class ZnodeTree {
  /** Called after each transaction, with the paths that it wrote. */
  onCommit: (paths: string[], sessionId: bigint) => void = () => {};
  /** They hear of every znode that is written. */
  readonly treeWatchers = new Set<(path: string) => void>();
  readonly #nodes = new Map<string, Node>();
  /** By `data:PATH` or `children:PATH`. */
  readonly #watches = new Map<string, Set<Watcher>>();
  #zxid = 0n;

  constructor(readonly wallMs: () => number) {
    this.#nodes.set("/", this.#newNode(undefined, 0n));
  }

  get(path: string, watcher?: Watcher): Znode | undefined {
    this.#watch(`data:${path}`, watcher);
    const node = this.#nodes.get(path);
    return node && { ephemeral: node.sessionId !== 0n, childCount: node.children.length, ...node };
  }

  children(path: string, watcher?: Watcher) {
    const node = this.#nodes.get(path);
    this.#watch(`${node ? "children" : "data"}:${path}`, watcher);
    return node && [...node.children];
  }

  multi(operations: readonly Operation[], sessionId = 0n): MultiResult {
    const changes = new Map<string, Node | undefined>();
    const events: string[] = [];
    this.#zxid++;
    for (const [index, operation] of operations.entries()) {
      const conflict = this.#stage(operation, sessionId, changes, events);
      if (conflict) return { ok: false, index, conflict };
    }
    for (const [path, node] of changes) {
      if (node) this.#nodes.set(path, node);
      else this.#nodes.delete(path);
    }
    for (const event of events) {
      const watchers = this.#watches.get(event) ?? [];
      this.#watches.delete(event);
      for (const watcher of watchers) watcher();
    }
    const written = events.filter((event) => event.startsWith("data:")).map((event) => event.slice("data:".length));
    for (const watcher of this.treeWatchers) for (const path of written) watcher(path);
    if (written.length > 0) this.onCommit(written, sessionId);
    return { ok: true };
  }

  endSession(sessionId: bigint) {
    const owned = [...this.#nodes].filter(([, node]) => node.sessionId === sessionId);
    this.multi(owned.map(([path]) => ({ type: "delete", path, version: ANY_VERSION })));
  }

  #stage(
    operation: Operation,
    sessionId: bigint,
    changes: Map<string, Node | undefined>,
    events: string[],
  ): Conflict | undefined {
    const read = (path: string) => (changes.has(path) ? changes.get(path) : this.#nodes.get(path));
    const parentPath = dirname(operation.path);
    const parent = read(parentPath);
    if (!parent) return "NO_NODE";
    if (operation.type === "create") {
      const { data, mode } = operation;
      const path = operation.path + (mode === "sequential" ? String(parent.childrenCreated).padStart(10, "0") : "");
      if (read(path)) return "NODE_EXISTS";
      changes.set(path, this.#newNode(data, mode === "ephemeral" ? sessionId : 0n));
      const children = [...parent.children, basename(path)];
      changes.set(parentPath, { ...parent, children, childrenCreated: parent.childrenCreated + 1 });
      events.push(`data:${path}`, `children:${parentPath}`);
      return undefined;
    }
    const { path, version } = operation;
    const node = read(path);
    if (!node) return "NO_NODE";
    if (version !== ANY_VERSION && version !== node.version) return "BAD_VERSION";
    if (operation.type === "set") {
      const stamp = { modifiedZxid: this.#zxid, modifiedMs: this.wallMs() };
      changes.set(path, { ...node, ...stamp, data: operation.data, version: node.version + 1 });
      events.push(`data:${path}`);
    } else if (operation.type === "delete") {
      if (node.children.length > 0) return "NOT_EMPTY";
      changes.set(path, undefined);
      changes.set(parentPath, { ...parent, children: parent.children.filter((name) => name !== basename(path)) });
      events.push(`data:${path}`, `children:${path}`, `children:${parentPath}`);
    }
    return undefined;
  }

  #newNode(data: Buffer | undefined, sessionId: bigint): Node {
    const [zxid, nowMs] = [this.#zxid, this.wallMs()];
    const stamps = { createdZxid: zxid, modifiedZxid: zxid, createdMs: nowMs, modifiedMs: nowMs };
    return { ...stamps, data: data ?? Buffer.alloc(0), version: 0, sessionId, children: [], childrenCreated: 0 };
  }

  #watch(event: string, watcher: Watcher | undefined) {
    if (watcher) this.#watches.set(event, (this.#watches.get(event) ?? new Set<Watcher>()).add(watcher));
  }
}
