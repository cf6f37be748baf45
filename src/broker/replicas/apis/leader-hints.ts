import type { Image, Topic } from "../../../metadata/image.ts";
import { ErrorCode } from "../../../protocol/error-codes.ts";

interface NodeEndpoint {
  readonly nodeId: number;
  readonly host: string;
  readonly port: number;
  readonly rack: string | null;
}

/** Names the new leaders in one reply, which saves the client a Metadata request (KIP-951). */
export class LeaderHints {
  readonly #image: Image;
  readonly #listenerName: string;
  readonly #endpoints: NodeEndpoint[] = [];

  constructor(image: Image, listenerName: string) {
    this.#image = image;
    this.#listenerName = listenerName;
  }

  /** Of the leaders named so far. */
  get nodeEndpoints(): readonly NodeEndpoint[] {
    return this.#endpoints;
  }

  currentLeader(
    errorCode: number,
    topic: Topic | undefined,
    index: number,
  ): { leaderId?: number; leaderEpoch?: number } {
    if (errorCode !== ErrorCode.NOT_LEADER_OR_FOLLOWER && errorCode !== ErrorCode.FENCED_LEADER_EPOCH) return {};
    const partition = topic?.partitions.get(index);
    const broker = partition && this.#image.brokers.get(partition.leader);
    const endpoint = broker?.endpoints.find(({ name }) => name === this.#listenerName);
    if (!partition || !broker || !endpoint) return {};
    if (!this.#endpoints.some(({ nodeId }) => nodeId === broker.id)) {
      this.#endpoints.push({ nodeId: broker.id, host: endpoint.host, port: endpoint.port, rack: broker.rack });
    }
    return { leaderId: broker.id, leaderEpoch: partition.leaderEpoch };
  }
}
