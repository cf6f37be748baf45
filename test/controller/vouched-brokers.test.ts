import assert from "node:assert/strict";
import { legacyBrokerOf } from "../../migration/mirror/legacy-registration.ts";
import { replaceVouchedBrokers } from "../../src/controller/brokers.ts";
import { newPartition } from "../../src/controller/elections.ts";
import { partitionRecord, registerBrokerRecord } from "../../src/metadata/build-records.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { replay } from "../../src/metadata/replay.ts";

const TOPIC_ID = `${"t".repeat(21)}A`;
const broker = (id, epoch = 1n) => legacyBrokerOf({ id, epoch, endpoints: [], rack: null });

/** Applies each change to a partition on brokers 1 and 2, and gives its leader and ISR after each. */
function statesAfter(state, uncleanElection, ...changes) {
  let { image } = replay(
    EMPTY_IMAGE,
    [1, 2].map((id) => registerBrokerRecord(broker(id))),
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
    const { leader, isr } = image.topics.get("t").partitions.get(0);
    return { leader, isr };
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
