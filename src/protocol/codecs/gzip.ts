import { gunzipSync, gzipSync } from "node:zlib";
import { systemCodeOf } from "../../base/errors.ts";
import { ExpansionError, MAX_EXPANDED_BYTES } from "./expansion.ts";
import { decoding } from "./library.ts";

export function compress(bytes: Buffer): Buffer {
  return gzipSync(bytes);
}

export function decompress(bytes: Buffer): Buffer {
  return decoding("gzip", () => {
    try {
      return gunzipSync(bytes, { maxOutputLength: MAX_EXPANDED_BYTES });
    } catch (error) {
      throw systemCodeOf(error) === "ERR_BUFFER_TOO_LARGE" ? new ExpansionError() : error;
    }
  });
}
