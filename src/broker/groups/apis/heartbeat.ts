// Keeps a member's session alive, and tells it when to rejoin.
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import { Heartbeat } from "../../../protocol/messages/heartbeat.ts";
import type { Coordinator } from "../coordinator.ts";
import { heartbeat } from "../core/liveness.ts";

export function heartbeatRoute(coordinator: Coordinator): Route {
  return route(Heartbeat, (request) => {
    const shard = coordinator.shardForMembers(request.groupId);
    // Sessions start afresh after the load, so a stable group carries on undisturbed.
    if (shard === ErrorCode.COORDINATOR_LOAD_IN_PROGRESS) return { errorCode: ErrorCode.NONE };
    if (typeof shard === "number") return { errorCode: shard };
    return { errorCode: shard.run(request.groupId, (group, turn) => heartbeat(group, request, turn)) };
  });
}
