// How many entries a request's lists may have together. An entry may take one byte on the wire, and takes a hundred in
// memory. A request is decoded, checked and answered in stretches that nothing interrupts, so these also bound how long
// heartbeats wait: a broker's lease lasts nine seconds, and the quorum's leader may be silent for two.

import { AddPartitionsToTxn } from "../protocol/messages/add-partitions-to-txn.ts";
import { AlterPartition } from "../protocol/messages/alter-partition.ts";
import { AssignReplicasToDirs } from "../protocol/messages/assign-replicas-to-dirs.ts";
import { DeleteGroups } from "../protocol/messages/delete-groups.ts";
import { DeleteRecords } from "../protocol/messages/delete-records.ts";
import { Fetch } from "../protocol/messages/fetch.ts";
import { LeaveGroup } from "../protocol/messages/leave-group.ts";
import { OffsetCommit } from "../protocol/messages/offset-commit.ts";
import { Produce } from "../protocol/messages/produce.ts";
import { TxnOffsetCommit } from "../protocol/messages/txn-offset-commit.ts";
import type { Protect, Route } from "./dispatch.ts";

export const MAX_REQUEST_ENTRIES = 1_000_000;
/** A follower's first fetch names every topic and partition that it has of one leader. */
export const MAX_FETCH_ENTRIES = 2_500_000;
/** Enough to reassign 49,000 partitions of three replicas. Apache's controller takes 10,000 changes at once. */
export const MAX_COSTLY_ENTRIES = 200_000;

/** A broker does microseconds of work for each entry of these. */
export const COSTLY_APIS = [
  Produce,
  DeleteRecords,
  OffsetCommit,
  TxnOffsetCommit,
  AddPartitionsToTxn,
  LeaveGroup,
  DeleteGroups,
];

const LIMITS_BY_KEY = new Map([
  [Fetch.key, MAX_FETCH_ENTRIES],
  ...COSTLY_APIS.map(({ key }) => [key, MAX_COSTLY_ENTRIES] as const),
]);

/** A broker may name all its partitions in these, and their entries cost a controller little. */
const SPARED_BY_CONTROLLERS: readonly number[] = [AlterPartition.key, AssignReplicasToDirs.key];

export function maxEntriesOf(apiKey: number): number {
  return LIMITS_BY_KEY.get(apiKey) ?? MAX_REQUEST_ENTRIES;
}

/** Goes outside the authorizer, which decodes the request first. */
export function withControllerLimit(protect: Protect): Protect {
  const limited = (route: Route): Route => ({
    ...route,
    serve(body, call) {
      body.maxEntries = MAX_COSTLY_ENTRIES;
      return route.serve(body, call);
    },
  });
  return (routes) => protect(routes).map((each) => (SPARED_BY_CONTROLLERS.includes(each.key) ? each : limited(each)));
}
