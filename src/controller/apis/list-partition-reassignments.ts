import { ListPartitionReassignments } from "../../protocol/messages/list-partition-reassignments.ts";
import { SUCCESS } from "../decision.ts";
import { controllerApi } from "./controller-api.ts";

/** The controller starts no reassignment and takes over no cluster that has one. `kafka-topics --describe` asks. */
export const listPartitionReassignments = controllerApi(ListPartitionReassignments, {
  handle: async () => ({ ...SUCCESS, topics: [] }),
  refuse: (_request, outcome) => outcome,
  isSettled: () => true,
});
