import { OperatorError } from "../../src/base/errors.ts";
import { formatZooKeeperConnect, withZooKeeper, type ZooKeeperConfig } from "./connect.ts";
import { Paths } from "./paths.ts";
import { decodeClusterId } from "./znodes.ts";
import { type ZooKeeper, ZooKeeperError } from "./zookeeper.ts";

// The search for other chroots must stay cheap on an ensemble that other systems share.
const MAX_SEARCH_DEPTH = 3;
const MAX_ZNODES_PER_DEPTH = 200;
const MAX_SUGGESTIONS = 5;

/** Refuses a place where no Kafka cluster lives, and says where one does. */
export async function readClusterId(zookeeper: ZooKeeper, config: ZooKeeperConfig): Promise<string> {
  const znode = await zookeeper.get(Paths.clusterId);
  if (znode) return decodeClusterId(Paths.clusterId, znode.data);

  const problem = (await zookeeper.get("/"))
    ? `it has no ${Paths.clusterId}`
    : `the chroot ${config.chroot} does not exist`;
  const chroots = await withZooKeeper({ ...config, chroot: "" }, findChroots);
  const suggestions = chroots.map((chroot) => formatZooKeeperConnect({ ...config, chroot }));
  throw new OperatorError(
    `There is no Kafka cluster in ZooKeeper at ${formatZooKeeperConnect(config)}: ${problem}.`,
    suggestions.length > 0
      ? `Use the brokers' own zookeeper.connect. This ZooKeeper has a cluster at ${suggestions.join(" and at ")}.`
      : "Use the brokers' own zookeeper.connect, with its chroot. No cluster was found elsewhere in this ZooKeeper.",
  );
}

async function findChroots(root: ZooKeeper): Promise<string[]> {
  const found: string[] = [];
  let candidates = [""];
  for (let depth = 0; depth <= MAX_SEARCH_DEPTH; depth++) {
    const below = await Promise.all(
      candidates.map(async (chroot) => {
        const names = (await unlessRefused(root.children(chroot || "/"))) ?? [];
        const isCluster = names.includes("cluster") && (await unlessRefused(root.get(chroot + Paths.clusterId)));
        if (isCluster) found.push(chroot);
        // Another cluster may live under this one's root, but not among its brokers or configs.
        const others = isCluster ? names.filter((name) => name !== "brokers" && name !== "config") : names;
        return others.sort().map((name) => `${chroot}/${name}`);
      }),
    );
    candidates = below.flat().slice(0, MAX_ZNODES_PER_DEPTH);
  }
  return found.sort().slice(0, MAX_SUGGESTIONS);
}

function unlessRefused<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (error instanceof ZooKeeperError && error.reason === "refused") return undefined;
    throw error;
  });
}
