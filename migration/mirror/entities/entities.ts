// The comparison of entities. Import, adoption and `migrate verify` differ only in what they do with its mismatches.
import type { Image } from "../../../src/metadata/image.ts";
import type { Step } from "../../../src/metadata/replay.ts";
import { MalformedZnode } from "../../zookeeper/json.ts";
import type { Passwords } from "../../zookeeper/passwords.ts";
import type { Znode, ZooKeeper } from "../../zookeeper/zookeeper.ts";
import { differingKeys } from "../configs.ts";
import { runsOf } from "../read-topics.ts";
import { acls } from "./acls.ts";
import { brokerConfigs } from "./broker-configs.ts";
import { clients } from "./clients.ts";
import { type Changes, changesTo, type EntityKind, type Entries, NO_ENTRIES } from "./kind.ts";
import { tokens } from "./tokens.ts";

const ENTITIES_AT_ONCE = 500;

/** Keys by path. */
export type OwedKeys = ReadonlyMap<string, ReadonlySet<string>>;

export interface EntityView {
  readonly path: string;
  readonly kind: EntityKind;
  readonly znode: Znode | undefined;
}

export interface EntityMismatch {
  readonly logged: Entries;
  /** What would make the log equal ZooKeeper. */
  readonly changes: Changes;
}

export class Entities {
  readonly #kinds: readonly EntityKind[];

  constructor(passwords: Passwords) {
    this.#kinds = [brokerConfigs(passwords), clients, acls, tokens];
  }

  /** Every path that either store knows. */
  async allPaths(zookeeper: ZooKeeper, image: Image): Promise<Set<string>> {
    const stored = await Promise.all(this.#kinds.map((kind) => kind.pathsInZooKeeper(zookeeper)));
    return new Set([...stored.flat(), ...this.#kinds.flatMap((kind) => [...kind.pathsInLog(image)])]);
  }

  /** Undefined for a path that is no entity's. */
  kindAt(path: string): EntityKind | undefined {
    return this.#kinds.find(({ roots }) => roots.some((root) => path.startsWith(`${root}/`)));
  }

  async read(zookeeper: ZooKeeper, paths: readonly string[]): Promise<EntityView[]> {
    const znodes = await zookeeper.getMany(paths);
    return paths.flatMap((path, at) => {
      const kind = this.kindAt(path);
      return kind ? [{ path, kind, znode: znodes[at] }] : [];
    });
  }

  /** What these batches have to bring to ZooKeeper. */
  owedBy(steps: readonly Step[]): OwedKeys {
    const owed = new Map<string, Set<string>>();
    for (const { delta, adopted } of steps) {
      if (adopted) continue;
      for (const kind of this.#kinds) {
        for (const [path, key] of kind.touchedBy(delta)) {
          owed.set(path, (owed.get(path) ?? new Set<string>()).add(key));
        }
      }
    }
    return owed;
  }
}

export function entitySlicesOf(paths: Iterable<string>): Iterable<string[]> {
  return runsOf(paths, () => 1, ENTITIES_AT_ONCE);
}

/** Owed keys are left out, since for them the log wins. */
export function compareEntity(
  image: Image,
  { path, kind, znode }: EntityView,
  owedKeys?: ReadonlySet<string>,
): EntityMismatch | MalformedZnode {
  try {
    const stored = znode ? kind.stored(path, znode) : NO_ENTRIES;
    const logged = kind.logged(path, image);
    const keys = differingKeys(stored, logged).filter((key) => !owedKeys?.has(key));
    return { logged, changes: changesTo(stored, keys) };
  } catch (error) {
    if (!(error instanceof MalformedZnode)) throw error;
    // Without a znode it is the path that is malformed, and then the log has nothing there either.
    return znode ? error : { logged: NO_ENTRIES, changes: NO_ENTRIES };
  }
}
