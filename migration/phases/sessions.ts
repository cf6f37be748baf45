import { type Clock, delay } from "../../src/base/clock.ts";
import { messageOf } from "../../src/base/errors.ts";
import type { Logger } from "../../src/base/logger.ts";
import type { OpenZooKeeper, ZooKeeper } from "../zookeeper/zookeeper.ts";

const CHECK_INTERVAL_MS = 100;
const RETRY_MS = 1_000;

/**
 * Keeps a ZooKeeper session open on every controller until the migration is finalized. A standby's says whether it is
 * fit to take over, and is ready when it does.
 */
export class Sessions {
  /** Why there is no connection, while there is none. */
  problem = "The first connection is being made.";
  /** For a further session, which is its opener's to close. */
  readonly open: OpenZooKeeper;
  readonly #clock: Clock;
  readonly #logger: Logger;
  #session: ZooKeeper | undefined;

  constructor(open: OpenZooKeeper, clock: Clock, logger: Logger) {
    this.open = open;
    this.#clock = clock;
    this.#logger = logger;
  }

  get connected(): ZooKeeper | undefined {
    return this.#session?.state === "connected" ? this.#session : undefined;
  }

  async keepOpen(isNeeded: () => boolean, signal: AbortSignal): Promise<void> {
    while (!signal.aborted && isNeeded()) {
      const failed = (!this.#session || this.#session.state === "ended") && !(await this.#reopen());
      await delay(this.#clock, failed ? RETRY_MS : CHECK_INTERVAL_MS, signal);
    }
    await this.#session?.close();
  }

  async #reopen(): Promise<boolean> {
    try {
      this.#session = await this.open();
      this.problem = "The connection was lost.";
      return true;
    } catch (error) {
      if (this.problem !== messageOf(error)) this.#logger.warn({ problem: messageOf(error) }, "cannot reach ZooKeeper");
      this.problem = messageOf(error);
      return false;
    }
  }
}
