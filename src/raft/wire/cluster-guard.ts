import type { Logger } from "../../base/logger.ts";
import type { StateMachine } from "../quorum.ts";

/** Past this many foreign ids, further ones are refused without a word. */
const MAX_REPORTED = 100;
const MAX_SHOWN_LENGTH = 100;

/** Refuses nodes of other clusters, and says so once for each cluster, however often they retry. */
export class ClusterGuard {
  readonly clusterId: string;
  readonly #logger: Logger;
  readonly #onForeign: StateMachine["sawForeignNode"];
  readonly #reported = new Set<string>();

  constructor(clusterId: string, logger: Logger, onForeign?: StateMachine["sawForeignNode"]) {
    this.clusterId = clusterId;
    this.#logger = logger;
    this.#onForeign = onForeign;
  }

  /** As in Kafka, a request may leave the id out. */
  admits(theirs: string | null, node: { readonly nodeId: number; readonly host: string }): boolean {
    if (theirs === null || theirs === this.clusterId) return true;
    const theirClusterId = theirs.slice(0, MAX_SHOWN_LENGTH);
    this.#onForeign?.(node.nodeId, theirClusterId);
    if (!this.#reported.has(theirClusterId) && this.#reported.size < MAX_REPORTED) {
      this.#reported.add(theirClusterId);
      this.#logger.error(
        { node: node.nodeId, host: node.host, theirClusterId, ourClusterId: this.clusterId },
        "a node has another cluster id, and is ignored: make cluster.id the same on both, or correct controller.quorum.voters",
      );
    }
    return false;
  }
}
