import { defineApi } from "../message.ts";
import { array, int16, int32, int64, string, structs } from "../schema.ts";

export const ListTransactions = defineApi({
  key: 66,
  name: "ListTransactions",
  versions: { min: 0, max: 1 },
  flexibleSince: 0,
  request: {
    stateFilters: array(string),
    producerIdFilters: array(int64),
    durationFilter: int64.since(1).default(-1n),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    unknownStateFilters: array(string),
    transactionStates: structs({ transactionalId: string, producerId: int64, transactionState: string }),
  },
});
