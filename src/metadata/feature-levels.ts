// The feature levels that this release implements. A node runs at no others.
import { OperatorError } from "../base/errors.ts";
import { METADATA_VERSION, MetadataLevel } from "./metadata-version.ts";

export const KRAFT_VERSION = "kraft.version";

/** Kafka's other features are all at level 0, which is their classic behaviour. */
export const SUPPORTED_FEATURES = [
  { name: METADATA_VERSION, minVersion: MetadataLevel.BRIDGE, maxVersion: MetadataLevel.LATEST },
] as const;

/**
 * A Pontoon broker registers with this among its features, at level 0 alone. Apache's controllers drop Pontoon's tagged
 * fields, but keep a feature that they do not know.
 */
export const PONTOON_BROKER_FEATURE = "pontoon.broker";

/** By feature. One that is missing is at level 0, but a missing metadata.version is one not yet chosen. */
export type FeatureLevels = ReadonlyMap<string, number>;

const MAX_NAME_LENGTH = 100;

export function isImplemented(levels: FeatureLevels): boolean {
  for (const [name, level] of levels) if (!hasLevel(name, level)) return false;
  return true;
}

export function requireImplemented(levels: FeatureLevels, witness: string): void {
  if (!isImplemented(levels)) throw unimplemented(levels, witness);
}

/** A refusal that names every feature at a level that Pontoon lacks. `witness` begins the sentence. */
export function unimplemented(levels: FeatureLevels, witness: string): OperatorError {
  const lacking = [...levels].filter(([name, level]) => !hasLevel(name, level));
  const named = lacking.map(([name, level]) => `${name.slice(0, MAX_NAME_LENGTH)} ${level}`).join(", ");
  const { minVersion, maxVersion } = SUPPORTED_FEATURES[0];
  return new OperatorError(
    `${witness} the cluster is at ${named}, which Pontoon does not implement. ` +
      `It has ${METADATA_VERSION} ${minVersion} to ${maxVersion}, and every other feature at level 0.`,
    fixFor(lacking),
    "refused",
  );
}

function hasLevel(name: string, level: number): boolean {
  const range = SUPPORTED_FEATURES.find((feature) => feature.name === name);
  return range ? level >= range.minVersion && level <= range.maxVersion : level === 0;
}

function fixFor(lacking: readonly (readonly [string, number])[]): string {
  const isForGood = ([name, level]: readonly [string, number]): boolean =>
    name === KRAFT_VERSION || (name === METADATA_VERSION && level > MetadataLevel.LATEST);
  const [forGood] = lacking.find(isForGood) ?? [];
  if (forGood) return `Run Apache Kafka on this node, since ${forGood} cannot be lowered again.`;
  const commands = lacking.map(([name]) =>
    name === METADATA_VERSION
      ? `kafka-features upgrade --feature ${name}=${MetadataLevel.BRIDGE}`
      : `kafka-features disable --feature ${name.slice(0, MAX_NAME_LENGTH)}`,
  );
  return `Run ${commands.map((command) => `\`${command}\``).join(" and ")}, or run Apache Kafka on this node.`;
}
