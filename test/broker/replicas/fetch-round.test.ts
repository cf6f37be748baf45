import assert from "node:assert/strict";
import { FetchRound } from "../../../src/broker/replicas/fetch-round.ts";
import { FetchSession, SessionPartition } from "../../../src/broker/replicas/fetch-session.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import type { DataLog } from "../../../src/storage/data-log.ts";
import { CompactedLog } from "../../storage/compaction/compacted-log.ts";
import { useStores } from "../../storage/test-store.ts";

/** A read_committed fetch from offset 0 that never has enough. Each call looks at the log again. */
function waitingFetch(log: DataLog) {
  const topic = { name: "orders", partitions: new Map([[0, { isr: [1], leaderEpoch: 9 }]]) };
  const holdings = {
    image: { topics: new Map([["orders", topic]]) },
    context: { nodeId: 1 },
    consumers: { watch: () => {} },
    holds: () => true,
    logOf: () => log,
  };
  const session = new FetchSession(false, false);
  const wanted = { partition: 0, currentLeaderEpoch: 9, fetchOffset: 0n, partitionMaxBytes: 1e6 };
  const partition = new SessionPartition(session, "orders", wanted);
  const terms = { replicaId: -1, readsCommitted: true, mayReadFollower: true, minBytes: 1e6, maxBytes: 1e6 };
  const round = new FetchRound({ holdings, find: () => ErrorCode.NOT_LEADER_OR_FOLLOWER }, session, terms);
  return () => {
    partition.onChange();
    round.gather();
    return round.findings.get(partition);
  };
}

describe("a read_committed fetch that waits for more bytes", () => {
  const stores = useStores();

  it("still names the aborted records that it holds once compaction has forgotten them", async () => {
    const orders = new CompactedLog(stores);
    const look = waitingFetch(orders.log);
    orders.writeInTransaction(1, 0, ["a=aborted"]);
    orders.end(1, false);
    orders.writeInTransaction(1, 1, ["b=1"]);
    orders.end(1, true);
    look();
    for (let pass = 0; pass < 2; pass++) {
      orders.roll();
      await orders.clean();
    }
    assert.deepEqual(orders.log.abortedTransactions(0n, 4n), []);
    assert.deepEqual(look().abortedTransactions, [{ producerId: 1n, firstOffset: 0n }]);
  });

  it("names each aborted transaction once, though it reads one in two parts", () => {
    const orders = new CompactedLog(stores);
    const look = waitingFetch(orders.log);
    orders.writeInTransaction(1, 0, ["a=aborted"]);
    orders.writeInTransaction(2, 0, ["b=aborted"]);
    orders.end(1, false);
    assert.equal(look().nextOffset, 1n);
    orders.end(2, false);
    assert.deepEqual(look().abortedTransactions, [
      { producerId: 1n, firstOffset: 0n },
      { producerId: 2n, firstOffset: 1n },
    ]);
  });
});
