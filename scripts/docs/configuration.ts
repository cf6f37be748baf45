import { BROKER_SETTINGS, isActedOn } from "../../src/admin/broker-settings.ts";
import { TOPIC_SETTINGS } from "../../src/admin/topic-settings.ts";
import { CONTROLLER_SETTINGS, EVERY_NODE_SETTINGS, MIGRATION_SETTINGS } from "../../src/node/node-settings.ts";
import { code, paragraphs, table } from "./markdown.ts";

export function configurationReference(): string {
  const described = (settings: typeof EVERY_NODE_SETTINGS): string =>
    table(
      ["Key", "Default", "Meaning"],
      Object.entries(settings).map(([key, cells]) => [code(key), ...cells]),
    );
  const brokerKeys = [...BROKER_SETTINGS].filter(([key]) => !(key in EVERY_NODE_SETTINGS)).sort(byKey);
  const brokerRows = brokerKeys
    .filter(([key]) => isActedOn(key))
    .map(([key, { fallback, synonyms, rule, isDynamic }]) => [
      code(key),
      fallback
        ? code(fallback)
        : Object.keys(synonyms)
            .map((other) => `from ${code(other)}`)
            .join(", or "),
      rule.wanted,
      isDynamic ? "yes" : "",
    ]);
  const idle = brokerKeys.filter(([key]) => !isActedOn(key)).map(([key]) => code(key));
  const topicRows = [...TOPIC_SETTINGS]
    .sort(byKey)
    .map(([key, setting]) => [
      code(key),
      "brokerKey" in setting ? `from ${code(setting.brokerKey)}` : setting.fallback && code(setting.fallback),
      setting.rule.wanted,
    ]);
  return paragraphs(
    ...["## Every node", described(EVERY_NODE_SETTINGS), "## Controllers", described(CONTROLLER_SETTINGS)],
    ...["## Controllers, until finalize", described(MIGRATION_SETTINGS)],
    ...["## Brokers", table(["Key", "Default", "Values", "Dynamic"], brokerRows)],
    `A Pontoon broker accepts and describes these, and does not act on them: ${idle.join(", ")}.`,
    ...["## Topics", table(["Key", "Default", "Values"], topicRows)],
  );
}

function byKey([a]: readonly [string, unknown], [b]: readonly [string, unknown]): number {
  return a < b ? -1 : 1;
}
