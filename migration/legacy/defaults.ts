// Each broker's defaults in ZooKeeper mode, kept in the log, so that `verify` can tell whether a swap changed them.
import { z } from "zod";
import { BROKER_SETTINGS } from "../../src/admin/broker-settings.ts";
import { noteRecord } from "../../src/metadata/build-records.ts";
import type { Image } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import type { BrokerProbe } from "./probe.ts";
import type { SettingLayers } from "./setting-layers.ts";

const KEY_PREFIX = "defaults/";
const noteSchema = z.record(z.string(), z.string());

/** What decides how a topic is made, what it accepts, and how long data and offsets last. */
export const DEFAULT_KEYS = [
  "num.partitions",
  "default.replication.factor",
  "auto.create.topics.enable",
  "min.insync.replicas",
  "unclean.leader.election.enable",
  "message.max.bytes",
  "compression.type",
  "log.cleanup.policy",
  "log.retention.ms",
  "log.retention.bytes",
  "log.roll.ms",
  "log.segment.bytes",
  "log.cleaner.delete.retention.ms",
  "log.cleaner.min.compaction.lag.ms",
  "log.message.timestamp.type",
  "log.message.timestamp.before.max.ms",
  "log.message.timestamp.after.max.ms",
  "offsets.retention.minutes",
  "offsets.topic.replication.factor",
  "transaction.state.log.replication.factor",
  "transaction.state.log.min.isr",
];

/** Only a controller acts on these. */
const CONTROLLER_KEYS = [
  "delete.topic.enable",
  "auto.leader.rebalance.enable",
  "leader.imbalance.check.interval.seconds",
];

/**
 * What holds where nothing is set dynamically, spelled so that equal values are equal text: a retention in hours is
 * given in milliseconds. A key that the broker does not know is absent.
 */
export function staticDefaultsOf({ file, defaults }: Pick<SettingLayers, "file" | "defaults">): Map<string, string> {
  const inForce = (key: string): string | undefined => {
    const names = Object.entries({ [key]: 1, ...BROKER_SETTINGS.get(key)?.synonyms });
    const [first] = [file, defaults].flatMap((layer) =>
      names.flatMap(([name, scale]) => (layer.has(name) ? [spelled(layer.get(name) ?? "", scale)] : [])),
    );
    // In any unit, a negative retention means for ever.
    return key.startsWith("log.retention.") && first?.startsWith("-") ? "-1" : first;
  };
  const entries = [...DEFAULT_KEYS, ...CONTROLLER_KEYS].map((key) => [key, inForce(key)] as const);
  return new Map(entries.flatMap(([key, value]) => (value === undefined ? [] : [[key, value]])));
}

/** As `staticDefaultsOf`, with dynamic values in place of the file's. */
export function defaultsInForce({ own, shared, file, defaults }: SettingLayers): Map<string, string> {
  const dynamic = [...shared, ...own].flatMap(([key, value]) => (value ? [[key, value.trim()] as const] : []));
  return staticDefaultsOf({ file: new Map([...file, ...dynamic]), defaults });
}

function spelled(value: string, scale: number): string {
  if (/^[+-]?\d+$/.test(value)) return String(BigInt(value) * BigInt(scale));
  return /^(true|false)$/i.test(value) ? value.toLowerCase() : value.replace(/\s*,\s*/g, ",");
}

/** Empty for a broker that was never seen in ZooKeeper mode. */
export function loggedDefaults(image: Image, brokerId: number): Map<string, string> {
  return new Map(Object.entries(noteSchema.parse(JSON.parse(image.notes.get(KEY_PREFIX + brokerId) ?? "{}"))));
}

export function defaultsRecords(image: Image, { brokerId, layers }: BrokerProbe): MetadataRecord[] {
  const text = JSON.stringify(Object.fromEntries(staticDefaultsOf(layers)));
  return text === image.notes.get(KEY_PREFIX + brokerId) ? [] : [noteRecord(KEY_PREFIX + brokerId, text)];
}
