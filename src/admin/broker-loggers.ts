// A broker's log level, as Kafka's BROKER_LOGGER resource. Pontoon has one logger, and a change lasts until it restarts.
import type { Logger, LogLevel } from "../base/logger.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import { ConfigOperation } from "../protocol/messages/alter-configs.ts";

export const ROOT_LOGGER = "root";

const LEVELS = new Map<string, LogLevel>([
  ["TRACE", "debug"],
  ["DEBUG", "debug"],
  ["INFO", "info"],
  ["WARN", "warn"],
  ["ERROR", "error"],
  ["FATAL", "silent"],
]);

export function rootLevelOf({ verbosity }: Logger): string {
  return [...LEVELS].findLast(([, level]) => level === (verbosity?.level ?? "silent"))?.[0] ?? "";
}

export function alterLoggers(
  { verbosity }: Logger,
  edits: readonly { readonly name: string; readonly value: string | null; readonly configOperation?: number }[],
  validateOnly: boolean,
): void {
  const levels = edits.map(({ name, value, configOperation }) => {
    if (name !== ROOT_LOGGER)
      throw new KafkaError("INVALID_CONFIG", `A Pontoon broker's only logger is ${ROOT_LOGGER}.`);
    if (configOperation !== ConfigOperation.SET) {
      throw new KafkaError("INVALID_REQUEST", "A log level can only be set, and only by IncrementalAlterConfigs.");
    }
    const level = LEVELS.get(value ?? "");
    if (!level) throw new KafkaError("INVALID_CONFIG", `A log level is one of ${[...LEVELS.keys()].join(", ")}.`);
    return level;
  });
  if (verbosity && !validateOnly) verbosity.level = levels.at(-1) ?? verbosity.level;
}
