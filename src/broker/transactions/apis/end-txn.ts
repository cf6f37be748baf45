// Answers once the ISR of the coordinator's partition has the verdict. The markers follow.
import { type Route, route } from "../../../network/dispatch.ts";
import { EndTxn } from "../../../protocol/messages/end-txn.ts";
import type { Coordinator } from "../coordinator.ts";
import { codeAtVersion } from "./fenced-code.ts";

const FIRST_WITH_FENCED = 2;

export function endTxnRoute(coordinator: Coordinator): Route {
  return route(EndTxn, async (request, { header, peer }) => {
    const errorCode = await coordinator.end(request, request.committed, peer);
    return { errorCode: codeAtVersion(errorCode, header.apiVersion, FIRST_WITH_FENCED) };
  });
}
