// Operators keep secrets out of server.properties with references such as ${file:/etc/kafka/secrets:password}.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, OperatorError } from "../base/errors.ts";
import { readProperties } from "../base/properties.ts";
import { type Settings, splitList } from "../base/settings.ts";

const PACKAGE = "org.apache.kafka.common.config.provider";

const PROVIDERS = new Map<string, (path: string, name: string) => string | undefined>([
  [`${PACKAGE}.FileConfigProvider`, (path, name) => readProperties(path).get(name)],
  [`${PACKAGE}.DirectoryConfigProvider`, (path, name) => readFileSync(join(path, name), "utf8")],
  [`${PACKAGE}.EnvVarConfigProvider`, (_path, name) => process.env[name]],
]);

/** As in Kafka, what names no provider of `config.providers` is plain text. */
export function resolveReferences(settings: Settings, key: string, text: string): string {
  const declared = splitList(settings.optional("config.providers") ?? "");
  const resolve = (reference: string, provider: string, path: string | undefined, name: string): string => {
    if (!declared.includes(provider)) return reference;
    const failure = (problem: string, fix: string): OperatorError =>
      new OperatorError(`${settings.source} takes ${key} from ${reference}, but ${problem}.`, fix);
    const className = settings.optional(`config.providers.${provider}.class`);
    const read = PROVIDERS.get(className ?? "");
    if (!read) {
      throw failure(
        `Pontoon cannot run the Java class ${className ?? "of that provider"}`,
        "Use Kafka's file, directory or environment provider, or write the value itself.",
      );
    }
    let value: string | undefined;
    try {
      value = read(path ?? "", name);
    } catch (error) {
      throw failure(`that cannot be read (${messageOf(error)})`, "Let this user read it.");
    }
    if (value === undefined) throw failure(`${name} is not there`, "Add it, or correct the reference.");
    return value;
  };
  return text.replace(/\$\{([^}:]*):(?:([^}:]*):)?([^}]*)\}/g, resolve).trim();
}
