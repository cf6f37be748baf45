// The keys and values of the internal topics: an int16 version, then a message at that version.
import type { Message } from "../protocol/message.ts";
import { Reader } from "../protocol/reader.ts";
import { type Decoded, type Draft, MAX_STRING_BYTES, type Shape } from "../protocol/schema.ts";
import { Writer } from "../protocol/writer.ts";

/** Whether a record can hold the text, with `spareBytes` to add to it. */
export function fitsRecord(text: string, spareBytes = 0): boolean {
  return Buffer.byteLength(text) + spareBytes <= MAX_STRING_BYTES;
}

export function encodeVersioned<S extends Shape>(
  message: Message<S>,
  value: NoInfer<Draft<S>>,
  version: number,
): Buffer {
  const writer = new Writer();
  writer.int16(version);
  message.write(writer, value, version);
  return writer.finish();
}

export function decodeVersioned<S extends Shape>(message: Message<S>, buffer: Buffer): Decoded<S> {
  const reader = new Reader(buffer);
  return message.read(reader, reader.int16());
}
