// Requests as they go over the wire, with the mistakes that Apache's own client would catch before sending.
import { ZERO_UUID } from "../../../src/base/uuid.ts";
import { AlterPartitionReassignments } from "../../../src/protocol/messages/alter-partition-reassignments.ts";
import { CreatePartitions } from "../../../src/protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { DeleteGroups } from "../../../src/protocol/messages/delete-groups.ts";
import { DeleteRecords } from "../../../src/protocol/messages/delete-records.ts";
import { DeleteTopics } from "../../../src/protocol/messages/delete-topics.ts";
import { DescribeCluster } from "../../../src/protocol/messages/describe-cluster.ts";
import { DescribeGroups } from "../../../src/protocol/messages/describe-groups.ts";
import { DescribeLogDirs } from "../../../src/protocol/messages/describe-log-dirs.ts";
import { DescribeQuorum } from "../../../src/protocol/messages/describe-quorum.ts";
import { DescribeTopicPartitions } from "../../../src/protocol/messages/describe-topic-partitions.ts";
import { ElectLeaders } from "../../../src/protocol/messages/elect-leaders.ts";
import { FindCoordinator } from "../../../src/protocol/messages/find-coordinator.ts";
import { ListGroups } from "../../../src/protocol/messages/list-groups.ts";
import { ListOffsets } from "../../../src/protocol/messages/list-offsets.ts";
import { ListPartitionReassignments } from "../../../src/protocol/messages/list-partition-reassignments.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { OffsetCommit } from "../../../src/protocol/messages/offset-commit.ts";
import { OffsetDelete } from "../../../src/protocol/messages/offset-delete.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { UnregisterBroker } from "../../../src/protocol/messages/unregister-broker.ts";
import { UpdateFeatures } from "../../../src/protocol/messages/update-features.ts";
import { batchOf } from "../../support/batches.ts";
import { waitFor } from "../../support/wait.ts";
import { CONTROLLER_ID } from "./clusters.ts";
import type { Session } from "./session.ts";

const UNKNOWN_ID = `${"u".repeat(21)}A`;

const counted = (name, numPartitions, replicationFactor, extra = {}) => ({
  name,
  numPartitions,
  replicationFactor,
  ...extra,
});
export const placed = (name, assignment, extra = {}) => {
  const assignments = assignment.map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds }));
  return counted(name, -1, -1, { assignments, ...extra });
};
const describe = (session: Session, step, ...names) =>
  session.send(step, Metadata, { topics: names.map((name) => ({ name })) });

/** Five records, a second apart, on broker 1. */
export async function fill(session: Session, name: string) {
  for (let index = 0; index < 5; index++) {
    const records = batchOf([{ value: `value ${index}`, timestampMs: 4_000_000_000 + index * 1000 }]);
    const topicData = [{ name, partitionData: [{ index: 0, records }] }];
    await waitFor(`${name} to take a record`, async () => {
      const { responses } = await session.call(Produce, { transactionalId: null, acks: -1, topicData });
      return responses[0].partitionResponses[0].errorCode === 0;
    });
  }
}

