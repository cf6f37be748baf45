// The writes that bring owed entries to ZooKeeper. Each merges with what was read, and is a compare-and-set on it.
import type { Random } from "../../../src/base/random.ts";
import type { Image } from "../../../src/metadata/image.ts";
import type { Operation, ZooKeeper } from "../../zookeeper/zookeeper.ts";
import { type Group, put } from "../claim.ts";
import type { EntityView, OwedKeys } from "./entities.ts";
import { changesTo } from "./kind.ts";

export async function planEntities(
  zookeeper: ZooKeeper,
  views: readonly EntityView[],
  { target, owed, random }: { readonly target: Image; readonly owed: OwedKeys; readonly random: Random },
): Promise<Group[]> {
  // A user's znode is the ancestor of its clients', so it must be planned first.
  const sorted = views.toSorted((a, b) => a.path.length - b.path.length);
  const groups = sorted.flatMap(({ path, kind, znode }): Group[] => {
    const changes = changesTo(kind.logged(path, target), owed.get(path) ?? []);
    // One that has children cannot go.
    const data = kind.merge(path, znode?.data, changes, random) ?? (znode?.childCount ? Buffer.alloc(0) : undefined);
    if (!data) return znode ? [[{ type: "delete", path, version: znode.version }, kind.noticeOf(path)]] : [];
    const unchanged = kind.merge(path, znode?.data, new Map(), random);
    return unchanged?.equals(data) ? [] : [[put(path, data, znode), kind.noticeOf(path)]];
  });
  return withAncestors(zookeeper, groups);
}

/** A cluster has the folders for ACLs and tokens only if its brokers have used them. */
async function withAncestors(zookeeper: ZooKeeper, groups: readonly Group[]): Promise<Group[]> {
  const created = groups.flat().filter(({ type }) => type === "create");
  const ancestors = [...new Set(created.flatMap(({ path }) => ancestorsOf(path)))];
  const znodes = await zookeeper.getMany(ancestors);
  const missing = new Set(ancestors.filter((_, at) => !znodes[at]));
  return groups.map((group) =>
    group.flatMap((operation): Operation[] => {
      if (operation.type !== "create") return [operation];
      const folders = ancestorsOf(operation.path).filter((path) => missing.delete(path));
      missing.delete(operation.path);
      return [...folders.map((path) => ({ type: "create", path }) as const), operation];
    }),
  );
}

/** From the top down. */
function ancestorsOf(path: string): string[] {
  const names = path.split("/");
  return names.slice(2).map((_, depth) => names.slice(0, depth + 2).join("/"));
}
