import type { BrokerContext, BrokerPart } from "../context.ts";
import type { InternalTopics } from "../internal-topic.ts";
import { deleteGroupsRoute } from "./apis/delete-groups.ts";
import { describeGroupsRoute } from "./apis/describe-groups.ts";
import { findCoordinatorRoute } from "./apis/find-coordinator.ts";
import { heartbeatRoute } from "./apis/heartbeat.ts";
import { joinGroupRoute } from "./apis/join-group.ts";
import { leaveGroupRoute } from "./apis/leave-group.ts";
import { listGroupsRoute } from "./apis/list-groups.ts";
import { offsetCommitRoute } from "./apis/offset-commit.ts";
import { offsetDeleteRoute } from "./apis/offset-delete.ts";
import { offsetFetchRoute } from "./apis/offset-fetch.ts";
import { syncGroupRoute } from "./apis/sync-group.ts";
import { txnOffsetCommitRoute } from "./apis/txn-offset-commit.ts";
import { Coordinator } from "./coordinator.ts";

/** Consumer groups under the classic protocol, and their offsets. */
export function createGroups(context: BrokerContext, internalTopics: InternalTopics): BrokerPart {
  const coordinator = new Coordinator(context, internalTopics);
  const routes = [
    joinGroupRoute,
    syncGroupRoute,
    heartbeatRoute,
    leaveGroupRoute,
    offsetCommitRoute,
    txnOffsetCommitRoute,
    offsetFetchRoute,
    offsetDeleteRoute,
    describeGroupsRoute,
    listGroupsRoute,
    deleteGroupsRoute,
  ].map((routeFor) => routeFor(coordinator));
  return {
    routes: (listenerName) => [findCoordinatorRoute(context, listenerName), ...routes],
    apply: (release) => coordinator.apply(release),
    close: () => coordinator.close(),
  };
}
