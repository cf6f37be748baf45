// For replies that are too long to decode at once, and so are read from their bytes a piece at a time.
import type { Address } from "../../src/base/address.ts";
import { NetworkError } from "../../src/network/connection.ts";
import type { Api } from "../../src/protocol/message.ts";
import { DecodeError, type Reader } from "../../src/protocol/reader.ts";

/** A malformed reply is a failed call, as it is for a client's own. */
export function readingReply<T>(address: Address, api: Api, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error;
    throw new NetworkError(address, `its ${api.name} reply is malformed (${error.message})`);
  }
}

/** Of an array in a flexible version. */
export function readCount(reader: Reader): number {
  return reader.checkCount(reader.unsignedVarint() - 1);
}
