import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { Server as GrpcServer, ServerCredentials } from "@grpc/grpc-js";
import { ReflectionService } from "@grpc/reflection";
import { HealthImplementation } from "grpc-health-check";
import type { Address } from "../base/address.ts";
import { bindFailure, type Server } from "../network/server.ts";
import type { ErrorContext } from "./errors.ts";
import type { ControlService } from "./service.ts";

export type { ControlService };

/** Connections past this many are dropped as they arrive. */
const MAX_CONNECTIONS = 1_000;

const SERVER_OPTIONS = {
  "grpc.max_concurrent_streams": 100,
  "grpc.max_receive_message_length": 1024 * 1024,
  // A caller that vanishes must not hold its stream for ever.
  "grpc.keepalive_time_ms": 60_000,
  "grpc.keepalive_timeout_ms": 20_000,
  "grpc.enable_channelz": 0,
};

export interface ControlServerOptions extends ErrorContext {
  readonly address: Address;
  /** The config key that chose the address, for the message if it cannot be bound. */
  readonly configKey: string;
  readonly services: readonly ControlService[];
}

/** Serves the services with health and reflection. Health is SERVING on a standby too, since it can redirect. */
export async function startControlServer(options: ControlServerOptions): Promise<Server> {
  const { address, configKey, logger } = options;
  const grpc = grpcServer(options);
  // grpc-js logs a failure to bind and hides its cause, so it is handed the connections of a listener of our own.
  const injector = grpc.createConnectionInjector(ServerCredentials.createInsecure());
  const sockets = new Set<Socket>();
  const listener = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket));
    injector.injectConnection(socket);
  });
  listener.maxConnections = MAX_CONNECTIONS;
  try {
    await once(listener.listen({ host: address.host || undefined, port: address.port }), "listening");
  } catch (error) {
    grpc.forceShutdown();
    throw bindFailure(address, configKey, error);
  }
  listener.on("error", (error) => logger.warn({ problem: error.message }, "could not accept a connection"));
  return {
    port: (listener.address() as AddressInfo).port,
    // Calls in flight are cut off. Each is safe to repeat, and the client repeats it on the next controller.
    async close() {
      const closed = once(listener.close(), "close");
      grpc.forceShutdown();
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}

function grpcServer(options: ControlServerOptions): GrpcServer {
  const server = new GrpcServer(SERVER_OPTIONS);
  const health = new HealthImplementation({ "": "SERVING" });
  for (const service of options.services) {
    for (const addMethod of service.methods) addMethod(server, options);
    health.setStatus(service.name, "SERVING");
  }
  health.addToServer(server);
  // Health is left out: proto-loader describes a map field, which it has, in a way that tools such as buf reject.
  const protos = Object.fromEntries(options.services.flatMap(({ proto }) => Object.entries(proto)));
  new ReflectionService(protos).addToServer(server);
  return server;
}
