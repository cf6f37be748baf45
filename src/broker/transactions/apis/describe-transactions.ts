import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { ResponseDraft } from "../../../protocol/message.ts";
import { DescribeTransactions } from "../../../protocol/messages/describe-transactions.ts";
import type { Coordinator } from "../coordinator.ts";

type Description = NonNullable<ResponseDraft<typeof DescribeTransactions>["transactionStates"]>[number];

export function describeTransactionsRoute(coordinator: Coordinator): Route {
  return route(DescribeTransactions, ({ transactionalIds }) => ({
    transactionStates: [...new Set(transactionalIds)].map((id) => ({
      transactionalId: id,
      ...describe(coordinator, id),
    })),
  }));
}

function describe(coordinator: Coordinator, id: string): Description {
  const shard = coordinator.shardFor(id);
  if (typeof shard === "number") return { errorCode: shard };
  const transaction = shard.transactions.get(id);
  if (!transaction) return { errorCode: ErrorCode.TRANSACTIONAL_ID_NOT_FOUND };
  return {
    transactionState: transaction.status,
    transactionTimeoutMs: transaction.timeoutMs,
    transactionStartTimeMs: BigInt(transaction.startWallMs),
    producerId: transaction.producerId,
    producerEpoch: transaction.producerEpoch,
    topics: Array.from(transaction.partitions, ([topic, indexes]) => ({ topic, partitions: [...indexes] })),
  };
}
