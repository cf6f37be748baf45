import {
  MAX_ENTITY_BYTES,
  MAX_PATH_LENGTH,
  MAX_SHRINKING_ENTITY_BYTES,
} from "../../../migration/phases/veto-records.ts";
import { MAX_CONFIG_ZNODE_BYTES, MAX_TOPIC_ZNODE_BYTES } from "../../../migration/phases/vetoes.ts";
import { MAX_DESCRIBED } from "../../../src/admin/describe-configs.ts";
import { MAX_PAGE_PARTITIONS } from "../../../src/admin/describe-topic-partitions.ts";
import { MAX_SPARE_BUFFER_BYTES } from "../../../src/base/buffer-pool.ts";
import { MAX_KEYS as MAX_COORDINATOR_KEYS } from "../../../src/broker/groups/apis/find-coordinator.ts";
import { MAX_INVITED, MAX_PROTOCOLS, NEW_MEMBER_TIMEOUT_MS } from "../../../src/broker/groups/core/join.ts";
import { MAX_GROUPS } from "../../../src/broker/groups/shard.ts";
import { MAX_BATCH_BYTES } from "../../../src/broker/groups/store.ts";
import { MAX_BLANK_ISR_CHANGES } from "../../../src/broker/replicas/blank-isrs.ts";
import { MAX_READ_AHEAD_BYTES, READ_AHEAD_KEPT_MS } from "../../../src/broker/replicas/read-ahead.ts";
import { MAX_IDLE_MS, MAX_SESSION_PARTITIONS } from "../../../src/broker/replicas/session-cache.ts";
import { MAX_IN_FLIGHT } from "../../../src/broker/topic-creator.ts";
import { MAX_IDS as MAX_IDS_PER_CONNECTION } from "../../../src/broker/transactions/connections.ts";
import { MAX_IDS } from "../../../src/broker/transactions/shard.ts";
import { MAX_ACLS_CHANGED } from "../../../src/controller/apis/alter-acls.ts";
import { MAX_TOKENS } from "../../../src/controller/apis/delegation-tokens.ts";
import { DEFAULT_MAX_SIZE } from "../../../src/controller/capacity.ts";
import { MAX_KEYS as MAX_CONFIG_KEYS } from "../../../src/controller/config-rules.ts";
import { MAX_AWAITING_RELEASE } from "../../../src/controller/leadership.ts";
import { MAX_PARTITIONS_ADDED_AT_ONCE } from "../../../src/controller/topic-rules.ts";
import { MAX_EXPANDED_BYTES } from "../../../src/protocol/codecs/expansion.ts";
import { MAX_REQUEST_EXPANDED_BYTES } from "../../../src/protocol/produced-batch.ts";
import { MAX_OBSERVERS } from "../../../src/raft/core/observers.ts";
import { MAX_BATCH_RECORDS, MAX_BATCH_VALUE_BYTES } from "../../../src/raft/quorum.ts";
import { MAX_METERS } from "../../../src/security/quotas/meters.ts";
import { MAX_PRODUCERS } from "../../../src/storage/data/producers.ts";
import { MAX_OPEN_FILES, MAX_OPEN_LOGS } from "../../../src/storage/data/store.ts";
import { count, type Row, setting, size, time } from "./row.ts";

const POLICY = "`POLICY_VIOLATION`";
const LEAST_USED = "The least recently used is closed";

export const BROKERS: readonly Row[] = [
  ["A produced batch", setting("message.max.bytes", size), "`MESSAGE_TOO_LARGE`"],
  [
    "Records once decompressed",
    `${size(MAX_EXPANDED_BYTES)} a batch, and ${size(MAX_REQUEST_EXPANDED_BYTES)} a request`,
    "`MESSAGE_TOO_LARGE`",
  ],
  ["A Fetch reply", `${setting("fetch.max.bytes", size)}, or one batch`, "The rest comes in the next"],
  [
    "Fetch sessions",
    `${setting("max.incremental.fetch.session.cache.slots", count)}, each for ${time(MAX_IDLE_MS)} of silence`,
    "A follower takes a consumer's, and a consumer fetches without one",
  ],
  ["Partitions in all consumers' sessions", count(MAX_SESSION_PARTITIONS), "A consumer fetches without one"],
  ["A leader's ISR changes under way for unwritten partitions", count(MAX_BLANK_ISR_CHANGES), "The rest wait"],
  ["Topics being created for Metadata requests", count(MAX_IN_FLIGHT), "The client asks again"],
  ["A page of DescribeTopicPartitions", `${count(MAX_PAGE_PARTITIONS)} partitions`, "The rest is on the next page"],
  ["Resources in one DescribeConfigs", count(MAX_DESCRIBED), "The rest get an error that names the limit"],
  ["Clients measured for each quota", count(MAX_METERS), "The longest unseen is forgotten"],
  [
    "Producers remembered by a partition",
    count(MAX_PRODUCERS),
    "The longest silent is forgotten, unless it has a transaction open",
  ],
  ["Open segment and index files", count(MAX_OPEN_FILES), LEAST_USED],
  ["Logs with their segment lists and producers in memory", count(MAX_OPEN_LOGS), LEAST_USED],
  [
    "Records read ahead for consumers that are catching up",
    `${size(MAX_READ_AHEAD_BYTES)}, for ${time(READ_AHEAD_KEPT_MS)}`,
    "They are read when they are asked for",
  ],
  ["Buffers kept for reuse", size(MAX_SPARE_BUFFER_BYTES), "The rest are freed"],
];

