import assert from "node:assert/strict";
import { controlRequests } from "../../../migration/legacy/requests.ts";
import { absentBrokerOf } from "../../../migration/mirror/legacy-registration.ts";
import { beginRemovalRecord, removalOf } from "../../../migration/mirror/removals.ts";
import { vacatedNotes } from "../../../migration/mirror/vacated.ts";
import { unstartedPartition } from "../../../src/controller/elections.ts";
import { partitionChangeRecord, partitionRecord, registerBrokerRecord } from "../../../src/metadata/build-records.ts";
import { Delta } from "../../../src/metadata/delta.ts";
import { EMPTY_IMAGE } from "../../../src/metadata/image.ts";
import { replay } from "../../../src/metadata/replay.ts";

const topicId = `${"a".repeat(21)}A`;

describe("deleting a topic on legacy brokers", () => {
  it("waits for a broker that has yet to hear that its replica was moved away, and has it delete that", () => {
    const started = {
      ...unstartedPartition(EMPTY_IMAGE, [1, 2]),
      leader: 1,
      isr: [1],
      leaderEpoch: 0,
      partitionEpoch: 0,
    };
    const { image: known } = replay(
      EMPTY_IMAGE,
      [
        ...[1, 2, 3].map((id) => registerBrokerRecord(absentBrokerOf(id))),
        { type: "Topic", name: "t", topicId },
        partitionRecord(topicId, 0, started),
      ],
      0n,
    );
    const move = [partitionChangeRecord(topicId, 0, { replicas: [1], leader: 1 })];
    const moved = replay(known, [...move, ...vacatedNotes(move, known)], known.endOffset);
    const removal = beginRemovalRecord(moved.image, { id: topicId, name: "t" }, [[1]]);
    const deleted = replay(moved.image, [{ type: "RemoveTopic", topicId }, removal], moved.image.endOffset);
    assert.deepEqual(removalOf(deleted.image, "t").brokerIds, [1, 2]);

    const delta = new Delta();
    for (const step of [moved, deleted]) delta.include(step.delta);
    const to = { config: { nodeId: 3000, gateway: [] }, controllerEpoch: 1, broker: known.brokers.get(2) };
    const stops = [...controlRequests(to, { image: known, delta }, deleted.image)].filter(
      (each) => each?.api === "StopReplica",
    );
    assert.deepEqual(
      stops.flatMap(({ body }) => body.topicStates),
      [{ topicName: "t", partitionStates: [{ partitionIndex: 0, leaderEpoch: -2, deletePartition: true }] }],
    );
  });
});
