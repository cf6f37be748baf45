import assert from "node:assert/strict";
import { seededRandom } from "../../../src/base/random.ts";
import {
  checkPosition,
  endAfterDivergence,
  endBeforeFollowing,
  type LogShape,
  recoveryFromOutOfRange,
} from "../../../src/broker/replicas/truncation.ts";

/** A log with one record for each entry, which is its epoch. */
function logOf(epochs: number[], { startOffset = 0n, highWatermark = 0n } = {}): LogShape {
  return {
    startOffset,
    highWatermark,
    endOffset: BigInt(epochs.length),
    lastEpoch: epochs.at(-1) >= 0 ? epochs.at(-1) : undefined,
    endOfEpoch(epoch, current = epochs.at(-1) ?? -1) {
      if (epoch > current) return undefined;
      const upTo = epochs.filter((one) => one <= epoch);
      return { epoch: epoch === current ? epoch : (upTo.at(-1) ?? epoch), endOffset: BigInt(upTo.length) };
    },
  };
}

/** What the follower keeps before the leader accepts its position. */
function reconcile(follower: number[], leader: number[], leaderEpoch: number): number[] {
  const log = logOf(follower);
  const position = { fetchOffset: log.endOffset, lastFetchedEpoch: log.lastEpoch ?? -1 };
  const verdict = checkPosition(logOf(leader), leaderEpoch, position);
  if (verdict === "agrees") return follower;
  assert.ok(verdict !== "out of range");
  const endOffset = endAfterDivergence(log, verdict);
  assert.ok(endOffset < log.endOffset, "each round cuts something");
  return reconcile(follower.slice(0, Number(endOffset)), leader, leaderEpoch);
}

describe("a follower's truncation", () => {
  it("keeps what lies above its high watermark, unless the messages predate epochs", () => {
    assert.equal(endBeforeFollowing(logOf([0, 0, 1], { highWatermark: 1n })), 3n);
    assert.equal(endBeforeFollowing(logOf([-1, -1, -1], { highWatermark: 1n })), 1n);
  });

  it("cuts records of the same offsets but another epoch, over several rounds", () => {
    assert.deepEqual(reconcile([0, 0, 2, 2, 4], [0, 1, 1, 3, 3, 3], 5), [0]);
  });

  it("keeps exactly the common prefix after any run of elections, clean or not", () => {
    for (let seed = 0; seed < 300; seed++) {
      const random = seededRandom(seed);
      const logs: number[][] = [[], [], []];
      for (let epoch = 0; epoch < 12; epoch++) {
        const leader = logs[random.below(3)];
        leader.push(...Array(random.below(4)).fill(epoch));
        const index = random.below(3);
        const kept = reconcile(logs[index], leader, epoch);
        const differsAt = logs[index].findIndex((one, offset) => one !== leader[offset]);
        assert.equal(kept.length, differsAt < 0 ? logs[index].length : differsAt, `seed ${seed}`);
        logs[index] = leader.slice(0, kept.length + random.below(4));
      }
    }
  });

  it("is out of range before the leader's start, past its end, and in an epoch from the future", () => {
    const leader = logOf([1, 1, 1], { startOffset: 1n });
    for (const [fetchOffset, lastFetchedEpoch] of [
      [0n, 1],
      [4n, -1],
      [2n, 2],
    ] as const) {
      assert.equal(checkPosition(leader, 1, { fetchOffset, lastFetchedEpoch }), "out of range");
    }
  });

  it("recovers from out of range by the least that it can", () => {
    const log = logOf([0, 0, 0, 0], { highWatermark: 3n });
    const recovery = (startOffset: bigint, endOffset: bigint, knowsLastEpoch = true) =>
      recoveryFromOutOfRange(log, { startOffset, endOffset, knowsLastEpoch });
    assert.deepEqual(recovery(5n, 9n), { step: "restart", offset: 5n });
    assert.deepEqual(recovery(0n, 2n), { step: "truncate", offset: 2n });
    assert.deepEqual(recovery(4n, 9n), { step: "retry" });
    assert.deepEqual(recovery(0n, 9n, false), { step: "truncate and drop epochs", offset: 3n });
  });
});
