// The ids that this broker coordinates, filtered by state and producer id. v1 adds a least duration.
import { type Route, route } from "../../../network/dispatch.ts";
import { ListTransactions } from "../../../protocol/messages/list-transactions.ts";
import type { Coordinator } from "../coordinator.ts";
import { STATUSES, type Transaction } from "../core/transaction.ts";

/** Kafka has two more, which last only a moment and are never stored. */
const KNOWN_STATES: readonly string[] = [...STATUSES, "Dead", "PrepareEpochFence"];

export function listTransactionsRoute(coordinator: Coordinator): Route {
  return route(ListTransactions, ({ stateFilters, producerIdFilters, durationFilter }) => {
    const { shards, context } = coordinator;
    // A list with a partition missing must not pass for the whole.
    const errorCode = shards.find(({ refusal }) => refusal !== undefined)?.refusal;
    if (errorCode !== undefined) return { errorCode };
    const states = new Set(stateFilters);
    const producerIds = new Set(producerIdFilters);
    const wallMs = context.clock.wallMs();
    const isWanted = ({ status, producerId, startWallMs }: Transaction): boolean =>
      (states.size === 0 || states.has(status)) &&
      (producerIds.size === 0 || producerIds.has(producerId)) &&
      (durationFilter < 0n || wallMs - startWallMs > durationFilter);
    const found = shards.flatMap(({ transactions }) => [...transactions].filter(([, each]) => isWanted(each)));
    return {
      unknownStateFilters: [...states].filter((name) => !KNOWN_STATES.includes(name)),
      transactionStates: found.map(([transactionalId, { producerId, status }]) => ({
        transactionalId,
        producerId,
        transactionState: status,
      })),
    };
  });
}
