// What a broker tells clients of every topic. Decoded at once, a million partitions would take 300 MB and stop the
// event loop for a second, so the reply stays as bytes and is read a slice at a time.
import type { Address } from "../../src/base/address.ts";
import { type Clock, delay } from "../../src/base/clock.ts";
import type { Client } from "../../src/network/client.ts";
import { readResponseHeader, writeRequestHeader } from "../../src/protocol/headers.ts";
import { Message, type ResponseOf } from "../../src/protocol/message.ts";
import { LISTED_BROKER, LISTED_TOPIC, Metadata } from "../../src/protocol/messages/metadata.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { readCount, readingReply } from "./raw-replies.ts";

export type ListedCluster = Pick<ResponseOf<typeof Metadata>, "brokers" | "clusterId">;
export type ListedTopic = ResponseOf<typeof Metadata>["topics"][number];

export interface Listing extends ListedCluster {
  /** Other work gets a turn between slices. Rejects with a NetworkError if the reply is malformed. */
  forEachTopic(clock: Clock, visit: (topic: ListedTopic) => void): Promise<void>;
}

/** Every release from 2.8 has it. */
export const LISTING_VERSION = 11;
const SLICE_BYTES = 64 * 1024;

const versioning = { versions: { min: LISTING_VERSION, max: LISTING_VERSION }, flexibleSince: LISTING_VERSION };
const Broker = new Message({ name: "MetadataResponseBroker", ...versioning }, LISTED_BROKER);
const Topic = new Message({ name: "MetadataResponseTopic", ...versioning }, LISTED_TOPIC);

/** Of these topics, or of all. */
export async function askForListing(
  client: Client,
  address: Address,
  names?: readonly string[],
  timeoutMs?: number,
): Promise<Listing> {
  const writer = new Writer();
  writeRequestHeader(writer, Metadata, { apiVersion: LISTING_VERSION, correlationId: 0, clientId: "pontoon" });
  const topics = names?.map((name) => ({ name })) ?? null;
  Metadata.request.write(writer, { topics, allowAutoTopicCreation: false }, LISTING_VERSION);
  const reader = new Reader(await client.relay(writer.finish(), timeoutMs));
  const decoding = <T>(read: () => T): T => readingReply(address, Metadata, read);
  const { brokers, clusterId, topicCount } = decoding(() => readHead(reader));
  const forEachTopic: Listing["forEachTopic"] = async (clock, visit) => {
    for (let left = topicCount; left > 0; await delay(clock, 0)) {
      const sliceEnd = reader.position + SLICE_BYTES;
      for (; left > 0 && reader.position < sliceEnd; left--) visit(decoding(() => Topic.read(reader, LISTING_VERSION)));
    }
  };
  return { brokers, clusterId, forEachTopic };
}

function readHead(reader: Reader): ListedCluster & { readonly topicCount: number } {
  readResponseHeader(reader, Metadata, LISTING_VERSION);
  reader.skip(4); // The throttle time.
  const brokers = Array.from({ length: readCount(reader) }, () => Broker.read(reader, LISTING_VERSION));
  const idLength = reader.unsignedVarint() - 1;
  const clusterId = idLength < 0 ? null : reader.text(idLength);
  reader.skip(4); // The controller's id.
  return { brokers, clusterId, topicCount: readCount(reader) };
}
