// What Kafka's own controller decides. It knows nothing but ZooKeeper, which is what makes a rollback a test.
import { Paths } from "../../../migration/zookeeper/paths.ts";
import { encodePartitionState, encodeTopic, isGateway } from "../../../migration/zookeeper/znodes.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { stateIn, topicIn, topicsIn } from "../cluster.ts";
import type { ZnodeTree } from "../znode-tree.ts";

/** Their epochs, by id. */
export function liveBrokersIn(tree: ZnodeTree) {
  const znodes = tree.children(Paths.brokerIds).map((id) => [Number(id), tree.get(Paths.broker(Number(id)))] as const);
  return new Map(znodes.filter(([, { data }]) => !isGateway("", data)).map(([id, znode]) => [id, znode.createdZxid]));
}

function writeState(tree: ZnodeTree, name: string, index: number, state, controllerEpoch: number) {
  const path = Paths.partitionState(name, index);
  for (const parent of [Paths.partitions(name), Paths.partition(name, index)])
    tree.multi([{ type: "create", path: parent }]);
  const data = encodePartitionState(state, controllerEpoch);
  tree.multi([{ type: tree.get(path) ? "set" : "create", path, data, version: -1 }]);
}

/** Starts partitions, elects leaders and ends reassignments. Returns the replicas that have moved away. */
export function elect(tree: ZnodeTree, liveIds: readonly number[], controllerEpoch: number) {
  const vacated = [];
  for (const { name, assignment } of topicsIn(tree).filter(({ isDeleted }) => !isDeleted)) {
    for (const [index, all] of assignment.entries()) {
      const state = stateIn(tree, name, index);
      const topic = topicIn(tree, name);
      const move = topic.reassignments.get(index);
      const inSync = (state?.isr ?? all).filter((id) => liveIds.includes(id));
      const target = all.filter((id) => !move?.removing.includes(id));
      const isMoved = move !== undefined && target.every((id) => inSync.includes(id));
      const isr = isMoved ? target : inSync;
      const leader = isr.includes(state?.leader) ? state.leader : (all.find((id) => isr.includes(id)) ?? -1);
      const isSame = leader === (state?.leader ?? -1) && (leader === -1 || isr.length === state.isr.length);
      if (isSame && !isMoved) continue;
      const leaderEpoch = (state?.leaderEpoch ?? -1) + 1;
      writeState(tree, name, index, { leader, leaderEpoch, isr: leader < 0 ? [state.leader] : isr }, controllerEpoch);
      if (!isMoved) continue;
      topic.reassignments.delete(index);
      const data = encodeTopic({ ...topic, assignment: topic.assignment.with(index, target) });
      tree.multi([{ type: "set", path: Paths.topic(name), data, version: -1 }]);
      vacated.push(...move.removing.map((brokerId) => ({ brokerId, topicName: name, index, leaderEpoch })));
    }
  }
  return vacated;
}

export function alterIsr(tree: ZnodeTree, name: string | undefined, proposal, controllerEpoch: number) {
  const { partitionIndex, leaderEpoch, partitionEpoch, newIsr: isr } = proposal;
  const refusal = (errorCode: number) => ({ partitionIndex, errorCode });
  const state = name && stateIn(tree, name, partitionIndex);
  if (!state) return refusal(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  if (leaderEpoch > state.leaderEpoch || partitionEpoch > state.partitionEpoch)
    return refusal(ErrorCode.NOT_CONTROLLER);
  if (leaderEpoch < state.leaderEpoch) return refusal(ErrorCode.FENCED_LEADER_EPOCH);
  if (String(isr.toSorted()) !== String(state.isr.toSorted())) {
    if (partitionEpoch < state.partitionEpoch) return refusal(ErrorCode.INVALID_UPDATE_VERSION);
    if (isr.some((id) => !liveBrokersIn(tree).has(id))) return refusal(ErrorCode.INELIGIBLE_REPLICA);
    writeState(tree, name, partitionIndex, { ...state, isr }, controllerEpoch);
  }
  return { partitionIndex, leaderId: state.leader, ...stateIn(tree, name, partitionIndex) };
}

export function removeTopic(tree: ZnodeTree, name: string) {
  const below = (path: string): string[] => [
    ...(tree.children(path) ?? []).flatMap((one) => below(`${path}/${one}`)),
    path,
  ];
  const paths = [...below(Paths.topic(name)), Paths.config(`topics/${name}`), Paths.deleteTopic(name)];
  tree.multi(paths.filter((path) => tree.get(path)).map((path) => ({ type: "delete", path, version: -1 })));
}
