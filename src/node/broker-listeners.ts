import type { Listener } from "../base/address.ts";
import type { Logger } from "../base/logger.ts";
import { type Dispatch, HangUp } from "../network/dispatch.ts";
import { listen, type Server } from "../network/server.ts";
import type { BrokerConfig } from "./broker-config.ts";

/** A broker's ports. They are bound before anything is changed, and hang up on callers until `serve`. */
export interface BrokerListeners {
  readonly advertised: readonly Listener[];
  serve(dispatchFor: (listenerName: string) => Dispatch): void;
  close(): Promise<void>;
}

export async function bindListeners(
  config: BrokerConfig,
  logger: Logger,
  configKey = "listeners",
): Promise<BrokerListeners> {
  const servers: Server[] = [];
  const advertised: Listener[] = [];
  const dispatches = new Map<string, Dispatch>();
  const close = async (): Promise<void> => {
    await Promise.all(servers.splice(0).map((server) => server.close()));
  };
  try {
    for (const { bound, advertised: told } of config.listeners) {
      const dispatch: Dispatch = (frame, peer) =>
        dispatches.get(bound.name)?.(frame, peer) ?? Promise.reject(new HangUp("the broker is starting"));
      const server = await listen({ address: bound, configKey, dispatch, logger });
      servers.push(server);
      advertised.push({ ...told, port: told.port || server.port });
    }
  } catch (error) {
    await close();
    throw error;
  }
  return {
    advertised,
    serve(dispatchFor) {
      for (const { name } of advertised) dispatches.set(name, dispatchFor(name));
    },
    close,
  };
}
