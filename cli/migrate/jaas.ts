// Kafka takes its JAAS file from a JVM flag, so a broker's own config does not name it.
import { resolve } from "node:path";
import { Option } from "commander";
import { Settings } from "../../src/base/settings.ts";
import { JAAS_FILE_KEY } from "../../src/security/sasl/jaas.ts";

export interface JaasFlags {
  readonly jaas?: string;
}

export function jaasOption(): Option {
  return new Option("--jaas <FILE>", "the brokers' JAAS file, if they have one (default: the one in KAFKA_OPTS)");
}

/** The flag outranks the config's own key, and that outranks the environment. */
export function withJaas(settings: Settings, { jaas }: JaasFlags): Settings {
  const ambient = /-Djava\.security\.auth\.login\.config==?(?:file:)?(\S+)/.exec(process.env["KAFKA_OPTS"] ?? "")?.[1];
  const path = jaas ?? settings.optional(JAAS_FILE_KEY) ?? ambient;
  if (path === undefined) return settings;
  return new Settings(new Map([...settings.properties, [JAAS_FILE_KEY, resolve(path)]]), settings.source);
}

export function jaasPathFor(config: string, flags: JaasFlags): string | undefined {
  return withJaas(Settings.fromFile(config), flags).optional(JAAS_FILE_KEY);
}
