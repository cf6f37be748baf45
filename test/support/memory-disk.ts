import { dirname } from "node:path";
import type { Random } from "../../src/base/random.ts";
import type { LogDisk } from "../../src/storage/data/log-disk.ts";
import type { DiskFile } from "../../src/storage/disk.ts";

/** A write this short lies within one sector, and is never torn. */
const ATOMIC_BYTES = 16;

type Change = { readonly position: number; readonly bytes: Buffer } | { readonly sizeBytes: number };

interface Inode {
  content: Buffer;
  durable: Buffer;
  unsynced: Change[];
}

/** Names set, or removed, all at once. */
type Relink = readonly (readonly [path: string, inode: Inode | undefined])[];

export class DiskStopped extends Error {}

/** A disk that keeps only what it promised. At a power cut each unsynced change is kept, lost or torn, in any mix. */
export class MemoryDisk implements LogDisk {
  #names = new Map<string, Inode>();
  readonly #durableNames = new Map<string, Inode>();
  #relinks: Relink[] = [];
  /** Making, moving and removing one is durable at once. */
  readonly #directories = new Set<string>();
  #changesLeft = Infinity;
  readonly #later: (action: () => void) => void;

  /** `later` decides when a background sync ends. */
  constructor(later: (action: () => void) => void) {
    this.#later = later;
  }

  get hasStopped() {
    return this.#changesLeft < 0;
  }

  /** After this many more changes and syncs, each one throws DiskStopped, until `restart`. */
  stopAfter(changes: number) {
    this.#changesLeft = changes;
  }

  /** Without `random` only the process has died, and what it wrote is still in the page cache. */
  restart(random?: Random) {
    this.#changesLeft = Infinity;
    if (!random) return;
    for (const relink of this.#relinks.splice(0)) if (random.below(2)) applyRelink(this.#durableNames, relink);
    this.#names = new Map(this.#durableNames);
    for (const inode of this.#names.values()) {
      const losesAll = random.below(2) === 0;
      for (const change of inode.unsynced.splice(0)) {
        if (!losesAll && random.below(4)) inode.durable = applyChange(inode.durable, tear(change, random));
      }
      inode.content = inode.durable;
    }
  }

  open(path: string, mode: "read" | "write"): DiskFile {
    if (!this.#names.has(path) && mode === "write") {
      this.#relink([[path, { content: Buffer.alloc(0), durable: Buffer.alloc(0), unsynced: [] }]]);
    }
    const inode = this.#names.get(path);
    if (!inode) throw new Error(`No such file: ${path}`);
    const change = (made: Change) => {
      this.#spend();
      inode.content = applyChange(inode.content, made);
      inode.unsynced.push(made);
    };
    const sync = (content: Buffer, last: Change | undefined) => {
      const count = last ? inode.unsynced.indexOf(last) + 1 : 0;
      if (inode.unsynced.splice(0, count).length > 0) inode.durable = content;
    };
    return {
      size: () => inode.content.length,
      read: (position, length) => Buffer.from(inode.content.subarray(position, position + length)),
      write: (position, bytes) => change({ position, bytes: Buffer.from(bytes) }),
      truncate: (sizeBytes) => change({ sizeBytes }),
      sync: () => {
        this.#spend();
        sync(inode.content, inode.unsynced.at(-1));
      },
      syncInBackground: (done) => {
        const [content, last] = [inode.content, inode.unsynced.at(-1)];
        this.#later(() => {
          sync(content, last);
          done(null);
        });
      },
      close: () => {},
    };
  }

  exists(path: string) {
    return this.#names.has(path) || this.#directories.has(path);
  }

  list(directory: string) {
    return namesIn(directory, this.#names.keys());
  }

  listDirectories(directory: string) {
    return namesIn(directory, this.#directories);
  }

  makeDirectory(path: string) {
    for (let at = path; at !== dirname(at); at = dirname(at)) this.#directories.add(at);
  }

  /** Files do not age here. */
  stat(path: string) {
    return { sizeBytes: this.open(path, "read").size(), modifiedMs: 0 };
  }

  setModified() {}

  async removeInBackground(path: string) {
    this.#moveTree(path, undefined);
  }

  rename(from: string, to: string) {
    if (this.#directories.has(from)) return this.#moveTree(from, to);
    this.#relink([
      [to, this.#names.get(from)],
      [from, undefined],
    ]);
  }

  remove(path: string) {
    this.#relink([[path, undefined]]);
  }

  syncDirectory(directory: string) {
    this.#spend();
    const isHere = (relink: Relink) => relink.some(([path]) => dirname(path) === directory);
    for (const relink of this.#relinks.filter(isHere)) applyRelink(this.#durableNames, relink);
    this.#relinks = this.#relinks.filter((relink) => !isHere(relink));
  }

  /** What a power cut could not take from the file. */
  durableContent(path: string) {
    return this.#durableNames.get(path)?.durable;
  }

  /** What a running process would read. */
  content(path: string) {
    return this.#names.get(path)?.content;
  }

  #moveTree(from: string, to: string | undefined) {
    const isInside = (path: string) => path === from || path.startsWith(`${from}/`);
    const moved = (path: string) => (!isInside(path) ? [path] : to ? [to + path.slice(from.length)] : []);
    for (const path of [...this.#directories].filter(isInside)) {
      this.#directories.delete(path);
      for (const next of moved(path)) this.#directories.add(next);
    }
    for (const names of [this.#names, this.#durableNames]) {
      for (const [path, inode] of [...names].filter(([path]) => isInside(path))) {
        names.delete(path);
        for (const next of moved(path)) names.set(next, inode);
      }
    }
    this.#relinks = this.#relinks.map((relink) =>
      relink.flatMap(([path, inode]) => moved(path).map((next) => [next, inode] as const)),
    );
  }

  #relink(relink: Relink) {
    this.#spend();
    applyRelink(this.#names, relink);
    this.#relinks.push(relink);
  }

  #spend() {
    if (--this.#changesLeft < 0) throw new DiskStopped();
  }
}

function namesIn(directory: string, paths: Iterable<string>) {
  const prefix = `${directory}/`;
  const names: string[] = [];
  for (const path of paths)
    if (path.startsWith(prefix) && !path.includes("/", prefix.length)) names.push(path.slice(prefix.length));
  return names;
}

function applyRelink(names: Map<string, Inode>, relink: Relink) {
  for (const [path, inode] of relink) {
    if (inode) names.set(path, inode);
    else names.delete(path);
  }
}

function applyChange(content: Buffer, change: Change) {
  const isWrite = "bytes" in change;
  const changed = Buffer.alloc(
    isWrite ? Math.max(content.length, change.position + change.bytes.length) : change.sizeBytes,
  );
  content.copy(changed);
  if (isWrite) change.bytes.copy(changed, change.position);
  return changed;
}

function tear(change: Change, random: Random): Change {
  if (!("bytes" in change) || change.bytes.length <= ATOMIC_BYTES || random.below(3)) return change;
  const cut = random.below(change.bytes.length);
  if (random.below(2)) return { position: change.position, bytes: change.bytes.subarray(0, cut) };
  return { position: change.position + cut, bytes: change.bytes.subarray(cut) };
}
