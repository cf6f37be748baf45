// The way from an accepted socket to a peer that is known. Until then it costs little, and not for long.
import type { Socket } from "node:net";
import { createServer, type TLSSocket, type Server as TlsServer } from "node:tls";
import type { ListenerGuard } from "./guards.ts";
import { ANONYMOUS, type Principal } from "./identity.ts";
import type { LogRefusal } from "./refusal-log.ts";

/** Past this many on one listener, the one that has waited longest makes room. */
export const MAX_STRANGERS = 2_000;

/** A connection that is ready for Kafka's protocol, and may still have to log in. */
export interface Admitted {
  readonly socket: Socket;
  /** The certificate's holder, or anonymous. */
  readonly principal: Principal;
  /** Lifts the deadline. */
  loggedIn(): void;
  logRefusal(problem: string): void;
}

interface Stranger {
  readonly onSecure: (socket: TLSSocket) => void;
  readonly refuse: (problem: string) => void;
}

interface ServerInternals {
  readonly _sharedCreds?: { readonly context: { setAllowPartialTrustChain?(): void } };
}

export class Admission {
  readonly #logRefusal: LogRefusal;
  /** By `keyOf`, oldest first. */
  readonly #strangers = new Map<string, Stranger>();
  readonly #tlsServers = new WeakMap<ListenerGuard, TlsServer>();

  constructor(logRefusal: LogRefusal) {
    this.#logRefusal = logRefusal;
  }

  admit(socket: Socket, guard: ListenerGuard, serve: (admitted: Admitted) => void): void {
    const key = keyOf(socket);
    const host = socket.remoteAddress;
    const logRefusal = (problem: string): void => this.#logRefusal(host, problem);
    const forget = (): void => {
      clearTimeout(deadline);
      if (this.#strangers.get(key) === stranger) this.#strangers.delete(key);
    };
    const refuse = (problem: string): void => {
      forget();
      logRefusal(problem);
      socket.destroy();
    };
    const onSecure = (secure: TLSSocket): void => {
      secure.on("error", () => secure.destroy());
      secure.disableRenegotiation();
      const certificate = secure.getPeerX509Certificate();
      const principal = certificate && !guard.sasl ? guard.tls?.principalOf(certificate) : ANONYMOUS;
      if (certificate && !secure.authorized) refuse(`its certificate is not trusted (${secure.authorizationError})`);
      else if (!certificate && guard.tls?.options.rejectUnauthorized) refuse("it has no certificate");
      else if (!principal) refuse("no rule in ssl.principal.mapping.rules matches its certificate");
      else serve({ socket: secure, principal, loggedIn: forget, logRefusal });
    };
    const stranger = { onSecure, refuse };
    const deadline = setTimeout(() => refuse(`no login within ${guard.loginTimeoutMs} ms`), guard.loginTimeoutMs);
    socket.on("close", forget);
    if (this.#strangers.size >= MAX_STRANGERS) {
      const [oldest] = this.#strangers.values();
      oldest?.refuse("too many connections are waiting to log in");
    }
    this.#strangers.set(key, stranger);
    if (guard.tls) this.#tlsServerOf(guard).emit("connection", socket);
    else serve({ socket, principal: ANONYMOUS, loggedIn: forget, logRefusal });
  }

  /** It listens on nothing. Only a server verifies a client's certificate, and a bare TLSSocket does not. */
  #tlsServerOf(guard: ListenerGuard): TlsServer {
    let server = this.#tlsServers.get(guard);
    if (server) return server;
    server = createServer(guard.tls?.options ?? {}, (socket) => {
      const stranger = this.#strangers.get(keyOf(socket));
      if (stranger) stranger.onSecure(socket);
      else socket.destroy();
    });
    // A server drops the option allowPartialTrustChain. Should this stop working, fewer clients are trusted, not more.
    (server as TlsServer & ServerInternals)._sharedCreds?.context.setAllowPartialTrustChain?.();
    server.on("tlsClientError", (error: Error & { reason?: string }, socket) => {
      // Without a reason the peer only hung up, as a health check does.
      const problem = error.reason ?? socket.authorizationError;
      if (problem) this.#logRefusal(socket.remoteAddress, `the TLS handshake failed (${problem})`);
      socket.destroy();
    });
    this.#tlsServers.set(guard, server);
    return server;
  }
}

/** The same for a socket and for the TLS socket around it. */
function keyOf({ remoteAddress, remotePort, localAddress }: Socket): string {
  return `${remoteAddress} ${remotePort} ${localAddress}`;
}
