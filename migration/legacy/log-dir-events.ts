// A legacy broker reports a failed log directory by leaving an event in ZooKeeper, which names only the broker.
import { remove } from "../mirror/claim.ts";
import { legacyBrokers } from "../mirror/state.ts";
import { type Tenure, watchChildren } from "../mirror/tenure.ts";
import { MalformedZnode } from "../zookeeper/json.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeLogDirEvent } from "../zookeeper/znodes.ts";
import type { LegacyDriver } from "./driver.ts";

/** An event can go at once: whichever controller comes next begins by telling each broker of all its replicas. */
export function followLogDirEvents(tenure: Tenure, driver: LegacyDriver, onDirectWrite: () => void): Promise<void> {
  const { claim, leadership } = tenure;
  const { logger } = leadership.context;
  const sendersOf = (path: string, data: Buffer): number[] => {
    try {
      const brokerId = decodeLogDirEvent(path, data);
      logger.warn({ brokerId }, "a broker reports a failed log directory");
      return [brokerId];
    } catch (error) {
      if (!(error instanceof MalformedZnode)) throw error;
      logger.warn({ problem: error.message }, "checking every broker for a failed log directory");
      return legacyBrokers(leadership.ledger.released).map(({ id }) => id);
    }
  };
  return watchChildren(tenure, Paths.logDirEvents, async (names) => {
    for (const path of names.map((name) => `${Paths.logDirEvents}/${name}`)) {
      const znode = await claim.zookeeper.get(path);
      if (!znode) continue;
      for (const id of sendersOf(path, znode.data)) driver.checkReplicasOf(id);
      if (await claim.write([[remove(path)]])) onDirectWrite();
    }
  });
}
