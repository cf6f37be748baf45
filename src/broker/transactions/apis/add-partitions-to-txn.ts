// A producer adds all of the partitions to its transaction, or none. From v4 the caller is a partition's leader, which
// asks about many transactions, and with verifyOnly changes nothing.
import { type Peer, type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { RequestOf, ResponseDraft } from "../../../protocol/message.ts";
import { AddPartitionsToTxn, FIRST_BROKER_VERSION } from "../../../protocol/messages/add-partitions-to-txn.ts";
import type { TopicPartition } from "../../placement.ts";
import type { Coordinator } from "../coordinator.ts";
import type { TransactionalProducer } from "../ports.ts";
import { codeAtVersion } from "./fenced-code.ts";

type Topics = RequestOf<typeof AddPartitionsToTxn>["v3AndBelowTopics"];
type Results = NonNullable<ResponseDraft<typeof AddPartitionsToTxn>["resultsByTopicV3AndBelow"]>;
type Verdict = (partition: TopicPartition) => number;

const FIRST_WITH_FENCED = 2;

export function addPartitionsToTxnRoute(coordinator: Coordinator): Route {
  return route(AddPartitionsToTxn, async (request, { header: { apiVersion }, peer }) => {
    if (apiVersion >= FIRST_BROKER_VERSION) {
      const results = request.transactions.map(
        async ({ verifyOnly, topics, transactionalId, producerId, producerEpoch }) => {
          const producer = { transactionalId, producerId, producerEpoch };
          const verify: Verdict = ({ topic, partition }) => coordinator.verify({ producer, topic, partition });
          const verdict = verifyOnly ? verify : await add(coordinator, producer, topics);
          return { transactionalId, topicResults: resultsOf(topics, verdict) };
        },
      );
      return { resultsByTransaction: await Promise.all(results) };
    }
    const producer = {
      transactionalId: request.v3AndBelowTransactionalId,
      producerId: request.v3AndBelowProducerId,
      producerEpoch: request.v3AndBelowProducerEpoch,
    };
    const topics = request.v3AndBelowTopics;
    const verdict = await add(coordinator, producer, topics, peer);
    return {
      resultsByTopicV3AndBelow: resultsOf(topics, (each) =>
        codeAtVersion(verdict(each), apiVersion, FIRST_WITH_FENCED),
      ),
    };
  });
}

async function add(
  coordinator: Coordinator,
  producer: TransactionalProducer,
  topics: Topics,
  peer?: Peer,
): Promise<Verdict> {
  const image = coordinator.context.image();
  const exists = ({ topic, partition }: TopicPartition): boolean =>
    partition >= 0 && partition < (image.topics.get(topic)?.partitions.size ?? 0);
  const wanted = topics.flatMap(({ name, partitions }) => partitions.map((partition) => ({ topic: name, partition })));
  if (!wanted.every(exists)) {
    return (each) => (exists(each) ? ErrorCode.OPERATION_NOT_ATTEMPTED : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  }
  const errorCode = await coordinator.addPartitions(producer, wanted, peer);
  return () => errorCode;
}

function resultsOf(topics: Topics, verdict: Verdict): Results {
  return topics.map(({ name, partitions }) => ({
    name,
    resultsByPartition: partitions.map((partition) => ({
      partitionIndex: partition,
      partitionErrorCode: verdict({ topic: name, partition }),
    })),
  }));
}