export async function topicRequests(session: Session) {
  const withoutConfigs = ({ topics }) => topics.map(({ configs, ...topic }) => topic);
  const create = (step, topics, extra = {}) =>
    session.send(step, CreateTopics, { topics, ...extra }, { pick: withoutConfigs });
  await create("good topics among bad ones", [
    placed("a.b", [
      [1, 2],
      [2, 1],
    ]),
    placed("half-down", [[3, 1]]),
    counted("defaults", -1, -1),
    counted("no-partitions", 0, 1),
    counted("negative", -2, 1),
    counted("no-replicas", 1, 0),
    counted("too-wide", 1, 4),
    counted("twice", 1, 1),
    counted("twice", 1, 1),
    ...["", ".", "..", "a b", "é", "x".repeat(250), "__cluster_metadata"].map((name) => counted(name, 1, 1)),
    placed("unknown-broker", [[9]]),
    placed("repeated-broker", [[1, 1]]),
    placed("empty-list", [[]]),
    placed("all-down", [[3]]),
    placed("uneven", [[1], [1, 2]]),
    placed("both-ways", [[1]], { numPartitions: 1 }),
    counted("gap", -1, -1, { assignments: [{ partitionIndex: 1, brokerIds: [1] }] }),
    counted("null-config", 1, 1, { configs: [{ name: "retention.ms", value: null }] }),
    counted("unknown-config", 1, 1, { configs: [{ name: "no.such.key", value: "1" }] }),
  ]);
  await create("names that are taken", [counted("a.b", 1, 1), counted("a_b", 1, 1), counted("defaults", 0, 0)]);
  await create("more partitions than a batch holds", [counted("huge", 20_000, 1)]);
  await create("validating only", [counted("dry", 2, 2), counted("a.b", 1, 1)], { validateOnly: true });
  const configured = placed("configured", [[1]], { configs: [{ name: "retention.ms", value: "5000" }] });
  await session.send("the settings of a new topic", CreateTopics, { topics: [configured] });
  await session.settle();
  await describe(session, "created and refused topics", "a.b", "half-down", "dry", "twice", "a b");

  const grow = (name, count, lists = null) => ({
    name,
    count,
    assignments: lists?.map((brokerIds) => ({ brokerIds })) ?? null,
  });
  const batch = [
    grow("a.b", 3, [[2, 1]]),
    grow("missing", 2),
    grow("defaults", 1),
    grow("configured", 2),
    grow("configured", 3),
  ];
  await session.send("one good item among bad ones", CreatePartitions, { topics: batch });
  for (const [count, lists] of [[2], [-1], [5, [[1, 2]]], [4, [[1]]], [4, [[1, 1]]], [4, [[1, 9]]], [4, []]]) {
    await session.send(`${count} with ${JSON.stringify(lists)}`, CreatePartitions, {
      topics: [grow("a.b", count, lists)],
    });
  }
  await session.send("validating only", CreatePartitions, { topics: [grow("a.b", 9)], validateOnly: true });
  await session.settle();
  const { topicId } = (await describe(session, "a grown topic", "a.b")).topics[0];
  const page = (step, names, extra = {}) =>
    session.send(step, DescribeTopicPartitions, { topics: names.map((name) => ({ name })), ...extra });
  const from = (topicName, partitionIndex) => ({ cursor: { topicName, partitionIndex }, responsePartitionLimit: 2 });
  await page("known, unknown and ill-named topics", ["half-down", "missing", "a b"]);
  await page("a first page of all", [], { responsePartitionLimit: 2 });
  await page("a page that ends with its topic", ["half-down", "a.b"], from("a.b", 1));
  await page("a last page", ["half-down", "a.b"], from("half-down", 0));
  await page("a cursor outside the list", ["a.b"], from("half-down", 0));
  await page("a negative cursor", ["a.b"], from("a.b", -1));
  await session.send("an unknown id", Metadata, { topics: [{ name: null, topicId: UNKNOWN_ID }] });

  const remove = (step, ...targets) =>
    session.send(step, DeleteTopics, { topics: targets.map(([name, topicId = ZERO_UUID]) => ({ name, topicId })) });
  await remove("one good item among bad ones", ["defaults"], ["missing"], [null, UNKNOWN_ID], [null], ["a.b", topicId]);
  await remove("a name twice", ["configured"], ["configured"]);
  const both = [
    { name: "a.b", topicId: ZERO_UUID },
    { name: null, topicId },
  ];
  await session.send(
    "one topic by name and by id",
    DeleteTopics,
    { topics: both },
    { pick: ({ responses }) => responses[0].errorCode },
  );
  await remove("by id", [null, topicId]);
  await session.send("by name, in an old version", DeleteTopics, { topicNames: ["half-down", "a b"] }, { version: 3 });
  await session.settle();
  await describe(session, "deleted topics", "a.b", "defaults", "half-down");
}

