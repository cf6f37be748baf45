// `migrate verify`: ZooKeeper against the log, and the log against what each node says.
import type { Settings } from "../../../src/base/settings.ts";
import { sortedBrokers } from "../../mirror/state.ts";
import { verifyMirror } from "../../mirror/verify.ts";
import type { Difference, VerifyReport } from "../migration.ts";
import { askBroker, type Inquiry } from "./ask-broker.ts";
import { compareControllerDefaults, type Disagreement } from "./compare-settings.ts";

/** Each one's answer lists every partition, and its bytes are held in memory while it is compared. */
const BROKERS_AT_ONCE = 3;

export interface VerifyOptions extends Inquiry {
  readonly controllerSettings: Settings;
  /** How many differences to list. All are counted. */
  readonly limit: number;
}

export async function verifyCluster(options: VerifyOptions): Promise<VerifyReport> {
  const { tenure, config, controllerSettings, limit } = options;
  const { ledger } = tenure.leadership;
  const stores = await verifyMirror(tenure, limit);
  const differences: Difference[] = [...stores.differences];
  let { differenceCount } = stores;
  const note = (id: number, found: readonly Disagreement[]): void => {
    for (const { path, inLog, says } of found) {
      if (differenceCount++ < limit) differences.push({ path, inZooKeeper: "", inLog, node: { id, says } });
    }
  };

  note(config.nodeId, compareControllerDefaults(ledger.released, controllerSettings));
  const live = sortedBrokers(ledger.released).filter(({ fenced }) => !fenced);
  const waiting = live.values();
  const askInTurn = async (): Promise<void> => {
    for (const { id } of waiting) note(id, await askBroker(options, id));
  };
  await Promise.all(Array.from({ length: BROKERS_AT_ONCE }, askInTurn));
  return { ...stores, passed: differenceCount === 0, brokersCompared: live.length, differenceCount, differences };
}
