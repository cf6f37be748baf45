// Gives an idempotent producer a new id, from a block that the controller gave this broker.
import { delay } from "../../base/clock.ts";
import { NetworkError } from "../../network/connection.ts";
import { type Route, route } from "../../network/dispatch.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { AllocateProducerIds } from "../../protocol/messages/allocate-producer-ids.ts";
import { InitProducerId } from "../../protocol/messages/init-producer-id.ts";
import type { BrokerContext } from "../context.ts";

const VERSIONS = { min: 0, max: 4 };
/** A client that has waited this long for a block is told to ask again. */
const BLOCK_WAIT_MS = 2_000;

export function initProducerIdRoute(context: BrokerContext): Route {
  const { nodeId, clock, logger } = context;
  let block = { next: 0n, end: 0n };
  let fetching: Promise<void> | undefined;
  let hasWarned = false;

  const fetchBlock = async (): Promise<void> => {
    try {
      const request = { brokerId: nodeId, brokerEpoch: context.brokerEpoch() };
      const { errorCode, producerIdStart, producerIdLen } = await context.callController(AllocateProducerIds, request);
      if (errorCode === ErrorCode.NONE) block = { next: producerIdStart, end: producerIdStart + BigInt(producerIdLen) };
    } catch (error) {
      if (!(error instanceof NetworkError)) context.onFatal(error);
    } finally {
      fetching = undefined;
    }
  };

  return route(
    InitProducerId,
    async ({ transactionalId }) => {
      if (transactionalId !== null) {
        // The reply has no room for a reason, and this is the code that every client takes as final.
        if (!hasWarned) logger.warn({}, "refusing producers with a transactional.id: this broker has no transactions");
        hasWarned = true;
        return { errorCode: ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED, producerEpoch: -1 };
      }
      if (block.next === block.end) {
        const waiting = new AbortController();
        fetching ??= fetchBlock();
        await Promise.race([fetching, delay(clock, BLOCK_WAIT_MS, waiting.signal)]);
        waiting.abort();
      }
      if (block.next === block.end) return { errorCode: ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, producerEpoch: -1 };
      return { producerId: block.next++, producerEpoch: 0 };
    },
    VERSIONS,
  );
}
