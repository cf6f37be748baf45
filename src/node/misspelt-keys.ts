// A file may hold any of Kafka's many keys, so only one that is ours, or is close to a known one, counts as a slip.
import { BROKER_SETTINGS } from "../admin/broker-settings.ts";
import { nearestName } from "../base/nearest.ts";
import type { Settings } from "../base/settings.ts";
import { CONTROLLER_SETTINGS, declares, EVERY_NODE_SETTINGS, MIGRATION_SETTINGS } from "./node-settings.ts";

const NODE_SETTINGS = { ...EVERY_NODE_SETTINGS, ...CONTROLLER_SETTINGS, ...MIGRATION_SETTINGS };

export function misspeltKeys({ properties }: Settings): { readonly key: string; readonly didYouMean?: string }[] {
  const known = [...Object.keys(NODE_SETTINGS), ...BROKER_SETTINGS.keys()];
  return [...properties.keys()]
    .filter((key) => !BROKER_SETTINGS.has(key) && !declares(NODE_SETTINGS, key))
    .map((key) => ({ key, didYouMean: nearestName(key, known) }))
    .filter(({ key, didYouMean }) => didYouMean !== undefined || key.startsWith("pontoon."));
}
