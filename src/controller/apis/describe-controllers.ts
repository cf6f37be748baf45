// DescribeCluster on a controller's listener, which is how Apache's tools find the active one with --bootstrap-controller.
import { endpointRefusal } from "../../admin/describe-cluster.ts";
import { type Route, route } from "../../network/dispatch.ts";
import { DescribeCluster, EndpointType } from "../../protocol/messages/describe-cluster.ts";
import type { Quorum, Voter } from "../../raft/quorum.ts";

export function describeControllersRoute(clusterId: string, voters: readonly Voter[], quorum: Quorum): Route {
  return route(
    DescribeCluster,
    ({ endpointType }, { header }) =>
      endpointRefusal(endpointType, EndpointType.CONTROLLER, header.apiVersion) ?? {
        endpointType,
        clusterId,
        controllerId: quorum.status().leaderId ?? -1,
        brokers: voters.map(({ id, host, port }) => ({ brokerId: id, host, port })),
      },
  );
}
