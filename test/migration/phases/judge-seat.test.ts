import assert from "node:assert/strict";
import { judgeSeat } from "../../../migration/phases/judge-seat.ts";

function judge({ stage = "bridged", clusterId = "c", controllerEpoch = 5, marker = {} } = {}) {
  const ours = { logIdentity: "log", raftEpoch: 2, controllerEpoch: 5, offset: 60n };
  return judgeSeat(
    { clusterId, controllerEpoch, marker: marker && { ...ours, ...marker } },
    {
      clusterId: "c",
      logIdentity: "log",
      raftEpoch: 3,
      state: { stage, importEndOffset: 10n },
      released: { endOffset: 50n },
      committed: { endOffset: 70n },
    },
  );
}

describe("a leader that wants the claim", () => {
  it("takes it over from its predecessor, and learns how far ZooKeeper has come", () => {
    assert.deepEqual(judge(), { action: "claim", mirroredOffset: 60n });
  });

  it("yields to a later leader of its own quorum", () => {
    assert.equal(judge({ marker: { raftEpoch: 4 } }).action, "yield");
  });

  it("stands down if Kafka has elected a controller, and for good if the marker is gone", () => {
    assert.deepEqual(
      [judge({ controllerEpoch: 6 }).action, judge({ controllerEpoch: 6 }).mayReclaim],
      ["stand-down", true],
    );
    assert.deepEqual([judge({ marker: null }).action, judge({ marker: null }).mayReclaim], ["stand-down", false]);
  });

  it("imports over a dead marker of any log, but never over another log's live one", () => {
    assert.equal(judge({ stage: "importing", controllerEpoch: 6, marker: { logIdentity: "old" } }).action, "claim");
    assert.throws(
      () => judge({ stage: "importing", marker: { logIdentity: "other" } }),
      /Another metadata log \(other\)/,
    );
  });

  it("stops on another cluster, a log that is behind ZooKeeper, or a ZooKeeper that was restored", () => {
    assert.throws(() => judge({ clusterId: "d" }), /cluster id d, but this quorum's is c/);
    assert.throws(() => judge({ marker: { offset: 71n } }), /this log ends at 70/);
    assert.throws(() => judge({ controllerEpoch: 9, marker: { offset: 49n } }), /it held it up to 50/);
  });

  it("does not take the marker back when it claims only to hand back", () => {
    assert.deepEqual(judge({ stage: "handing-back" }), { action: "claim", mirroredOffset: 60n });
  });

  it("can always hand back", () => {
    assert.equal(judge({ stage: "handing-back", marker: { offset: 71n } }).action, "claim");
    assert.equal(judge({ stage: "handing-back", marker: { offset: 49n } }).action, "claim");
    assert.equal(judge({ stage: "handing-back", clusterId: "d", marker: null }).action, "stand-down");
  });
});
