// A broker's first LeaderAndIsr names all its replicas. So it is encoded, and its reply decoded, a slice at a time.
import type { Address } from "../../src/base/address.ts";
import type { Client } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { readResponseHeader, writeRequestHeader } from "../../src/protocol/headers.ts";
import { commonVersions, Message, type ResponseOf } from "../../src/protocol/message.ts";
import { ANSWERED_TOPIC, LeaderAndIsr, TOLD_TOPIC } from "../../src/protocol/messages/leader-and-isr.ts";
import { Reader } from "../../src/protocol/reader.ts";
import type { Decoded, Draft } from "../../src/protocol/schema.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { readCount, readingReply } from "./raw-replies.ts";

export interface LeaderAndIsrBody {
  readonly controllerId: number;
  readonly controllerEpoch: number;
  readonly brokerEpoch: bigint;
  readonly topicStates: readonly Draft<typeof TOLD_TOPIC>[];
}

interface SlicedCall {
  readonly address: Address;
  readonly timeoutMs: number;
  /** Awaited between slices. */
  readonly takeTurn: () => Promise<void>;
}

const SLICE_BYTES = 256 * 1024;

const versioning = { versions: LeaderAndIsr.versions, flexibleSince: LeaderAndIsr.versions.min };
const ToldTopic = new Message({ name: "LeaderAndIsrTopicState", ...versioning }, TOLD_TOPIC);
const AnsweredTopic = new Message({ name: "LeaderAndIsrTopicError", ...versioning }, ANSWERED_TOPIC);

/** Fails as `client.call` would. */
export async function sendLeaderAndIsr(
  client: Client,
  body: LeaderAndIsrBody,
  call: SlicedCall,
): Promise<ResponseOf<typeof LeaderAndIsr>> {
  const offered = (await client.versions(call.timeoutMs)).get(LeaderAndIsr.key);
  const version = offered && commonVersions(offered, LeaderAndIsr.versions)?.max;
  if (version === undefined) throw new NetworkError(call.address, `it does not serve ${LeaderAndIsr.name}`);
  const reply = await client.relay(await encode(body, version, call), call.timeoutMs);
  return decode(new Reader(reply), version, call);
}

async function encode(body: LeaderAndIsrBody, version: number, { takeTurn }: SlicedCall): Promise<Buffer> {
  const writer = new Writer();
  writeRequestHeader(writer, LeaderAndIsr, { apiVersion: version, correlationId: 0, clientId: "pontoon" });
  writer.int32(body.controllerId);
  writer.int32(body.controllerEpoch);
  writer.int64(body.brokerEpoch);
  writer.int8(0); // The type, which only a KRaft controller gives.
  writer.unsignedVarint(body.topicStates.length + 1);
  let sliceEnd = SLICE_BYTES;
  for (const topic of body.topicStates) {
    ToldTopic.write(writer, topic, version);
    if (writer.length < sliceEnd) continue;
    sliceEnd = writer.length + SLICE_BYTES;
    await takeTurn();
  }
  writer.unsignedVarint(1); // No live leaders: a broker takes them from UpdateMetadata.
  writer.unsignedVarint(0); // No tagged fields.
  return writer.finish();
}

async function decode(
  reader: Reader,
  version: number,
  { address, takeTurn }: SlicedCall,
): Promise<ResponseOf<typeof LeaderAndIsr>> {
  const { errorCode, topicCount } = readingReply(address, LeaderAndIsr, () => {
    readResponseHeader(reader, LeaderAndIsr, version);
    return { errorCode: reader.int16(), topicCount: readCount(reader) };
  });
  const topics: Decoded<typeof ANSWERED_TOPIC>[] = [];
  for (let sliceEnd = SLICE_BYTES; topics.length < topicCount; ) {
    topics.push(readingReply(address, LeaderAndIsr, () => AnsweredTopic.read(reader, version)));
    if (reader.position < sliceEnd) continue;
    sliceEnd = reader.position + SLICE_BYTES;
    await takeTurn();
  }
  return { errorCode, topics };
}
