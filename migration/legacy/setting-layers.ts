// A broker's settings by where each value comes from, as DescribeConfigs gives them when asked for synonyms.
import type { Properties } from "../../src/base/properties.ts";
import type { ResponseOf } from "../../src/protocol/message.ts";
import { ConfigSource, type DescribeConfigs } from "../../src/protocol/messages/describe-configs.ts";

type Entry = ResponseOf<typeof DescribeConfigs>["results"][number]["configs"][number];

/** Null is a value that the broker keeps secret. */
export type DynamicLayer = ReadonlyMap<string, string | null>;

export interface SettingLayers {
  /** Set dynamically for this broker. */
  readonly own: DynamicLayer;
  /** Set dynamically for all brokers. */
  readonly shared: DynamicLayer;
  /** Without secrets. */
  readonly file: Properties;
  /** Those of its release. */
  readonly defaults: Properties;
  /** The keys that it takes dynamically, and shows. */
  readonly changeable: ReadonlySet<string>;
}

export function layersOf(entries: readonly Entry[]): SettingLayers {
  const synonyms = entries.flatMap((entry) => entry.synonyms);
  const layer = (wanted: number): [string, string | null][] =>
    synonyms.filter(({ source }) => source === wanted).map(({ name, value }) => [name, value]);
  const shown = (wanted: number): Properties =>
    new Map(layer(wanted).flatMap(([name, value]) => (value ? [[name, value.trim()]] : [])));
  return {
    own: new Map(layer(ConfigSource.DYNAMIC_BROKER)),
    shared: new Map(layer(ConfigSource.DYNAMIC_DEFAULT_BROKER)),
    file: shown(ConfigSource.STATIC_BROKER),
    defaults: shown(ConfigSource.DEFAULT),
    changeable: new Set(
      entries.filter(({ readOnly, isSensitive }) => !readOnly && !isSensitive).map(({ name }) => name),
    ),
  };
}
