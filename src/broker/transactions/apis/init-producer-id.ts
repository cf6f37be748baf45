// An idempotent producer gets a new id. A transactional one gets its id's next epoch, which fences every earlier
// producer. From v3 a running producer can name itself, to get a new epoch only if nobody has displaced it.
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { RequestOf } from "../../../protocol/message.ts";
import { InitProducerId } from "../../../protocol/messages/init-producer-id.ts";
import type { ProducerEpoch } from "../../../protocol/transactional-batch.ts";
import type { Coordinator } from "../coordinator.ts";
import { codeAtVersion } from "./fenced-code.ts";

const VERSIONS = { min: 0, max: 4 };
const FIRST_WITH_FENCED = 4;

export function initProducerIdRoute(coordinator: Coordinator): Route {
  return route(
    InitProducerId,
    async (request, { header }) => {
      const outcome = await initialize(coordinator, request);
      if (typeof outcome !== "number") return { producerId: outcome.producerId, producerEpoch: outcome.producerEpoch };
      return { errorCode: codeAtVersion(outcome, header.apiVersion, FIRST_WITH_FENCED), producerEpoch: -1 };
    },
    VERSIONS,
  );
}

async function initialize(
  coordinator: Coordinator,
  { transactionalId, transactionTimeoutMs: timeoutMs, producerId, producerEpoch }: RequestOf<typeof InitProducerId>,
): Promise<ProducerEpoch | number> {
  if ((producerId === -1n) !== (producerEpoch === -1) || transactionalId === "") return ErrorCode.INVALID_REQUEST;
  if (transactionalId === null) {
    const newId = await coordinator.producerIds.take();
    return newId === undefined ? ErrorCode.COORDINATOR_LOAD_IN_PROGRESS : { producerId: newId, producerEpoch: 0 };
  }
  const maxTimeoutMs = Number(coordinator.context.brokerSetting("transaction.max.timeout.ms"));
  if (timeoutMs <= 0 || timeoutMs > maxTimeoutMs) return ErrorCode.INVALID_TRANSACTION_TIMEOUT;
  const claimed = producerId === -1n ? undefined : { producerId, producerEpoch };
  return coordinator.initialize(transactionalId, { timeoutMs, claimed });
}
