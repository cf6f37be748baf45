import type { Broker, Endpoint } from "../../src/metadata/image.ts";

/** How this controller and legacy brokers reach each other. */
export interface LegacyConfig {
  readonly nodeId: number;
  readonly controllerIds: readonly number[];
  readonly interBrokerListenerName: string;
  readonly controlPlaneListenerName: string | undefined;
  /** The gateway as brokers and clients are told of it: one address for each of the brokers' listener names. */
  readonly gateway: readonly Endpoint[];
}

export function endpointOf(broker: Broker, listenerName: string): Endpoint | undefined {
  return broker.endpoints.find(({ name }) => name === listenerName);
}