export async function partitionRequests(session: Session) {
  await session.create(placed("moving", Array(5).fill([1, 2])));
  const move = async (step, targets, extra = {}, name = "moving") => {
    const partitions = Object.entries(targets).map(([index, replicas]) => ({
      partitionIndex: Number(index),
      replicas,
    }));
    await session.send(step, AlterPartitionReassignments, { topics: [{ name, partitions }], ...extra });
    await session.settle();
  };
  const list = (step, topics = null) => session.send(step, ListPartitionReassignments, { topics });
  await move("bad targets", { 0: [], 1: [1, 1], 2: [9], 3: null, 4: [-1], 5: [1], [-1]: [1] });
  await move("an unknown topic", { 0: [1] }, {}, "missing");
  await move("a forbidden change of size", { 0: [1] }, { allowReplicationFactorChange: false });
  await move("good targets and a bad one", { 0: [3], 1: [2, 1], 2: [1, 3], 3: [1, 2], 4: [9] });
  await list("all");
  await list("some", [
    { name: "moving", partitionIndexes: [1, 2, 7] },
    { name: "missing", partitionIndexes: [0] },
  ]);
  const { topics } = await session.call(Metadata, { topics: [{ name: "moving" }] });
  session.note(
    "a topic on the move",
    topics[0].partitions.map(({ leaderEpoch, ...rest }) => rest),
  );
  session.note(
    "the leader epoch after a move has begun",
    topics[0].partitions.find(({ partitionIndex }) => partitionIndex === 0).leaderEpoch,
  );
  await session.send("during a move", CreatePartitions, {
    topics: [{ name: "moving", count: 6, assignments: [{ brokerIds: [2, 1] }] }],
  });

  const elect = (step, electionType, topicPartitions, options = {}) =>
    session.send(step, ElectLeaders, { electionType, topicPartitions }, options);
  const some = [
    { topic: "moving", partitions: [0, 1, 2, 9] },
    { topic: "missing", partitions: [0] },
  ];
  await elect("preferred", 0, some);
  await elect("unclean", 1, some);
  const pick = (reply) => reply.replicaElectionResults.filter(({ partitionResult }) => partitionResult.length > 0);
  await elect("preferred, for all", 0, null, { pick });
  await elect("unclean, for all", 1, null, { pick });
  await elect("in version 0", 0, some, { version: 0 });
  await elect("an unknown type", 7, some);

  await move("a cancel, a replacement and a shrink", { 0: null, 1: [1], 2: [2] });
  await session.untilOn("moving", 2, [2]);
  await list("none");
}

export async function recordRequests(session: Session) {
  await session.create(
    placed("filled", [[1], [2]]),
    placed("compacted", [[1]], { configs: [{ name: "cleanup.policy", value: "compact" }] }),
  );
  await fill(session, "filled");
  const at = (name, partitionIndex, fields) => ({ name, partitions: [{ partitionIndex, ...fields }] });
  for (const offset of [2n, 1n, 6n, -2n])
    await session.send(`up to ${offset}`, DeleteRecords, { topics: [at("filled", 0, { offset })] });
  const others = [
    at("filled", 1, { offset: 0n }),
    at("compacted", 0, { offset: 0n }),
    at("missing", 0, { offset: 0n }),
  ];
  await session.send("another's, a compacted and an unknown partition", DeleteRecords, { topics: others });
  for (const timestamp of [-1n, -2n, -3n, -4n, -5n, -9n, 0n, 4_000_002_500n, 5_000_000_000n]) {
    await session.send(`at ${timestamp}`, ListOffsets, { replicaId: -1, topics: [at("filled", 0, { timestamp })] });
  }
  const wrong = [
    at("filled", 1, { timestamp: -1n }),
    at("missing", 0, { timestamp: -1n }),
    at("compacted", 0, { timestamp: -1n, currentLeaderEpoch: 9 }),
  ];
  await session.send("another's, an unknown and a later epoch's partition", ListOffsets, {
    replicaId: -1,
    topics: wrong,
  });
  const topics = [
    { topic: "filled", partitions: [0, 1, 9] },
    { topic: "missing", partitions: [0] },
  ];
  await session.send(
    "some partitions",
    DescribeLogDirs,
    { topics },
    { pick: ({ results }) => results.map(({ logDir, ...rest }) => rest) },
  );
}

