// How a gRPC service is declared: plain async functions in, grpc-js handlers out.
import { once } from "node:events";
import type { handleServerStreamingCall, handleUnaryCall, Server } from "@grpc/grpc-js";
import type { MethodDefinition, PackageDefinition } from "@grpc/proto-loader";
import { type ErrorContext, toStatus } from "./errors.ts";

export interface ControlService {
  /** In full, such as `pontoon.v1.MigrationService`. */
  readonly name: string;
  /** The loaded proto file that declares it, for reflection. */
  readonly proto: PackageDefinition;
  readonly methods: readonly ControlMethod[];
}

type ControlMethod = (server: Server, context: ErrorContext) => void;

export function unary<Request, Response>(
  method: MethodDefinition<never, Response, Request, unknown>,
  handle: (request: Request) => Promise<NoInfer<Response>>,
): ControlMethod {
  return (server, context) => {
    const handler: handleUnaryCall<Request, Response> = async (call, reply) => {
      try {
        reply(null, await handle(call.request));
      } catch (error) {
        reply(toStatus(error, context));
      }
    };
    server.register(method.path, handler, method.responseSerialize, method.requestDeserialize, "unary");
  };
}

/** The next message is asked for only when the last has left. `gone` aborts when the caller or the server stops. */
export function serverStream<Request, Response>(
  method: MethodDefinition<never, Response, Request, unknown>,
  produce: (request: Request, gone: AbortSignal) => AsyncIterable<NoInfer<Response>>,
): ControlMethod {
  return (server, context) => {
    const handler: handleServerStreamingCall<Request, Response> = async (call) => {
      const gone = new AbortController();
      call.on("cancelled", () => gone.abort());
      try {
        for await (const message of produce(call.request, gone.signal)) {
          if (!call.write(message)) await once(call, "drain", { signal: gone.signal });
        }
        call.end();
      } catch (error) {
        if (!gone.signal.aborted) call.emit("error", toStatus(error, context));
      }
    };
    server.register(method.path, handler, method.responseSerialize, method.requestDeserialize, "serverStream");
  };
}
