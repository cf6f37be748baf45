import assert from "node:assert/strict";
import fc from "fast-check";
import { ZERO_UUID } from "../../src/base/uuid.ts";
import {
  configRecords,
  metadataLevelRecord,
  noteRecord,
  partitionChangeRecord,
  partitionRecord,
  producerIdsRecord,
} from "../../src/metadata/build-records.ts";
import { EMPTY_CONFIG, EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { Ledger } from "../../src/metadata/ledger.ts";
import { PartitionTable } from "../../src/metadata/partition-table.ts";
import { decodeRecord, encodeRecords } from "../../src/metadata/records.ts";
import { replay } from "../../src/metadata/replay.ts";
import { Values } from "../../src/raft/values.ts";
import { snapshotValues } from "../support/snapshots.ts";

const [ID_A, ID_B, DIRECTORY] = ["a", "b", "d"].map((letter) => `${letter.repeat(21)}A`);
const partitionOn = (replicas, extra = {}) => ({
  replicas,
  directories: replicas.map(() => ZERO_UUID),
  isr: replicas,
  leader: replicas[0],
  leaderEpoch: 0,
  partitionEpoch: 0,
  recovering: false,
  ...extra,
});
const topicRecords = (name, topicId, count) => [
  { type: "Topic", name, topicId },
  ...Array.from({ length: count }, (_, index) => partitionRecord(topicId, index, partitionOn([1, 2]))),
];
const plain = (image) => ({
  ...image,
  topics: Array.from(image.topics.values(), (topic) => ({ ...topic, partitions: [...topic.partitions.entries()] })),
  topicNames: new Map(image.topicNames),
  dottedNames: image.dottedNames.toObject(),
  notes: image.notes.toObject(),
});

describe("a partition table", () => {
  it("holds what a plain array would, and leaves every earlier table as it was", () => {
    const partition = fc
      .tuple(fc.uniqueArray(fc.nat(), { minLength: 1, maxLength: 6 }), fc.integer({ min: -1 }), fc.boolean())
      .map(([replicas, leaderEpoch, recovering]) =>
        partitionOn(replicas, {
          isr: replicas.slice(1),
          leaderEpoch,
          recovering,
          directories: replicas.map(() => DIRECTORY),
          ...(leaderEpoch % 3 === 0 && { reassignment: { adding: replicas.slice(0, 2), removing: replicas.slice(1) } }),
        }),
      );
    const edits = fc.array(fc.array(fc.tuple(fc.option(fc.nat()), partition), { maxLength: 200, size: "max" }), {
      maxLength: 8,
    });
    const property = fc.property(edits, (batches) => {
      const versions = [{ table: PartitionTable.EMPTY, model: [] }];
      for (const batch of batches) {
        const model = [...versions.at(-1).model];
        const changes = new Map();
        for (const [pick, value] of batch) {
          const index = pick === null || pick % 2 === 0 ? model.length : pick % (model.length + 1);
          model[index] = value;
          changes.set(index, value);
        }
        versions.push({ table: versions.at(-1).table.with(changes), model });
      }
      for (const { table, model } of versions) {
        assert.deepEqual([...table.entries()], [...model.entries()]);
        assert.deepEqual(
          table.reassigning(),
          [...model.entries()].filter(([, { reassignment }]) => reassignment),
        );
        assert.equal(table.get(model.length), undefined);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe("replaying records", () => {
  const { image } = replay(EMPTY_IMAGE, [...topicRecords("a.1", ID_A, 300), ...topicRecords("b", ID_B, 2)], 304n);

  it("counts each change as a partition epoch, and each that names a leader as a leader epoch", () => {
    const changes = [{ isr: [1] }, { leader: 1 }, { leader: -1 }].map((change) =>
      partitionChangeRecord(ID_A, 200, change),
    );
    const step = replay(image, changes, 307n);
    const expected = partitionOn([1, 2], { isr: [1], leader: -1, leaderEpoch: 2, partitionEpoch: 3 });
    assert.deepEqual(step.image.topics.get("a.1").partitions.get(200), expected);
    assert.deepEqual([...step.delta.topics.get("a.1").partitions], [200]);
    assert.equal(step.image.topics.get("b"), image.topics.get("b"));
    assert.equal(image.topics.get("a.1").partitions.get(200).partitionEpoch, 0);
  });

  it("replaces a topic within one batch", () => {
    const step = replay(image, [{ type: "RemoveTopic", topicId: ID_A }, ...topicRecords("a.1", DIRECTORY, 1)], 307n);
    assert.deepEqual([step.image.partitionCount, step.image.topicNames.has(ID_A)], [3, false]);
  });

  it("gives the same image again from its snapshot", () => {
    const config = new Map([["retention.ms", "1"]]);
    const records = [
      metadataLevelRecord(21),
      ...configRecords({ type: 2, name: "b" }, EMPTY_CONFIG, config),
      ...configRecords({ type: 4, name: "" }, EMPTY_CONFIG, config),
      partitionChangeRecord(ID_B, 1, { directories: [DIRECTORY, ZERO_UUID], recovering: true }),
      partitionChangeRecord(ID_B, 0, partitionOn([3, 1, 2], { reassignment: { adding: [3], removing: [2] } })),
      producerIdsRecord(2n ** 60n),
      noteRecord("key", "välue"),
    ];
    const full = replay(image, records, 310n).image;
    assert.deepEqual(plain(replay(EMPTY_IMAGE, snapshotValues(full).map(decodeRecord), 310n).image), plain(full));
  });
});

describe("the ledger", () => {
  const batch = (value) => Values.of(encodeRecords([noteRecord("key", value)], 8));
  const values = ({ released, committed, working }) =>
    [released, committed, working].map(({ notes }) => notes.get("key"));

  it("moves a batch from working to committed to released, and drops what a lost leadership left", () => {
    const ledger = new Ledger();
    for (const offset of [1n, 2n, 3n]) ledger.propose(batch(String(offset)), () => offset);
    for (const offset of [1n, 2n]) ledger.commit(batch(String(offset)), offset);
    assert.deepEqual([...ledger.release(1n).delta.notes], ["key"]);
    assert.deepEqual(values(ledger), ["1", "2", "3"]);

    ledger.dropUncommitted();
    ledger.commit(batch("another leader's"), 3n);
    assert.deepEqual(values(ledger), ["1", "another leader's", "another leader's"]);
  });

  it("lets the quorum put a batch of its own between two of the leader's", () => {
    const ledger = new Ledger();
    for (const offset of [1n, 3n]) ledger.propose(batch(String(offset)), () => offset);
    ledger.commit(batch("1"), 1n);
    ledger.commit(Values.of([]), 2n);
    assert.deepEqual([ledger.committed.endOffset, ...values(ledger)], [2n, undefined, "1", "3"]);
    ledger.commit(batch("3"), 3n);
    assert.equal(ledger.committed, ledger.working);
  });

  it("keeps a record that cannot be replayed out of the log", () => {
    const unknown = encodeRecords([partitionChangeRecord(ID_A, 0, { leader: 1 })], 8);
    assert.throws(
      () => new Ledger().propose(Values.of(unknown), () => assert.fail("it was appended")),
      /unknown topic/,
    );
  });
});
