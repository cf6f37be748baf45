import { KafkaError } from "../../protocol/error-codes.ts";
import { BrokerRegistration } from "../../protocol/messages/broker-registration.ts";
import { MIGRATING_BROKER_EPOCH, registerBroker } from "../brokers.ts";
import { isNotController } from "../leadership.ts";
import { wrongClusterReason } from "../refusals.ts";
import { controllerApi } from "./controller-api.ts";

export const brokerRegistration = controllerApi(BrokerRegistration, {
  async handle(request, leadership) {
    const { clusterId, clock, logger } = leadership.context;
    const { brokerId } = request;
    try {
      if (request.clusterId !== clusterId) {
        throw new KafkaError("INCONSISTENT_CLUSTER_ID", wrongClusterReason(request.clusterId, clusterId));
      }
      if (request.isMigratingZkBroker && leadership.context.plugin.mindsMigratingBrokers(leadership.ledger.working)) {
        return { brokerEpoch: MIGRATING_BROKER_EPOCH };
      }
      const brokerEpoch = await leadership.decideExclusively((image) =>
        registerBroker(image, request, leadership, (broker) => leadership.leases.isRunning(broker, clock.nowMs())),
      );
      logger.info({ brokerId, brokerEpoch }, "registered a broker");
      return { brokerEpoch };
    } catch (error) {
      // A stock broker reads only the code, so this is where the operator can read the reason.
      const isRefusal = error instanceof KafkaError && !isNotController(error);
      if (isRefusal && leadership.refusals.note(leadership.ledger.working, brokerId, error.message)) {
        logger.warn({ brokerId, reason: error.message }, "refused a broker");
      }
      throw error;
    }
  },
  refuse: ({ isPontoon }, { errorCode, errorMessage }) => ({ errorCode, reason: (isPontoon && errorMessage) || "" }),
});
