// Deletes empty groups with their offsets, and answers once the ISR has the tombstones.
import { type Route, route } from "../../../network/dispatch.ts";
import { DeleteGroups } from "../../../protocol/messages/delete-groups.ts";
import type { Coordinator } from "../coordinator.ts";
import { deleteGroup } from "../core/removal.ts";

export function deleteGroupsRoute(coordinator: Coordinator): Route {
  const remove = (groupId: string): number | Promise<number> => {
    const shard = coordinator.shardFor(groupId);
    if (typeof shard === "number") return shard;
    return new Promise((respond) => shard.run(groupId, (group, turn) => deleteGroup(group, respond, turn)));
  };
  return route(DeleteGroups, async ({ groupsNames }) => {
    const results = Array.from(new Set(groupsNames), async (groupId) => ({
      groupId,
      errorCode: await remove(groupId),
    }));
    return { results: await Promise.all(results) };
  });
}
