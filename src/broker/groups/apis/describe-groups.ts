// A group that does not exist is described as Dead, and from v6 is an error too. v3 adds the caller's rights, and v4 instance ids.
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import type { ResponseDraft } from "../../../protocol/message.ts";
import { DescribeGroups } from "../../../protocol/messages/describe-groups.ts";
import type { Coordinator } from "../coordinator.ts";
import { type Group, NO_BYTES } from "../core/group.ts";
import { metadataOf } from "../core/protocols.ts";

type Description = NonNullable<ResponseDraft<typeof DescribeGroups>["groups"]>[number];

/** The bits of READ, DELETE and DESCRIBE: all that can be done to a group. */
const ALL_OPERATIONS = (1 << 3) | (1 << 6) | (1 << 8);

export function describeGroupsRoute(coordinator: Coordinator): Route {
  return route(DescribeGroups, ({ groups, includeAuthorizedOperations }, { header }) => ({
    groups: Array.from(new Set(groups), (groupId) => {
      const shard = coordinator.shardFor(groupId);
      if (typeof shard === "number") return { groupId, errorCode: shard };
      const group = shard.groups.get(groupId);
      if (!group && header.apiVersion >= 6) {
        return {
          groupId,
          groupState: "Dead",
          errorCode: ErrorCode.GROUP_ID_NOT_FOUND,
          errorMessage: "There is no such group.",
        };
      }
      const rights = includeAuthorizedOperations ? { authorizedOperations: ALL_OPERATIONS } : {};
      return { groupId, ...(group ? describe(group) : { groupState: "Dead" }), ...rights };
    }),
  }));
}

/** Subscriptions and assignments are in flux until the group is stable, and are left out. */
function describe(group: Group): Description {
  const isStable = group.phase.state === "Stable";
  return {
    groupState: group.phase.state,
    protocolType: group.protocolType,
    protocolData: isStable ? (group.protocolName ?? "") : "",
    members: Array.from(group.members.values(), (member) => ({
      memberId: member.id,
      groupInstanceId: member.instanceId,
      clientId: member.clientId,
      clientHost: member.clientHost,
      memberMetadata: isStable ? metadataOf(group, member) : NO_BYTES,
      memberAssignment: isStable ? member.assignment : NO_BYTES,
    })),
  };
}
