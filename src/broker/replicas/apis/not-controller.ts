// An older broker may still take this address for the controller's. It looks again only after NOT_CONTROLLER, and it
// never sends a request that is not advertised.
import { type Route, route } from "../../../network/dispatch.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";
import { AllocateProducerIds } from "../../../protocol/messages/allocate-producer-ids.ts";
import { AlterPartition } from "../../../protocol/messages/alter-partition.ts";

const refusal = { errorCode: ErrorCode.NOT_CONTROLLER };

export const notControllerRoutes: readonly Route[] = [
  route(AlterPartition, () => refusal),
  route(AllocateProducerIds, () => refusal),
];
