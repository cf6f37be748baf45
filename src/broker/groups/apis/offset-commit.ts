// Answers once the ISR has the offsets. v2 to v4 may name their own retention, and v6 adds the leader epoch.
import { type Route, route } from "../../../network/dispatch.ts";
import { OffsetCommit } from "../../../protocol/messages/offset-commit.ts";
import type { Coordinator } from "../coordinator.ts";
import { commit } from "../core/commit.ts";
import { commitOffsets } from "./commit-offsets.ts";

export function offsetCommitRoute(coordinator: Coordinator): Route {
  return route(OffsetCommit, (request) => {
    const { groupId, memberId, groupInstanceId, generationIdOrMemberEpoch: generationId } = request;
    return commitOffsets(coordinator, request, (shard, offsets) => {
      const committing = { memberId, groupInstanceId, generationId, offsets };
      return new Promise((respond) => shard.run(groupId, (group, turn) => commit(group, committing, respond, turn)));
    });
  });
}
