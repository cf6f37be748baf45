// Node allocates a buffer for each read from a socket. Plaintext sockets here all read into one instead, so the chunk of
// a `data` event is good only until its listener returns.
import { connect, type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";
import type { Address } from "../base/address.ts";

const shared = Buffer.allocUnsafeSlow(256 * 1024);

export function connectWithSharedReads({ host, port }: Address): Socket {
  const socket: Socket = connect({ host, port, onread: emittingData(() => socket) });
  return socket;
}

/**
 * The socket to use in place of one that was just accepted. A server has no `onread` option, so the connection's handle
 * moves to a new socket. Should Node stop showing its handles, the old socket serves as it is.
 */
export function withSharedReads(accepted: Socket): Socket {
  const internals = accepted as Socket & { _handle?: { useUserBuffer?: unknown } | null };
  const handle = internals._handle;
  if (typeof handle?.useUserBuffer !== "function") return accepted;
  internals._handle = null;
  const socket: Socket = new Socket({ handle, onread: emittingData(() => socket) } as SocketConstructorOpts);
  // The server counts the old one among its connections.
  return socket.once("close", () => accepted.destroy());
}

function emittingData(socket: () => Socket): OnReadOpts {
  return {
    buffer: shared,
    callback(length) {
      socket().emit("data", shared.subarray(0, length));
      return true;
    },
  };
}
