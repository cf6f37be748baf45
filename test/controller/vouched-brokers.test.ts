import assert from "node:assert/strict";
import { legacyBrokerOf } from "../../migration/mirror/legacy-registration.ts";
import { replaceVouchedBrokers } from "../../src/controller/brokers.ts";
import { newPartition } from "../../src/controller/elections.ts";
import { partitionRecord, registerBrokerRecord } from "../../src/metadata/build-records.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { replay } from "../../src/metadata/replay.ts";

const TOPIC_ID = `${"t".repeat(21)}A`;
const broker = (id, epoch = 1n) => legacyBrokerOf({ id, epoch, endpoints: [], rack: null });

function statesAfter(...args) {
  return partitionsAfter(...args).map(({ leader, isr }) => ({ leader, isr }));
}

/** Applies each change to a partition on brokers 1 and 2, and gives the partition after each. */
function partitionsAfter({ shuttingDown = false, ...state }, uncleanElection, ...changes) {
  let { image } = replay(
    EMPTY_IMAGE,
    [1, 2].map((id) => registerBrokerRecord({ ...broker(id), shuttingDown: shuttingDown && id === 2 })),
    0n,
  );
  const partition = partitionRecord(TOPIC_ID, 0, { ...newPartition(image, [1, 2]), ...state });
  image = replay(image, [{ type: "Topic", name: "t", topicId: TOPIC_ID }, partition], 0n).image;
  return changes.map(({ gone = [], arrived = [] }) => {
    const slices = replaceVouchedBrokers(
      image,
      gone.map((id) => image.brokers.get(id)),
      arrived,
      { uncleanElection },
    );
    for (let next = slices.next(); !next.done; next = slices.next(image)) image = replay(image, next.value, 0n).image;
    return image.topics.get("t").partitions.get(0);
  });
}

describe("brokers that come and go at once", () => {
  it("never make a restarted follower the leader in place of one that left", () => {
    assert.deepEqual(statesAfter({}, false, { gone: [1], arrived: [broker(2, 2n)] }), [{ leader: -1, isr: [1] }]);
  });

  it("cause no unclean election while the replica in sync is among them", () => {
    const changes = [{ gone: [2, 1] }, { arrived: [broker(1, 2n), broker(2, 2n)] }];
    assert.deepEqual(statesAfter({ leader: 2, isr: [2] }, true, ...changes), [
      { leader: -1, isr: [2] },
      { leader: 2, isr: [2] },
    ]);
  });
});

describe("a vouched broker that leaves", () => {
  const epochAfter = (state, change) => partitionsAfter(state, false, change)[0].leaderEpoch;

  it("raises the leader epoch of its partitions once, whether or not it was in sync", () => {
    for (const isr of [[1, 2], [1]]) {
      assert.equal(epochAfter({ isr }, { gone: [2] }), 1);
      assert.equal(epochAfter({ isr }, { arrived: [broker(2, 2n)] }), 1);
    }
  });

  it("changes nothing more after a controlled shutdown", () => {
    assert.equal(epochAfter({ isr: [1], shuttingDown: true }, { gone: [2] }), 0);
  });
});
