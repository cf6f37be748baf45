import { defineApi } from "../message.ts";
import { bytes, int16 } from "../schema.ts";

export const Envelope = defineApi({
  key: 58,
  name: "Envelope",
  versions: { min: 0, max: 0 },
  flexibleSince: 0,
  request: { requestData: bytes, requestPrincipal: bytes.nullable(), clientHostAddress: bytes },
  response: { responseData: bytes.nullable().default(null), errorCode: int16 },
});
