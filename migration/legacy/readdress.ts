// A broker answers with the addresses of the listener that it was asked on, which for a relayed request is not the client's.
import type { Address } from "../../src/base/address.ts";
import { encodeReply } from "../../src/network/dispatch.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { type RequestHeader, readResponseHeader } from "../../src/protocol/headers.ts";
import type { Api } from "../../src/protocol/message.ts";
import { DescribeCluster } from "../../src/protocol/messages/describe-cluster.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Reader } from "../../src/protocol/reader.ts";
import type { Decoded, Draft, Shape } from "../../src/protocol/schema.ts";

/** Undefined for a node that lacks the client's listener. It is left out, as a broker would leave it out. */
export type AddressOf = (nodeId: number) => Address | undefined;

const NO_COORDINATOR = { errorCode: ErrorCode.COORDINATOR_NOT_AVAILABLE, nodeId: -1, host: "", port: -1 };

export function readdress(reply: Buffer, header: RequestHeader, addressOf: AddressOf): Buffer {
  const rewritten = <Response extends Shape>(
    api: Api<Shape, Response>,
    change: (response: Decoded<Response>) => NoInfer<Draft<Response>>,
  ): Buffer => {
    const reader = new Reader(reply);
    const correlationId = readResponseHeader(reader, api, header.apiVersion);
    return encodeReply(api, change(api.response.read(reader, header.apiVersion)), header.apiVersion, correlationId);
  };
  const moved = <Node extends Address>(node: Node, nodeId: number): Node[] => {
    const address = addressOf(nodeId);
    return address ? [{ ...node, host: address.host, port: address.port }] : [];
  };
  const movedCoordinator = <Found extends Address & { errorCode: number; nodeId: number }>(found: Found): Found =>
    found.errorCode === ErrorCode.NONE ? (moved(found, found.nodeId)[0] ?? { ...found, ...NO_COORDINATOR }) : found;

  switch (header.apiKey) {
    case Metadata.key:
      return rewritten(Metadata, (all) => ({ ...all, brokers: all.brokers.flatMap((one) => moved(one, one.nodeId)) }));
    case DescribeCluster.key:
      return rewritten(DescribeCluster, (all) => ({
        ...all,
        brokers: all.brokers.flatMap((one) => moved(one, one.brokerId)),
      }));
    case FindCoordinator.key:
      return rewritten(FindCoordinator, (all) =>
        all.coordinators.length > 0
          ? { ...all, coordinators: all.coordinators.map(movedCoordinator) }
          : movedCoordinator(all),
      );
    default:
      return reply;
  }
}
