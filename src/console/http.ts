// The HTTP listener, and the headers that every reply carries.
import { createServer, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Server } from "../network/server.ts";
import { type CallerListenerOptions, listenForCallers } from "../security/callers/listener.ts";

/** A connection is closed after this much silence, unless it waits for a reply. */
export const IDLE_TIMEOUT_MS = 30_000;
/** Each reply is built whether or not the one before has been read. Browsers and Prometheus send one at a time. */
export const MAX_UNANSWERED_REQUESTS = 8;

/** The page runs only its own script, loads nothing from elsewhere, and cannot be framed. */
const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

export interface HttpReply {
  readonly status: number;
  readonly contentType: string;
  readonly body: string | Buffer;
  readonly headers?: Readonly<Record<string, string>>;
}

export interface HttpRequest {
  readonly message: IncomingMessage;
  readonly path: string;
  /** Aborts when the reply has gone, or the caller has. */
  readonly gone: AbortSignal;
  /** Lets the connection stay, once its caller has been identified. */
  onLogin(): void;
}

export type HttpHandler = (request: HttpRequest) => Promise<HttpReply>;

export function textReply(status: number, text: string): HttpReply {
  return { status, contentType: "text/plain; charset=utf-8", body: `${text}\n` };
}

export type HttpOptions = Omit<CallerListenerOptions, "protocol" | "accept">;

export function listenHttp(options: HttpOptions, handle: HttpHandler): Promise<Server> {
  const logins = new WeakMap<Socket, () => void>();
  const unanswered = new WeakMap<Socket, number>();
  const server = createServer(async (message, response) => {
    const { socket, url = "" } = message;
    const count = (change: number): unknown => unanswered.set(socket, (unanswered.get(socket) ?? 0) + change);
    if (unanswered.get(socket) === MAX_UNANSWERED_REQUESTS) socket.destroy();
    if (socket.destroyed) return;
    count(1);
    response.on("finish", () => count(-1));
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    message.on("end", () => socket.setTimeout(0));
    const request = {
      message,
      path: url.split("?")[0] ?? "",
      gone: gone.signal,
      onLogin: () => logins.get(socket)?.(),
    };
    const { status, contentType, body, headers } = await handle(request).catch((error: unknown) => {
      if (!socket.destroyed) options.logger.error({ err: error }, "an HTTP handler failed");
      return textReply(500, "The node failed to answer. Its log says why.");
    });
    socket.setTimeout(IDLE_TIMEOUT_MS);
    response.writeHead(status, { ...HEADERS, ...headers, "content-type": contentType }).end(body);
  }).setTimeout(IDLE_TIMEOUT_MS);
  const accept = (socket: Socket, onLogin: () => void): void => {
    logins.set(socket, onLogin);
    server.emit("connection", socket);
  };
  return listenForCallers({ ...options, protocol: "http/1.1", accept });
}
