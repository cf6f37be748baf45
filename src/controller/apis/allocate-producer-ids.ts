import { producerIdsRecord } from "../../metadata/build-records.ts";
import { AllocateProducerIds } from "../../protocol/messages/allocate-producer-ids.ts";
import { senderOf } from "../brokers.ts";
import { notController } from "../leadership.ts";
import { PRODUCER_ID_BLOCK_SIZE } from "../plugin.ts";
import { controllerApi } from "./controller-api.ts";

export const allocateProducerIds = controllerApi(AllocateProducerIds, {
  async handle(request, leadership) {
    const { ledger, context } = leadership;
    leadership.checkOpen();
    const broker = senderOf(ledger.working, request);
    const supplied = await context.plugin.takeProducerIds(broker, ledger.working);
    const producerIdStart = await leadership.decide(function* (image) {
      const start = supplied ?? image.nextProducerId;
      if (start < image.nextProducerId) throw notController("The log has moved past that block meanwhile.");
      yield [producerIdsRecord(start + BigInt(PRODUCER_ID_BLOCK_SIZE), broker)];
      return start;
    });
    return { producerIdStart, producerIdLen: PRODUCER_ID_BLOCK_SIZE };
  },
  refuse: (_request, { errorCode }) => ({ errorCode }),
});
