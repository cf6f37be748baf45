import assert from "node:assert/strict";
import { planAssignment } from "../../../migration/mirror/plan-assignment.ts";
import { decodeTopic, encodeTopic } from "../../../migration/zookeeper/znodes.ts";
import { MAX_MULTI_BYTES, operationBytes } from "../../../migration/zookeeper/zookeeper.ts";
import { PartitionTable } from "../../../src/metadata/partition-table.ts";

const topicId = `${"a".repeat(21)}A`;
const PATH = "/brokers/topics/t";
const reassignment = { adding: [2], removing: [1] };

function plan(movingCount: number, foundCount = movingCount) {
  const indexes = Array.from({ length: movingCount }, (_, index) => index);
  const partition = {
    replicas: [2, 1],
    directories: [],
    isr: [1],
    leader: 1,
    leaderEpoch: 1,
    partitionEpoch: 1,
    reassignment,
  };
  const partitions = PartitionTable.EMPTY.with(new Map(indexes.map((index) => [index, partition])));
  const znode = { data: encodeTopic({ topicId, assignment: Array(foundCount).fill([1]) }), version: 7 };
  const states = indexes.map((index) => ({
    index,
    group: [{ type: "set", path: `${PATH}/partitions/${index}/state`, data: Buffer.alloc(100), version: 0 }],
  }));
  return planAssignment({ id: topicId, name: "t", partitions }, znode, states);
}

describe("mirroring a reassignment", () => {
  it("changes the topic znode and the state together, and keeps partitions that an old tool has added", () => {
    const [[topic, state, ...others], ...later] = plan(1, 2);
    const expected = { topicId, assignment: [[2, 1], [1]], reassignments: new Map([[0, reassignment]]) };
    assert.deepEqual([decodeTopic(PATH, topic.data), topic.version], [expected, 7]);
    assert.deepEqual([state.path, others, later], [`${PATH}/partitions/0/state`, [], []]);
  });

  it("keeps each partition's two znodes together when the change needs many multis", () => {
    const groups = plan(5_000);
    let statesWritten = 0;
    for (const [position, group] of groups.entries()) {
      statesWritten += group.length - 1;
      assert.ok(group.reduce((sum, operation) => sum + operationBytes(operation), 0) < MAX_MULTI_BYTES);
      assert.equal(group[0].version, 7 + position);
      assert.deepEqual([...decodeTopic(PATH, group[0].data).reassignments.keys()], [...Array(statesWritten).keys()]);
    }
    assert.deepEqual([groups.length > 2, statesWritten], [true, 5_000]);
  });
});
