// A legacy broker that is about to stop asks for its leaderships to be moved. It asks again while any remain.
import { controllerApi } from "../../src/controller/apis/controller-api.ts";
import { beginShutdown } from "../../src/controller/brokers.ts";
import type { Image } from "../../src/metadata/image.ts";
import { ControlledShutdown } from "../../src/protocol/messages/controlled-shutdown.ts";

export const controlledShutdown = controllerApi(ControlledShutdown, {
  async handle(request, leadership) {
    await leadership.decideExclusively((image) => beginShutdown(image, request, leadership.config));
    return { remainingPartitions: stillLedBy(leadership.ledger.working, request.brokerId) };
  },
  refuse: (_request, { errorCode }) => ({ errorCode }),
});

/** A partition with one replica can never move, so it is no reason to wait. */
function stillLedBy(image: Image, brokerId: number): { topicName: string; partitionIndex: number }[] {
  const remaining = [];
  for (const { name: topicName, partitions } of image.topics.values()) {
    for (const [partitionIndex, { leader, replicas }] of partitions.entries()) {
      if (leader === brokerId && replicas.length > 1) remaining.push({ topicName, partitionIndex });
    }
  }
  return remaining;
}
