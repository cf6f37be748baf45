// The groups that this broker coordinates. v4 filters by state and v5 by type, both in any case.
import { type Route, route } from "../../../network/dispatch.ts";
import { ListGroups } from "../../../protocol/messages/list-groups.ts";
import type { Coordinator } from "../coordinator.ts";

const GROUP_TYPE = "classic";

export function listGroupsRoute(coordinator: Coordinator): Route {
  return route(ListGroups, ({ statesFilter, typesFilter }) => {
    const { shards } = coordinator;
    // A list with a partition missing must not pass for the whole.
    const errorCode = shards.find(({ refusal }) => refusal !== undefined)?.refusal;
    if (errorCode !== undefined) return { errorCode };
    if (!filterOf(typesFilter)(GROUP_TYPE)) return {};
    const wantsState = filterOf(statesFilter);
    const groups = shards.flatMap((shard) => [...shard.groups.values()]).filter(({ phase }) => wantsState(phase.state));
    return {
      groups: groups.map(({ id, protocolType, phase }) => ({
        groupId: id,
        protocolType,
        groupState: phase.state,
        groupType: GROUP_TYPE,
      })),
    };
  });
}

function filterOf(names: readonly string[]): (name: string) => boolean {
  const wanted = new Set(names.map((name) => name.toLowerCase()));
  return (name) => wanted.size === 0 || wanted.has(name.toLowerCase());
}
