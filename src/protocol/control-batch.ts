// A control record's key is an int16 version and an int16 type. Its value is a message that starts with its own version.
import type { Message } from "./message.ts";
import { DecodeError } from "./reader.ts";
import { type Batch, encodeBatch, recordsOf } from "./record-batch.ts";
import type { Decoded, Draft, Shape } from "./schema.ts";

export interface ControlRecord<S extends Shape> {
  readonly type: number;
  readonly message: Message<S>;
}

/** A batch of one record, at version 0. */
export function encodeControlBatch<S extends Shape>(
  { type, message }: ControlRecord<S>,
  value: NoInfer<Draft<S>>,
  timestampMs: bigint,
): Buffer {
  const key = Buffer.alloc(4);
  key.writeInt16BE(type, 2);
  return encodeBatch([{ key, value: message.encode(value, 0) }], timestampMs, true);
}

/** The batch's first control record of this type. Apache's nodes put several kinds in one batch. */
export function readControlRecord<S extends Shape>(
  { type, message }: ControlRecord<S>,
  batch: Batch,
): Decoded<S> | undefined {
  if (!batch.isControl) return undefined;
  for (const { key, value } of recordsOf(batch)) {
    if (!key || !value || key.length < 4 || value.length < 2) throw new DecodeError("a control record is too short");
    if (key.readInt16BE(2) === type) return message.decode(value, value.readInt16BE(0));
  }
  return undefined;
}
