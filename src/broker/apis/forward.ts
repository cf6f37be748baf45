// Admin writes go to the active controller whole, inside an Envelope.
import { isIPv4 } from "node:net";
import { NetworkError } from "../../network/connection.ts";
import { HangUp, type Peer, type Route } from "../../network/dispatch.ts";
import { ErrorCode, errorNameOf } from "../../protocol/error-codes.ts";
import { type Api, Message } from "../../protocol/message.ts";
import { Envelope } from "../../protocol/messages/envelope.ts";
import { bool, string } from "../../protocol/schema.ts";
import type { ControllerChannel } from "../controller-channel.ts";
import type { Images } from "../images.ts";

/** A reply waits this long at most for the broker's own image to show the change. */
const CATCH_UP_TIMEOUT_MS = 2_000;

const Principal = new Message(
  { name: "DefaultPrincipalData", versions: { min: 0, max: 0 }, flexibleSince: 0 },
  { type: string, name: string, tokenAuthenticated: bool },
);
/** An int16 version, then the message. */
const ANONYMOUS = Buffer.concat([Buffer.alloc(2), Principal.encode({ type: "User", name: "ANONYMOUS" }, 0)]);

/** Takes a request's frame and gives the reply's. With no controller it hangs up, and the client tries again. */
export type Forward = (frame: Buffer, peer: Peer) => Promise<Buffer>;

export function forwarder(channel: ControllerChannel, images: Images): Forward {
  return async (requestData, peer) => {
    const request = { requestData, requestPrincipal: ANONYMOUS, clientHostAddress: addressBytes(peer.host) };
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

/** Four bytes or sixteen. */
function addressBytes(host: string): Buffer {
  const unmapped = host.replace(/^::ffff:(?=\d+\.)/, "");
  if (isIPv4(unmapped)) return Buffer.from(unmapped.split(".").map(Number));
  const [head = "", tail = ""] = (host.split("%")[0] ?? "").split("::");
  const hexOf = (groups: string): string => groups.replace(/([0-9a-f]+):?/gi, (_all, group) => group.padStart(4, "0"));
  return Buffer.from(hexOf(head).padEnd(32 - hexOf(tail).length, "0") + hexOf(tail), "hex");
}
