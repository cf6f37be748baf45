import assert from "node:assert/strict";
import fc from "fast-check";
import { ZERO_UUID } from "../../src/base/uuid.ts";
import {
  metadataLevelRecord,
  noteRecord,
  partitionChangeRecord,
  partitionRecord,
} from "../../src/metadata/build-records.ts";
import { TopicDelta } from "../../src/metadata/delta.ts";
import { Directory } from "../../src/metadata/directories.ts";
import { healthOf } from "../../src/metadata/health.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { IndexSet } from "../../src/metadata/index-set.ts";
import { PartitionTable } from "../../src/metadata/partition-table.ts";
import { encodeValues } from "../../src/metadata/plain/encode.ts";
import { replayPlainRun } from "../../src/metadata/plain/replay.ts";
import { decodeRecord, encodeRecords } from "../../src/metadata/records.ts";
import { replay, replayValues } from "../../src/metadata/replay.ts";
import { captureSnapshot, imageLoader } from "../../src/metadata/snapshot.ts";
import { Values } from "../../src/raft/values.ts";
import { snapshotValues } from "../support/snapshots.ts";

const TOPIC_IDS = ["a", "b"].map((letter) => `${letter.repeat(21)}A`);
/** The last two end in the same four bytes. */
const DIRECTORIES = [ZERO_UUID, Directory.LOST, `d${"x".repeat(20)}A`, `e${"x".repeat(20)}A`];
const ascending = (indexes) => [...indexes].sort((a, b) => a - b);

