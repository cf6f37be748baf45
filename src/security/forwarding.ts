// How an Envelope says who sent the request inside it.

import { addressBytes, hostOfBytes } from "../network/addresses.ts";
import type { Peer } from "../network/dispatch.ts";
import type { Principal } from "../network/identity.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import { Message, type RequestOf } from "../protocol/message.ts";
import type { Envelope } from "../protocol/messages/envelope.ts";
import { DecodeError, Reader } from "../protocol/reader.ts";
import { bool, string } from "../protocol/schema.ts";

type Sender = Pick<RequestOf<typeof Envelope>, "requestPrincipal" | "clientHostAddress">;

const PrincipalData = new Message(
  { name: "DefaultPrincipalData", versions: { min: 0, max: 0 }, flexibleSince: 0 },
  { type: string, name: string, tokenAuthenticated: bool },
);

export function senderOf({ principal, host }: Pick<Peer, "principal" | "host">): Sender {
  const version = Buffer.alloc(2);
  return {
    requestPrincipal: Buffer.concat([version, PrincipalData.encode(principal, 0)]),
    clientHostAddress: addressBytes(host),
  };
}

/** The client behind a forwarding broker. Holding it back is left to that broker, whose connection others share. */
export function forwardedPeer({ requestPrincipal, clientHostAddress }: Sender, broker: Peer): Peer {
  const host = hostOfBytes(clientHostAddress);
  if (!host) throw new KafkaError("INVALID_REQUEST", "The client's address has neither 4 bytes nor 16.");
  return { ...broker, host, principal: principalOf(requestPrincipal), holdBack() {} };
}

function principalOf(bytes: Buffer | null): Principal {
  try {
    const reader = new Reader(bytes ?? Buffer.alloc(0));
    return PrincipalData.read(reader, reader.int16());
  } catch (error) {
    throw error instanceof DecodeError ? new KafkaError("PRINCIPAL_DESERIALIZATION_FAILURE", error.message) : error;
  }
}
