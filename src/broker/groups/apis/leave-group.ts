// Removes one member. From v3 it removes many, each with a code of its own.
import { type Route, route } from "../../../network/dispatch.ts";
import { LeaveGroup } from "../../../protocol/messages/leave-group.ts";
import type { Coordinator } from "../coordinator.ts";
import type { Identity } from "../core/group.ts";
import { leave } from "../core/liveness.ts";

export function leaveGroupRoute(coordinator: Coordinator): Route {
  return route(LeaveGroup, ({ groupId, memberId, members }, { header }) => {
    const shard = coordinator.shardForMembers(groupId);
    if (typeof shard === "number") return { errorCode: shard };
    const remove = (member: Identity): number => shard.run(groupId, (group, turn) => leave(group, member, turn));
    if (header.apiVersion < 3) return { errorCode: remove({ memberId, groupInstanceId: null }) };
    return { members: members.map((member) => ({ ...member, errorCode: remove(member) })) };
  });
}
