import { systemClock } from "../base/clock.ts";
import type { Logger } from "../base/logger.ts";
import { systemRandom } from "../base/random.ts";
import { ALL_BROKERS, EMPTY_IMAGE, type Endpoint, type Image } from "../metadata/image.ts";
import { type Dispatch, HangUp } from "../network/dispatch.ts";
import { listenerLimitsOf } from "../network/limits.ts";
import { Seats } from "../network/seats.ts";
import { type KafkaServer, listen } from "../network/server.ts";
import { endpointOn } from "../security/listener-settings.ts";
import { NodeSecurity } from "../security/node-security.ts";
import type { BrokerConfig } from "./broker-config.ts";
import { controllerListenerNameOf } from "./config.ts";

/** A broker's ports. They are bound before anything is changed, and hang up on callers until `serve`. */
export interface BrokerListeners {
  readonly advertised: readonly Endpoint[];
  readonly security: NodeSecurity;
  readonly servers: readonly KafkaServer[];
  serve(dispatchFor: (listenerName: string) => Dispatch): void;
  /** Where users and dynamic settings come from. */
  follow(image: () => Image): void;
  /** Asked for each new connection, as `ListenOptions.throttleConnection` is. */
  throttleBy(throttle: (host: string) => number): void;
  close(): Promise<void>;
}

export async function bindListeners(
  config: BrokerConfig,
  logger: Logger,
  configKey = "listeners",
): Promise<BrokerListeners> {
  const servers: KafkaServer[] = [];
  const advertised: Endpoint[] = [];
  const { settings, nodeId } = config;
  const controllerListenerName = controllerListenerNameOf(settings);
  const security = new NodeSecurity({
    settings,
    nodeId,
    controllerListenerName,
    clock: systemClock,
    random: systemRandom,
    logger,
  });
  const limits = listenerLimitsOf(settings);
  let image = (): Image => EMPTY_IMAGE;
  const dynamic = (owner: string, key: string): string | undefined => image().brokerConfigs.get(owner)?.get(key);
  const seats = new Seats({
    setting: (key) => dynamic(String(nodeId), key) ?? dynamic(ALL_BROKERS, key) ?? settings.optional(key),
    // As in Kafka, a broker's only listener is not spared.
    reservedListener: config.listeners.length > 1 ? config.interBrokerListenerName : undefined,
  });
  const dispatches = new Map<string, Dispatch>();
  let throttle: ((host: string) => number) | undefined;
  const throttleConnection = (host: string): number => throttle?.(host) ?? 0;
  const knowsUsers = (): boolean => security.isFollowing;
  const close = async (): Promise<void> => {
    security.close();
    await Promise.all(servers.splice(0).map((server) => server.close()));
  };
  try {
    for (const { bound, advertised: told } of config.listeners) {
      const dispatch: Dispatch = (frame, peer) =>
        dispatches.get(bound.name)?.(frame, peer) ?? Promise.reject(new HangUp("the broker is starting"));
      const guard = await security.guardOf(bound.name);
      const server = await listen({
        address: bound,
        configKey,
        guard,
        knowsUsers,
        dispatch,
        throttleConnection,
        limits,
        seats,
        logger,
      });
      servers.push(server);
      advertised.push(endpointOn(settings, { ...told, port: told.port || server.port }));
    }
    await security.prepareToCall(controllerListenerName);
    await security.prepareToCall(config.interBrokerListenerName);
  } catch (error) {
    await close();
    throw error;
  }
  return {
    advertised,
    security,
    servers,
    serve(dispatchFor) {
      for (const { name } of advertised) dispatches.set(name, dispatchFor(name));
    },
    follow(given) {
      image = given;
      security.follow(given);
    },
    throttleBy(given) {
      throttle = given;
    },
    close,
  };
}
