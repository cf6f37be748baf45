// Asks a transaction's coordinator, on behalf of a partition's leader, whether the partition is part of it.
import { groupBy } from "../../base/group-by.ts";
import { TRANSACTIONS_TOPIC } from "../../metadata/topic-names.ts";
import type { Client } from "../../network/client.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { AddPartitionsToTxn, FIRST_BROKER_VERSION } from "../../protocol/messages/add-partitions-to-txn.ts";
import type { BrokerContext } from "../context.ts";
import { byTopic, partitionFor } from "../placement.ts";
import { BrokerLinks, type Exchange } from "./broker-links.ts";
import type { Claim, TransactionalProducer } from "./ports.ts";

/** The producer's connection stands still meanwhile. */
const CALL_TIMEOUT_MS = 5_000;

export class Verifier {
  readonly links: BrokerLinks<Claim>;
  readonly #context: BrokerContext;
  readonly #verifyHere: (claim: Claim) => number;

  constructor(context: BrokerContext, verifyHere: (claim: Claim) => number) {
    this.#context = context;
    this.#verifyHere = verifyHere;
    this.links = new BrokerLinks(context, exchangeClaims);
  }

  async verify(claim: Claim): Promise<number> {
    const partitions = this.#context.image().topics.get(TRANSACTIONS_TOPIC)?.partitions;
    const coordinator = partitions?.get(partitionFor(claim.producer.transactionalId, partitions.size))?.leader;
    if (coordinator === undefined) return ErrorCode.COORDINATOR_NOT_AVAILABLE;
    return coordinator === this.#context.nodeId ? this.#verifyHere(claim) : this.links.ask(coordinator, claim);
  }
}

async function exchangeClaims(client: Client, claims: readonly Claim[]): ReturnType<Exchange<Claim>> {
  const offered = (await client.versions(CALL_TIMEOUT_MS)).get(AddPartitionsToTxn.key);
  // Before Kafka 3.6 a coordinator cannot be asked.
  if (offered && offered.max < FIRST_BROKER_VERSION) return () => ErrorCode.NONE;

  // A request may name an id once. The claims of another producer with the same id go unanswered, and are retried.
  const producers = new Map<string, TransactionalProducer>(
    claims.map(({ producer }) => [producer.transactionalId, producer]),
  );
  const isSent = ({ producer }: Claim): boolean => {
    const sent = producers.get(producer.transactionalId);
    return sent?.producerId === producer.producerId && sent.producerEpoch === producer.producerEpoch;
  };
  const transactions = groupBy(claims.filter(isSent), ({ producer }) => producer.transactionalId).map(([id, own]) => ({
    verifyOnly: true,
    topics: byTopic(own).map(([name, partitions]) => ({ name, partitions })),
    ...producers.get(id),
  }));
  const reply = await client.call(AddPartitionsToTxn, { transactions }, { timeoutMs: CALL_TIMEOUT_MS });
  if (reply.errorCode !== ErrorCode.NONE) return () => reply.errorCode;
  const codes = new Map<string, number>();
  for (const { transactionalId, topicResults } of reply.resultsByTransaction) {
    for (const { name, resultsByPartition } of topicResults) {
      for (const each of resultsByPartition) {
        codes.set(`${name} ${each.partitionIndex} ${transactionalId}`, each.partitionErrorCode);
      }
    }
  }
  return (claim) =>
    isSent(claim) ? codes.get(`${claim.topic} ${claim.partition} ${claim.producer.transactionalId}`) : undefined;
}
