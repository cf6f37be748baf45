// A broker forwards a client's admin request whole. It retries elsewhere only on the outer NOT_CONTROLLER.
import { dispatcher, HangUp, type Route, route } from "../../network/dispatch.ts";
import { wholeFrame } from "../../network/reply.ts";
import { ErrorCode, KafkaError } from "../../protocol/error-codes.ts";
import { Envelope } from "../../protocol/messages/envelope.ts";
import { DecodeError } from "../../protocol/reader.ts";
import type { Leadership } from "../leadership.ts";

export function envelopeRoute(forwardable: readonly Route[], active: () => Leadership): Route {
  const dispatch = dispatcher(forwardable);
  return route(Envelope, async ({ requestData }, { peer }) => {
    try {
      const { ledger } = active();
      const responseData = await wholeFrame(await dispatch(requestData, peer));
      return { responseData, releasedOffset: ledger.released.endOffset };
    } catch (error) {
      if (error instanceof KafkaError) return { errorCode: error.code };
      if (error instanceof HangUp) return { errorCode: ErrorCode.UNSUPPORTED_VERSION };
      if (error instanceof DecodeError) return { errorCode: ErrorCode.INVALID_REQUEST };
      throw error;
    }
  });
}
