// Waits until the next generation begins. v1 adds the rebalance timeout, v4 MEMBER_ID_REQUIRED, v5 static members.
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import { JoinGroup } from "../../../protocol/messages/join-group.ts";
import type { Coordinator } from "../coordinator.ts";
import type { JoinReply } from "../core/group.ts";
import { type Join, join } from "../core/join.ts";

export function joinGroupRoute(coordinator: Coordinator): Route {
  return route(JoinGroup, async (request, { header, peer }) => {
    const { groupId, memberId } = request;
    const joining: Join = {
      ...request,
      clientId: header.clientId ?? "",
      // As Java prints an address, since tools show it.
      clientHost: `/${peer.host.replace(/^::ffff:/, "")}`,
      rebalanceTimeoutMs: request.rebalanceTimeoutMs < 0 ? request.sessionTimeoutMs : request.rebalanceTimeoutMs,
      // Copies, so that the group does not keep the connection's buffer alive.
      protocols: request.protocols.map(({ name, metadata }) => ({ name, metadata: Buffer.from(metadata) })),
      canTakeIdFirst: header.apiVersion >= 4,
      canSkipAssignment: header.apiVersion >= 9,
    };
    const reply = await new Promise<JoinReply>((respond) => {
      const shard = coordinator.shardForMembers(groupId);
      if (typeof shard === "number") respond({ errorCode: shard, memberId });
      else if (!shard.hasRoomFor(groupId)) respond({ errorCode: ErrorCode.POLICY_VIOLATION, memberId });
      else shard.run(groupId, (group, turn) => join(group, joining, respond, turn));
    });
    return { protocolName: header.apiVersion >= 7 ? null : "", ...reply };
  });
}
