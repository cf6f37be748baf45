import assert from "node:assert/strict";
import { phaseOf } from "../../../migration/mirror/state.ts";
import { Bridge } from "../../../migration/phases/bridge.ts";
import { metadataLevelRecord, producerIdsRecord } from "../../../src/metadata/build-records.ts";
import { EMPTY_IMAGE } from "../../../src/metadata/image.ts";
import { replay } from "../../../src/metadata/replay.ts";

describe("a controller with zookeeper.connect, whose log has no note of a migration", () => {
  const bridge = new Bridge(undefined, undefined, undefined);
  const newborn = replay(EMPTY_IMAGE, [metadataLevelRecord(8)], 1n).image;

  it("stops if the log has only just begun", () => {
    assert.throws(() => bridge.holdsRelease(newborn), /began without ZooKeeper/);
  });

  it("takes a cluster that has run for finalized, as it is in a snapshot by Apache's controller", () => {
    const { image } = replay(newborn, [producerIdsRecord(1000n)], 2n);
    assert.equal(bridge.holdsRelease(image), false);
    assert.equal(phaseOf(image), "finalized");
    assert.equal(bridge.observerAccess(1, image).admitted, true);
  });
});
