import assert from "node:assert/strict";
import { Controller } from "../../src/controller/controller.ts";
import { unstartedPartition } from "../../src/controller/elections.ts";
import { NO_PLUGIN } from "../../src/controller/plugin.ts";
import { configRecords, metadataLevelRecord, noteRecord, partitionRecord } from "../../src/metadata/build-records.ts";
import { requireImplemented } from "../../src/metadata/feature-levels.ts";
import { EMPTY_CONFIG, EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { Ledger } from "../../src/metadata/ledger.ts";
import { encodeRecords, type MetadataRecord } from "../../src/metadata/records.ts";
import { replay } from "../../src/metadata/replay.ts";
import { imageLoader } from "../../src/metadata/snapshot.ts";
import { Values } from "../../src/raft/values.ts";
import { snapshotValues } from "../support/snapshots.ts";

const ID = `${"a".repeat(21)}A`;
const BEGIN: MetadataRecord = { type: "BeginTransaction", name: null };
const END: MetadataRecord = { type: "EndTransaction" };
const ABORT: MetadataRecord = { type: "AbortTransaction", reason: null };

const encode = (records: MetadataRecord[]) => Values.of(encodeRecords(records, 21));

describe("a log that Apache's controllers write", () => {
  const note = (key: string): MetadataRecord => noteRecord(key, "set");
  const keysOf = ({ notes }): string[] => [...notes.keys()].sort();
  const commit = (ledger: Ledger, endOffset: bigint, ...records: MetadataRecord[]): unknown =>
    ledger.commit(encode(records), endOffset);

  it("shows a transaction whole or not at all, wherever its batches end", () => {
    const ledger = new Ledger();
    commit(ledger, 3n, note("before"), BEGIN, note("aborted"));
    commit(ledger, 4n);
    commit(ledger, 7n, ABORT, BEGIN, note("first"));
    assert.equal(ledger.committed, EMPTY_IMAGE);
    commit(ledger, 10n, note("second"), END, note("after"));
    assert.deepEqual(keysOf(ledger.committed), ["after", "before", "first", "second"]);
    assert.equal(ledger.committed.endOffset, 10n);
  });

  it("gives a leader that aborts one the image that its followers get", () => {
    const [leader, follower] = [new Ledger(), new Ledger()];
    for (const ledger of [leader, follower]) commit(ledger, 3n, note("before"), BEGIN, note("aborted"));
    assert.ok(leader.hasOpenTransaction);
    leader.propose(encode([ABORT]), () => 4n);
    leader.propose(encode([note("after")]), () => 5n);
    assert.deepEqual(keysOf(leader.working), ["after", "before"]);
    for (const ledger of [leader, follower]) {
      commit(ledger, 4n, ABORT);
      commit(ledger, 5n, note("after"));
      assert.deepEqual([keysOf(ledger.committed), ledger.hasOpenTransaction], [["after", "before"], false]);
    }
  });

  it("is not led from inside the transaction of Apache's own migration", () => {
    const controller = new Controller({ plugin: NO_PLUGIN });
    controller.attach({ status: () => ({ highWatermark: 4n }), release() {} });
    const state: MetadataRecord = { type: "ZkMigrationState", zkMigrationState: 2 };
    controller.commit({ values: encode([metadataLevelRecord(21), state]), endOffset: 2n });
    controller.commit({ values: encode([BEGIN, note("copied")]), endOffset: 4n });
    assert.throws(() => controller.startLeading(1), { kind: "refused", message: /migration from ZooKeeper/ });
  });

  it("loads from a snapshot whose partitions are out of order across its batches", () => {
    const partition = (index: number) => partitionRecord(ID, index, unstartedPartition(EMPTY_IMAGE, [index]));
    let loaded = EMPTY_IMAGE;
    const loader = imageLoader((image) => {
      loaded = image;
    });
    loader.add(encode([{ type: "Topic", name: "wide", topicId: ID }]));
    for (const batch of [[0, 2], [1, 4], [3], [5]]) loader.add(encode(batch.map(partition)));
    loader.finish(7n);
    const replicas = Array.from(loaded.topics.get("wide").partitions.entries(), ([, each]) => each.replicas[0]);
    assert.deepEqual([replicas, loaded.partitionCount], [[0, 1, 2, 3, 4, 5], 6]);
  });

  it("keeps in its snapshots what Pontoon itself has no use for", () => {
    const config = new Map([["interval.ms", "1000"]]);
    const records: MetadataRecord[] = [
      metadataLevelRecord(21),
      { type: "ZkMigrationState", zkMigrationState: 3 },
      {
        type: "RegisterController",
        controllerId: 1,
        incarnationId: ID,
        zkMigrationReady: false,
        endPoints: [],
        features: [],
      },
      ...configRecords({ type: 16, name: "metrics" }, EMPTY_CONFIG, config),
      ...configRecords({ type: 2, name: "early" }, EMPTY_CONFIG, config),
      { type: "Topic", name: "early", topicId: ID },
    ];
    let loaded = EMPTY_IMAGE;
    const loader = imageLoader((image) => {
      loaded = image;
    });
    loader.add(Values.of(snapshotValues(replay(EMPTY_IMAGE, records, 6n).image)));
    loader.finish(6n);
    assert.deepEqual([...loaded.controllers.values()], [records[2]]);
    assert.deepEqual([...loaded.otherConfigs.values()], [{ resource: { type: 16, name: "metrics" }, config }]);
    assert.deepEqual([loaded.zkMigrationState, loaded.topics.get("early")?.config], [3, config]);
  });
});

describe("feature levels", () => {
  const check = (levels: Record<string, number>) => () => requireImplemented(new Map(Object.entries(levels)), "Now");

  it("are accepted from metadata.version 8 to 21, with every other feature off", () => {
    for (const level of [8, 21]) assert.doesNotThrow(check({ "metadata.version": level, "kraft.version": 0 }));
  });

  for (const [name, level, fix] of [
    ["metadata.version", 7, /upgrade --feature metadata.version=8/],
    ["metadata.version", 22, /cannot be lowered/],
    ["kraft.version", 1, /cannot be lowered/],
    ["group.version", 1, /disable --feature group.version/],
    ["transaction.version", 2, /disable --feature transaction.version/],
    ["eligible.leader.replicas.version", 1, /disable --feature eligible/],
    ["share.version", 1, /disable --feature share.version/],
    ["future.version", 1, /disable --feature future.version/],
  ] as const) {
    it(`are refused at ${name} ${level}, with the fix`, () => {
      assert.throws(check({ [name]: level }), { kind: "refused", message: new RegExp(`at ${name} ${level},`), fix });
    });
  }
});
