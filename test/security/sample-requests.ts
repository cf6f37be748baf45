// A harmless request for every API, and what its reply shows of the caller's rights. The topics t and u exist.
// ACLs are meant for the prefixes t (topics), g (groups) and x (transactional ids), so that u and h are never allowed.
import type { Client } from "../../src/network/client.ts";
import { errorNameOf } from "../../src/protocol/error-codes.ts";
import type { Api } from "../../src/protocol/message.ts";
import { ATTRIBUTE } from "../../src/protocol/record-batch.ts";
import { batchOf } from "../support/batches.ts";
import { ANY_ACL } from "./guarded-cluster.ts";

export interface Asker {
  readonly user: string;
  readonly version: number;
  readonly topicIds: readonly string[];
}

const TOPICS = ["t", "u", "t-missing"];
const each = <T>(make: (name: string) => T) => TOPICS.map(make);
const partitions = [{ partitionIndex: 0 }];
const offsets = each((name) => ({ name, partitions: [{ partitionIndex: 0, committedOffset: 0n }] }));
const indexes = each((name) => ({ name, partitionIndexes: [0] }));
const resources = [
  ...each((resourceName) => ({ resourceType: 2, resourceName })),
  { resourceType: 4, resourceName: "1" },
];
const producer = { transactionalId: "x", producerId: 99n };
const writes = (records: Buffer) => each((name) => ({ name, partitionData: [{ records }] }));
const reads = ({ topicIds }: Asker) =>
  each((topic) => ({ topic, partitions: [{ partitionMaxBytes: 1 }] }))
    .map((topic, at) => ({ ...topic, topicId: topicIds[at] }))
    .slice(0, 2);

/** By the API's name. */
export const SAMPLES: Record<string, (asker: Asker) => object[]> = {
  Produce: () => [
    { acks: 1, timeoutMs: 1_000, topicData: writes(batchOf([{ value: "v" }])) },
    ...["x", null].map((transactionalId) => ({
      transactionalId,
      acks: 1,
      topicData: writes(batchOf([{}], { attributes: ATTRIBUTE.transactional, producer: { id: 99, sequence: 0 } })),
    })),
  ],
  Fetch: (asker) => [{ topics: reads(asker) }, { replicaId: 7, replicaState: { replicaId: 7 }, topics: reads(asker) }],
  ListOffsets: () => [{ replicaId: -1, topics: each((name) => ({ name, partitions })) }],
  OffsetForLeaderEpoch: () => [{ topics: each((topic) => ({ topic, partitions: [{}] })) }],
  DeleteRecords: () => [{ topics: each((name) => ({ name, partitions })) }],
  DescribeProducers: () => [{ topics: indexes }],
  Metadata: ({ user, version, topicIds }) => {
    const asked = { includeClusterAuthorizedOperations: true, includeTopicAuthorizedOperations: true };
    return [
      { topics: [{ name: "t" }, { name: "u" }], ...asked },
      { topics: [{ name: "u" }] },
      { topics: version === 0 ? [] : null, ...asked },
      { topics: [{ name: `t-new-${user}-${version}` }] },
      ...(version >= 4 ? [{ topics: [{ name: "t-missing" }], allowAutoTopicCreation: false }] : []),
      ...(version >= 12 ? [{ topics: topicIds.map((topicId) => ({ topicId, name: null })), ...asked }] : []),
    ];
  },
  DescribeTopicPartitions: () => [{ topics: each((name) => ({ name })) }, { topics: [] }],
  DescribeCluster: () => [{ includeClusterAuthorizedOperations: true }],
  FindCoordinator: () => [
    { key: "g", coordinatorKeys: ["g", "h"] },
    { key: "x", keyType: 1, coordinatorKeys: ["x", "h"] },
  ],
  JoinGroup: () => [{ groupId: "g", sessionTimeoutMs: 1 }],
  SyncGroup: () => [{ groupId: "g", protocolType: "consumer", protocolName: "range" }],
  Heartbeat: () => [{ groupId: "g" }],
  LeaveGroup: () => [{ groupId: "g", members: [{ memberId: "m" }] }],
  DescribeGroups: () => [{ groups: ["g", "h"], includeAuthorizedOperations: true }],
  ListGroups: () => [{}],
  DeleteGroups: () => [{ groupsNames: ["g-missing", "h-missing"] }],
  OffsetCommit: () => [{ groupId: "g", topics: offsets }],
  OffsetDelete: () => [{ groupId: "g", topics: ["t-missing", "u-missing"].map((name) => ({ name, partitions })) }],
  OffsetFetch: ({ version }) =>
    [indexes, ...(version >= 2 ? [null] : [])].map((topics) => ({
      groupId: "g",
      topics,
      groups: ["g", "h"].map((groupId) => ({ groupId, topics })),
    })),
  InitProducerId: () => [{ transactionalId: null }, { transactionalId: "x", transactionTimeoutMs: -1 }],
  AddPartitionsToTxn: () =>
    [["t"], ["t", "u"]].map((names) => ({
      v3AndBelowTransactionalId: "x",
      v3AndBelowTopics: names.map((name) => ({ name, partitions: [0] })),
      transactions: [{ ...producer, topics: [{ name: "t", partitions: [0] }] }],
    })),
  AddOffsetsToTxn: () => [{ ...producer, groupId: "g" }],
  EndTxn: () => [producer],
  TxnOffsetCommit: () => [{ ...producer, groupId: "g", generationId: 5, memberId: "m", topics: offsets.slice(1) }],
  WriteTxnMarkers: () => [{ markers: [{ topics: indexes.slice(2) }] }],
  DescribeTransactions: () => [{ transactionalIds: ["x", "h"] }],
  ListTransactions: () => [{}],
  CreateTopics: () => [
    {
      topics: ["t-fresh", "u-fresh"].map((name) => ({ name, numPartitions: 1, replicationFactor: 1 })),
      validateOnly: true,
    },
  ],
  CreatePartitions: () => [{ topics: each((name) => ({ name, count: 2, assignments: null })), validateOnly: true }],
  DeleteTopics: ({ topicIds }) => [
    { topicNames: ["t-missing", "u"], topics: [{ name: "t-missing" }, { name: "u" }] },
    { topicNames: ["u"], topics: [{ topicId: topicIds[1] }] },
  ],
  DescribeConfigs: () => [{ resources: resources.map((resource) => ({ ...resource, configurationKeys: ["none"] })) }],
  AlterConfigs: () => [{ resources, validateOnly: true }],
  IncrementalAlterConfigs: () => [{ resources, validateOnly: true }],
  DescribeLogDirs: () => [{ topics: [] }],
  AlterReplicaLogDirs: () => [{ dirs: [{ path: "/none", topics: [{ name: "t", partitions: [0] }] }] }],
  ElectLeaders: () => [{ topicPartitions: [{ topic: "t", partitions: [0] }] }],
  AlterPartitionReassignments: () => [{ topics: [{ name: "t", partitions }] }],
  ListPartitionReassignments: () => [{}],
  UpdateFeatures: () => [{ featureUpdates: [{ feature: "none", maxVersionLevel: 1 }] }],
  DescribeAcls: () => [{ ...ANY_ACL, principalFilter: "User:none" }],
  CreateAcls: () => [
    { creations: [{ resourceType: 4, resourceName: "wrong", principal: "User:a", operation: 3, permissionType: 3 }] },
  ],
  DeleteAcls: () => [{ filters: [{ ...ANY_ACL, patternTypeFilter: 3, principalFilter: "User:none" }] }],
  DescribeClientQuotas: () => [{}],
  AlterClientQuotas: () => [{ entries: [{ entity: [{ entityType: "user", entityName: "a" }] }], validateOnly: true }],
  DescribeUserScramCredentials: () => [{ users: [] }],
  AlterUserScramCredentials: () => [{ deletions: [{ name: "none", mechanism: 1 }] }],
  CreateDelegationToken: () => [
    { ownerPrincipalType: "User", ownerPrincipalName: "owner", renewers: [{ principalType: "Wrong" }] },
  ],
  RenewDelegationToken: () => [{}],
  ExpireDelegationToken: () => [{}],
  DescribeDelegationToken: () => [{ owners: null }],
  UnregisterBroker: () => [{ brokerId: 99 }],
  ...Object.fromEntries(
    [
      ...["DescribeQuorum", "Vote", "BeginQuorumEpoch", "EndQuorumEpoch", "FetchSnapshot", "Envelope"],
      ...["BrokerRegistration", "BrokerHeartbeat", "AlterPartition", "AllocateProducerIds", "AssignReplicasToDirs"],
      ...["ControlledShutdown", "ControllerRegistration"],
    ].map((name) => [name, () => [{}]]),
  ),
};

