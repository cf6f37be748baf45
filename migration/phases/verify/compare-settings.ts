// What a node says of its settings, against the log.
import { type Settings, splitList } from "../../../src/base/settings.ts";
import { ALL_BROKERS, type Config, EMPTY_CONFIG, type Image } from "../../../src/metadata/image.ts";
import { DEFAULT_KEYS, loggedDefaults, staticDefaultsOf } from "../../legacy/defaults.ts";
import type { DynamicLayer, SettingLayers } from "../../legacy/setting-layers.ts";
import { controllerDefaultsOf } from "../../preflight/carried-settings.ts";
import { Paths } from "../../zookeeper/paths.ts";

/** A node's word against the log's, on the matter that this znode holds. */
export interface Disagreement {
  readonly path: string;
  readonly inLog: string;
  readonly says: string;
}

export function compareBrokerSettings(image: Image, brokerId: number, layers: SettingLayers): Disagreement[] {
  const dynamic = (name: string, layer: DynamicLayer): Disagreement[] =>
    compareDynamic(
      Paths.config(`brokers/${name === ALL_BROKERS ? "<default>" : name}`),
      image.brokerConfigs.get(name) ?? EMPTY_CONFIG,
      layer,
      layers.changeable,
    );
  const [before, now] = [loggedDefaults(image, brokerId), staticDefaultsOf(layers)];
  const isOverridden = (key: string): boolean => layers.own.has(key) || layers.shared.has(key);
  const changed = DEFAULT_KEYS.filter(
    (key) => before.has(key) && now.has(key) && before.get(key) !== now.get(key) && !isOverridden(key),
  );
  return [
    ...dynamic(ALL_BROKERS, layers.shared),
    ...dynamic(String(brokerId), layers.own),
    ...changed.map((key) => changedDefault(Paths.broker(brokerId), key, [before.get(key)], now.get(key))),
  ];
}

/** A key that the broker does not know, or keeps secret, cannot be missed. */
function compareDynamic(
  path: string,
  logged: Config,
  said: DynamicLayer,
  changeable: ReadonlySet<string>,
): Disagreement[] {
  const differs = (key: string): boolean => {
    const [inLog, value] = [logged.get(key), said.get(key)];
    if (value === undefined) return changeable.has(key);
    return inLog === undefined || (value !== null && !sameValue(inLog, value));
  };
  return [...new Set([...logged.keys(), ...said.keys()])]
    .filter(differs)
    .map((key) => ({ path, inLog: settingText(key, logged.get(key)), says: settingText(key, said.get(key)) }));
}

/** Whichever broker was Kafka's controller applied its own file, so any broker's value counts as unchanged. */
export function compareControllerDefaults(image: Image, controller: Settings): Disagreement[] {
  const brokers = [...image.brokers.keys()].map((id) => loggedDefaults(image, id));
  return [...controllerDefaultsOf(controller)].flatMap(([key, value]) => {
    const before = [...new Set(brokers.flatMap((defaults) => defaults.get(key) ?? []))];
    const isKept = before.length === 0 || before.includes(value) || image.brokerConfigs.get(ALL_BROKERS)?.has(key);
    return isKept ? [] : [changedDefault(Paths.controller, key, before, value)];
  });
}

function changedDefault(path: string, key: string, before: readonly unknown[], now: string | undefined): Disagreement {
  return {
    path,
    inLog: `the default ${key}=${before.join(" or ")} in ZooKeeper mode`,
    says: `the default ${key}=${now}`,
  };
}

/** Brokers give a value as they parsed it, and not as it was typed. */
export function sameValue(a: string, b: string): boolean {
  const plain = (text: string): string => splitList(text.toLowerCase()).join();
  return plain(a) === plain(b) || Number(a) === Number(b);
}

export function settingText(key: string, value: string | null | undefined): string {
  return value === undefined ? `no ${key}` : `${key}=${value ?? "(secret)"}`;
}