const rarely = (arbitrary) => fc.oneof({ weight: 12, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const ids = (minLength, maxLength) => fc.uniqueArray(fc.integer(), { minLength, maxLength });
const partitions = fc
  .record({
    usual: ids(3, 3),
    unusual: rarely(fc.oneof(ids(0, 5), ids(30, 33))),
    inSync: fc.nat(4),
    directory: fc.constantFrom(0, 0, 2, 2, 3, 1),
    numbers: fc.tuple(fc.integer({ min: -3, max: 3 }), fc.integer(), fc.integer()),
    recovering: rarely(fc.constant(true)),
    moving: rarely(fc.constant(true)),
  })
  .map(({ usual, unusual, inSync, directory, numbers: [leader, leaderEpoch, partitionEpoch], recovering, moving }) => {
    const replicas = unusual ?? usual;
    return {
      ...{ replicas, leader, leaderEpoch, partitionEpoch, recovering: recovering ?? false },
      isr: replicas.toReversed().slice(0, inSync),
      directories: replicas.map((_, slot) => DIRECTORIES[directory === 2 ? 2 + (slot % 2) : directory]),
      reassignment: moving && { adding: replicas.slice(0, 1), removing: replicas.slice(2) },
    };
  });
const edits = fc.record({
  topic: rarely(fc.constant(1)),
  kind: fc.constantFrom("add", "add", "add", "both", "both", "isr", "leader", "nothing", "replace", "move"),
  pick: fc.nat(),
  partition: partitions,
});

function recordsOf(batch, sizes: number[]) {
  return batch.flatMap(({ topic = 0, kind, pick, partition }) => {
    const [id, index] = [TOPIC_IDS[topic], pick % sizes[topic]];
    const { isr, leader } = partition;
    if (kind === "add" || sizes[topic] === 0) {
      return Array.from({ length: pick % 8 === 0 ? 70 : 1 }, () => partitionRecord(id, sizes[topic]++, partition));
    }
    if (kind === "replace") return partitionRecord(id, index, partition);
    const change = { both: { isr, leader }, isr: { isr }, leader: { leader }, nothing: {}, move: partition }[kind];
    return partitionChangeRecord(id, index, change);
  });
}

function emptyTopicsAt(level: number) {
  const topics = TOPIC_IDS.map((topicId) => ({ type: "Topic", name: topicId[0], topicId }));
  return replay(EMPTY_IMAGE, [metadataLevelRecord(level), ...topics], 0n).image;
}

const contentOf = ({ topics, partitionCount }) => ({
  partitionCount,
  tables: Array.from(topics.values(), ({ partitions }) => [[...partitions.entries()], partitions.reassigning().length]),
});

function outcomeOf(step: () => ReturnType<typeof replay>) {
  try {
    const { image, delta } = step();
    const touched = [...delta.topics].map(([name, each]) => [name, ascending(each.partitions), each.replicasTouched]);
    return { touched, ...contentOf(image) };
  } catch {
    return "refused";
  }
}

describe("the fast path for plain records", () => {
  const levels = fc.constantFrom(8, 21);

  it("encodes, replays, snapshots and counts as the general codec does, and leaves earlier images alone", () => {
    const batches = fc.array(fc.array(edits, { maxLength: 12 }), { minLength: 1, maxLength: 8 });
    const property = fc.property(levels, batches, (level, batches) => {
      let image = emptyTopicsAt(level);
      const sizes = [0, 0];
      for (const batch of batches) {
        const records = recordsOf(batch, sizes);
        const values = encodeRecords(records, level);
        assert.deepEqual([...encodeValues(records, level)], values);
        const before = contentOf(image);
        const expected = outcomeOf(() => replay(image, values.map(decodeRecord), 0n));
        assert.notEqual(expected, "refused");
        assert.deepEqual(
          outcomeOf(() => replayValues(image, Values.of(values), 0n)),
          expected,
        );
        assert.deepEqual(contentOf(image), before);
        image = replayValues(image, Values.of(values), 0n).image;
      }

      const general = [...image.topics.values()].flatMap(({ id, name, partitions }) => [
        { type: "Topic", name, topicId: id },
        ...Array.from(partitions.entries(), ([index, partition]) => partitionRecord(id, index, partition)),
      ]);
      const snapshot = snapshotValues(image);
      assert.deepEqual(snapshot.slice(1), encodeRecords(general, level));
      assert.ok(captureSnapshot(image).leastBytes <= Buffer.concat(snapshot).length);
      let loaded = EMPTY_IMAGE;
      const loader = imageLoader((result) => (loaded = result));
      for (let first = 0; first < snapshot.length; first += 50)
        loader.add(Values.of(snapshot.slice(first, first + 50)));
      loader.finish(0n);
      assert.deepEqual(contentOf(loaded), contentOf(image));

      const all = Array.from(image.topics.get("a").partitions.entries(), ([, partition]) => partition);
      assert.deepEqual(healthOf(image.topics.get("a")), {
        offlinePartitions: all.filter(({ leader }) => leader === -1).length,
        underReplicatedPartitions: all.filter((one) => one.leader !== -1 && one.isr.length < one.replicas.length)
          .length,
      });
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it("encodes and reads a topic of any name, whole or damaged, as the general codec does", () => {
    const names = ["a", "a".repeat(126), "a".repeat(127), "a".repeat(249), "größe"];
    const records = names.map((name) => ({ type: "Topic", name, topicId: TOPIC_IDS[0] }));
    assert.deepEqual([...encodeValues(records, 21)], encodeRecords(records, 21));
    const namesAfter = (step) => {
      try {
        return [...step().image.topicNames];
      } catch {
        return "refused";
      }
    };
    const damage = fc.tuple(fc.constantFrom(...records), fc.nat(), fc.oneof(fc.nat(3), fc.nat(255)), fc.boolean());
    const property = fc.property(damage, ([record, place, byte, isDamaged]) => {
      const [value] = encodeRecords([record], 21);
      if (isDamaged) value[place % value.length] = byte;
      assert.deepEqual(
        namesAfter(() => replayValues(EMPTY_IMAGE, Values.of([value]), 0n)),
        namesAfter(() => replay(EMPTY_IMAGE, [decodeRecord(value)], 0n)),
      );
    });
    fc.assert(property, { seed: 1, numRuns: 1_000 });
  });

  it("encodes more than its own memory holds", () => {
    const records = [0, 1, 2].flatMap((index) => [
      noteRecord("large", String(index).repeat(30_000)),
      ...Array.from({ length: 20_000 }, () => partitionChangeRecord(TOPIC_IDS[0], index, { leader: index })),
    ]);
    assert.ok(Buffer.concat([...encodeValues(records, 21)]).equals(Buffer.concat(encodeRecords(records, 21))));
  });

  it("takes or refuses damaged bytes as the general codec does, whatever follows them", () => {
    const damage = fc.tuple(fc.nat(), fc.oneof(fc.nat(5), fc.nat(255)), fc.constantFrom(0, 0, 0, 1, 5));
    const property = fc.property(levels, partitions, edits, damage, (level, first, edit, [place, byte, cut]) => {
      const { image } = replay(emptyTopicsAt(level), [partitionRecord(TOPIC_IDS[0], 0, first)], 0n);
      const [whole] = encodeRecords(recordsOf([edit], [1, 0]), level);
      whole[place % whole.length] = byte;
      const value = whole.subarray(0, whole.length - cut);
      assert.deepEqual(
        outcomeOf(() =>
          replayValues(image, new Values(Buffer.concat([whole, Buffer.alloc(200, byte % 5)]), [0, value.length]), 0n),
        ),
        outcomeOf(() => replay(image, [decodeRecord(value)], 0n)),
      );
    });
    fc.assert(property, { seed: 1, numRuns: 1_500 });
  });

  it("takes the records that creations and elections write, in both versions", () => {
    const [id] = TOPIC_IDS;
    const partition = {
      replicas: [1, 2],
      directories: [ZERO_UUID, ZERO_UUID],
      isr: [1, 2],
      leader: 1,
      recovering: false,
    };
    const changes = [{ isr: [2], leader: 2 }, { isr: [2, 1] }, { leader: 1 }];
    const records = [
      partitionRecord(id, 0, partition),
      ...changes.map((change) => partitionChangeRecord(id, 0, change)),
    ];
    for (const level of [8, 21]) {
      const target = { partitions: PartitionTable.EMPTY };
      assert.equal(replayPlainRun(target, new TopicDelta(), encodeValues(records, level), 0), records.length);
    }
  });
});

describe("a set of partition indexes", () => {
  it("holds what a Set would", () => {
    const property = fc.property(fc.array(fc.nat(200)), fc.nat(100), (indexes, end) => {
      const [set, other] = [new IndexSet(), new IndexSet()];
      for (const index of indexes) set.add(index);
      other.addAllBelow(end);
      set.include(other);
      const model = new Set([...indexes, ...Array(end).keys()]);
      assert.deepEqual([set.size, ascending(set)], [model.size, ascending(model)]);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
