import { defineApi } from "../message.ts";
import { bytes, int16, int64 } from "../schema.ts";

export const Envelope = defineApi({
  key: 58,
  name: "Envelope",
  versions: { min: 0, max: 0 },
  flexibleSince: 0,
  request: { requestData: bytes, requestPrincipal: bytes.nullable(), clientHostAddress: bytes },
  response: {
    responseData: bytes.nullable().default(null),
    errorCode: int16,
    /** An image that reaches this offset shows what the request did. */
    releasedOffset: int64.tag(10_000),
  },
});
