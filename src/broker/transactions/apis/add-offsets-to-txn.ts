// Adds the group's partition of __consumer_offsets to the transaction, so that it gets a marker like any other.
import { OFFSETS_TOPIC } from "../../../metadata/topic-names.ts";
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import { AddOffsetsToTxn } from "../../../protocol/messages/add-offsets-to-txn.ts";
import { partitionFor } from "../../placement.ts";
import type { Coordinator } from "../coordinator.ts";
import { codeAtVersion } from "./fenced-code.ts";

const FIRST_WITH_FENCED = 2;
/** Not every client asks again, so one that comes before the topic exists waits for it. */
const CREATION_WAIT_MS = 5_000;

export function addOffsetsToTxnRoute(coordinator: Coordinator): Route {
  const { image, untilImage, autoCreateTopic } = coordinator.context;
  return route(AddOffsetsToTxn, async ({ groupId, ...producer }, { header, peer }) => {
    if (!image().topics.has(OFFSETS_TOPIC)) {
      autoCreateTopic(OFFSETS_TOPIC);
      await untilImage(({ topics }) => topics.has(OFFSETS_TOPIC), CREATION_WAIT_MS);
    }
    const partitionCount = image().topics.get(OFFSETS_TOPIC)?.partitions.size;
    if (partitionCount === undefined) return { errorCode: ErrorCode.COORDINATOR_LOAD_IN_PROGRESS };
    const wanted = { topic: OFFSETS_TOPIC, partition: partitionFor(groupId, partitionCount) };
    const errorCode = await coordinator.addPartitions(producer, [wanted], peer);
    return { errorCode: codeAtVersion(errorCode, header.apiVersion, FIRST_WITH_FENCED) };
  });
}
