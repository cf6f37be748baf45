import assert from "node:assert/strict";
import { absentBrokerOf } from "../../../migration/mirror/legacy-registration.ts";
import { moveRecord } from "../../../migration/mirror/state.ts";
import { finalizeObstacle } from "../../../migration/phases/guards.ts";
import { registerBrokerRecord } from "../../../src/metadata/build-records.ts";
import { EMPTY_IMAGE } from "../../../src/metadata/image.ts";
import { replay } from "../../../src/metadata/replay.ts";

describe("finalize", () => {
  it("is refused, even by force, while a legacy broker is merely down", () => {
    let working = replay(EMPTY_IMAGE, [registerBrokerRecord(absentBrokerOf(4))], 0n).image;
    for (const stage of ["importing", "handshake", "bridged"]) {
      working = replay(working, [moveRecord(working, stage)], working.endOffset).image;
    }
    const obstacle = finalizeObstacle({ leadership: { ledger: { working } } }, true);
    assert.match(obstacle.message, /still count as legacy: 4 \(down\)/);
  });
});
