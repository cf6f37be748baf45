// Stores offsets that count only once their transaction commits. v2 adds the leader epoch, and v3 the member and its
// generation, by which a consumer that has lost its partitions is fenced (KIP-447).
import { type Route, route } from "../../../network/dispatch.ts";
import { TxnOffsetCommit } from "../../../protocol/messages/txn-offset-commit.ts";
import type { Coordinator } from "../coordinator.ts";
import { commit } from "../core/commit.ts";
import { commitOffsets } from "./commit-offsets.ts";

export function txnOffsetCommitRoute(coordinator: Coordinator): Route {
  return route(TxnOffsetCommit, (request) => {
    const { groupId, memberId, groupInstanceId, generationId, transactionalId, producerId, producerEpoch } = request;
    const producer = { transactionalId, producerId, producerEpoch };
    return commitOffsets(coordinator, request, (shard, offsets) => {
      const committing = { memberId, groupInstanceId, generationId, offsets, producer };
      return shard.inTransaction(
        producer,
        () => new Promise((respond) => shard.run(groupId, (group, turn) => commit(group, committing, respond, turn))),
      );
    });
  });
}
