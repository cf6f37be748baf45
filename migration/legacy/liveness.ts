// A legacy broker is alive exactly while its znode exists.
import { Wakeup } from "../../src/base/concurrency.ts";
import { admitVouchedBroker, fenceBroker } from "../../src/controller/brokers.ts";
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
  let image = start;
  for (const { id, fenced } of legacyBrokers(start)) {
    if (fenced || znodes.some((znode) => znode.id === id)) continue;
    context.logger.info({ brokerId: id }, "a legacy broker has left ZooKeeper");
    image = yield* fenceBroker(image, id, config);
  }
  let done = true;
  for (const znode of znodes) {
    const broker = image.brokers.get(znode.id);
    if (matchesZnode(broker, znode)) continue;
    if (broker && !broker.vouched && !broker.fenced) {
      done = false;
      continue;
    }
    context.logger.info(
      { brokerId: znode.id, brokerEpoch: znode.epoch },
      "a legacy broker has registered in ZooKeeper",
    );
    image = yield* admitVouchedBroker(image, legacyBrokerOf(znode), config);
  }
  return done;
}
