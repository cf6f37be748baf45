// Admin writes go to the active controller whole, inside an Envelope.
import { NetworkError } from "../../network/connection.ts";
import { HangUp, type Peer, type Route } from "../../network/dispatch.ts";
import { ErrorCode, errorNameOf } from "../../protocol/error-codes.ts";
import type { Api } from "../../protocol/message.ts";
import { Envelope } from "../../protocol/messages/envelope.ts";
import { senderOf } from "../../security/forwarding.ts";
import type { ControllerChannel } from "../controller-channel.ts";
import type { Images } from "../images.ts";

/** A reply waits this long at most for the broker's own image to show the change. */
const CATCH_UP_TIMEOUT_MS = 2_000;

/** Takes a request's frame and gives the reply's. With no controller it hangs up, and the client tries again. */
export type Forward = (frame: Buffer, peer: Peer) => Promise<Buffer>;

export function forwarder(channel: ControllerChannel, images: Images): Forward {
  return async (requestData, peer) => {
    const request = { requestData, ...senderOf(peer) };
    const { errorCode, responseData, releasedOffset } = await channel
      .call(Envelope, request)
      .catch((error: unknown) => {
        throw error instanceof NetworkError ? new HangUp(error.message) : error;
      });
    if (errorCode !== ErrorCode.NONE || !responseData) throw new HangUp(`forwarding failed: ${errorNameOf(errorCode)}`);
    await images.until(({ endOffset }) => endOffset >= releasedOffset, CATCH_UP_TIMEOUT_MS);
    return responseData;
  };
}

export function forwardedRoute({ key, versions }: Api, forward: Forward): Route {
  return { key, versions, serve: (body, { peer }) => forward(body.buffer, peer) };
}
