// A legacy broker is alive exactly while its znode exists.
import { Wakeup } from "../../src/base/concurrency.ts";
import { replaceVouchedBrokers } from "../../src/controller/brokers.ts";
import type { Slices } from "../../src/controller/decision.ts";
import { isNotController, type Leadership } from "../../src/controller/leadership.ts";
import type { Image } from "../../src/metadata/image.ts";
import { legacyBrokerOf, matchesZnode } from "../mirror/legacy-registration.ts";
import { legacyBrokers, stateOf } from "../mirror/state.ts";
import { pause, type Tenure } from "../mirror/tenure.ts";
import { type BrokerZnode, readBrokers } from "../zookeeper/brokers.ts";
import type { LegacyConfig } from "./config.ts";

const RETRY_MS = 250;

/** Keeps the log's legacy brokers equal to `/brokers/ids`, until the tenure ends. */
export async function followLegacyBrokers({ leadership, claim, scope }: Tenure, config: LegacyConfig): Promise<void> {
  const { clock, logger } = leadership.context;
  const changed = new Wakeup();
  for (;;) {
    const znodes = await readBrokers(claim.zookeeper, changed.raise);
    scope.signal.throwIfAborted();
    const clash = znodes.find(({ id }) => config.controllerIds.includes(id));
    if (clash) logger.error({ brokerId: clash.id }, "ignoring a broker that has a controller's id; stop it at once");
    const brokers = znodes.filter((znode) => znode !== clash);
    const done = await leadership
      .decideExclusively((image) => matchBrokers(image, brokers, leadership))
      .catch((error: unknown) => {
        if (isNotController(error)) return false;
        throw error;
      });
    await (done ? changed.wait(scope.signal) : pause(clock, RETRY_MS, scope.signal));
  }
}

/** False if a broker must wait for the upgraded one with its id to be fenced. */
function* matchBrokers(start: Image, znodes: readonly BrokerZnode[], { config, context }: Leadership): Slices<boolean> {
  if (stateOf(start).stage === "finalizing" || stateOf(start).stage === "finalized") return true;
  const isTaken = ({ id }: BrokerZnode): boolean =>
    start.brokers.get(id)?.vouched === false && !start.brokers.get(id)?.fenced;
  const live = znodes.filter((znode) => !isTaken(znode));
  const changed = live.filter((znode) => !matchesZnode(start.brokers.get(znode.id), znode));
  const gone = legacyBrokers(start).filter(({ id, fenced }) => !fenced && !live.some((znode) => znode.id === id));
  if (changed.length + gone.length > 0) {
    const fields = { registered: changed.map(({ id }) => id), left: gone.map(({ id }) => id) };
    context.logger.info(fields, "the legacy brokers in ZooKeeper have changed");
    yield* replaceVouchedBrokers(start, gone, changed.map(legacyBrokerOf), config);
  }
  return live.length === znodes.length;
}
