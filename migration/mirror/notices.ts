// The queues in which whoever changes a config, an ACL or a token says so. Every legacy broker follows them.
import { decodeLiteralAclChange, decodePrefixedAclChange } from "../zookeeper/acl-znodes.ts";
import { MalformedZnode } from "../zookeeper/json.ts";
import { isZnodePath, Paths } from "../zookeeper/paths.ts";
import { decodeConfigChange } from "../zookeeper/znodes.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import { remove } from "./claim.ts";
import { runsOf } from "./read-topics.ts";
import type { Tenure } from "./tenure.ts";

/** How long brokers keep a notice. */
const NOTICE_LIFE_MS = 15 * 60_000;
const PURGED_AT_ONCE = 500;

/** For each queue, from a notice to the path of the znode that it is about. */
const DECODERS = {
  [Paths.configChanges]: (path: string, data: Buffer): string => Paths.config(decodeConfigChange(path, data)),
  [Paths.literalAclChanges]: decodeLiteralAclChange,
  [Paths.prefixedAclChanges]: decodePrefixedAclChange,
  [Paths.tokenChanges]: (_path: string, data: Buffer): string => Paths.delegationToken(data.toString()),
};

export type NoticeQueue = keyof typeof DECODERS;
export const NOTICE_QUEUES = Object.keys(DECODERS) as NoticeQueue[];

export interface Notice {
  /** The znode that has changed. */
  readonly subject: string;
  readonly zxid: bigint;
}

/** Those that have expired are left out. */
export async function readNotices(
  zookeeper: ZooKeeper,
  queue: NoticeQueue,
  names: readonly string[],
): Promise<(Notice | MalformedZnode)[]> {
  const paths = names.map((name) => `${queue}/${name}`);
  const znodes = await zookeeper.getMany(paths);
  return paths.flatMap((path, at) => {
    const znode = znodes[at];
    if (!znode) return [];
    try {
      const subject = DECODERS[queue](path, znode.data);
      return isZnodePath(subject)
        ? { subject, zxid: znode.createdZxid }
        : new MalformedZnode(path, "it names no znode");
    } catch (error) {
      if (error instanceof MalformedZnode) return error;
      throw error;
    }
  });
}

/** Legacy brokers do this too, but once the last is gone the queues would grow without end. */
export async function purgeNotices({ claim, leadership }: Tenure): Promise<void> {
  const oldestMs = leadership.context.clock.wallMs() - NOTICE_LIFE_MS;
  for (const queue of NOTICE_QUEUES) {
    const paths = ((await claim.zookeeper.children(queue)) ?? []).sort().map((name) => `${queue}/${name}`);
    for (const run of runsOf(paths, () => 1, PURGED_AT_ONCE)) {
      const znodes = await claim.zookeeper.getMany(run);
      const expired = run.filter((_, at) => (znodes[at]?.createdMs ?? Infinity) < oldestMs);
      // A conflict means that a broker is at it.
      if (!(await claim.write([expired.map(remove)])) || expired.length < run.length) break;
    }
  }
}
