// An open call holds its request as it arrives, and its replies until they are read. Callers that do neither must not
// fill the memory, nor keep an operator out, so it is the connection with the most calls that makes room, and one
// on which somebody has logged in only if there is no other.
import { ServerInterceptingCall, type ServerInterceptor } from "@grpc/grpc-js";

export const MAX_OPEN_CALLS = 500;

/** Each takes a peer as gRPC names it. */
export interface Connections {
  hasLoggedIn(peer: string): boolean;
  close(peer: string): void;
}

export function limitOpenCalls({ hasLoggedIn, close }: Connections): ServerInterceptor {
  /** Oldest first. */
  const byPeer = new Map<string, Set<object>>();
  let count = 0;

  const makeRoom = (): void => {
    const strangers = [...byPeer].filter(([peer]) => !hasLoggedIn(peer));
    const candidates = strangers.length > 0 ? strangers : [...byPeer];
    const [peer, calls] = candidates.reduce((most, next) => (next[1].size > most[1].size ? next : most));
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
