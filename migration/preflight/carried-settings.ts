// The brokers' settings that a controller must share.

import type { Settings } from "../../src/base/settings.ts";

/** In ZooKeeper mode these come from the file of whichever broker is controller. The values are Kafka's defaults. */
const CONTROLLER_DEFAULTS: Readonly<Record<string, number | boolean>> = {
  "num.partitions": 1,
  "default.replication.factor": 1,
  "unclean.leader.election.enable": false,
  "delete.topic.enable": true,
  "auto.leader.rebalance.enable": true,
  "leader.imbalance.check.interval.seconds": 300,
};

/** Each one's value in force, spelled as a broker reports it. */
export function controllerDefaultsOf(settings: Settings): Map<string, string> {
  const read = (key: string, fallback: number | boolean): number | boolean =>
    typeof fallback === "number" ? settings.integer(key, { min: 1, fallback }) : settings.boolean(key, fallback);
  return new Map(Object.entries(CONTROLLER_DEFAULTS).map(([key, fallback]) => [key, String(read(key, fallback))]));
}

export interface ListenerNames {
  readonly interBrokerListenerName: string;
  readonly controlPlaneListenerName: string | undefined;
}

/** The listeners on which a broker with these settings expects other nodes. */
export function listenerNamesOf(settings: ReadonlyMap<string, string>): ListenerNames {
  const nameAt = (key: string): string | undefined => settings.get(key)?.toUpperCase() || undefined;
  return {
    interBrokerListenerName:
      nameAt("inter.broker.listener.name") ?? nameAt("security.inter.broker.protocol") ?? "PLAINTEXT",
    controlPlaneListenerName: nameAt("control.plane.listener.name"),
  };
}

/** Whether Kafka has generated this broker id. It counts up from `reserved.broker.max.id`. */
export function isGeneratedId(id: number, reservedMaxId: number, generatedIdCount: number): boolean {
  return id > reservedMaxId && id <= reservedMaxId + generatedIdCount;
}

export const DEFAULT_RESERVED_MAX_ID = 1000;
