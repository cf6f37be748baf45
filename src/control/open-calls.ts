// An open call holds its request as it arrives, and its replies until they are read. Callers that do neither must not
// fill the memory, nor keep an operator out, so it is the connection with the most calls that makes room.
import { ServerInterceptingCall, type ServerInterceptor } from "@grpc/grpc-js";

export const MAX_OPEN_CALLS = 500;

/** `close` ends the connection of a peer, as gRPC names it. */
export function limitOpenCalls(close: (peer: string) => void): ServerInterceptor {
  /** Oldest first. */
  const byPeer = new Map<string, Set<object>>();
  let count = 0;

  const makeRoom = (): void => {
    const [peer, calls] = [...byPeer].reduce((most, next) => (next[1].size > most[1].size ? next : most));
    count -= calls.size;
    calls.clear();
    byPeer.delete(peer);
    close(peer);
  };

  return (_method, call) => {
    if (count >= MAX_OPEN_CALLS) makeRoom();
    const peer = call.getPeer();
    const calls = byPeer.get(peer) ?? new Set();
    byPeer.set(peer, calls.add(call));
    count++;
    // This comes whenever the stream closes, also after a reply.
    const onCancel = (): void => {
      if (!calls.delete(call)) return;
      count--;
      if (calls.size === 0) byPeer.delete(peer);
    };
    return new ServerInterceptingCall(call, { start: (next) => next({ onCancel }) });
  };
}
