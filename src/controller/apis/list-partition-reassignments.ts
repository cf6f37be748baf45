import { listReassignments } from "../../admin/list-reassignments.ts";
import { ListPartitionReassignments } from "../../protocol/messages/list-partition-reassignments.ts";
import { SUCCESS } from "../decision.ts";
import { controllerApi } from "./controller-api.ts";

export const listPartitionReassignments = controllerApi(ListPartitionReassignments, {
  handle: async ({ topics }, { ledger }) => ({ ...SUCCESS, topics: listReassignments(ledger.released, topics) }),
  refuse: (_request, outcome) => outcome,
  isSettled: () => true,
});
