// Control requests name thousands of partitions, and while V8 marks its heap, making one takes ten times as long. So they
// are encoded, and long replies decoded, a slice at a time.
import type { Address } from "../../src/base/address.ts";
import type { Client } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { readResponseHeader, writeRequestHeader } from "../../src/protocol/headers.ts";
import { type Api, commonVersions, Message, type ResponseOf } from "../../src/protocol/message.ts";
import { ANSWERED_TOPIC, LeaderAndIsr, TOLD_TOPIC } from "../../src/protocol/messages/leader-and-isr.ts";
import { LISTED_TOPIC, LIVE_BROKER, UpdateMetadata } from "../../src/protocol/messages/update-metadata.ts";
import { Reader } from "../../src/protocol/reader.ts";
import type { Decoded, Draft, Shape } from "../../src/protocol/schema.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { readCount, readingReply } from "./raw-replies.ts";

export interface ControlHeader {
  readonly controllerId: number;
  readonly controllerEpoch: number;
  readonly brokerEpoch: bigint;
}

export interface LeaderAndIsrBody extends ControlHeader {
  readonly topicStates: readonly Draft<typeof TOLD_TOPIC>[];
}

export interface UpdateMetadataBody extends ControlHeader {
  readonly topicStates: readonly Draft<typeof LISTED_TOPIC>[];
  readonly liveBrokers: readonly Draft<typeof LIVE_BROKER>[];
}

/** A request that fails, or whose reply is malformed, rejects with a NetworkError. */
interface SlicedCall {
  readonly client: Client;
  readonly address: Address;
  readonly timeoutMs: number;
  /** Awaited between slices. */
  readonly takeTurn: () => Promise<void>;
}

const SLICE_BYTES = 128 * 1024;

function elementOf<S extends Shape>({ versions }: Api, name: string, shape: S): Message<S> {
  return new Message({ name, versions, flexibleSince: versions.min }, shape);
}

const ToldTopic = elementOf(LeaderAndIsr, "LeaderAndIsrTopicState", TOLD_TOPIC);
const AnsweredTopic = elementOf(LeaderAndIsr, "LeaderAndIsrTopicError", ANSWERED_TOPIC);
const ListedTopic = elementOf(UpdateMetadata, "UpdateMetadataTopicState", LISTED_TOPIC);
const LiveBroker = elementOf(UpdateMetadata, "UpdateMetadataBroker", LIVE_BROKER);

export async function sendLeaderAndIsr(
  body: LeaderAndIsrBody,
  call: SlicedCall,
): Promise<ResponseOf<typeof LeaderAndIsr>> {
  const { writer, version } = await begin(LeaderAndIsr, body, call);
  writer.int8(0); // The type, which only a KRaft controller gives.
  await writeArray(writer, ToldTopic, body.topicStates, version, call);
  writer.unsignedVarint(1); // No live leaders: a broker takes them from UpdateMetadata.
  return readAnswers(await finish(writer, call), version, call);
}

export async function sendUpdateMetadata(
  body: UpdateMetadataBody,
  call: SlicedCall,
): Promise<ResponseOf<typeof UpdateMetadata>> {
  const { writer, version } = await begin(UpdateMetadata, body, call);
  await writeArray(writer, ListedTopic, body.topicStates, version, call);
  await writeArray(writer, LiveBroker, body.liveBrokers, version, call);
  const reader = await finish(writer, call);
  return readingReply(call.address, UpdateMetadata, () => {
    readResponseHeader(reader, UpdateMetadata, version);
    return UpdateMetadata.response.read(reader, version);
  });
}

async function begin(
  api: Api,
  header: ControlHeader,
  { client, address, timeoutMs }: SlicedCall,
): Promise<{ writer: Writer; version: number }> {
  const offered = (await client.versions(timeoutMs)).get(api.key);
  const version = offered && commonVersions(offered, api.versions)?.max;
  if (version === undefined) throw new NetworkError(address, `it does not serve ${api.name}`);
  const writer = new Writer();
  writeRequestHeader(writer, api, { apiVersion: version, correlationId: 0, clientId: "pontoon" });
  writer.int32(header.controllerId);
  writer.int32(header.controllerEpoch);
  writer.int64(header.brokerEpoch);
  return { writer, version };
}

async function writeArray<S extends Shape>(
  writer: Writer,
  message: Message<S>,
  elements: readonly Draft<S>[],
  version: number,
  { takeTurn }: SlicedCall,
): Promise<void> {
  writer.unsignedVarint(elements.length + 1);
  let sliceEnd = writer.length + SLICE_BYTES;
  for (const element of elements) {
    message.write(writer, element, version);
    if (writer.length < sliceEnd) continue;
    sliceEnd = writer.length + SLICE_BYTES;
    await takeTurn();
  }
}

/** Sends the request, and gives its reply. */
async function finish(writer: Writer, { client, timeoutMs }: SlicedCall): Promise<Reader> {
  writer.unsignedVarint(0); // No tagged fields.
  return new Reader(await client.relay(writer.finish(), timeoutMs));
}

async function readAnswers(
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
