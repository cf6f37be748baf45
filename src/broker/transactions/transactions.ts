import type { BrokerContext, BrokerPart } from "../context.ts";
import type { InternalTopics } from "../internal-topic.ts";
import { addOffsetsToTxnRoute } from "./apis/add-offsets-to-txn.ts";
import { addPartitionsToTxnRoute } from "./apis/add-partitions-to-txn.ts";
import { describeTransactionsRoute } from "./apis/describe-transactions.ts";
import { endTxnRoute } from "./apis/end-txn.ts";
import { initProducerIdRoute } from "./apis/init-producer-id.ts";
import { listTransactionsRoute } from "./apis/list-transactions.ts";
import { Coordinator } from "./coordinator.ts";
import { Markers } from "./markers.ts";
import type { MarkerWriter } from "./ports.ts";
import { Verifier } from "./verifier.ts";

/** Producer ids, the coordinator of transactions, and the calls between coordinators and leaders. */
export function createTransactions(
  context: BrokerContext,
  replicas: InternalTopics & MarkerWriter,
): BrokerPart & Pick<BrokerContext, "verifyClaim"> {
  const markers = new Markers(context, replicas);
  const coordinator = new Coordinator(context, replicas, markers);
  const verifier = new Verifier(context, (claim) => coordinator.verify(claim));
  const routes = [
    initProducerIdRoute,
    addPartitionsToTxnRoute,
    addOffsetsToTxnRoute,
    endTxnRoute,
    describeTransactionsRoute,
    listTransactionsRoute,
  ].map((routeFor) => routeFor(coordinator));
  return {
    routes: () => routes,
    verifyClaim: (claim) => verifier.verify(claim),
    apply({ delta }) {
      for (const { links } of [markers, verifier]) links.review(delta.brokers);
    },
    async close() {
      await coordinator.close();
      for (const { links } of [markers, verifier]) links.close();
    },
  };
}
