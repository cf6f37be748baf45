import type { Client } from "../../src/network/client.ts";
import { errorNameOf } from "../../src/protocol/error-codes.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { encodeBatch } from "../../src/protocol/record-batch.ts";

/** Writes one record with acks=all. Returns its offset, or the name of the error. */
export async function write(client: Client, name: string, index = 0) {
  const records = encodeBatch([{ key: null, value: Buffer.from("value") }], BigInt(Date.now()));
  const topicData = [{ name, partitionData: [{ index, records }] }];
  const { responses } = await client.call(Produce, { acks: -1, timeoutMs: 10_000, topicData });
  const [{ errorCode, baseOffset }] = responses[0].partitionResponses;
  return errorCode === 0 ? Number(baseOffset) : errorNameOf(errorCode);
}
