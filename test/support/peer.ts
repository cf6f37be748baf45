import type { Peer } from "../../src/network/dispatch.ts";
import { ANONYMOUS } from "../../src/network/identity.ts";

/** A caller for a handler that is served without a socket. */
export function testPeer(overrides: Partial<Peer> = {}): Peer {
  return {
    host: "127.0.0.1",
    gone: overrides.gone ?? new AbortController().signal,
    principal: ANONYMOUS,
    listenerName: "PLAINTEXT",
    securityProtocol: "PLAINTEXT",
    holdBack() {},
    ...overrides,
  };
}
