import type { Server } from "../network/server.ts";
import { type CallerListenerOptions, listenForCallers } from "../security/callers/listener.ts";
import type { GrpcServer, ServingContext } from "./grpc-server.ts";
import type { ControlService } from "./service.ts";

export interface ControlServerOptions extends ServingContext, Omit<CallerListenerOptions, "protocol" | "accept"> {
  readonly services: () => Promise<readonly ControlService[]>;
  /** Loads gRPC, which takes longer than all the rest of a start, only when the first caller connects. */
  readonly lazily?: boolean;
}

export async function startControlServer(options: ControlServerOptions): Promise<Server> {
  let loading: Promise<GrpcServer> | undefined;
  const grpc = (): Promise<GrpcServer> => {
    loading ??= import("./grpc-server.ts").then(async ({ grpcServer }) =>
      grpcServer(await options.services(), options),
    );
    return loading;
  };
  const listener = await listenForCallers({
    ...options,
    protocol: "h2",
    accept: (socket, onLogin) => void grpc().then((server) => socket.destroyed || server.accept(socket, onLogin)),
  });
  if (!options.lazily) await grpc();
  return {
    port: listener.port,
    // Calls in flight are cut off. Each is safe to repeat, and the client repeats it on the next controller.
    async close() {
      const closed = listener.close();
      (await loading)?.close();
      await closed;
    },
  };
}
