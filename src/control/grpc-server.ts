// Puts the services behind grpc-js, with health and reflection, which need no login.
import { once } from "node:events";
import type { Socket } from "node:net";
import { Server, ServerCredentials, type ServerDuplexStream } from "@grpc/grpc-js";
import { HealthImplementation } from "grpc-health-check";
import { OperatorError } from "../base/errors.ts";
import type { Gate } from "../security/callers/gate.ts";
import { type ErrorContext, toStatus } from "./errors.ts";
import { limitOpenCalls, MAX_OPEN_CALLS } from "./open-calls.ts";
import { addReflection } from "./reflection.ts";
import type { ControlMethod, ControlService } from "./service.ts";

export const MAX_CALLS_PER_CONNECTION = 100;
export const MAX_MESSAGE_BYTES = 1024 * 1024;

const SERVER_OPTIONS = {
  "grpc.max_concurrent_streams": MAX_CALLS_PER_CONNECTION,
  "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
  // A caller that vanishes must not hold its stream for ever.
  "grpc.keepalive_time_ms": 60_000,
  "grpc.keepalive_timeout_ms": 20_000,
  "grpc.enable_channelz": 0,
};

export interface ServingContext extends ErrorContext {
  readonly gate: Gate;
}

export interface GrpcServer {
  accept(socket: Socket, onLogin: () => void): void;
  close(): void;
}

/** Health is SERVING on a standby too, since it can redirect. */
export function grpcServer(services: readonly ControlService[], context: ServingContext): GrpcServer {
  const peers = new Map<string, { readonly socket: Socket; readonly onLogin: () => void; hasLoggedIn: boolean }>();
  const hasLoggedIn = (peer: string): boolean => peers.get(peer)?.hasLoggedIn ?? false;
  const close = (peer: string): void => {
    context.logger.warn({ peer, limit: MAX_OPEN_CALLS }, "closed the connection that has the most open gRPC calls");
    peers.get(peer)?.socket.destroy();
  };
  const server = new Server({ ...SERVER_OPTIONS, interceptors: [limitOpenCalls({ hasLoggedIn, close })] });
  const health = new HealthImplementation({ "": "SERVING" });
  for (const service of services) {
    for (const method of service.methods) {
      const { path, responseSerialize, requestDeserialize } = method.definition;
      const handle = (call: Call): void => void serve(method, call, context, peers.get(call.getPeer())?.onLogin);
      // On the wire every kind of call is a pair of streams. Taken as one, its request is not read before the login.
      server.register(path, handle, responseSerialize, requestDeserialize, "bidi");
    }
    health.setStatus(service.name, "SERVING");
  }
  health.addToServer(server);
  // Health is left out: proto-loader describes a map field, which it has, in a way that tools such as buf reject.
  addReflection(
    server,
    services.map(({ name }) => name),
  );
  // Any TLS is the listener's, so to grpc-js the connections are plain.
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  return {
    accept(socket, onLogin) {
      const peer = `${socket.remoteAddress}:${socket.remotePort}`;
      const connection = {
        socket,
        hasLoggedIn: false,
        onLogin(): void {
          connection.hasLoggedIn = true;
          onLogin();
        },
      };
      peers.set(peer, connection);
      socket.on("close", () => peers.delete(peer));
      injector.injectConnection(socket);
    },
    close: () => server.forceShutdown(),
  };
}

type Call = ServerDuplexStream<object, object>;

async function serve(method: ControlMethod, call: Call, context: ServingContext, onLogin?: () => void): Promise<void> {
  const { gate, logger } = context;
  const ending = new AbortController();
  const gone = ending.signal;
  call.on("cancelled", () => ending.abort());
  try {
    const caller = await gate.identify({
      host: call.getPeer().replace(/:\d+$/, ""),
      certificate: call.getAuthContext().sslPeerCertificate,
      authorization: call.metadata.get("authorization")[0]?.toString(),
    });
    onLogin?.();
    const request = await requestOf(call, gone);
    const admitted = { caller, gone, gate, logger };
    const replies =
      method.kind === "unary" ? [await method.invoke(request, admitted)] : method.invoke(request, admitted);
    for await (const reply of replies) if (!call.write(reply)) await once(call, "drain", { signal: gone });
    call.end();
  } catch (error) {
    if (!gone.aborted) call.emit("error", toStatus(error, context));
  }
}

async function requestOf(call: Call, signal: AbortSignal): Promise<object> {
  const [request] = await Promise.race([once(call, "data", { signal }), once(call, "end", { signal })]);
  if (request) return request;
  throw new OperatorError("The call has no request.", "Send one message.", "usage");
}
