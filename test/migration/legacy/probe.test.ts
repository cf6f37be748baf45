import assert from "node:assert/strict";
import { releaseOf, unsupportedReason } from "../../../migration/legacy/probe.ts";

const versions = (highest) => new Map(Object.entries(highest).map(([key, max]) => [Number(key), { min: 0, max }]));
const reasonFor = (release, protocolVersion) =>
  unsupportedReason({ brokerId: 1, release, protocolVersion, settings: new Map() });

describe("a legacy broker's release", () => {
  it("follows from its highest Fetch, LeaderAndIsr, AlterPartition and AllocateProducerIds", () => {
    for (const [highest, release] of [
      [{ 4: 4, 56: 0 }, "2.7 or older"],
      [{ 4: 5, 56: 0 }, "2.8"],
      [{ 1: 12, 4: 5, 56: 0, 67: 0 }, "3.0"],
      [{ 1: 13, 4: 5, 56: 0, 67: 0 }, "3.1"],
      [{ 4: 6, 56: 1, 67: 0 }, "3.2"],
      [{ 4: 6, 56: 2, 67: 0 }, "3.3"],
      [{ 4: 7, 56: 2, 67: 0 }, "3.4"],
      [{ 4: 7, 56: 3, 67: 0 }, "3.5 to 3.9"],
      [{ 3: 13 }, undefined],
    ]) {
      assert.equal(releaseOf(versions(highest)), release);
    }
  });

  it("is supported from 2.8, with a protocol version that has topic ids", () => {
    for (const version of ["2.8", "2.8.1", "2.8-IV1", "3.0-IV0", "3.9-IV0"]) {
      assert.equal(reasonFor("3.5 to 3.9", version), undefined, version);
    }
    for (const version of ["2.8-IV0", "2.7", "2.7-IV2", "0.10.2", "1.1", undefined]) {
      assert.match(reasonFor("3.5 to 3.9", version), /inter.broker.protocol.version .* needs 2.8 or later/, version);
    }
    assert.match(reasonFor("2.7 or older", "2.7"), /runs Kafka 2.7 or older, and Pontoon supports 2.8 to 3.9/);
    assert.equal(reasonFor("2.8", "2.8-IV1"), undefined);
    assert.match(reasonFor(undefined, undefined), /not in ZooKeeper mode/);
  });
});
