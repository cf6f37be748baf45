// Which topics change between the import's first reading and the claim. The cluster has no controller from the claim
// until the import ends, and with this only those are read again in that time.
import { OperatorError } from "../../src/base/errors.ts";
import { Paths } from "../zookeeper/paths.ts";
import { type OpenZooKeeper, type ZooKeeper, ZooKeeperError } from "../zookeeper/zookeeper.ts";
import type { Claim } from "./claim.ts";

/** Each has a child for a topic, by name. */
const ROOTS = [Paths.topics, Paths.topicConfigs, Paths.deleteTopics];

export class TopicWatch {
  /**
   * A session of its own: before 3.9 a server lets any other watch on these paths replace this one, and closing the
   * session is what removes it. The first reading must be made here, so that none of it is older than the watch.
   */
  readonly zookeeper: ZooKeeper;
  readonly #changed = new Set<string>();
  #isUnbroken: boolean;
  readonly #broken: Promise<undefined>;

  /** Undefined if ZooKeeper is older than 3.6, or gives no second session. */
  static async open(open: OpenZooKeeper): Promise<TopicWatch | undefined> {
    const zookeeper = await open().catch(unlessOurFault);
    if (!zookeeper) return undefined;
    const watch = new TopicWatch(zookeeper);
    if (await zookeeper.watchTrees(ROOTS, (path) => watch.#note(path)).catch(unlessOurFault)) return watch;
    await watch.close();
    return undefined;
  }

  private constructor(zookeeper: ZooKeeper) {
    this.zookeeper = zookeeper;
    this.#isUnbroken = zookeeper.state === "connected";
    this.#broken = new Promise((resolve) =>
      zookeeper.onStateChange(() => {
        this.#isUnbroken = false;
        resolve(undefined);
      }),
    );
  }

  /**
   * Every topic that was written to before the claim, or undefined if one may have been missed. A server reports each
   * change before it shows a later one, so once it shows the claim, it has reported all that the old controller did.
   */
  async changedBefore(claim: Claim): Promise<string[] | undefined> {
    if (!this.#isUnbroken) return undefined;
    const reading = this.zookeeper.sync().then(() => this.zookeeper.get(Paths.controllerEpoch));
    // A server that has fallen silent fails a call long after it is distrusted, and the cluster has no controller.
    const epoch = await Promise.race([reading.catch(unlessOurFault), this.#broken]);
    return this.#isUnbroken && claim.isCurrent(epoch) ? [...this.#changed] : undefined;
  }

  close(): Promise<void> {
    return this.zookeeper.close();
  }

  #note(path: string): void {
    const root = ROOTS.find((each) => path.startsWith(`${each}/`));
    if (root) this.#changed.add(path.slice(root.length + 1).split("/", 1)[0] ?? "");
  }
}

/** Without the watch everything is read again, so no failure of ZooKeeper's needs reporting here. */
function unlessOurFault(error: unknown): undefined {
  if (error instanceof ZooKeeperError || error instanceof OperatorError) return undefined;
  throw error;
}
