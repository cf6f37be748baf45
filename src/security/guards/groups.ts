// Who may join, describe and delete groups, and touch their offsets.
import type { RequestOf, ResponseDraft } from "../../protocol/message.ts";
import { AclOperation, AclResourceType } from "../../protocol/messages/acls.ts";
import { DeleteGroups } from "../../protocol/messages/delete-groups.ts";
import { DescribeGroups } from "../../protocol/messages/describe-groups.ts";
import { CoordinatorType, FindCoordinator } from "../../protocol/messages/find-coordinator.ts";
import { Heartbeat } from "../../protocol/messages/heartbeat.ts";
import { JoinGroup } from "../../protocol/messages/join-group.ts";
import { LeaveGroup } from "../../protocol/messages/leave-group.ts";
import { ListGroups } from "../../protocol/messages/list-groups.ts";
import { OffsetCommit } from "../../protocol/messages/offset-commit.ts";
import { OffsetDelete } from "../../protocol/messages/offset-delete.ts";
import { OffsetFetch } from "../../protocol/messages/offset-fetch.ts";
import { SyncGroup } from "../../protocol/messages/sync-group.ts";
import type { Caller } from "../acls/authorizer.ts";
import {
  type Denial,
  type Guard,
  guard,
  onCluster,
  onGroup,
  onTopic,
  onTransaction,
  operationsAmong,
  TOPIC_DENIAL,
} from "./guard.ts";
import { byItem, refusedPartitions } from "./items.ts";

const { CLUSTER_ACTION, DELETE, DESCRIBE, READ } = AclOperation;
const { GROUP, TOPIC } = AclResourceType;

const NO_COORDINATOR = { nodeId: -1, host: "", port: -1 };

const findCoordinator = guard(FindCoordinator, (request, judging) => {
  const { caller, version } = judging;
  const judge = (key: string): Denial | undefined => {
    if (request.keyType === CoordinatorType.GROUP) return onGroup(caller, DESCRIBE, key);
    if (request.keyType === CoordinatorType.TRANSACTION) return onTransaction(caller, DESCRIBE, key);
    return onCluster(caller, CLUSTER_ACTION);
  };
  if (version < 4) {
    const denial = judge(request.key);
    return denial ? { ...denial, ...NO_COORDINATOR } : judging.pass(request);
  }
  return byItem(request, judging, {
    items: "coordinatorKeys",
    results: "coordinators",
    judge,
    refuse: (key, denial) => ({ key, ...denial, ...NO_COORDINATOR }),
  });
});

type WantedTopics = RequestOf<typeof OffsetFetch>["topics"];
type FoundTopics = ResponseDraft<typeof OffsetFetch>["topics"];

const offsetFetch = guard(OffsetFetch, (request, judging) => {
  const { caller, version } = judging;
  const wantsAll = (groupId: string | undefined): boolean =>
    request.groups.some((group) => group.groupId === groupId && group.topics === null);
  if (version >= 8) {
    return byItem(request, judging, {
      items: "groups",
      results: "groups",
      judge: ({ groupId }) => onGroup(caller, DESCRIBE, groupId),
      refuse: ({ groupId }, denial) => ({ groupId, ...denial }),
      amend: (group) => ({ ...group, topics: visibleOffsets(caller, group.topics, wantsAll(group.groupId)) }),
    });
  }
  const denial = onGroup(caller, DESCRIBE, request.groupId);
  // Version 1 has no error but each partition's.
  if (denial) return { ...denial, topics: version < 2 ? refusedOffsets(request.topics, denial) : [] };
  return judging.pass(request, (response) => ({
    ...response,
    topics: visibleOffsets(caller, response.topics, request.topics === null),
  }));
});

/** A topic that the caller may not describe is refused if it was named, and left out if not. */
function visibleOffsets(caller: Caller, topics: FoundTopics = [], wantsAll: boolean): FoundTopics {
  if (wantsAll) return topics.filter(({ name = "" }) => caller.has(DESCRIBE, TOPIC, name));
  return topics.flatMap((topic) => {
    const { name = "", partitions = [] } = topic;
    if (caller.may(DESCRIBE, TOPIC, name)) return topic;
    const partitionIndexes = partitions.map(({ partitionIndex = 0 }) => partitionIndex);
    return refusedOffsets([{ name, partitionIndexes }], TOPIC_DENIAL);
  });
}

function refusedOffsets(topics: WantedTopics, { errorCode }: Denial): NonNullable<FoundTopics> {
  return (topics ?? []).map(({ name, partitionIndexes }) => ({
    name,
    partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex, committedOffset: -1n, errorCode })),
  }));
}

const describeGroups = guard(DescribeGroups, (request, judging) => {
  const { caller } = judging;
  return byItem(request, judging, {
    items: "groups",
    results: "groups",
    judge: (groupId) => onGroup(caller, DESCRIBE, groupId),
    refuse: (groupId, denial) => ({ groupId, ...denial }),
    amend(group) {
      const has = (operation: number): boolean => caller.has(operation, GROUP, group.groupId ?? "");
      return { ...group, authorizedOperations: operationsAmong(group.authorizedOperations, has) };
    },
  });
});

export const GROUP_GUARDS: readonly Guard[] = [
  findCoordinator,
  offsetFetch,
  describeGroups,
  guard(JoinGroup, (request, { caller, pass }) => onGroup(caller, READ, request.groupId) ?? pass(request)),
  guard(SyncGroup, (request, { caller, pass }) => onGroup(caller, READ, request.groupId) ?? pass(request)),
  guard(Heartbeat, (request, { caller, pass }) => onGroup(caller, READ, request.groupId) ?? pass(request)),
  guard(LeaveGroup, (request, { caller, pass }) => onGroup(caller, READ, request.groupId) ?? pass(request)),
  guard(ListGroups, (request, { caller, pass }) => {
    if (caller.hasOnCluster(DESCRIBE)) return pass(request);
    return pass(request, (response) => ({
      ...response,
      groups: response.groups?.filter(({ groupId = "" }) => caller.has(DESCRIBE, GROUP, groupId)),
    }));
  }),
  guard(DeleteGroups, (request, judging) =>
    byItem(request, judging, {
      items: "groupsNames",
      results: "results",
      judge: (groupId) => onGroup(judging.caller, DELETE, groupId),
      refuse: (groupId, denial) => ({ groupId, ...denial }),
    }),
  ),
  guard(OffsetCommit, (request, judging) => {
    const ofGroup = onGroup(judging.caller, READ, request.groupId);
    if (ofGroup) return { topics: request.topics.map((topic) => refusedPartitions(topic, ofGroup)) };
    return byItem(request, judging, {
      items: "topics",
      results: "topics",
      judge: ({ name }) => onTopic(judging.caller, READ, name),
      refuse: refusedPartitions,
    });
  }),
  guard(
    OffsetDelete,
    (request, judging) =>
      onGroup(judging.caller, DELETE, request.groupId) ??
      byItem(request, judging, {
        items: "topics",
        results: "topics",
        judge: ({ name }) => onTopic(judging.caller, READ, name),
        refuse: refusedPartitions,
      }),
  ),
];