const LABELS = ["name", "topic", "topicName", "groupId", "key", "transactionalId", "resourceName", "principalName"];
/** Lists that hold only what the caller may see. Topics that the samples create come and go. */
const LISTED =
  /^(Metadata\.topics\[(t|u)\]|ListGroups.*\]|OffsetFetch.*topics\[\w\]|DescribeDelegationToken\.tokens\[\w+\])$/;

/** Each denial in a reply, each set of authorized operations, and what it lists, with where in the reply that is. */
function rightsShown(value: unknown, path: string): string[] {
  if (typeof value === "number") {
    if (/uthorizedOperations$/.test(path)) return value < 0 || path.includes("t-new") ? [] : [`${path}=${value}`];
    const error = /rrorCode$/.test(path) ? errorNameOf(value) : "";
    return /AUTHORIZATION/.test(error) ? [`${path}=${error}`] : [];
  }
  if (typeof value !== "object" || value === null || Buffer.isBuffer(value)) return [];
  if (!Array.isArray(value))
    return Object.entries(value).flatMap(([key, field]) => rightsShown(field, `${path}.${key}`));
  return value.flatMap((item) => {
    const place = `${path}[${LABELS.map((label) => item?.[label]).find(Boolean) ?? ""}]`;
    // Apache's two modes differ on whether a topic that was not created also has this.
    const judged = item?.errorCode ? { ...item, topicConfigErrorCode: 0 } : item;
    return [...(LISTED.test(place) ? [place] : []), ...rightsShown(judged, place)];
  });
}

/** What the replies to each of the API's samples show. */
export async function askAbout(client: Client, api: Api, asker: Asker) {
  const shown: string[][] = [];
  for (const request of SAMPLES[api.name](asker)) {
    shown.push(rightsShown(await client.call(api, request, { version: asker.version }), api.name).sort());
  }
  return shown;
}
