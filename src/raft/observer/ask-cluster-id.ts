import type { Dial } from "../../network/client.ts";
import { NetworkError } from "../../network/connection.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { Fetch } from "../../protocol/messages/fetch.ts";
import { METADATA_TOPIC } from "../metadata-log.ts";
import type { Voter } from "../quorum.ts";

/** By a fetch that names no cluster and no epoch, and so is given no records. Rejects with a NetworkError. */
export async function askClusterId(voter: Voter, dial: Dial, timeoutMs: number): Promise<string> {
  const client = dial(voter);
  try {
    const topics = [{ topicId: METADATA_TOPIC.id, partitions: [{ partition: 0 }] }];
    const { errorCode, voterClusterId } = await client.call(Fetch, { topics }, { timeoutMs });
    if (errorCode === ErrorCode.CLUSTER_AUTHORIZATION_FAILED) {
      throw new NetworkError(voter, "it denies this broker's principal, which needs ClusterAction on the cluster");
    }
    if (voterClusterId === "") throw new NetworkError(voter, "it is not a Pontoon controller");
    return voterClusterId;
  } finally {
    client.close();
  }
}
