// A broker forwards a client's admin request whole, and it is served as that client's. The broker retries elsewhere
// only on the outer NOT_CONTROLLER.

import { dispatcher, HangUp, type Protect, type Route, route } from "../../network/dispatch.ts";
import { type LogRefusal, refusalLog } from "../../network/refusal-log.ts";
import { wholeFrame } from "../../network/reply.ts";
import { ErrorCode, KafkaError } from "../../protocol/error-codes.ts";
import { Envelope } from "../../protocol/messages/envelope.ts";
import { DecodeError } from "../../protocol/reader.ts";
import { forwardedPeer } from "../../security/forwarding.ts";
import type { Leadership } from "../leadership.ts";

export function envelopeRoute(forwardable: readonly Route[], active: () => Leadership, protect: Protect): Route {
  const dispatch = dispatcher(protect(forwardable));
  let logRefusal: LogRefusal | undefined;
  return route(Envelope, async (request, { peer }) => {
    try {
      const { ledger, context } = active();
      logRefusal ??= refusalLog(context.logger, "refused a forwarded request");
      const responseData = await wholeFrame(await dispatch(request.requestData, forwardedPeer(request, peer)));
      return { responseData, releasedOffset: ledger.released.endOffset };
    } catch (error) {
      if (error instanceof KafkaError) return { errorCode: error.code };
      if (error instanceof HangUp) return { errorCode: ErrorCode.UNSUPPORTED_VERSION };
      if (!(error instanceof DecodeError)) throw error;
      logRefusal?.(peer.host, error.message);
      return { errorCode: ErrorCode.INVALID_REQUEST };
    }
  });
}
