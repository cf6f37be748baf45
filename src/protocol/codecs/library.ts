import { createRequire } from "node:module";
import { messageOf } from "../../base/errors.ts";
import { DecodeError } from "../reader.ts";

/** Libraries load on first use, so that a broker pays memory and start-up time only for the codecs it meets. */
export const requireLibrary = createRequire(import.meta.url);

/** Whatever a library throws at bytes from outside is the fault of those bytes. */
export function decoding<T>(codec: string, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    throw error instanceof DecodeError ? error : new DecodeError(`${codec} data is malformed (${messageOf(error)})`);
  }
}
