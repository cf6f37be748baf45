// The brokers as a client on one listener may reach them.
import type { Image } from "../metadata/image.ts";
import { ErrorCode } from "../protocol/error-codes.ts";
import type { RequestOf, ResponseDraft } from "../protocol/message.ts";
import { type DescribeCluster, EndpointType } from "../protocol/messages/describe-cluster.ts";

export interface ClusterView {
  readonly clusterId: string;
  readonly image: Image;
  readonly listenerName: string;
  /** The node that answers. */
  readonly nodeId: number;
}

export interface ReachableBroker {
  readonly nodeId: number;
  readonly host: string;
  readonly port: number;
  readonly rack: string | null;
}

/** Kafka's bits for each operation that a resource has. With no authorizer, all are allowed. */
export const ALL_CLUSTER_OPERATIONS = bitsOf([5, 7, 8, 9, 10, 11, 12]);
export const ALL_TOPIC_OPERATIONS = bitsOf([3, 4, 5, 6, 7, 8, 10, 11]);

function bitsOf(operations: readonly number[]): number {
  return operations.reduce((bits, operation) => bits | (1 << operation), 0);
}

export function reachableBrokers({ image, listenerName }: ClusterView, withFenced = false): ReachableBroker[] {
  return [...image.brokers.values()]
    .flatMap(({ id, fenced, endpoints, rack }) => {
      const endpoint = fenced && !withFenced ? undefined : endpoints.find(({ name }) => name === listenerName);
      return endpoint ? [{ nodeId: id, host: endpoint.host, port: endpoint.port, rack }] : [];
    })
    .sort((a, b) => a.nodeId - b.nodeId);
}

/** Clients send admin writes to "the controller", so it must be a broker that forwards them, which no legacy one does. */
export function controllerForClients({ image, nodeId }: ClusterView, brokers: readonly ReachableBroker[]): number {
  const forwarding = brokers.map((broker) => broker.nodeId).filter((id) => !image.brokers.get(id)?.vouched);
  const staying = forwarding.filter((id) => !image.brokers.get(id)?.shuttingDown);
  return staying.includes(nodeId) ? nodeId : (staying[0] ?? forwarding[0] ?? -1);
}

/** Undefined if the caller asks for the kind of node that answers. Version 0 has no codes of its own for this. */
export function endpointRefusal(
  asked: number,
  own: number,
  version: number,
): ResponseDraft<typeof DescribeCluster> | undefined {
  if (asked === own) return undefined;
  const isKnown = Object.values<number>(EndpointType).includes(asked);
  const errorCode = isKnown ? ErrorCode.MISMATCHED_ENDPOINT_TYPE : ErrorCode.UNSUPPORTED_ENDPOINT_TYPE;
  return {
    errorCode: version === 0 ? ErrorCode.INVALID_REQUEST : errorCode,
    errorMessage:
      own === EndpointType.BROKER ? "This is a broker, not a controller." : "This is a controller, not a broker.",
  };
}

export function describeCluster(
  { endpointType, includeClusterAuthorizedOperations, includeFencedBrokers }: RequestOf<typeof DescribeCluster>,
  version: number,
  view: ClusterView,
): ResponseDraft<typeof DescribeCluster> {
  const refusal = endpointRefusal(endpointType, EndpointType.BROKER, version);
  if (refusal) return refusal;
  return {
    clusterId: view.clusterId,
    controllerId: controllerForClients(view, reachableBrokers(view)),
    brokers: reachableBrokers(view, includeFencedBrokers).map((broker) => ({
      ...broker,
      brokerId: broker.nodeId,
      isFenced: view.image.brokers.get(broker.nodeId)?.fenced,
    })),
    clusterAuthorizedOperations: includeClusterAuthorizedOperations ? ALL_CLUSTER_OPERATIONS : undefined,
  };
}
