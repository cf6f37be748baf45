import assert from "node:assert/strict";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { DescribeQuorum } from "../../src/protocol/messages/describe-quorum.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { FetchSnapshot } from "../../src/protocol/messages/fetch-snapshot.ts";
import { Vote } from "../../src/protocol/messages/vote.ts";
import { batchesIn } from "../../src/protocol/record-batch.ts";
import type { SnapshotId } from "../../src/raft/core/messages.ts";
import { METADATA_TOPIC } from "../../src/raft/metadata-log.ts";
import { waitFor } from "../support/wait.ts";
import { CLUSTER_ID, TestQuorum, type TestVoter } from "./test-quorum.ts";

const BROKER_ID = 1;

describe("the quorum, to an observer", () => {
  let group: TestQuorum;
  let leader: TestVoter;
  let client: Client;
  let epoch: number;

  const fetch = async (
    fetchOffset: bigint,
    { maxWaitMs = 0, maxBytes = 1_000_000, version = 17, currentLeaderEpoch = epoch } = {},
  ) => {
    const partitions = [{ currentLeaderEpoch, fetchOffset, lastFetchedEpoch: fetchOffset ? epoch : 0 }];
    const replica = { replicaId: BROKER_ID, replicaState: { replicaId: BROKER_ID } };
    const request = {
      clusterId: CLUSTER_ID,
      ...replica,
      maxWaitMs,
      maxBytes,
      topics: [{ topicId: METADATA_TOPIC.id, partitions }],
    };
    const partition = (await client.call(Fetch, request, { version })).responses[0]?.partitions[0];
    assert.ok(partition);
    assert.deepEqual(partition.currentLeader, { leaderId: leader.id, leaderEpoch: epoch });
    return { ...partition, endOffset: [...batchesIn(partition.records ?? Buffer.alloc(0))].at(-1)?.endOffset };
  };
  const fetchSnapshot = async (snapshotId: SnapshotId, position: bigint) => {
    const topics = [{ name: METADATA_TOPIC.name, partitions: [{ currentLeaderEpoch: epoch, snapshotId, position }] }];
    const partition = (await client.call(FetchSnapshot, { replicaId: BROKER_ID, maxBytes: 50, topics })).topics[0]
      ?.partitions[0];
    assert.ok(partition);
    return partition;
  };

  beforeEach(async () => {
    group = await TestQuorum.create(1);
    group.gated = true;
    leader = await group.start();
    epoch = leader.quorum.status().epoch;
    client = tcpDial("broker")(leader);
  });
  afterEach(() => {
    client.close();
    return group.close();
  });

  it("names the leader to one that starts at epoch 0, and keeps its epoch from one that is ahead", async () => {
    assert.equal((await fetch(0n, { currentLeaderEpoch: 0, version: 13 })).errorCode, ErrorCode.FENCED_LEADER_EPOCH);
    assert.equal((await fetch(0n, { currentLeaderEpoch: 99 })).errorCode, ErrorCode.UNKNOWN_LEADER_EPOCH);
  });

  it("serves nothing past the released offset, and a high watermark only with a reply that reaches it", async () => {
    const released = await group.write("released");
    const held = await group.write("held");
    leader.machine.release(released);
    const seen = ({ endOffset, highWatermark }: Awaited<ReturnType<typeof fetch>>) => [endOffset, highWatermark];
    assert.deepEqual(seen(await fetch(0n, { maxBytes: 1 })), [1n, -1n]);
    assert.deepEqual(seen(await fetch(1n)), [released, released]);
    assert.deepEqual(seen(await fetch(released, { maxWaitMs: 20 })), [undefined, released]);
    // As if an earlier leader had released further than this one has so far.
    assert.deepEqual(seen(await fetch(held)), [undefined, -1n]);
  });

  it("answers a long poll when the released offset moves", async () => {
    const endOffset = await group.write("held");
    const polled = fetch(0n, { maxWaitMs: 10_000 });
    await waitFor("the poll to arrive", () => leader.quorum.status().observers.length === 1);
    let asked = 0;
    leader.machine.access = () => ({ admitted: ++asked > 0, floorOffset: 0n });
    leader.machine.release(endOffset);
    assert.equal(asked, 0, "the state machine is not called from inside release");
    await waitFor("the poll to be looked at again", () => asked > 0, 5000);
    assert.equal((await polled).highWatermark, endOffset);
  });

  it("gives one that is not admitted nothing, and one below its floor a snapshot cut for it", async () => {
    leader.machine.release(await group.write("before the floor"));
    const floorOffset = await group.write("at the floor");
    const isEmpty = async () => {
      const { errorCode, endOffset, highWatermark, snapshotId } = await fetch(1n);
      return errorCode === 0 && endOffset === undefined && highWatermark === -1n && snapshotId.endOffset === -1n;
    };
    leader.machine.access = () => ({ admitted: false });
    assert.ok(await isEmpty());
    leader.machine.access = () => ({ admitted: true, floorOffset });
    assert.ok(await isEmpty());

    leader.machine.release(floorOffset);
    const { snapshotId } = await fetch(1n, { maxWaitMs: 10_000 });
    assert.deepEqual(snapshotId, { endOffset: floorOffset, epoch });
    const chunk = await fetchSnapshot(snapshotId, 7n);
    assert.deepEqual([chunk.snapshotId, chunk.position, chunk.unalignedRecords.length], [snapshotId, 7n, 50]);
    assert.equal((await fetchSnapshot(snapshotId, chunk.size)).errorCode, ErrorCode.POSITION_OUT_OF_RANGE);
    assert.equal((await fetchSnapshot({ endOffset: 99n, epoch }, 0n)).errorCode, ErrorCode.SNAPSHOT_NOT_FOUND);
    assert.equal((await fetch(floorOffset)).highWatermark, floorOffset);

    leader.machine.access = () => ({ admitted: false });
    assert.equal((await fetchSnapshot(snapshotId, 0n)).errorCode, ErrorCode.SNAPSHOT_NOT_FOUND);
  });

  it("lists it in DescribeQuorum", async () => {
    const endOffset = await group.write("a");
    await fetch(1n, { version: 14 });
    const topics = [{ topicName: METADATA_TOPIC.name, partitions: [{ partitionIndex: 0 }] }];
    const partition = (await client.call(DescribeQuorum, { topics })).topics[0]?.partitions[0];
    assert.ok(partition);
    const replicas = [...partition.currentVoters, ...partition.observers].map((one) => [
      one.replicaId,
      one.logEndOffset,
    ]);
    assert.deepEqual([partition.leaderId, partition.highWatermark], [leader.id, endOffset]);
    assert.deepEqual(replicas, [
      [leader.id, endOffset],
      [BROKER_ID, 1n],
    ]);
  });

  it("refuses a wrong cluster, a wrong topic and a vote, and goes on leading", async () => {
    assert.equal((await client.call(Fetch, { clusterId: "other" })).errorCode, ErrorCode.INCONSISTENT_CLUSTER_ID);
    assert.equal((await client.call(Fetch, { topics: [{ partitions: [{}] }] })).errorCode, ErrorCode.INVALID_REQUEST);
    assert.equal((await fetch(-5n)).errorCode, ErrorCode.INVALID_REQUEST);
    const partitions = [{ replicaId: BROKER_ID, replicaEpoch: 50, lastOffsetEpoch: 49, lastOffset: 1000n }];
    const vote = await client.call(Vote, { topics: [{ topicName: METADATA_TOPIC.name, partitions }] });
    assert.equal(vote.topics[0]?.partitions[0]?.errorCode, ErrorCode.INCONSISTENT_VOTER_SET);
    await group.write("still leading");
    assert.equal(leader.machine.leadingEpoch, epoch);
  });
});
