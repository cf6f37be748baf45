import assert from "node:assert/strict";
import fc from "fast-check";
import { preferAllLeaders, preferLeader, repair, repairAll } from "../../src/controller/elections.ts";
import { partitionChangeRecord, partitionRecord } from "../../src/metadata/build-records.ts";
import { Directory } from "../../src/metadata/directories.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { replay } from "../../src/metadata/replay.ts";

const [TOPIC_ID, DISK_A, DISK_B] = ["t", "a", "b"].map((letter) => `${letter.repeat(21)}A`);
const IDS = [0, 1, 2, 3];

function imageOf(brokers, partitions) {
  const records = partitions.map((partition, index) => partitionRecord(TOPIC_ID, index, partition));
  const { image } = replay(EMPTY_IMAGE, [{ type: "Topic", name: "t", topicId: TOPIC_ID }, ...records], 0n);
  return { ...image, brokers: new Map(brokers.map((broker, id) => [id, { id, ...broker }])) };
}

describe("a sweep of every partition", () => {
  it("passes over only those that need no repair, or no preferred leader", () => {
    const seldom = fc.constantFrom(false, false, false, true);
    const broker = fc.record({ fenced: seldom, shuttingDown: seldom, logDirs: fc.subarray([DISK_A, DISK_B]) });
    const directory = fc.constantFrom(DISK_A, DISK_A, DISK_B, ...Object.values(Directory));
    const partition = fc
      .record({
        replicas: fc.shuffledSubarray(IDS, { minLength: 1 }),
        directories: fc.array(directory, { minLength: 4, maxLength: 4 }),
        isr: fc.shuffledSubarray(IDS, { maxLength: 2 }),
        leader: fc.constantFrom(-1, ...IDS),
        isMoving: seldom,
      })
      .map(({ isMoving, ...rest }) => ({
        ...{ ...rest, leaderEpoch: 0, partitionEpoch: rest.isr.length > 0 ? 0 : -1, recovering: false },
        reassignment: isMoving ? { adding: [], removing: rest.replicas.slice(1) } : undefined,
      }));
    const brokers = fc.array(broker, { minLength: 3, maxLength: 4 });
    const partitions = fc.array(partition, { minLength: 40, maxLength: 40 });
    const property = fc.property(brokers, partitions, fc.boolean(), (brokers, partitions, uncleanElection) => {
      const image = imageOf(brokers, partitions);
      for (const [slices, changeOf] of [
        [repairAll(image, { uncleanElection }), repair],
        [preferAllLeaders(image), preferLeader],
      ]) {
        const expected = [...image.topics.get("t").partitions.entries()].flatMap(([index, each]) => {
          const change = changeOf(image, each, uncleanElection);
          return change ? partitionChangeRecord(TOPIC_ID, index, change) : [];
        });
        const { done, value } = slices.next();
        assert.deepEqual(done ? [] : value, expected);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it("reaches every partition of a topic that spans slices", () => {
    const partitions = Array.from({ length: 45_000 }, (_, index) => {
      const replicas = index % 7 === 0 || index > 38_000 ? [0, 1] : [1];
      return { replicas, directories: [], isr: replicas, leader: replicas[0], leaderEpoch: 0, partitionEpoch: 0 };
    }).map((partition) => ({ recovering: false, ...partition }));
    let image = imageOf([{ fenced: true }, { fenced: false }], partitions);
    const slices = repairAll(image, { uncleanElection: false });
    for (let next = slices.next(); !next.done; next = slices.next(image)) image = replay(image, next.value, 0n).image;
    const wrong = [...image.topics.get("t").partitions.entries()].filter(
      ([, { leader, leaderEpoch, replicas }]) => leader !== 1 || leaderEpoch !== replicas.length - 1,
    );
    assert.deepEqual(wrong, []);
  });
});
