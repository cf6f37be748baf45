// The leader brings the assignments, and each member takes its own. From v5 the protocol is checked too.
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import { SyncGroup } from "../../../protocol/messages/sync-group.ts";
import type { Coordinator } from "../coordinator.ts";
import type { SyncReply } from "../core/group.ts";
import { sync } from "../core/sync.ts";

export function syncGroupRoute(coordinator: Coordinator): Route {
  return route(SyncGroup, (request) => {
    const shard = coordinator.shardForMembers(request.groupId);
    // Clients do not expect that code here. A generation that was not stored must be made again in any case.
    if (shard === ErrorCode.COORDINATOR_LOAD_IN_PROGRESS) return { errorCode: ErrorCode.REBALANCE_IN_PROGRESS };
    if (typeof shard === "number") return { errorCode: shard };
    return new Promise<SyncReply>((respond) =>
      shard.run(request.groupId, (group, turn) => sync(group, request, respond, turn)),
    );
  });
}