/** Returns the id of the broker that coordinates every group, once it is ready. */
export async function coordinatorOf(session: Session): Promise<number> {
  const { nodeId } = await waitFor("a coordinator", async () => {
    const [found] = (await session.call(FindCoordinator, { coordinatorKeys: ["any"] })).coordinators;
    if (found.errorCode !== 0) return false;
    const { groups } = await session.call(
      OffsetFetch,
      { groups: [{ groupId: "any", memberId: null, topics: null }] },
      { node: found.nodeId },
    );
    return groups[0].errorCode === 0 && found;
  });
  return nodeId;
}

export async function groupRequests(session: Session) {
  const node = await coordinatorOf(session);
  const send = (step, api, request, options = {}) => session.send(step, api, request, { node, ...options });
  const offset = (partitionIndex, extra = {}) => ({
    partitionIndex,
    committedOffset: 3n,
    committedMetadata: "",
    ...extra,
  });
  const topics = [
    { name: "filled", partitions: [offset(0), offset(1, { committedMetadata: "x".repeat(5000) }), offset(9)] },
    { name: "missing", partitions: [offset(0)] },
  ];
  await send("good and bad offsets", OffsetCommit, { groupId: "readers", topics });
  await send("by a stranger", OffsetCommit, {
    groupId: "readers",
    memberId: "who",
    generationIdOrMemberEpoch: 1,
    topics: [{ name: "filled", partitions: [offset(0)] }],
  });
  const groups = ["readers", "missing"];
  await send("all of two groups", OffsetFetch, {
    groups: groups.map((groupId) => ({ groupId, memberId: null, topics: null })),
  });
  await send("a known and an unknown group", DescribeGroups, { groups });
  await send("at the wrong broker", DescribeGroups, { groups }, { node: 3 - node });
  for (const filters of [
    {},
    { statesFilter: ["empty"] },
    { statesFilter: ["Stable"] },
    { typesFilter: ["consumer"] },
  ]) {
    await send(JSON.stringify(filters), ListGroups, filters);
  }
  const some = [
    { name: "filled", partitions: [offset(1), offset(9)] },
    { name: "missing", partitions: [offset(0)] },
  ];
  for (const groupId of [...groups, ""]) await send(`of "${groupId}"`, OffsetDelete, { groupId, topics: some });
  await send("known and unknown groups", DeleteGroups, { groupsNames: groups });
}

export async function clusterRequests(session: Session) {
  await session.send("brokers", DescribeCluster, { includeClusterAuthorizedOperations: true });
  await session.send("with fenced brokers", DescribeCluster, { includeFencedBrokers: true });
  for (const node of [1, CONTROLLER_ID]) {
    for (const endpointType of [1, 2, 3])
      await session.send(`type ${endpointType} at ${node}`, DescribeCluster, { endpointType }, { node });
  }
  await session.send("another topic", DescribeQuorum, {
    topics: [{ topicName: "filled", partitions: [{ partitionIndex: 0 }] }],
  });

  const update = (feature, maxVersionLevel, upgradeType = 1) => ({ feature, maxVersionLevel, upgradeType });
  const level = (value, type = 1) => update("metadata.version", value, type);
  const requests = [
    [level(21)],
    [level(22)],
    [level(20)],
    [level(17, 2)],
    [level(0, 3)],
    [level(20, 9)],
    [level(-1)],
    [update("no.such.feature", 1)],
    [update("group.version", 0, 2)],
    [level(20, 2), update("no.such.feature", 1)],
    [level(20, 2)],
    [level(21, 2)],
    [level(21)],
  ];
  for (const featureUpdates of requests) {
    await session.send(JSON.stringify(featureUpdates), UpdateFeatures, { featureUpdates }, { version: 1 });
  }
  await session.send("validating only", UpdateFeatures, { featureUpdates: [level(19, 2)], validateOnly: true });
  await session.send("an unknown broker", UnregisterBroker, { brokerId: 9 });
}