export const COORDINATORS: readonly Row[] = [
  ["Groups in one partition of `__consumer_offsets`", count(MAX_GROUPS), `A new group gets ${POLICY}`],
  ["Members of a group", setting("group.max.size", count), "`GROUP_MAX_SIZE_REACHED`"],
  [
    "One commit, or one group's subscriptions and assignments",
    `That topic's \`max.message.bytes\`, and ${size(MAX_BATCH_BYTES)}`,
    "`INVALID_COMMIT_OFFSET_SIZE` for a commit, `UNKNOWN_SERVER_ERROR` for a rebalance",
  ],
  ["An offset's metadata", setting("offset.metadata.max.bytes", size), "`OFFSET_METADATA_TOO_LARGE`"],
  [
    "Keys in one FindCoordinator",
    count(MAX_COORDINATOR_KEYS),
    "The rest get `COORDINATOR_NOT_AVAILABLE`, and the client asks again",
  ],
  ["Protocols offered by one member", count(MAX_PROTOCOLS), "`INVALID_REQUEST`"],
  ["Member ids given out in one group and not yet used", count(MAX_INVITED), "The oldest lapses"],
  [
    "A new member's wait for its first generation",
    time(NEW_MEMBER_TIMEOUT_MS),
    "`UNKNOWN_MEMBER_ID`, and the client joins again",
  ],
  ["Ids in one partition of `__transaction_state`", count(MAX_IDS), `A new id gets ${POLICY}`],
  ["Transactional ids remembered for one connection", count(MAX_IDS_PER_CONNECTION), "The earliest is forgotten"],
  ["One transaction's partitions, at 4 bytes each", "That topic's `max.message.bytes`", "`UNKNOWN_SERVER_ERROR`"],
];

export const CONTROLLERS: readonly Row[] = [
  ["Partitions in a cluster (`pontoon.max.partitions`)", count(DEFAULT_MAX_SIZE.partitions), POLICY],
  ["Topics in a cluster (`pontoon.max.topics`)", count(DEFAULT_MAX_SIZE.topics), POLICY],
  ["Partitions that a topic gains at once", count(MAX_PARTITIONS_ADDED_AT_ONCE), POLICY],
  ["Keys in a config", count(MAX_CONFIG_KEYS), "`INVALID_CONFIG`"],
  ["ACLs that one request changes", count(MAX_ACLS_CHANGED), POLICY],
  ["Delegation tokens", count(MAX_TOKENS), POLICY],
  [
    "One atomic change",
    `${count(MAX_BATCH_RECORDS)} records and ${size(MAX_BATCH_VALUE_BYTES)}`,
    "A request of many items is done in slices",
  ],
  ["Batches or replies that wait for release", count(MAX_AWAITING_RELEASE), "`NOT_CONTROLLER`, which callers retry"],
  ["Observers listed, and their fetches held open", count(MAX_OBSERVERS), "The rest are served at once"],
  [
    "A topic's znode and its config znode, until finalize",
    `${size(MAX_TOPIC_ZNODE_BYTES)} and ${size(MAX_CONFIG_ZNODE_BYTES)}`,
    POLICY,
  ],
  [
    "The ACLs of one resource as JSON, until finalize",
    `${size(MAX_ENTITY_BYTES)}, or ${size(MAX_SHRINKING_ENTITY_BYTES)} after a removal`,
    POLICY,
  ],
  ["A znode's path, until finalize", `${count(MAX_PATH_LENGTH)} characters`, POLICY],
];
