import { defineApi } from "../message.ts";
import { array, bytes, int16, int64, string } from "../schema.ts";

/** After version 0, a mechanism's messages travel as bare frames. After version 1, inside SaslAuthenticate. */
export const SaslHandshake = defineApi({
  key: 17,
  name: "SaslHandshake",
  versions: { min: 0, max: 1 },
  request: { mechanism: string },
  response: { errorCode: int16, mechanisms: array(string) },
});

export const SaslAuthenticate = defineApi({
  key: 36,
  name: "SaslAuthenticate",
  versions: { min: 0, max: 2 },
  flexibleSince: 2,
  request: { authBytes: bytes },
  response: { errorCode: int16, errorMessage: string.nullable(), authBytes: bytes, sessionLifetimeMs: int64.since(1) },
});
