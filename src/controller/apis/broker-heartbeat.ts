// A heartbeat renews the broker's lease, and moves it towards the state that it asks for.
import type { Broker } from "../../metadata/image.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { RequestOf } from "../../protocol/message.ts";
import { BrokerHeartbeat } from "../../protocol/messages/broker-heartbeat.ts";
import {
  beginShutdown,
  fenceBrokers,
  MIGRATING_BROKER_EPOCH,
  senderOf,
  takeDirectoriesOffline,
  unfenceBroker,
} from "../brokers.ts";
import type { Leadership } from "../leadership.ts";
import { controllerApi } from "./controller-api.ts";

type Request = RequestOf<typeof BrokerHeartbeat>;

export const brokerHeartbeat = controllerApi(BrokerHeartbeat, {
  async handle(request, leadership) {
    const { ledger, leases, config } = leadership;
    if (
      request.brokerEpoch === MIGRATING_BROKER_EPOCH &&
      leadership.context.plugin.mindsMigratingBrokers(ledger.working)
    ) {
      // It acts on nothing in the log, and until it hears this it asks a hundred times a second.
      return { isCaughtUp: true, isFenced: false, shouldShutDown: request.wantShutDown };
    }
    const broker = senderOf(ledger.working, request);
    if (broker.vouched) throw new KafkaError("STALE_BROKER_EPOCH", `Broker ${broker.id} does not heartbeat.`);
    leases.renew(broker, request.currentMetadataOffset + 1n, leadership.context.clock.nowMs());
    leadership.checkOpen();

    const { offlineLogDirs } = request;
    if (!broker.fenced && broker.logDirs.some((id) => offlineLogDirs.includes(id))) {
      await leadership.decideExclusively((image) => takeDirectoriesOffline(image, request, offlineLogDirs, config));
    }
    // A broker's epoch is the offset of its registration.
    const isCaughtUp = request.currentMetadataOffset >= broker.epoch;
    await moveOn(broker, request, isCaughtUp, leadership);
    const { fenced } = senderOf(ledger.working, request);
    // A broker that is starting also wants to be fenced, but then it is so already.
    if (fenced && (request.wantShutDown || (request.wantFence && !broker.fenced))) leases.noteLeft(broker);
    return { isCaughtUp, isFenced: fenced, shouldShutDown: request.wantShutDown && fenced };
  },
  refuse: (_request, { errorCode }) => ({ errorCode }),
  // A steady heartbeat is answered on time even while other changes wait.
  isSettled: ({ brokerId }, { ledger }) =>
    ledger.working.brokers.get(brokerId) === ledger.released.brokers.get(brokerId),
});

async function moveOn(broker: Broker, request: Request, isCaughtUp: boolean, leadership: Leadership): Promise<void> {
  const { leases, config, ledger, quorum } = leadership;
  if (broker.fenced) {
    if (!isCaughtUp || request.wantFence || request.wantShutDown) return;
    await leadership.decideExclusively((image) => unfenceBroker(image, request, config));
    leadership.context.logger.info({ brokerId: broker.id }, "unfenced a broker");
  } else if (request.wantShutDown && !leases.isShuttingDown(broker)) {
    leases.beginShutdown(broker, await leadership.decideExclusively((image) => beginShutdown(image, request, config)));
  } else if (
    request.wantShutDown ? leases.mayShutDown(broker, ledger.working, quorum.status().observers) : request.wantFence
  ) {
    await leadership.decideExclusively((image) => fenceBrokers(image, [senderOf(image, request)], config));
  }
}
