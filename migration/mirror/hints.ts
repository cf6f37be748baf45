// Watches that say where ZooKeeper may have changed. They are only hints: the comparison is the truth.
import { Wakeup } from "../../src/base/concurrency.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeConfigChange, MalformedZnode } from "../zookeeper/znodes.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import { removalOf } from "./removals.ts";
import type { Tenure } from "./tenure.ts";

export interface HintSink {
  topics(names: Iterable<string>): void;
  entity(entityPath: string): void;
}

/** Resolves once the watches are set. They last as long as the tenure. */
export async function watchForHints(tenure: Tenure, sink: HintSink): Promise<void> {
  const { ledger } = tenure.leadership;
  let noticesSeen: ReadonlySet<string> | undefined;
  await Promise.all([
    watchChildren(tenure, Paths.topics, (names) => {
      const image = ledger.working;
      const unknown = names.filter((name) => !image.topics.has(name));
      sink.topics(unknown.filter((name) => !removalOf(image, name)));
      if (names.length - unknown.length === image.topics.size) return;
      const listed = new Set(names);
      sink.topics([...image.topics.keys()].filter((name) => !listed.has(name)));
    }),
    watchChildren(tenure, Paths.deleteTopics, (names) =>
      sink.topics(names.filter((name) => !removalOf(ledger.working, name))),
    ),
    watchChildren(tenure, Paths.configChanges, async (names) => {
      // The full comparison that opens each tenure covers the notices that were there already.
      const fresh = names.filter((name) => noticesSeen && !noticesSeen.has(name));
      noticesSeen = new Set(names);
      for (const { entityPath } of await readNotices(tenure.claim.zookeeper, fresh)) sink.entity(entityPath);
    }),
  ]);
}

async function watchChildren(
  { claim, scope }: Tenure,
  path: string,
  onList: (names: string[]) => unknown,
): Promise<void> {
  const changed = new Wakeup();
  const look = async (): Promise<unknown> => onList((await claim.zookeeper.children(path, changed.raise)) ?? []);
  const follow = async (): Promise<void> => {
    for (;;) {
      await changed.wait(scope.signal);
      await look();
    }
  };
  await look();
  scope.spawn(follow());
}

interface Notice {
  readonly entityPath: string;
  readonly zxid: bigint;
}

/** Notices that have expired or cannot be read are left out, as brokers leave them out. */
export async function readNotices(zookeeper: ZooKeeper, names: readonly string[]): Promise<Notice[]> {
  const paths = names.map((name) => `${Paths.configChanges}/${name}`);
  const znodes = await zookeeper.getMany(paths);
  return paths.flatMap((path, at) => {
    const znode = znodes[at];
    try {
      return znode ? [{ entityPath: decodeConfigChange(path, znode.data), zxid: znode.createdZxid }] : [];
    } catch (error) {
      if (error instanceof MalformedZnode) return [];
      throw error;
    }
  });
}
